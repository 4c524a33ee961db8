import { pretty, roundBelow } from "./format.ts";

const LEAST_SPAN = 1e-4; // of the size of the values, so that rounding never fills a chart

/** Places values from 0 to 1. The charts' library has no ticks past 10³², so it sees only those. */
export interface Axis {
  place(value: number): number;
  ticks: number[];
  labels: string[];
}

export function linearAxis(low: number, high: number, padded: boolean, most: number): Axis {
  if (!(low <= high)) [low, high] = [0, 1];
  const size = Math.max(-low, high), flat = high - low <= LEAST_SPAN * size;
  if (flat && !padded && low < high) return ticked(low, high, Math.min(most, 2));
  if (!size) return ticked(0, 1, most);
  const room = flat ? size / 10 : padded ? (high - low) / 12 : 0;
  return ticked(low && low - room, high && high + room, most);
}

function ticked(low: number, high: number, most: number): Axis {
  const step = roundBelow(2.5 * (high - low) / most), values = [];
  for (let k = Math.ceil(low / step - 1e-9); k <= high / step + 1e-9 && values.length < 20; k++) {
    values.push(k * step);
  }
  const place = (value: number) => (value - low) / (high - low);
  const digits = Math.min(Math.ceil(Math.log10(Math.max(-low, high) / step)) + 1, 15);
  const labels = values.map((value) => pretty(value, digits, step >= 1e5 ? 1e5 : undefined));
  return { place, ticks: values.map(place), labels };
}

export function logAxis(low: number, high: number, padded: boolean, most: number): Axis {
  if (!(low <= high)) [low, high] = [1, 10];
  const room = padded || low === high ? 0.08 : 0;
  const first = Math.log10(low) - room, last = Math.log10(high) + room, decades = last - first;
  const place = (value: number) => (Math.log10(value) - first) / decades;
  const steps = 6 * decades <= most
    ? [1, 1.5, 2, 3, 5, 7]
    : 3 * decades <= most + 1
    ? [1, 2, 5]
    : 2 * decades <= most + 1
    ? [1, 3]
    : [1];
  const every = Math.ceil(decades / (most + 1)), all = [];
  for (let power = every * Math.floor(first / every); power <= last; power += every) {
    all.push(...steps.map((step) => step * 10 ** power));
  }
  const values = all.filter((value) => place(value) >= 0 && place(value) <= 1);
  return { place, ticks: values.map(place), labels: values.map((value) => pretty(value)) };
}
