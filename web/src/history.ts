import type { Reading } from "./protocol.ts";

const MOST_ROWS = 100_000;

export interface Row extends Pick<Reading, "serial" | "time" | "values"> {
  before?: Row;
}

/** The measurements that led to the present one. Others are kept for an undo to come back to. */
export class History {
  rows: Row[] = [];
  #all = new Map<number, Row>();

  add({ serial, follows, time, values }: Reading): void {
    // A reading may have been thinned away, or lost with the connection.
    let before = this.#all.get(follows) ?? this.rows.findLast((row) => row.serial < follows);
    while (before && before.time >= time) before = before.before;
    if (before !== this.rows.at(-1)) {
      this.rows = [];
      for (let row = before; row; row = row.before) this.rows.push(row);
      this.rows.reverse();
    }
    const row = { serial, time, values, before };
    this.rows.push(row);
    if (this.#all.set(serial, row).size > MOST_ROWS) this.#thin();
  }

  #thin(): void {
    if (this.rows.length > MOST_ROWS / 2) this.rows = this.rows.filter((_, i) => i % 2 === 0);
    this.rows.forEach((row, i) => row.before = this.rows[i - 1]);
    this.#all = new Map(this.rows.map((row) => [row.serial, row]));
  }

  /** About `count` rows, evenly picked, that end with the last. */
  sample(count: number): Row[] {
    const last = this.rows.length - 1;
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(last / count)) || 0);
    const picked = [];
    for (let i = 0; i < last; i += stride) picked.push(this.rows[i]);
    return last < 0 ? [] : [...picked, this.rows[last]];
  }
}
