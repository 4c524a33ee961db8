import type { Reading } from "./protocol.ts";

const MOST_ROWS = 100_000;

export type Row = Pick<Reading, "time" | "values">;

/** The measurements so far, in order of time. */
export class History {
  rows: Row[] = [];

  /** Adds a reading, and forgets those past `latest`, which a reset or a rewind has undone. */
  add({ time, values }: Reading, latest: number): void {
    // While scrubbing, the future is still there to come back to.
    if (time < latest) return;
    while (this.rows.length && this.rows.at(-1)!.time >= time) this.rows.pop();
    this.rows.push({ time, values });
    if (this.rows.length > MOST_ROWS) this.rows = this.rows.filter((_, i) => i % 2 === 0);
  }

  /** About `count` rows, evenly picked, that end with the last one up to `time`. */
  sample(time: number, count: number): Row[] {
    const last = this.rows.findLastIndex((row) => row.time <= time);
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(last / count)) || 0);
    const picked = [];
    for (let i = 0; i < last; i += stride) picked.push(this.rows[i]);
    return last < 0 ? [] : [...picked, this.rows[last]];
  }
}
