import { useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { Capture } from "../capture.ts";
import type { Experiment } from "../experiment.ts";
import { EMBEDDED } from "../site.ts";
import type { Viewport } from "../view/viewport.ts";
import { FileMenu } from "./Files.tsx";
import { Icon, IconButton, ThemeButton } from "./Icon.tsx";
import { Caption, DriftBadge, Legends, Notices, ScaleBar } from "./Overlays.tsx";
import { Panel } from "./Panel.tsx";
import { Picture } from "./Picture.tsx";
import { listenForShortcuts, toggleFullScreen } from "./shortcuts.ts";
import { Tools } from "./Tools.tsx";
import { Transport } from "./Transport.tsx";

export function Lab({ experiment }: { experiment: Experiment }) {
  const viewport = useSignal<Viewport | null>(null);
  const panel = useSignal(true);
  const togglePanel = () => panel.value = !panel.value;
  useEffect(() => listenForShortcuts({ experiment, viewport, togglePanel }), []);
  const opened = experiment.opened.value;
  const capture = useMemo(() => viewport.value && new Capture(viewport.value), [viewport.value]);
  const name = opened?.notes.title ?? "jostle", recording = capture?.recording.value ?? false;

  return (
    <div class="lab">
      <main class="stage">
        <Picture experiment={experiment} viewport={viewport} />
        <div class="over">
          <header class="top">
            {!EMBEDDED && (
              <a class="button" href="/gallery" aria-label="Gallery" title="Gallery">
                <Icon name="gallery" />
              </a>
            )}
            <div class="title">
              <h1>{opened?.notes.title ?? "jostle"}</h1>
              <p class="quiet">{opened?.notes.summary}</p>
              <Caption experiment={experiment} />
            </div>
            <div class="corner">
              <div>
                <FileMenu experiment={experiment} />
                <IconButton
                  icon="camera"
                  label="Screenshot"
                  onClick={() => capture?.screenshot(name)}
                />
                <IconButton
                  icon="record"
                  label={recording ? "Stop recording" : "Record"}
                  class={recording ? "recording" : ""}
                  onClick={() => capture?.toggleRecording(name)}
                />
                <IconButton
                  icon="frame"
                  label="Reset the camera"
                  hint="H"
                  onClick={() => viewport.value?.home()}
                />
                <IconButton icon="expand" label="Full screen" hint="F" onClick={toggleFullScreen} />
                <ThemeButton />
                <IconButton
                  icon="panel"
                  label="Panel"
                  hint="P"
                  pressed={panel.value}
                  onClick={togglePanel}
                />
              </div>
              <DriftBadge experiment={experiment} />
            </div>
          </header>
          <Tools experiment={experiment} />
        </div>
        <div class="keys">
          <ScaleBar pixelLength={viewport.value?.pixelLength} unit={opened?.length_unit} />
          <Legends experiment={experiment} />
        </div>
        <Notices experiment={experiment} />
        <Transport experiment={experiment} />
      </main>
      <Panel experiment={experiment} hidden={!panel.value} />
    </div>
  );
}
