import { useSignal } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import type { Lesson, Step } from "../protocol.ts";
import { Dialog } from "../ui/Dialog.tsx";

type Props = { experiment: Experiment; onClose(): void };
type Listed = "controls" | "tools" | "charts" | "columns";

const NEW_STEP: Step = {
  title: "",
  text: "",
  set: {},
  camera: null,
  run: null,
  goal: "",
  predict: "",
  ask: "",
  choices: [],
  plot: null,
};

function blank({ opened }: Experiment): Lesson {
  const words = { summary: "", text: "", teacher: "" },
    parts = { knobs: {}, start: {}, labels: {}, theory: {} };
  const shown = { controls: opened.value!.featured, tools: null, charts: null, columns: [] };
  return { ...words, ...parts, ...shown, hide_theory: true, steps: [NEW_STEP] };
}

function Words(
  { label, value, rows, onText }: {
    label: string;
    value: string;
    rows?: number;
    onText(text: string): void;
  },
) {
  const take = (event: Event) => onText((event.currentTarget as HTMLInputElement).value);
  return (
    <label class="field">
      {label}
      {rows
        ? <textarea rows={rows} value={value} onInput={take} />
        : <input type="text" value={value} onInput={take} />}
    </label>
  );
}

function StepEditor(
  { experiment, step, lesson, onChange }: {
    experiment: Experiment;
    step: Step;
    lesson: Lesson;
    onChange(changes: Partial<Step>): void;
  },
) {
  const { controls, values } = experiment.status.value!, columns = experiment.opened.value!.columns;
  const predicting = useSignal(!!step.predict), question = step.predict || step.ask;
  const asked = (text: string) =>
    onChange(predicting.value ? { predict: text, ask: "" } : { ask: text, predict: "" });
  const names = lesson.controls ?? controls.map(({ name }) => name);
  const present = () =>
    Object.fromEntries(names.map((name) => [name, values[name] ?? "none"])) as Step["set"];
  const toggle = (label: string, on: boolean, change: () => void) => (
    <label>
      <input type="checkbox" checked={on} onChange={change} /> {label}
    </label>
  );
  const axis = (name: "x" | "y") => (
    <select
      aria-label={name}
      value={step.plot![name]}
      onChange={(e) => onChange({ plot: { ...step.plot!, [name]: e.currentTarget.value } })}
    >
      {columns.map(({ key, label }) => <option key={key} value={key}>{label}</option>)}
    </select>
  );
  const setting = Object.keys(step.set).length > 0;
  return (
    <>
      <Words label="Title" value={step.title} onText={(title) => onChange({ title })} />
      <Words label="What to do" rows={3} value={step.text} onText={(text) => onChange({ text })} />
      <Words
        label="Run for a time, or until a formula comes true"
        value={String(step.run ?? "")}
        onText={(run) => onChange({ run })}
      />
      <Words label="Goal, as a formula" value={step.goal} onText={(goal) => onChange({ goal })} />
      <Words label="Question" rows={2} value={question} onText={asked} />
      <Words
        label="Choices, one a line, if any"
        rows={2}
        value={step.choices.join("\n")}
        onText={(text) => onChange({ choices: text.split("\n") })}
      />
      <div class="options">
        {toggle(
          "The question is a prediction",
          predicting.value,
          () => (predicting.value = !predicting.value, asked(question)),
        )}
        {toggle(
          setting
            ? `Set ${Object.entries(step.set).map((each) => each.join(" = ")).join(", ")}`
            : "Begin with the settings as they are now",
          setting,
          () => onChange({ set: setting ? {} : present() }),
        )}
        {toggle("Begin a table, and plot", !!step.plot, () =>
          onChange({ plot: step.plot ? null : { x: "time", y: lesson.columns.at(-1) ?? "time" } }))}
        {step.plot && <div>{axis("y")} against {axis("x")}</div>}
      </div>
    </>
  );
}

/** What was typed, as the lab takes it. */
function tidied(step: Step): Step {
  const run = String(step.run ?? "").trim(),
    choices = step.choices.filter((choice) => choice.trim());
  return { ...step, choices, run: run ? isNaN(+run) ? run : +run : null };
}

export function Editor({ experiment, onClose }: Props) {
  const opened = experiment.opened.value!, draft = experiment.lessonInHand;
  const lesson = draft.value ?? opened.lesson ?? blank(experiment), { steps } = lesson;
  const change = (changes: Partial<Lesson>) => draft.value = { ...lesson, ...changes };
  const refusal = experiment.notice.value?.kind === "refused" && experiment.notice.value.text;
  const titles = [
    ...opened.charts,
    ...experiment.reading.value?.plots ?? [],
    ...experiment.reading.value?.gauges ?? [],
  ];
  const lists: Array<[Listed, string, string[][]]> = [
    [
      "controls",
      "Settings that show",
      experiment.status.value!.controls.map((c) => [c.name, c.label]),
    ],
    ["tools", "Tools that show", opened.tools.map((tool) => [tool.name, tool.label])],
    ["charts", "Charts that show", titles.map(({ title }) => [title, title])],
    ["columns", "Columns to record", opened.columns.map((column) => [column.key, column.label])],
  ];
  function apply(whole: Lesson | null) {
    experiment.teach(whole && { ...whole, steps: whole.steps.map(tidied) }, onClose);
  }
  return (
    <Dialog title="Lesson" onClose={onClose}>
      <p class="quiet">Text is Markdown, with mathematics between dollar signs.</p>
      <Words
        label="One line for the gallery"
        value={lesson.summary}
        onText={(summary) => change({ summary })}
      />
      <Words
        label="Introduction"
        rows={3}
        value={lesson.text}
        onText={(text) => change({ text })}
      />
      <Words
        label="For the teacher"
        rows={2}
        value={lesson.teacher}
        onText={(teacher) => change({ teacher })}
      />
      <label>
        <input
          type="checkbox"
          checked={lesson.hide_theory}
          onChange={() => change({ hide_theory: !lesson.hide_theory })}
        />{" "}
        Hide the theory until the pupil asks
      </label>
      {lists.map(([part, label, all]) => {
        const chosen = lesson[part] ?? all.map(([name]) => name);
        const toggled = (name: string) =>
          chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
        return (
          <details key={part}>
            <summary>{label} ({chosen.length})</summary>
            <div class="options several">
              {all.map(([name, text]) => (
                <label key={name}>
                  <input
                    type="checkbox"
                    checked={chosen.includes(name)}
                    onChange={() => change({ [part]: toggled(name) })}
                  />{" "}
                  {text}
                </label>
              ))}
            </div>
          </details>
        );
      })}
      {steps.map((step, k) => (
        <details key={`${k} of ${steps.length}`} open={k === steps.length - 1}>
          <summary>Step {k + 1}</summary>
          <StepEditor
            {...{ experiment, step, lesson }}
            onChange={(changes) =>
              change({ steps: steps.with(k, { ...step, ...changes }) })}
          />
          <button
            type="button"
            onClick={() =>
              change({ steps: steps.toSpliced(k, 1) })}
          >
            Delete this step
          </button>
        </details>
      ))}
      <div class="actions">
        <button type="button" onClick={() => change({ steps: [...steps, NEW_STEP] })}>
          Add a step
        </button>
        {opened.lesson && (
          <button type="button" onClick={() => apply(null)}>Remove the lesson</button>
        )}
      </div>
      <p class="error" role="alert">{refusal}</p>
      <button type="button" class="filled" onClick={() => apply(lesson)}>Apply</button>
    </Dialog>
  );
}
