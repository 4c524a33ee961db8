import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import type { Viewport } from "../view/viewport.ts";
import { Icon, IconButton, ThemeButton } from "./Icon.tsx";
import { Caption, DriftBadge, Legends, Notices, ScaleBar } from "./Overlays.tsx";
import { Panel } from "./Panel.tsx";
import { Picture } from "./Picture.tsx";
import { listenForShortcuts, toggleFullScreen } from "./shortcuts.ts";
import { SoundButtons } from "./Sound.tsx";
import { Transport } from "./Transport.tsx";

export function Lab({ experiment }: { experiment: Experiment }) {
  const viewport = useSignal<Viewport | null>(null);
  const panel = useSignal(true);
  const togglePanel = () => panel.value = !panel.value;
  useEffect(() => listenForShortcuts({ experiment, viewport, togglePanel }), []);
  const opened = experiment.opened.value, tool = experiment.tool.value;

  return (
    <div class="lab">
      <main class="stage">
        <Picture experiment={experiment} viewport={viewport} />
        <header class="top">
          <a class="button" href="/gallery" aria-label="Gallery" title="Gallery">
            <Icon name="gallery" />
          </a>
          <div class="title">
            <h1>{opened?.notes.title ?? "jostle"}</h1>
            <p class="quiet">{opened?.notes.summary}</p>
            <Caption experiment={experiment} />
          </div>
          <DriftBadge experiment={experiment} />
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
        </header>
        <div class="tools" role="group" aria-label="Tools">
          {opened?.tools.map(({ name, label, help }) => (
            <button
              type="button"
              key={name}
              title={help}
              aria-pressed={tool === name}
              onClick={() => experiment.take(tool === name ? null : name)}
            >
              {label}
            </button>
          ))}
          {opened?.audible && <SoundButtons experiment={experiment} />}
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
