import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { type Axis, linearAxis, logAxis } from "../axes.ts";
import { download } from "../download.ts";
import { pretty, toCsv } from "../format.ts";
import type { Plot } from "../protocol.ts";
import { readout } from "../readout.ts";
import { light, themeColor } from "../theme.ts";
import { Icon } from "./Icon.tsx";

const HEIGHT = 158;
const DARK = ["#56b4e9", "#f0a020", "#2cc194", "#d98ab6"];
const LIGHT = ["#0b72b5", "#c26e00", "#0a8a62", "#b0508a"];

const DASHES: Record<string, number[]> = { dashed: [5, 4], dotted: [1.5, 2.5] };

/** Theories take turns at two kinds of broken line, so that the legend can tell them apart. */
function strokeOf({ curves }: Plot, index: number): string {
  const earlier = curves.slice(0, index).filter(({ style }) => style === "theory").length;
  return curves[index].style === "theory" ? ["dashed", "dotted"][earlier % 2] : curves[index].style;
}

/** Theory is drawn in the text's colour, and measurements in colours of their own. */
function strokes(plot: Plot): string[] {
  let next = 0;
  const colors = light.value ? LIGHT : DARK;
  return plot.curves.map(({ style }) =>
    style === "theory" ? themeColor("text") : colors[next++ % colors.length]
  );
}

/** A plot's axes, and its curves placed on them. A point that can't be drawn is null. */
function laidOut({ curves, log, from_zero }: Plot) {
  const drawable = (value: number | null) => value !== null && (!log || value > 0);
  const shown = curves.map(({ x, y }) => x.map((value, i) => drawable(value) && drawable(y[i])));
  const [x, y] = (["x", "y"] as const).map((along) => {
    const values = curves.flatMap((curve, k) => curve[along].filter((_, i) => shown[k][i]));
    if (along === "y" && from_zero && !log) values.push(0);
    const low = values.reduce((a, b) => Math.min(a, b), Infinity);
    const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
    return (log ? logAxis : linearAxis)(low, high, along === "y", along === "y" ? 6 : 5);
  });
  const placed = curves.map((curve, k) => [
    curve.x.map((value, i) => shown[k][i] ? x.place(value) : null),
    curve.y.map((value, i) => shown[k][i] ? y.place(value) : null),
  ]);
  return { x, y, data: [null, ...placed] as unknown as uPlot.AlignedData };
}

function axis(label: string, now: () => Axis): uPlot.Axis {
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  return {
    label,
    font,
    labelFont: font,
    labelSize: 15,
    gap: 4,
    stroke: themeColor("quiet"),
    grid: { stroke: themeColor("raised"), width: 1 },
    ticks: { show: false },
    splits: () => now().ticks,
    values: () => now().labels,
  };
}

function options(plot: Plot, width: number, now: () => { x: Axis; y: Axis }): uPlot.Options {
  const colors = strokes(plot), range: uPlot.Range.MinMax = [0, 1];
  const widest = () => Math.max(2, ...now().y.labels.map((label) => label.length));
  return {
    mode: 2,
    width,
    height: HEIGHT,
    padding: [8, 18, 0, 4],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, range }, y: { range } },
    axes: [
      { ...axis(plot.x_label, () => now().x), size: 19 },
      { ...axis(plot.y_label, () => now().y), size: () => 8 + 6.3 * widest() },
    ],
    series: [
      {},
      ...plot.curves.map(({ style }, i): uPlot.Series => ({
        facets: [{ scale: "x" }, { scale: "y" }],
        stroke: colors[i],
        fill: style === "dots" ? colors[i] : undefined,
        width: style === "line" ? 2 : 1.2,
        dash: DASHES[strokeOf(plot, i)]?.map((length) => length * devicePixelRatio),
        paths: (chart, index) => trace(chart, index, style === "dots"),
      })),
    ],
  };
}

function trace(chart: uPlot, index: number, dots: boolean): uPlot.Series.Paths {
  const [xs, ys] = chart.data[index] as unknown as Array<Array<number | null>>;
  const path = new Path2D(), radius = 2.2 * devicePixelRatio;
  xs.forEach((value, i) => {
    if (value === null) return;
    const x = chart.valToPos(value, "x", true), y = chart.valToPos(ys[i]!, "y", true);
    if (!dots) return xs[i - 1] === null ? path.moveTo(x, y) : path.lineTo(x, y);
    path.moveTo(x + radius, y);
    path.arc(x, y, radius, 0, 2 * Math.PI);
  });
  return { stroke: path, fill: dots ? path : null };
}

export function ChartCaption(
  { title, table }: { title: string; table(): Parameters<typeof toCsv> },
) {
  const name = `${title.toLowerCase().replace(/\W+/g, "-")}.csv`;
  const save = () => download(new Blob([toCsv(...table())], { type: "text/csv" }), name);
  return (
    <figcaption>
      <h2>{title}</h2>
      <button type="button" aria-label={`Download ${title} as CSV`} onClick={save}>
        <Icon name="download" />CSV
      </button>
    </figcaption>
  );
}

interface Props {
  plot: Plot;
  /** Why it shows no theory. */
  withdrawn?: string;
  /** Whether it runs on in time, so that its last values are the present ones. */
  growing?: boolean;
  table(): Parameters<typeof toCsv>;
}

export function Chart({ plot, withdrawn, growing, table }: Props) {
  const host = useRef<HTMLDivElement>(null), chart = useRef<uPlot>(null);
  const now = useRef<ReturnType<typeof laidOut>>(null), colors = strokes(plot);
  const shape = JSON.stringify([plot.x_label, plot.y_label, plot.curves.map(({ label }) => label)]);
  const { x, y, data } = now.current = laidOut(plot);
  useEffect(() => {
    const element = host.current!, chosen = options(plot, element.clientWidth, () => now.current!);
    const made = chart.current = new uPlot(chosen, data, element);
    const resizing = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT })
    );
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [shape, light.value]);
  useEffect(() => {
    chart.current!.setData(data);
    chart.current!.redraw(true, true);
  }, [plot]);
  const span = ({ labels }: Axis) => `${labels[0]} to ${labels.at(-1)}`;
  const pointed = useSignal<number[] | null>(null), area = chart.current?.over;
  const read = pointed.value && readout(plot, { x, y }, pointed.value);
  const values = read?.values ?? plot.curves.map(({ y }) => growing ? y.at(-1) : null);
  function point({ clientX, clientY }: PointerEvent) {
    const { left, bottom, width, height } = chart.current!.over.getBoundingClientRect();
    const place = [(clientX - left) / width, (bottom - clientY) / height];
    pointed.value = Math.abs(place[0] - 0.5) < 0.54 ? place : null;
  }

  return (
    <figure class="chart">
      <ChartCaption title={plot.title} table={table} />
      <div
        class="pointable"
        onPointerDown={point}
        onPointerMove={point}
        onPointerCancel={() => pointed.value = null}
        onPointerLeave={({ pointerType }) => pointerType !== "touch" && (pointed.value = null)}
      >
        <div
          class="plot"
          ref={host}
          role="img"
          aria-label={`${plot.y_label}, ${span(y)}, against ${plot.x_label}, ${span(x)}`}
        />
        {read && area && (
          <div
            class={x.place(read.x) > 0.5 ? "hairline leftward" : "hairline"}
            style={{
              left: `${area.offsetLeft + area.offsetWidth * x.place(read.x)}px`,
              top: `${area.offsetTop}px`,
              height: `${area.offsetHeight}px`,
            }}
          >
            <span>{pretty(read.x, 4)}</span>
          </div>
        )}
      </div>
      <ul>
        {plot.curves.map(({ label, y }, i) =>
          (!withdrawn || y.some((value) => value !== null)) && (
            <li key={label}>
              <span
                class={`swatch ${strokeOf(plot, i)}`}
                style={{ color: colors[i] }}
              />
              {label}
              {values[i] != null && <data>{pretty(values[i], 4)}</data>}
            </li>
          )
        )}
      </ul>
      {withdrawn && <p class="quiet withdrawn">{withdrawn}</p>}
    </figure>
  );
}
