/** The values that a chart has where it is pointed at. */
import type { Axis } from "./axes.ts";
import type { Plot } from "./protocol.ts";

type Curve = Plot["curves"][number];

export interface Readout {
  x: number;
  values: Array<number | null>; // for each curve
}

function nearest({ x, y }: Curve, distance: (x: number, y: number) => number): number {
  let best = -1, least = Infinity;
  x.forEach((along, i) => {
    const own = along === null || y[i] === null ? NaN : distance(along, y[i]);
    if (own <= least) [best, least] = [i, own];
  });
  return best;
}

/** Between its points, if it is a line. */
function at({ x, y, style }: Curve, along: number): number | null {
  const i = x.findIndex((a, i) =>
    a === along || style !== "dots" && (a < along) === (along < x[i + 1]) && i + 1 < x.length
  );
  if (i < 0 || x[i] === along) return y[i] ?? null;
  if (y[i] === null || y[i + 1] === null) return null;
  return y[i] + (y[i + 1] - y[i]) * (along - x[i]) / (x[i + 1] - x[i]);
}

/** At the measurement nearest to a place, which is given from 0 to 1 on each axis. */
export function readout({ curves }: Plot, axes: { x: Axis; y: Axis }, place: number[]) {
  const distance = (style: string) => (x: number, y: number) =>
    Math.abs(axes.x.place(x) - place[0]) +
    Math.abs(axes.y.place(y) - place[1]) * (style === "dots" ? 0.5 : 0.002);
  const [chosen] = curves.filter(({ style }) => style !== "theory")
    .map((curve) => ({ curve, i: nearest(curve, distance(curve.style)) })).filter(({ i }) => i >= 0)
    .map(({ curve, i }) => ({ curve, i, far: distance(curve.style)(curve.x[i], curve.y[i]) }))
    .sort((a, b) => a.far - b.far);
  if (!chosen) return null;
  const x = chosen.curve.x[chosen.i];
  const value = (curve: Curve) => curve.x[chosen.i] === x ? curve.y[chosen.i] : at(curve, x);
  return { x, values: curves.map(value) } satisfies Readout;
}
