import type { Experiment } from "./experiment.ts";
import { pretty } from "./format.ts";

/** What the scene shows and what the charts read, for a screen reader. */
export function spoken({ opened, reading, status, frame }: Experiment): string {
  const { charts, notes, time_unit, lesson } = opened.value!, now = reading.value;
  if (!now) return notes.summary;
  const shown = charts.filter(({ title }) => lesson?.charts?.includes(title) ?? true);
  const readings = shown.map(({ title, traces }) => {
    const known = traces.filter((t) =>
      now.values[t.key] != null && (!t.theory || status.value?.theory)
    );
    return known.length
      ? `${title}: ${known.map((t) => `${t.label} ${pretty(now.values[t.key]!)}`).join(", ")}.`
      : "";
  });
  const timed = frame.peek()?.stopwatch, stopwatch = timed ? `Stopwatch ${pretty(timed, 4)}.` : "";
  const time = `Time ${pretty(now.time, 4)} ${time_unit}.`;
  return [time, stopwatch, now.description || notes.summary, ...readings].filter(Boolean).join(" ");
}
