import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import type { Entry, Form } from "../protocol.ts";
import { IconButton } from "./Icon.tsx";

interface EntryProps {
  experiment: Experiment;
  form: Form;
  entry: Entry | null; // or else it is a new one
  onClose?(): void;
}

/** What is typed stays until the lab has taken it, so that a mistake can be mended. */
function EntryForm({ experiment, form, entry, onClose }: EntryProps) {
  const id = useId(), typed = useSignal<Record<string, string>>({});
  const host = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    if (!entry) host.current!.querySelector<HTMLElement>(".formula")?.focus();
  }, []);
  useLayoutEffect(() => void (typed.value = {}), [JSON.stringify(entry)]);
  const values = { ...entry?.values, ...typed.value };
  const changed = !entry || form.blanks.some(({ name }) => values[name] !== entry.values[name]);
  function submit(event: Event) {
    event.preventDefault();
    experiment.send({ type: "write", old: entry, new: { kind: form.kind, values } });
  }
  function press(event: KeyboardEvent) {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    typed.value = {};
    onClose?.();
  }
  return (
    <form class="entry" ref={host} aria-label={form.label} onSubmit={submit} onKeyDown={press}>
      <header>
        <h3>{form.label}</h3>
        {changed && <button type="submit">{entry ? "Apply" : "Add"}</button>}
        <IconButton
          icon="close"
          label={`Remove this ${form.label.toLowerCase()}`}
          onClick={onClose ?? (() => experiment.send({ type: "write", old: entry, new: null }))}
        />
      </header>
      {form.blanks.map(({ name, label, example }) => [
        <label key={`${name} label`} for={id + name}>{label}</label>,
        <input
          key={name}
          id={id + name}
          type="text"
          class={["name", "on"].includes(name) ? undefined : "formula"}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          aria-describedby={`${id}-help`}
          placeholder={example}
          data-typing={name in typed.value || undefined}
          value={values[name] ?? ""}
          onInput={(event) => typed.value = { ...typed.value, [name]: event.currentTarget.value }}
        />,
      ])}
      <p id={`${id}-help`} class="quiet" hidden={!changed}>{form.help}</p>
    </form>
  );
}

export function OwnPhysics(
  { experiment, children }: { experiment: Experiment; children: ComponentChildren },
) {
  const { forms = [], entries = [] } = experiment.status.value ?? {};
  const adding = useSignal<Form | null>(null);
  useLayoutEffect(() => void (adding.value = null), [entries.length]);
  const offered = forms.filter(({ kind, blanks }) =>
    blanks.some(({ name }) => name === "name") || !entries.some((entry) => entry.kind === kind)
  );
  return (
    <details class="own-physics">
      <summary>Your own physics{entries.length > 0 && ` (${entries.length})`}</summary>
      {entries.map((entry) => (
        <EntryForm
          key={`${entry.kind} ${entry.values.name}`}
          experiment={experiment}
          form={forms.find(({ kind }) => kind === entry.kind)!}
          entry={entry}
        />
      ))}
      {adding.value && (
        <EntryForm
          key={adding.value.kind}
          experiment={experiment}
          form={adding.value}
          entry={null}
          onClose={() => adding.value = null}
        />
      )}
      {children}
      <div class="actions">
        {offered.map((form) => (
          <button
            type="button"
            key={form.kind}
            title={form.help}
            onClick={() => adding.value = form}
          >
            + {form.label}
          </button>
        ))}
      </div>
    </details>
  );
}
