import { type ReadonlySignal, useSignal, useSignalEffect } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import { pretty, roundBelow } from "../format.ts";
import { IconButton } from "./Icon.tsx";

type Props = { experiment: Experiment };

export function DriftBadge({ experiment }: Props) {
  const { drift, drift_label } = experiment.reading.value ?? {};
  if (drift == null) return null;
  const level = drift < 2e-3 ? "good" : drift < 2e-2 ? "warn" : "bad";
  const text = drift < 1e-14
    ? "< 10⁻¹⁴"
    : drift < 1e-4
    ? pretty(drift, 1)
    : `${pretty(100 * drift, 2)}%`;
  const title = "The error that the numerical method has made since the start. " +
    "Your own changes, and what the surroundings give or take, are allowed for.";
  return <div class={`badge ${level}`} title={title}>{drift_label} drift {text}</div>;
}

export function Caption({ experiment }: Props) {
  const parts = [experiment.frame.value?.picture.caption, experiment.status.value?.engine];
  return <p class="caption quiet">{parts.filter(Boolean).join(" · ")}</p>;
}

export function ScaleBar(
  { pixelLength, unit }: { pixelLength?: ReadonlySignal<number>; unit?: string },
) {
  if (!pixelLength?.value) return <div />;
  const length = roundBelow(150 * pixelLength.value);
  return (
    <div class="scale">
      {pretty(length)} {unit}
      <div style={{ width: `${length / pixelLength.value}px` }} />
    </div>
  );
}

export function Legends({ experiment }: Props) {
  return (
    <div class="legends">
      {experiment.frame.value?.picture.legends.map(({ label, colors, low, high }) => (
        <div class="legend" key={label}>
          {low === null && <span class="swatch" style={{ color: colors[0] }} />}
          {label}
          {low !== null && high !== null && (
            <>
              <div class="bar" style={{ background: `linear-gradient(to right, ${colors})` }} />
              <div class="ends">
                <span>{pretty(low)}</span>
                <span>{pretty(high)}</span>
              </div>
            </>
          )}
        </div>
      ))}
    </div>
  );
}

/** Kernels compile one after another; the gaps between them shouldn't make the notice blink. */
function useLingering(active: ReadonlySignal<boolean>): boolean {
  const shown = useSignal(false);
  useSignalEffect(() => {
    if (active.value) return void (shown.value = true);
    const timer = setTimeout(() => shown.value = false, 400);
    return () => clearTimeout(timer);
  });
  return shown.value;
}

export function Notices({ experiment }: Props) {
  const notice = experiment.notice.value, compiling = useLingering(experiment.compiling);
  const { opened, tool, connection } = experiment;
  const waiting = connection.lost.value
    ? "The lab isn't answering. Reconnecting…"
    : compiling
    ? "Compiling the physics for this machine. Later starts use the cache."
    : !opened.value && !notice && "Starting…";
  const hint = opened.value?.steerable
    ? "Steer with the arrow keys, or press where you want to go."
    : opened.value?.tools.find(({ name }) => name === tool.value)?.help;
  return (
    <div class="notices" role="status">
      {waiting && (
        <p class="notice">
          <span class="spinner" />
          {waiting}
        </p>
      )}
      {notice && (
        <p class={`notice ${notice.kind}`}>
          {notice.text}
          <IconButton icon="close" label="Dismiss" onClick={() => experiment.notice.value = null} />
        </p>
      )}
      {hint && !experiment.toolUsed.value && <p class="notice hint" key={hint}>{hint}</p>}
    </div>
  );
}
