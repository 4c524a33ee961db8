/** Asks whose work this is, wherever two pupils' could get mixed. */
import { useSignal } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import { visit } from "../site.ts";
import { Dialog, Field, Form } from "../ui/Dialog.tsx";
import { aGuests, hasWork } from "./shelf.ts";

type Props = { experiment: Experiment };

export function NameField({ experiment }: Props) {
  const { name, bound } = experiment.notebook.pages.value;
  return (
    <Field
      label="Your name"
      type="text"
      name="name"
      defaultValue={name || (visit.value?.name ?? "")}
      readonly={bound}
      maxlength={100}
      pattern=".*\S.*"
    />
  );
}

export function NameForUnknowns({ experiment }: Props) {
  const give = ({ name }: Record<string, string>) =>
    Promise.resolve(experiment.notebook.change({ name: name.trim() }));
  return (
    <div class="question">
      <p>
        Each pupil has something different to measure here. Give the name that you are marked by.
      </p>
      <Form action="Begin" onSubmit={give}>
        <NameField experiment={experiment} />
      </Form>
    </div>
  );
}

/** On a class server, work that a guest left in a tab that has since been closed. */
export function GuestsWork({ experiment }: Props) {
  const { notebook } = experiment, declined = useSignal(false);
  const asks = visit.value?.accounts && !declined.value && !hasWork(notebook.pages.value);
  const found = asks && aGuests(experiment.opened.value!.notebook);
  if (!found) return null;
  const when = new Date(found.entry.time).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const resume = () =>
    experiment.opened.value!.lesson?.steps.length && experiment.goTo(notebook.step);
  return (
    <div class="question">
      <p>A guest worked on this here, on {when}. Was that you?</p>
      <div class="actions">
        <button type="button" onClick={() => notebook.adopt(found.shelf).then(resume)}>
          Yes, go on with it
        </button>
        <button type="button" onClick={() => declined.value = true}>No</button>
      </div>
    </div>
  );
}

export function AnothersReport({ experiment }: Props) {
  const given = experiment.anothers.value, { name } = experiment.notebook.pages.value;
  return given && (
    <Dialog
      title="Someone else's work"
      onClose={() => experiment.anothers.value = null}
    >
      <p>
        This report is by {given.name}, and the work here is by{" "}
        {name}. To keep that, download its report first.
      </p>
      <Form action="Replace the work here" danger onSubmit={() => experiment.takeIn(given, true)} />
    </Dialog>
  );
}
