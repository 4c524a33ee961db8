import { useSignal } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import type { Step } from "../protocol.ts";
import type { Draft } from "./draft.ts";
import { Tick, Words } from "./fields.tsx";

/** The lab puts its present camera in the place of an empty one. */
const PRESENT_CAMERA = { center: null, radius: null, tilt: null, turn: null };

export function StepEditor(
  { experiment, step, lesson, columns, onChange }: {
    experiment: Experiment;
    step: Step;
    lesson: Draft;
    columns: string[][];
    onChange(changes: Partial<Step>): void;
  },
) {
  const { controls, values } = experiment.status.value!;
  const ticked = useSignal(false), question = step.predict || step.ask;
  const predicting = question ? !!step.predict : ticked.value;
  function asked(text: string, predicts = predicting) {
    ticked.value = predicts;
    onChange(predicts ? { predict: text, ask: "" } : { ask: text, predict: "" });
  }
  const names = (lesson.controls ?? controls.map(({ name }) => name)).filter((k) => k in values);
  const present = () =>
    Object.fromEntries(names.map((name) => [name, values[name] ?? "none"])) as Step["set"];
  const toggle = (label: string, on: boolean, change: () => void) => (
    <Tick label={label} on={on} onChange={change} />
  );
  const axis = (name: "x" | "y") => (
    <select
      aria-label={name}
      value={step.plot![name]}
      onChange={(e) => onChange({ plot: { ...step.plot!, [name]: e.currentTarget.value } })}
    >
      {columns.map(([key, label]) => <option key={key} value={key}>{label}</option>)}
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
      {question && (
        <div class="parts">
          <Words
            label="Answer: a number, a formula or a choice"
            value={String(step.answer ?? "")}
            onText={(answer) => onChange({ answer })}
          />
          <Words
            label="To within this share of it"
            value={String(step.within)}
            onText={(typed) => onChange({ within: typed as unknown as number })}
          />
        </div>
      )}
      <div class="options">
        {toggle(
          "The question is a prediction",
          predicting,
          () => asked(question, !predicting),
        )}
        {toggle(
          setting
            ? `Set ${Object.entries(step.set).map((each) => each.join(" = ")).join(", ")}`
            : "Begin with the settings as they are now",
          setting,
          () => onChange({ set: setting ? {} : present() }),
        )}
        {toggle(
          step.camera?.radius ? "Move the camera" : "Move the camera to where it is now",
          !!step.camera,
          () => onChange({ camera: step.camera ? null : PRESENT_CAMERA }),
        )}
        {toggle("Begin a table, and plot", !!step.plot, () =>
          onChange({ plot: step.plot ? null : { x: "time", y: lesson.columns.at(-1) ?? "time" } }))}
        {step.plot && <div>{axis("y")} against {axis("x")}</div>}
      </div>
    </>
  );
}
