import { useComputed } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import { pretty } from "../format.ts";
import { IconButton } from "./Icon.tsx";

export function Stopwatch({ experiment }: { experiment: Experiment }) {
  const timing = useComputed(() => experiment.status.value?.timing).value;
  const text = useComputed(() => pretty(experiment.frame.value?.stopwatch ?? 0, 4));
  if (!experiment.stopwatch.value) return null;
  return (
    <div class="stopwatch" role="group" aria-label="Stopwatch">
      <IconButton
        icon={timing ? "pause" : "stopwatch"}
        label={timing ? "Stop timing" : "Start timing"}
        hint="W"
        onClick={() => experiment.send({ type: "stopwatch" })}
      />
      <span>{text} {experiment.opened.value?.time_unit}</span>
      <IconButton
        icon="reset"
        label="Back to zero"
        onClick={() => experiment.send({ type: "zero" })}
      />
    </div>
  );
}
