import { useComputed, useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { Capture } from "../capture.ts";
import type { Experiment } from "../experiment.ts";
import { addressWith, carried } from "../lessons/carrying.ts";
import { AnothersReport } from "../lessons/Whose.tsx";
import { hasWork } from "../lessons/shelf.ts";
import { MapPane } from "../map/MapPane.tsx";
import { CARDS, FRAMED, here, href, NOTEBOOK } from "../place.ts";
import type { Viewport } from "../view/viewport.ts";
import { FileMenu } from "./Files.tsx";
import { Icon, IconButton, ThemeButton } from "./Icon.tsx";
import {
  Caption,
  DriftBadge,
  Engine,
  Legends,
  Notices,
  Poster,
  ScaleBar,
  Speech,
} from "./Overlays.tsx";
import { Panel } from "./Panel.tsx";
import { Picture } from "./Picture.tsx";
import { listenForShortcuts, toggleFullScreen } from "./shortcuts.ts";
import { QuestionDialog } from "./Question.tsx";
import { Stopwatch } from "./Stopwatch.tsx";
import { Tools } from "./Tools.tsx";
import { Transport } from "./Transport.tsx";

const ROOM_FOR_A_PANEL = 640, OUT = "Open in a tab of its own";

function WayOut({ experiment }: { experiment: Experiment }) {
  const opened = experiment.opened.value, pages = experiment.notebook.pages.value;
  const address = opened && hasWork(pages) ? addressWith(carried(opened, pages)) : location.href;
  return (
    <a class="button" href={address} target="_blank" aria-label={OUT} title={OUT}>
      <Icon name="out" />
    </a>
  );
}

export function Lab({ experiment }: { experiment: Experiment }) {
  const viewport = useSignal<Viewport | null>(null);
  const chosen = useSignal(!FRAMED || innerWidth >= ROOM_FOR_A_PANEL ? true : null);
  // A lesson is in the panel, so it shows however little room there is.
  const panel = useComputed(() => chosen.value ?? !!experiment.opened.value?.lesson);
  const togglePanel = () => chosen.value = !panel.value;
  useEffect(() => listenForShortcuts({ experiment, viewport, togglePanel }), []);
  const opened = experiment.opened.value;
  const mapped = useComputed(() => !!experiment.cells.value).value;
  const capture = useMemo(() => viewport.value && new Capture(viewport.value, experiment), [
    viewport.value,
  ]);
  const notes = opened?.notes ?? CARDS.find((card) => card.name === here());
  const name = notes?.title ?? "jostle", recording = capture?.recording.value ?? false;

  return (
    <div class={FRAMED ? "lab framed" : "lab"}>
      <main class="stage">
        <div class="frame">
          <header class="top">
            {FRAMED && <WayOut experiment={experiment} />}
            {!NOTEBOOK && !FRAMED && (
              <a class="button" href={href("gallery")} aria-label="Gallery" title="Gallery">
                <Icon name="gallery" />
              </a>
            )}
            <h1 title={name}>{name}</h1>
            <div class="corner">
              <FileMenu experiment={experiment} thumbnail={() => capture!.thumbnail()} />
              <button type="button" class="more" popovertarget="extras" aria-label="More">
                <Icon name="more" />
              </button>
              <div id="extras" popover="auto">
                <IconButton
                  icon="camera"
                  label="Screenshot"
                  onClick={() => capture?.screenshot()}
                />
                <IconButton
                  icon="record"
                  label={recording ? "Stop recording" : "Record a film"}
                  class={recording ? "recording" : ""}
                  onClick={() => capture?.toggleRecording()}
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
            </div>
            <div class="second">
              <p class="summary quiet">{notes?.summary}</p>
              <Engine experiment={experiment} />
              <DriftBadge experiment={experiment} />
            </div>
          </header>
          <Tools experiment={experiment} />
          <Picture experiment={experiment} viewport={viewport} />
          {mapped && <MapPane experiment={experiment} />}
          <Poster experiment={experiment} />
          <Notices experiment={experiment} />
          <div class="keys">
            <ScaleBar pixelLength={viewport.value?.pixelLength} unit={opened?.length_unit} />
            <Stopwatch experiment={experiment} />
            <Caption experiment={experiment} />
            <Legends experiment={experiment} />
          </div>
          <Transport experiment={experiment} />
        </div>
      </main>
      <QuestionDialog experiment={experiment} />
      <AnothersReport experiment={experiment} />
      <Panel experiment={experiment} hidden={!panel.value} picture={() => capture!.picture()} />
      <Speech experiment={experiment} />
    </div>
  );
}
