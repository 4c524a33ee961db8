import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";

export const NOTCHES = 200;
const HOLD_MS = 700;

interface Props {
  label: string;
  text: string;
  /** With none, its knob waits in the middle, from where either end can be reached. */
  share: number | null;
  describedBy?: string;
  onShare(share: number): void;
}

/** A slider from 0 to 1. It stays where it was put until the lab has had time to agree. */
export function Range({ label, text, share, describedBy, onShare }: Props) {
  const held = useSignal<number | null>(null),
    timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const shown = held.value ?? Math.min(Math.max(share ?? 0.5, 0), 1);
  const unset = share === null && held.value === null;
  return (
    <input
      type="range"
      aria-label={label}
      aria-valuetext={text}
      aria-describedby={describedBy}
      class={unset ? "unset" : undefined}
      max={NOTCHES}
      value={Math.round(shown * NOTCHES)}
      style={{ "--filled": `${unset ? 0 : 100 * shown}%` }}
      onClick={() => unset && onShare(shown)}
      onInput={(event) => {
        onShare(held.value = event.currentTarget.valueAsNumber / NOTCHES);
        clearTimeout(timer.current);
        timer.current = setTimeout(() => held.value = null, HOLD_MS);
      }}
    />
  );
}
