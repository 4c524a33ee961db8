import type { Map as Spec, MapAxis, Mapped, Mapping } from "../protocol.ts";

/** The value so far along an axis, and the reverse. */
export const valueAt = ({ low, high, log }: MapAxis, share: number) =>
  log ? low * (high / low) ** share : low + (high - low) * share;
export const shareOf = ({ low, high, log }: MapAxis, value: number) =>
  log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);

/** The part between two shares of an axis. */
export function part(axis: MapAxis, from: number, to: number): MapAxis {
  const ends = [from, to].map((share) => valueAt(axis, share));
  const finest = axis.log ? ends[0] * Math.min(Math.log(ends[1] / ends[0]), 1) : ends[1] - ends[0];
  const [low, high] = ends.map((end) =>
    +end.toPrecision(Math.min(Math.max(Math.ceil(Math.log10(Math.abs(end) / finest)) + 4, 1), 17))
  );
  return { ...axis, low, high };
}

/** What has come of one map. A cell's number is its row times the size, plus its column. */
export class Cells {
  readonly spec: Spec;
  readonly size: number;
  readonly values: Float64Array;
  readonly times: Float64Array;
  readonly done: Uint8Array;
  readonly dots: number[] = [];
  count = 0;
  more = true;
  fault = "";

  constructor(readonly serial: number, { map, size }: Mapping) {
    [this.spec, this.size] = [map!, size];
    [this.values, this.times] = [0, 1].map(() => new Float64Array(size * size).fill(NaN));
    this.done = new Uint8Array(size * size);
  }

  add({ cells, values, times, dots, more, fault }: Mapped): void {
    cells.forEach((cell, k) => {
      [this.values[cell], this.times[cell], this.done[cell]] = [
        values[k] ?? NaN,
        times[k] ?? NaN,
        1,
      ];
    });
    for (const each of dots) this.dots.push(each ?? NaN);
    [this.count, this.more, this.fault] = [this.count + cells.length, more, fault];
  }

  /** The finished cell that stands for that one, or −1. */
  standIn(column: number, row: number): number {
    for (let stride = 1; stride < this.size / 4; stride *= 2) {
      const cell = stride * (Math.round(row / stride) * this.size + Math.round(column / stride));
      if (this.done[cell]) return cell;
    }
    return -1;
  }

  /** The cell that shows at these shares of the axes. */
  at(shares: number[]): number {
    const [column, row] = shares.map((s) =>
      Math.round(Math.min(Math.max(s, 0), 1) * (this.size - 1))
    );
    const shown = this.standIn(column, row);
    return shown < 0 ? row * this.size + column : shown;
  }

  place(cell: number): number[] {
    const { size, spec } = this;
    return [
      valueAt(spec.x, cell % size / (size - 1)),
      valueAt(spec.y, Math.floor(cell / size) / (size - 1)),
    ];
  }

  /** The ends of a colour bar, less the rarest extremes. It is logarithmic if they are far apart. */
  range(of: Float64Array, given: Spec["scale"]): MapAxis {
    const every = 2 * Math.floor(this.count / 8000) + 1;
    const some = of.filter((value, k) => k % every === 0 && isFinite(value)).sort();
    const [low = 0, high = 1] = given ??
      [0.02, 0.995].map((s) => some[Math.round(s * (some.length - 1))]);
    const log = low > 0 && high > (given ? 5 : 12) * low, size = Math.abs(low) || 1;
    const noise = !(high - low > 1e-10 * size), least = log && !given ? high / 1000 : low;
    const [from, to] = noise ? [low - size / 2, low + size / 2] : [Math.max(low, least), high];
    return { name: "", reads: "", low: from, high: to, log };
  }
}
