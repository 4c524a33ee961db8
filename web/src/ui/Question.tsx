import type { Experiment } from "../experiment.ts";
import type { Question } from "../protocol.ts";
import { Dialog, Field, Form } from "./Dialog.tsx";

function Columns({ choices, sample }: Question) {
  const [likeliest, ...others] = Object.keys(choices);
  return (
    <>
      <pre class="sample">{sample}</pre>
      <Field
        label="Name each column, with - for one to skip"
        type="text"
        name="answer"
        defaultValue={likeliest}
        autofocus
        autocapitalize="off"
        spellcheck={false}
      />
      <p class="quiet">
        This is a guess.{others.length > 0 && ` Another usual order is “${others[0]}”.`}{" "}
        A unit may follow a name, as in x_km.
      </p>
    </>
  );
}

function Units({ choices }: Question) {
  return (
    <fieldset class="options">
      <legend>Lengths, masses and speeds are in</legend>
      {Object.entries(choices).map(([answer, label], k) => (
        <label key={answer}>
          <input type="radio" name="answer" value={answer} defaultChecked={k === 0} /> {label}
        </label>
      ))}
    </fieldset>
  );
}

function Stars({ choices }: Question) {
  return (
    <>
      <Field
        label="Star"
        type="text"
        name="answer"
        list="stars"
        autofocus
        placeholder={Object.keys(choices)[0]}
        autocomplete="off"
        spellcheck={false}
      />
      <datalist id="stars">
        {Object.entries(choices).map(([name, label]) => (
          <option key={name} value={name}>{label}</option>
        ))}
      </datalist>
    </>
  );
}

const ASKING = {
  columns: ["What are its columns?", Columns],
  units: ["Which units is it in?", Units],
  star: ["Which star?", Stars],
} as const;

/** What a file leaves unsaid. */
export function QuestionDialog({ experiment }: { experiment: Experiment }) {
  const question = experiment.question.value;
  if (!question) return null;
  const [title, Fields] = ASKING[question.option as keyof typeof ASKING];
  return (
    <Dialog
      key={question.text}
      title={title}
      onClose={() => experiment.dismissQuestion()}
    >
      <p>{question.text}</p>
      <Form
        action="Open"
        onSubmit={({ answer }) => Promise.resolve(experiment.answer(question.option, answer))}
      >
        <Fields {...question} />
      </Form>
    </Dialog>
  );
}
