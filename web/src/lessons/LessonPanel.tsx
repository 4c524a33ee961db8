import { useComputed, useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import { FRAMED } from "../place.ts";
import type { Step } from "../protocol.ts";
import { Dialog, Form } from "../ui/Dialog.tsx";
import { NotebookPanel, RecordButton } from "./NotebookPanel.tsx";
import { HandInButton, ReportButton } from "./Reporting.tsx";
import { hasWork } from "./shelf.ts";
import { GuestsWork, NameForUnknowns } from "./Whose.tsx";
import { Prose } from "./Prose.tsx";

type Props = { experiment: Experiment };

function Question({ experiment: { notebook }, step }: Props & { step: Step }) {
  const { answers, committed } = notebook.pages.value, id = useId();
  const answer = answers[notebook.step] ?? "", fixed = !!step.predict && committed[notebook.step];
  const give = (text: string) => notebook.note("answers", text);
  if (!step.predict && !step.ask) return null;
  return (
    <div class="question" role="group" aria-labelledby={id}>
      <Prose id={id} text={step.predict || step.ask} />
      {step.choices.map((choice) => (
        <label key={choice}>
          <input
            type="radio"
            name={id}
            checked={answer === choice}
            disabled={fixed}
            onChange={() => give(choice)}
          />{" "}
          {choice}
        </label>
      ))}
      {!step.choices.length && (
        <textarea
          aria-labelledby={id}
          rows={3}
          maxlength={5000}
          readonly={fixed}
          value={answer}
          onInput={(event) => give(event.currentTarget.value)}
        />
      )}
      {step.predict && (
        <p class="quiet">
          {fixed
            ? answer ? "That is your prediction." : "You went on without a prediction."
            : "It is fixed when you run it or go on. A wrong one costs nothing."}
        </p>
      )}
    </div>
  );
}

/** `children` are the lesson's controls. */
export function LessonPanel(
  { experiment, picture, charts, children }: Props & {
    picture(): string;
    charts: ComponentChildren;
    children: ComponentChildren;
  },
) {
  const { notebook } = experiment, { steps, text, hand_in } = experiment.opened.value!.lesson!;
  const index = notebook.step,
    step = steps[index] as Step | undefined,
    last = index >= steps.length - 1;
  const running =
    useComputed(() => experiment.status.value?.running && experiment.status.value.playing).value;
  const personal = useComputed(() => experiment.status.value?.personal).value;
  const { answers, reached, name } = notebook.pages.value, top = useRef<HTMLHeadingElement>(null);
  const recording = step?.plot || !steps.some(({ plot }) => plot), restarting = useSignal(false);
  // Once the pupil runs it again, it is this run that counts.
  const rerun = useSignal(-1), now = useComputed(() => experiment.reading.value?.goal).value;
  const met = rerun.value === index ? now === index : reached[index];
  function run() {
    if (experiment.send({ type: "run" })) rerun.value = index;
  }
  function go(to: number) {
    if (to > index && step?.predict && answers[index]) notebook.note("committed", true);
    experiment.goTo(to);
    top.current?.focus();
    top.current?.closest(".panel")?.scrollTo(0, 0);
  }
  if (notebook.state.value === "closed") return <p>You are no longer signed in.</p>;
  const asking = step && <Question key={index} experiment={experiment} step={step} />;
  return (
    <section class="lesson" aria-label="Lesson" inert={notebook.state.value !== "open"}>
      <GuestsWork experiment={experiment} />
      {index === 0 && <Prose text={text} />}
      <h2 ref={top} tabIndex={-1} hidden={!step}>
        <span class="quiet">Step {index + 1} of {steps.length}</span> {step?.title}
      </h2>
      {step && <Prose text={step.text} />}
      {step?.predict && asking}
      {personal && !name && <NameForUnknowns experiment={experiment} />}
      {children}
      <div class="doing">
        {step?.run != null && (
          <button
            type="button"
            class="filled"
            onClick={run}
          >
            Run
          </button>
        )}
        {recording && <RecordButton experiment={experiment} />}
        <span aria-live="polite" class={met && step?.goal ? "reached" : "quiet"}>
          {running
            ? "Running…"
            : step?.goal && (met ? "✓ Goal reached" : "The goal isn't reached yet")}
        </span>
      </div>
      {charts}
      {(recording || notebook.table.rows.length > 0) && <NotebookPanel experiment={experiment} />}
      {!step?.predict && asking}
      {FRAMED && hasWork(notebook.pages.value) && (
        <p class="quiet">
          A browser may forget work that is done inside another page. Download your report before
          you leave: you can go on from it.
        </p>
      )}
      <div class="actions turning">
        {index > 0 && <button type="button" onClick={() => go(index - 1)}>Back</button>}
        <ReportButton experiment={experiment} picture={picture} />
        {hand_in && <HandInButton experiment={experiment} />}
        {last
          ? <button type="button" onClick={() => restarting.value = true}>Start again…</button>
          : <button type="button" class="next" onClick={() => go(index + 1)}>Next</button>}
      </div>
      {restarting.value && (
        <Dialog title="Start again" onClose={() => restarting.value = false}>
          <Form
            action="Delete my answers and tables"
            danger
            onSubmit={() => {
              notebook.clear();
              experiment.send({ type: "defaults" });
              if (step) experiment.goTo(0);
              return Promise.resolve(restarting.value = false);
            }}
          />
        </Dialog>
      )}
    </section>
  );
}
