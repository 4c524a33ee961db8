import { useSignal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { download } from "../download.ts";
import type { Experiment } from "../experiment.ts";
import { Tick } from "../lessons/fields.tsx";
import { FILE_ADDRESS, href } from "../place.ts";
import type { WorkerConnection } from "../published/connection.ts";
import { asText } from "../published/packing.ts";
import { Copyable, Dialog } from "./Dialog.tsx";

/** The HTML that puts a link's experiment on another page. */
export function frame(link: string, title: string, lesson = false): string {
  const escaped = (text: string) => text.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
  const style = `width:100%;height:${lesson ? 700 : 520}px;border:0;border-radius:12px`;
  const named = `src="${escaped(link)}" title="${escaped(title)}"`;
  return `<iframe ${named} style="${style}" loading="lazy" allow="fullscreen; clipboard-write"></iframe>`;
}

const isZip = (file: ArrayBuffer) => new TextDecoder().decode(file.slice(0, 2)) === "PK";

interface Offer {
  link?: string;
  file?: ArrayBuffer;
  error?: string;
}

async function offer(
  experiment: Experiment,
  fromTheStart: boolean,
  whole: boolean,
): Promise<Offer> {
  const { changes, unsaved } = experiment.status.peek()!;
  const { document, lesson } = experiment.opened.peek()!;
  const link = (path: string, settings = {}) => new URL(href(path, settings), location.href).href;
  const onlyHere = document.id || document.address === FILE_ADDRESS ||
    lesson && !lesson.pupils_copy;
  if (fromTheStart && !unsaved && !onlyHere) return { link: link(document.address, changes) };
  const file = await (experiment.connection as WorkerConnection).file(
    "shared",
    fromTheStart,
    whole,
  );
  const text = await asText(file);
  return text ? { link: link(`shared/${text}`) } : { file };
}

interface Props {
  experiment: Experiment;
  embedding: boolean;
  onClose(): void;
}

/** On a published site, where a link holds the experiment itself. */
export function ShareDialog({ experiment, embedding, onClose }: Props) {
  const fromTheStart = useSignal(true), offered = useSignal<Offer>({});
  const whole = useSignal(false), { lesson } = experiment.opened.value!;
  const { title } = experiment.opened.value!.notes, { link, file, error } = offered.value;
  useLayoutEffect(() => {
    let wanted = true;
    offer(experiment, fromTheStart.value, whole.value).catch(({ message }) => ({ error: message }))
      .then((found) => wanted && (offered.value = found));
    return () => wanted = false;
  }, [fromTheStart.value, whole.value]);
  const choice = (label: string, value: boolean) => (
    <label>
      <input
        type="radio"
        name="from"
        checked={fromTheStart.value === value}
        onChange={() => [fromTheStart.value, offered.value] = [value, {}]}
      />{" "}
      {label}
    </label>
  );
  return (
    <Dialog title={embedding ? "Embed" : "Share"} onClose={onClose}>
      <p class="quiet">
        {embedding
          ? "Paste this into a course page's HTML. It starts when a reader scrolls to it."
          : "The link holds the whole experiment. Whoever opens it gets a copy of their own."}
      </p>
      <fieldset class="options">
        <legend>It opens</legend>
        {choice("at its start, with these settings", true)}
        {choice("at this moment", false)}
      </fieldset>
      {lesson && !lesson.pupils_copy && (
        <p>
          <Tick
            label="With the teacher's page and the answers"
            on={whole.value}
            onChange={() => [whole.value, offered.value] = [!whole.value, {}]}
          />
        </p>
      )}
      {link && (
        <Copyable
          label={embedding ? "HTML" : "Link"}
          text={embedding ? frame(link, title, !!lesson) : link}
          rows={4}
        />
      )}
      {file && (
        <>
          <p>
            This is too large for a link. {embedding
              ? "Download it, and give the file to jostle publish."
              : "Send it as a file, which opens when it is dropped on this site."}
          </p>
          <button
            type="button"
            class="filled"
            onClick={() => download(new Blob([file]), `${title}.${isZip(file) ? "npz" : "toml"}`)}
          >
            Download the file
          </button>
        </>
      )}
      <p class="error" role="alert">{error}</p>
    </Dialog>
  );
}
