import { useId } from "preact/hooks";
import { type Axis, linearAxis, logAxis } from "../axes.ts";
import { pretty, withError } from "../format.ts";
import type { Cell } from "../protocol.ts";
import { heading, pointsOf, type Series, type Table } from "./notebook.ts";

const WIDTH = 360, HEIGHT = 230, RIGHT = 12, TOP = 8, BOTTOM = 38, PIECES = 60;

function number(value: number | null, error: number | null): string {
  if (value === null) return "–";
  return error && error > 1e-6 * Math.abs(value) ? withError(value, error) : pretty(value, 5);
}

export const cellText = (cell?: Cell) => number(cell?.value ?? null, cell?.error ?? null);

/** The numbers of a fit, in words. */
export function FitText({ table, of }: { table: Table; of: Series }) {
  const fit = table.fits[of];
  if (!fit) return null;
  if (fit.refusal) return of === "value" ? <p class="fit quiet">{fit.refusal}</p> : null;
  const [slope, other, ...errors] = fit.numbers, line = table.law === "line";
  const points = pointsOf(table, of), size = Math.max(...points.map(([, y]) => Math.abs(y)));
  const reach = Math.max(...points.map(([x]) => Math.abs(x)));
  // What is only rounding would read as a finding.
  const shown = (value: number | null, error: number | null, scale: number) =>
    number(
      Math.abs(value ?? Infinity) < 1e-9 * scale ? 0 : value,
      of === "value" && error! > 1e-9 * scale ? error : null,
    );
  const b = shown(slope, errors[0], line ? size / reach : 1);
  return (
    <p class={`fit ${of}`}>
      <b>{of === "value" ? "Fit" : "Theory"}</b> {line ? <>y = m x + c</> : (
        <>
          y = k x<sup>n</sup>
        </>
      )}, with <span>{line ? "m" : "n"} = {b}</span> and{" "}
      <span>{line ? "c" : "k"} = {shown(other, errors[1], line ? size : 0)}</span>
    </p>
  );
}

function axis(values: number[], log: boolean, most: number): Axis {
  const usable = log ? values.filter((value) => value > 0) : values;
  const [low, high] = [Math.min(...usable), Math.max(...usable)];
  const fromZero = !log && low > 0 && low < high / 2;
  return (log ? logAxis : linearAxis)(fromZero ? 0 : low, high, true, most);
}

export function Graph({ table }: { table: Table }) {
  const { logX, logY, law, revealed } = table, clip = useId();
  const drawable = ([x, y]: number[]) => (!logX || x > 0) && (!logY || y > 0) && isFinite(y);
  const all = pointsOf(table, "value"), points = all.filter(drawable);
  const theory = revealed ? pointsOf(table, "theory").filter(drawable) : [];
  const across = axis(points.flatMap(([x, , e]) => [x - e, x + e]), logX, 6);
  const up = axis([...points, ...theory].flatMap(([, y, , e]) => [y - e, y + e]), logY, 6);
  const left = 26 + 6.3 * Math.max(2, ...up.labels.map((label) => label.length));
  const [width, height] = [WIDTH - left - RIGHT, HEIGHT - TOP - BOTTOM];
  const X = (share: number) => left + width * share,
    Y = (share: number) => TOP + height * (1 - share);
  const at = (x: number, y: number) =>
    [X(across.place(x) || 0), Y(up.place(y) || 0)].map((p) => Math.min(Math.max(p, -1e4), 1e4));
  const path = (line: number[][]) =>
    line.length ? `M${line.map(([x, y]) => at(x, y)).join("L")}` : "";

  function curve(of: Series): number[][] {
    const [b, a] = table.fits[of]?.numbers ?? [], xs = points.map(([x]) => x);
    if (b == null || a == null) return [];
    const [low, high] = [Math.min(...xs), Math.max(...xs)];
    return Array.from({ length: PIECES + 1 }, (_, k) => {
      const x = logX ? low * (high / low) ** (k / PIECES) : low + (high - low) * k / PIECES;
      return [x, law === "line" ? a + b * x : a * x ** b];
    }).filter(drawable);
  }
  // A theory that the fitted form matches is drawn smooth. Any other is joined point to point.
  const [b, a] = table.fits.theory?.numbers ?? [];
  const smooth = b != null && a != null &&
    theory.every(([x, y]) =>
      Math.abs((law === "line" ? a + b * x : a * x ** b) - y) <=
        5e-3 * Math.abs(y) + 1e-12 * Math.abs(b)
    );
  const dashed = theory.length && smooth ? curve("theory") : theory.toSorted(([p], [q]) => p - q);
  const [xName, yName] = [table.x, table.y].map((key) => {
    const column = table.columns.find((each) => each.key === key);
    return column ? heading(column) : "";
  });
  return (
    <>
      <svg
        class="graph"
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`${yName} against ${xName}, with ${points.length} points`}
      >
        <clipPath id={clip}>
          <rect x={left - 5} y={TOP - 5} width={width + 10} height={height + 10} />
        </clipPath>
        {across.ticks.map((share, k) => (
          <g key={`x${k}`}>
            <path class="grid" d={`M${X(share)} ${TOP}v${height}`} />
            <text x={X(share)} y={Y(0) + 15} text-anchor="middle">{across.labels[k]}</text>
          </g>
        ))}
        {up.ticks.map((share, k) => (
          <g key={`y${k}`}>
            <path class="grid" d={`M${left} ${Y(share)}h${width}`} />
            <text x={left - 6} y={Y(share) + 4} text-anchor="end">{up.labels[k]}</text>
          </g>
        ))}
        <text x={X(0.5)} y={HEIGHT - 5} text-anchor="middle">{xName}</text>
        <text transform={`translate(11 ${Y(0.5)}) rotate(-90)`} text-anchor="middle">{yName}</text>
        <g clip-path={`url(#${clip})`}>
          <path class="fitted" d={path(curve("value"))} />
          <path class="theory" d={path(dashed)} />
          {points.map(([x, y, ex, ey], k) => (
            <g key={k} class="point">
              <path d={path([[x - ex, y], [x + ex, y]]) + path([[x, y - ey], [x, y + ey]])} />
              <circle cx={at(x, y)[0]} cy={at(x, y)[1]} r="3.2" />
            </g>
          ))}
        </g>
      </svg>
      {all.length > points.length && (
        <p class="quiet">A logarithmic axis leaves out values that are not above 0.</p>
      )}
    </>
  );
}
