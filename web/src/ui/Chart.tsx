import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { download } from "../download.ts";
import { pretty, toCsv } from "../format.ts";
import type { Plot } from "../protocol.ts";
import { light, themeColor } from "../theme.ts";
import { Icon } from "./Icon.tsx";

const HEIGHT = 158;
const DARK = ["#56b4e9", "#f0a020", "#2cc194", "#d98ab6"];
const LIGHT = ["#0b72b5", "#c26e00", "#0a8a62", "#b0508a"];

/** Theory is drawn in the text's colour, and measurements in colours of their own. */
function strokes(plot: Plot): string[] {
  let next = 0;
  const colors = light.value ? LIGHT : DARK;
  return plot.curves.map(({ style }) =>
    style === "theory" ? themeColor("text") : colors[next++ % colors.length]
  );
}

function logTicks(min: number, max: number): number[] {
  const ticks = [], steps = max / min < 50 ? [1, 2, 5] : max / min < 1000 ? [1, 3] : [1];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++) {
    ticks.push(...steps.map((step) => step * 10 ** power));
  }
  return ticks.filter((tick) => tick >= min && tick <= max);
}

function axis(label: string, log: boolean): uPlot.Axis {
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
    ...log && { splits: (_, __, min, max) => logTicks(min, max), filter: (_, ticks) => ticks },
    values: (_, ticks) => ticks.map((tick) => tick === null ? "" : pretty(tick, 5)),
  };
}

function heights({ log, from_zero }: Plot, min: number, max: number): uPlot.Range.MinMax {
  if (log) return [(min || 1) / 1.2, (max || 1) * 1.2];
  return uPlot.rangeNum(from_zero ? Math.min(min, 0) : min ?? 0, max ?? 1, 0.1, true);
}

function options(plot: Plot, width: number): uPlot.Options {
  const colors = strokes(plot), distr = plot.log ? 3 : 1;
  const widest = (ticks: string[] | null) =>
    Math.max(2, ...(ticks ?? []).map((tick) => tick.length));
  const tight: uPlot.Scale.Range = (_, min, max) =>
    min < max ? [min, max] : [min || 0, (min || 0) + 1];
  return {
    mode: 2,
    width,
    height: HEIGHT,
    padding: [8, 14, 0, 4],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, distr, range: tight },
      y: { distr, range: (_, min, max) => heights(plot, min, max) },
    },
    axes: [
      { ...axis(plot.x_label, plot.log), size: 19, space: 62 },
      { ...axis(plot.y_label, plot.log), size: (_, ticks) => 8 + 6.3 * widest(ticks), space: 26 },
    ],
    series: [
      {},
      ...plot.curves.map(({ style }, i): uPlot.Series => ({
        facets: [{ scale: "x", auto: true }, { scale: "y", auto: true }],
        stroke: colors[i],
        fill: style === "dots" ? colors[i] : undefined,
        width: style === "line" ? 2 : 1.2,
        dash: style === "theory" ? [5 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
        paths: (chart, index) => trace(chart, index, style === "dots"),
      })),
    ],
  };
}

function trace(chart: uPlot, index: number, dots: boolean): uPlot.Series.Paths {
  const [xs, ys] = chart.data[index] as unknown as [number[], number[]];
  const path = new Path2D(), radius = 2.2 * devicePixelRatio;
  xs.forEach((value, i) => {
    const x = chart.valToPos(value, "x", true), y = chart.valToPos(ys[i], "y", true);
    if (!dots) return path.lineTo(x, y);
    path.moveTo(x + radius, y);
    path.arc(x, y, radius, 0, 2 * Math.PI);
  });
  return { stroke: path, fill: dots ? path : null };
}

function data({ curves, log }: Plot): uPlot.AlignedData {
  const drawable = (value: number | null) => value !== null && (!log || value > 0);
  const pairs = curves.map(({ x, y }) =>
    [x, y].map((values) => values.filter((_, i) => drawable(x[i]) && drawable(y[i])))
  );
  return [null, ...pairs] as unknown as uPlot.AlignedData;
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

export function Chart({ plot, table }: { plot: Plot; table(): Parameters<typeof toCsv> }) {
  const host = useRef<HTMLDivElement>(null), chart = useRef<uPlot>(null);
  const shape = plot.curves.map(({ label }) => label).join(), colors = strokes(plot);
  useEffect(() => {
    const element = host.current!;
    const made = chart.current = new uPlot(options(plot, element.clientWidth), data(plot), element);
    const resizing = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT })
    );
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [shape, light.value]);
  useEffect(() => chart.current?.setData(data(plot)), [plot]);

  return (
    <figure class="chart">
      <ChartCaption title={plot.title} table={table} />
      <div
        class="plot"
        ref={host}
        role="img"
        aria-label={`${plot.y_label} against ${plot.x_label}`}
      />
      <ul>
        {plot.curves.map(({ label, style }, i) => (
          <li key={label}>
            <span
              class={`swatch ${style === "theory" ? "dashed" : style}`}
              style={{ color: colors[i] }}
            />
            {label}
          </li>
        ))}
      </ul>
    </figure>
  );
}
