import type { Experiment } from "../experiment.ts";
import type { Lesson } from "../protocol.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { type Draft, draftOf, knobsOf, lessonOf, mistakeIn, NEW_STEP, withKnobs } from "./draft.ts";
import { RowsEditor, Tick, Words } from "./fields.tsx";
import { StepEditor } from "./StepEditor.tsx";

type Props = { experiment: Experiment; onClose(): void };
type Listed = "controls" | "tools" | "charts" | "columns";

const KNOB = [
  ["name", "Name"],
  ["label", "Label"],
  ["unit", "Unit"],
  ["value", "At first"],
  ["low", "Least"],
  ["high", "Most"],
  ["whole", "Whole numbers"],
];
const UNKNOWN = [["name", "Name"], ["low", "Least"], ["high", "Most"]];
const START = [["name", "Set"], ["formula", "To"]];
const THEORY = [["name", "Column"], ["formula", "Formula"], ["label", "Heading, if not its own"]];

export function Editor({ experiment, onClose }: Props) {
  const opened = experiment.opened.value!, draft = experiment.lessonInHand;
  const lesson = draft.value ?? draftOf(opened), { steps } = lesson;
  const change = (changes: Partial<Draft>) => draft.value = { ...lesson, ...changes };
  const refusal = experiment.notice.value?.kind === "refused" && experiment.notice.value.text;
  const titles = [
    ...opened.charts,
    ...experiment.reading.value?.plots ?? [],
    ...experiment.reading.value?.gauges ?? [],
  ];
  const knobs = knobsOf(lesson);
  const withOwnKnobs = (all: string[][]) => [
    ...knobs,
    ...all.filter(([name]) => !(name in (opened.lesson?.knobs ?? {}))),
  ];
  const columns = withOwnKnobs(opened.columns.map(({ key, label }) => [key, label]));
  const controls = withOwnKnobs(experiment.status.value!.controls.map((c) => [c.name, c.label]));
  const lists: Array<[Listed, string, string[][]]> = [
    [
      "controls",
      "Settings that show",
      controls,
    ],
    ["tools", "Tools that show", opened.tools.map((tool) => [tool.name, tool.label])],
    ["charts", "Charts that show", titles.map(({ title }) => [title, title])],
    ["columns", "Columns to record", columns],
  ];
  function apply(whole: Lesson | null) {
    const mistake = whole && mistakeIn(lesson);
    if (mistake) experiment.say("refused", mistake);
    else experiment.teach(whole, lesson.title.trim(), onClose);
  }
  return (
    <Dialog title="Lesson" onClose={onClose}>
      <p class="quiet">Text is Markdown, with mathematics between dollar signs.</p>
      <Words
        label="Title of the lesson"
        value={lesson.title}
        onText={(title) => change({ title })}
      />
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
      <Tick
        label="Hide the theory until the pupil asks"
        on={lesson.hide_theory}
        onChange={() => change({ hide_theory: !lesson.hide_theory })}
      />
      <details>
        <summary>Knobs of its own ({knobs.length})</summary>
        <p class="quiet">
          A knob is a setting that you invent, such as a launch speed{" "}
          <code>v</code>. A rule says what it does to the start: set <code>ball.vx</code> to{" "}
          <code>v/2</code>, or <code>G</code> to <code>v^2</code>.
        </p>
        <RowsEditor
          noun="knob"
          parts={KNOB}
          rows={lesson.knobs}
          onChange={(rows) => draft.value = withKnobs(lesson, rows)}
        />
        <p class="quiet">
          An unknown is drawn from each pupil's name. Rules and answers use it as they do a knob.
        </p>
        <RowsEditor
          noun="unknown"
          parts={UNKNOWN}
          rows={lesson.unknowns}
          onChange={(unknowns) => change({ unknowns })}
        />
        <RowsEditor
          noun="rule"
          parts={START}
          rows={lesson.start}
          onChange={(start) => change({ start })}
        />
      </details>
      {lists.map(([part, label, all]) => {
        const chosen = lesson[part] ?? all.map(([name]) => name);
        const toggled = (name: string) =>
          chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
        return (
          <details key={part}>
            <summary>{label} ({chosen.length})</summary>
            <div class="options several">
              {all.map(([name, text]) => (
                <Tick
                  key={name}
                  label={text}
                  on={chosen.includes(name)}
                  onChange={() => change({ [part]: toggled(name) })}
                />
              ))}
            </div>
          </details>
        );
      })}
      <details>
        <summary>Theories to reveal ({lesson.theory.length})</summary>
        <RowsEditor
          noun="theory"
          parts={THEORY}
          names={columns}
          rows={lesson.theory}
          onChange={(theory) => change({ theory })}
        />
      </details>
      {steps.map((step, k) => (
        <details key={`${k} of ${steps.length}`} open={k === steps.length - 1}>
          <summary>
            Step {k + 1} <span class="quiet">{step.title}</span>
          </summary>
          <StepEditor
            {...{ experiment, step, lesson, columns }}
            onChange={(changes) =>
              change({ steps: steps.with(k, { ...step, ...changes }) })}
          />
          <button
            type="button"
            onClick={() =>
              change({ steps: steps.toSpliced(k, 1) })}
          >
            Delete this step
          </button>{" "}
          {k > 0 && (
            <button
              type="button"
              onClick={() => change({ steps: steps.toSpliced(k - 1, 2, step, steps[k - 1]) })}
            >
              Move it up
            </button>
          )}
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
      <button type="button" class="filled" onClick={() => apply(lessonOf(lesson))}>Apply</button>
    </Dialog>
  );
}
