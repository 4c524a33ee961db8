import { useSignal } from "@preact/signals";
import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { type Refusal, signInAddress } from "../site.ts";
import { IconButton } from "./Icon.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null), id = useId();
  useEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
      <IconButton class="shut" icon="close" label="Close" onClick={onClose} />
    </dialog>
  );
}

export function SignInLink() {
  return <a class="link" href={signInAddress()}>Sign in</a>;
}

export function Refused({ why }: { why: Refusal | null }) {
  return <p class="error" role="alert">{why?.message} {why?.status === 401 && <SignInLink />}</p>;
}

interface FormProps {
  action: string;
  danger?: boolean;
  onSubmit(values: Record<string, string>): Promise<unknown>;
  children?: ComponentChildren;
}

/** Shows why a submission was refused, and keeps what was typed. */
export function Form({ action, danger, onSubmit, children }: FormProps) {
  const error = useSignal<Refusal | null>(null), busy = useSignal(false);
  async function submit(event: SubmitEvent) {
    event.preventDefault();
    if (busy.value) return;
    const form = event.target as HTMLFormElement, values = Object.fromEntries(new FormData(form));
    [busy.value, error.value] = [true, null];
    await onSubmit(values as Record<string, string>).catch((why) => error.value = why);
    busy.value = false;
    const late = !form.isConnected && error.peek(); // Its dialog was closed while it waited.
    if (late) alert(`“${action}” didn't work. ${late.message}`);
  }
  return (
    <form onSubmit={submit}>
      {children}
      <Refused why={error.value} />
      <button
        type="submit"
        class={danger ? "filled danger" : "filled"}
        disabled={busy.value}
        // The second click of two could land on the form that the first one brought.
        onClick={(event) => event.detail > 1 && event.preventDefault()}
      >
        {action}
      </button>
    </form>
  );
}

export function Field({ label, ...rest }: { label: string } & InputHTMLAttributes) {
  return (
    <label class="field">
      {label}
      <input required {...rest} />
    </label>
  );
}

export function Description({ title, notes }: { title: string; notes: string }) {
  return (
    <>
      <Field label="Title" type="text" name="title" defaultValue={title} maxlength={200} />
      <label class="field">
        Notes, which only you see
        <textarea name="notes" rows={5} defaultValue={notes} maxlength={10_000} />
      </label>
    </>
  );
}

/** There is no clipboard without HTTPS, or in a frame that wasn't given leave to use it. */
export function Copyable({ label, text, rows }: { label: string; text: string; rows: number }) {
  const box = useRef<HTMLTextAreaElement>(null), copied = useSignal(false);
  function copy() {
    box.current!.select();
    copied.value = document.execCommand("copy");
    if (!copied.value) {
      navigator.clipboard?.writeText(text).then(() => copied.value = true, () => {});
    }
  }
  return (
    <>
      <textarea ref={box} class="code" aria-label={label} readonly rows={rows} value={text} />
      <button type="button" class="filled" onClick={copy}>
        {copied.value ? "Copied" : "Copy"}
      </button>
    </>
  );
}
