import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import { Editor } from "../lessons/Editor.tsx";
import { downloadTeachersPage } from "../lessons/report.tsx";
import { library, type Words } from "../library.ts";
import { FRAMED, href, NOTEBOOK, SITE } from "../place.ts";
import type { Saved } from "../protocol.ts";
import { Refusal, signInAddress, visit } from "../site.ts";
import { Copyable, Description, Dialog, Form } from "./Dialog.tsx";
import { Sharing } from "./Experiments.tsx";
import { Icon } from "./Icon.tsx";
import { ShareDialog } from "./Share.tsx";

type Props = { experiment: Experiment };

const lacking = (suffix: string) => !!SITE && suffix === ".gsd";

/** Takes files that are dropped anywhere on the page. */
export function DropZone(
  { hint, onFiles }: { hint: string; onFiles(files: File[], shift: boolean): void },
) {
  const over = useSignal(false), latest = useRef(onFiles);
  latest.current = onFiles;
  useEffect(() => {
    const ended = new AbortController(), options = { signal: ended.signal };
    addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      over.value = true;
    }, options);
    addEventListener("dragleave", (event) => over.value &&= !!event.relatedTarget, options);
    addEventListener("drop", (event) => {
      over.value = false;
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      latest.current([...event.dataTransfer.files], event.shiftKey);
    }, options);
    return () => ended.abort();
  }, []);
  return over.value ? <div class="dropping">{hint}</div> : null;
}

export function DownloadDialog(
  { experiment, purpose, onClose }: Props & { purpose: "whole" | "selection"; onClose(): void },
) {
  const kinds = experiment.opened.value!.writes.filter((kind) =>
    purpose === "whole" || kind.of_a_moment
  );
  const omissions = experiment.omissions.value;
  useEffect(() => {
    experiment.send({ type: "omissions" });
    return () => experiment.omissions.value = {};
  }, []);
  async function choose(suffix: string) {
    onClose();
    try {
      if (suffix === ".npz") await experiment.settled();
    } catch (why) {
      return experiment.say("refused", (why as Refusal).message);
    }
    experiment.send({ type: "export", suffix, purpose });
    if (omissions[suffix]?.startsWith("It leaves out")) {
      experiment.say("remark", `${omissions[suffix]} An .npz file keeps everything.`);
    }
  }
  return (
    <Dialog title={purpose === "whole" ? "Download" : "Export the selection"} onClose={onClose}>
      <div class="choices">
        {kinds.map(({ suffix, label }) => (
          <button
            type="button"
            key={suffix}
            disabled={lacking(suffix)}
            aria-label={`${label} ${suffix}`}
            aria-describedby={`omitted${suffix}`}
            onClick={() => choose(suffix)}
          >
            {label} <span>{suffix}</span>
            <small id={`omitted${suffix}`}>
              {lacking(suffix)
                ? "A browser can't write it. jostle can, from an .npz file."
                : omissions[suffix]}
            </small>
          </button>
        ))}
      </div>
      {kinds.some((kind) =>
        !kind.of_a_moment
      ) && <p class="quiet">A trajectory holds the past that the scrubber covers.</p>}
    </Dialog>
  );
}

type Saving = Props & { thumbnail(): string };

function SaveDialog({ experiment, thumbnail, onClose }: Saving & { onClose(): void }) {
  const { document } = experiment.opened.value!;
  const saved = useSignal<Saved | null>(null), newer = useSignal<Saved | null>(null);
  const asOpened = useRef(document.version);
  function latest() {
    const { notes, document } = experiment.opened.value!;
    const own = { ...document, title: notes.title, notes: document.remarks };
    return newer.value?.id === document.id ? newer.value : own;
  }
  const last = latest();
  async function save({ over, ...words }: Record<string, string>) {
    await experiment.settled();
    // An earlier try may have been saved, though its answer was lost.
    const replaces = over || experiment.opened.value!.document.version !== asOpened.current;
    try {
      const old = replaces ? latest() : undefined;
      saved.value = await library.save(words as Words, old, experiment, thumbnail);
    } catch (why) {
      if (!replaces || (why as Refusal).status !== 409) throw why;
      asOpened.current = experiment.opened.value!.document.version;
      const all = await library.all();
      newer.value = all.find(({ id }) => id === last.id) ?? null;
      const choice = "Save yours as a new one, or tick the box again to replace that.";
      throw new Refusal(`${(why as Refusal).message} ${choice}`);
    }
  }
  if (visit.value?.accounts && !visit.value.name) {
    return (
      <Dialog title="Save" onClose={onClose}>
        <p class="quiet">
          Saving here needs an account. Your work will be here when you have signed in.
        </p>
        <a class="button filled" href={signInAddress()}>Sign in</a>
      </Dialog>
    );
  }
  return (
    <Dialog title={saved.value ? "Saved" : "Save"} onClose={onClose}>
      {saved.value
        ? (
          <>
            <p>
              It is in <a class="link" href={href("experiments")}>My experiments</a>.
            </p>
            {visit.value?.accounts && (
              <Sharing
                saved={saved.value}
                onChange={(now) => saved.value = now}
              />
            )}
          </>
        )
        : (
          <Form action="Save" onSubmit={save}>
            <Description title={last.title} notes={last.notes} />
            {experiment.connection.lost.value && (
              <p class="quiet">It will be saved when the lab answers again.</p>
            )}
            {last.id && (
              <label key={newer.value?.version}>
                <input type="checkbox" name="over" /> Replace “{last.title}”, and keep its link
              </label>
            )}
          </Form>
        )}
    </Dialog>
  );
}

export function FileMenu({ experiment, thumbnail }: Saving) {
  const asking = useSignal<"download" | "save" | "share" | "embed" | "lesson" | null>(null),
    close = () => asking.value = null;
  const picker = useRef<HTMLInputElement>(null), adding = useRef(false);
  const opened = experiment.opened.value, script = experiment.script.value;
  if (!opened) {
    return <DropZone hint="Drop to open" onFiles={(files) => experiment.openFiles(files, false)} />;
  }
  function pick(add: boolean) {
    adding.current = add;
    picker.current!.click();
  }
  const item = (label: string, act: () => void) => (
    <button type="button" popovertarget="file-menu" popovertargetaction="hide" onClick={act}>
      {label}
    </button>
  );
  return (
    <>
      <button type="button" popovertarget="file-menu" aria-label="File" title="File">
        <Icon name="folder" />
      </button>
      <div id="file-menu" class="menu" popover="auto">
        {item("Open a file…", () => pick(false))}
        {opened.lesson && item("Go on from a report…", () => pick(false))}
        {opened.includes && item("Import into this scene…", () => pick(true))}
        {item("Download…", () => asking.value = "download")}
        {item("Copy as Python…", () => experiment.send({ type: "script" }))}
        {!NOTEBOOK && !FRAMED && item("Save to My experiments…", () => asking.value = "save")}
        {!opened.lesson?.pupils_copy && item(
          opened.lesson ? "Edit the lesson…" : "Write a lesson…",
          () => asking.value = "lesson",
        )}
        {opened.lesson?.teacher && item("The teacher's page", () => downloadTeachersPage(opened))}
        {SITE && item("Share…", () => asking.value = "share")}
        {SITE && item("Embed…", () => asking.value = "embed")}
      </div>
      <input
        ref={picker}
        type="file"
        hidden
        multiple
        onChange={({ currentTarget: input }) => {
          if (input.files?.length) experiment.openFiles([...input.files], adding.current);
          input.value = "";
        }}
      />
      <DropZone
        hint={opened.includes ? "Drop to open. With Shift, add to this scene." : "Drop to open"}
        onFiles={(files, shift) => experiment.openFiles(files, shift && opened.includes)}
      />
      {asking.value === "download" && (
        <DownloadDialog experiment={experiment} purpose="whole" onClose={close} />
      )}
      {asking.value === "save" && (
        <SaveDialog experiment={experiment} thumbnail={thumbnail} onClose={close} />
      )}
      {(asking.value === "share" || asking.value === "embed") && (
        <ShareDialog experiment={experiment} embedding={asking.value === "embed"} onClose={close} />
      )}
      {asking.value === "lesson" && <Editor experiment={experiment} onClose={close} />}
      {script && (
        <Dialog title="As Python" onClose={() => experiment.script.value = null}>
          {script.file && <p class="quiet">Keep it beside {script.file}, which is downloading.</p>}
          <Copyable label="Script" text={script.text} rows={14} />
        </Dialog>
      )}
    </>
  );
}
