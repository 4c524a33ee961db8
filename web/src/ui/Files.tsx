import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import type { Saved } from "../protocol.ts";
import { api, EMBEDDED, Refusal, signInAddress, visit } from "../site.ts";
import { Copyable, Description, Dialog, Form } from "./Dialog.tsx";
import { Sharing } from "./Experiments.tsx";
import { Icon } from "./Icon.tsx";

type Props = { experiment: Experiment };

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
  function choose(suffix: string) {
    experiment.send({ type: "export", suffix, purpose });
    if (omissions[suffix]?.startsWith("It leaves out")) {
      experiment.say("remark", `${omissions[suffix]} An .npz file keeps everything.`);
    }
    onClose();
  }
  return (
    <Dialog title={purpose === "whole" ? "Download" : "Export the selection"} onClose={onClose}>
      <div class="choices">
        {kinds.map(({ suffix, label }) => (
          <button
            type="button"
            key={suffix}
            aria-label={`${label} ${suffix}`}
            aria-describedby={`omitted${suffix}`}
            onClick={() => choose(suffix)}
          >
            {label} <span>{suffix}</span>
            <small id={`omitted${suffix}`}>{omissions[suffix]}</small>
          </button>
        ))}
      </div>
      {kinds.some((kind) =>
        !kind.of_a_moment
      ) && <p class="quiet">A trajectory holds the past that the scrubber covers.</p>}
    </Dialog>
  );
}

function SaveDialog({ experiment, onClose }: Props & { onClose(): void }) {
  const { notes, document, session } = experiment.opened.value!;
  const saved = useSignal<Saved | null>(null), newer = useSignal<Saved | null>(null);
  const last = newer.value?.id === document.id
    ? newer.value
    : { ...document, title: notes.title, notes: document.remarks };
  async function save({ over, ...words }: Record<string, string>) {
    const form = { ...words, session, ...over && { replaces: last.id, version: last.version } };
    try {
      saved.value = await api<Saved>("POST", "experiments", form);
    } catch (why) {
      if (!over || (why as Refusal).status !== 409) throw why;
      const all = await api<Saved[]>("GET", "experiments");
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
              It is in <a class="link" href="/experiments">My experiments</a>.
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
            {last.id && (
              <label key={last.version}>
                <input type="checkbox" name="over" /> Replace “{last.title}”, and keep its link
              </label>
            )}
          </Form>
        )}
    </Dialog>
  );
}

export function FileMenu({ experiment }: Props) {
  const asking = useSignal<"download" | "save" | null>(null), close = () => asking.value = null;
  const picker = useRef<HTMLInputElement>(null), adding = useRef(false);
  const opened = experiment.opened.value, script = experiment.script.value;
  if (!opened) {
    return <DropZone hint="Drop to open" onFiles={(files) => experiment.upload(files, false)} />;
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
        {opened.includes && item("Import into this scene…", () => pick(true))}
        {item("Download…", () => asking.value = "download")}
        {item("Copy as Python…", () => experiment.send({ type: "script" }))}
        {!EMBEDDED && item("Save to My experiments…", () => asking.value = "save")}
      </div>
      <input
        ref={picker}
        type="file"
        hidden
        multiple
        onChange={({ currentTarget: input }) => {
          if (input.files?.length) experiment.upload([...input.files], adding.current);
          input.value = "";
        }}
      />
      <DropZone
        hint={opened.includes ? "Drop to open. With Shift, add to this scene." : "Drop to open"}
        onFiles={(files, shift) => experiment.upload(files, shift && opened.includes)}
      />
      {asking.value === "download" && (
        <DownloadDialog experiment={experiment} purpose="whole" onClose={close} />
      )}
      {asking.value === "save" && <SaveDialog experiment={experiment} onClose={close} />}
      {script && (
        <Dialog title="As Python" onClose={() => experiment.script.value = null}>
          {script.file && <p class="quiet">Keep it beside {script.file}, which is downloading.</p>}
          <Copyable label="Script" text={script.text} rows={14} />
        </Dialog>
      )}
    </>
  );
}
