import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { download } from "../download.ts";
import type { Experiment } from "../experiment.ts";
import { plain, pretty, toCsv } from "../format.ts";
import type { MapAxis } from "../protocol.ts";
import { light } from "../theme.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { part, valueAt } from "./cells.ts";
import { area, colored, draw, type Drawing, type Painted } from "./painting.ts";

const POSTER = [900, 930], POSTER_SHARPNESS = 3, CLICK_PIXELS = 5, SETTLING_MS = 250;
const ARROWS: Record<string, number[]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowDown: [0, -1],
  ArrowUp: [0, 1],
};

export function MapPane({ experiment }: { experiment: Experiment }) {
  const canvas = useRef<HTMLCanvasElement>(null), size = useSignal([0, 0]);
  const moved = useSignal<MapAxis[] | null>(null); // until the lab has begun that map
  const pointed = useSignal<number[] | null>(null), byKeys = useSignal(false);
  const layers = useRef<Painted[]>([]), timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const drag = useRef<{ from: number[]; axes: MapAxis[]; far: boolean } | null>(null);
  const first = useRef<MapAxis[]>([]), mapping = experiment.mapping.value!;
  const { cells } = experiment.cells.value!, { spec } = cells;
  const axes = () => moved.peek() ?? [spec.x, spec.y];
  const kind = (each: MapAxis[]) => each.map(({ name, log }) => name + log).join();
  if (kind(first.current) !== kind([spec.x, spec.y])) first.current = [spec.x, spec.y];

  // The last map shows through until this one has covered it, so that a zoom has no gap.
  const painted = useComputed(() => {
    const { cells } = experiment.cells.value ?? {};
    if (!cells) return null;
    const now = colored(cells, experiment.mapping.peek()!.colors), [older, last] = layers.current;
    const before = last?.axes[0] === now.axes[0] ? older : last;
    const zoomed = before && kind(before.axes) === kind(now.axes) &&
      JSON.stringify(before.axes) !== JSON.stringify(now.axes);
    layers.current = [zoomed && cells.count < 200 ? before : now, now];
    return { cells, layers: layers.current };
  });
  const dotsOfRun = useComputed(() => experiment.reading.value?.on_the_map?.x.length);
  function drawing(): Drawing {
    const mapping = experiment.mapping.value!, { cells, layers } = painted.value!;
    const axes = moved.value ?? [cells.spec.x, cells.spec.y];
    const now = axes.map(({ name }) => mapping.settings.find((s) => s.name === name)?.value ?? NaN);
    const cursor = byKeys.value && pointed.value?.map((share, k) => valueAt(axes[k], share));
    const run = dotsOfRun.value ? experiment.reading.peek()!.on_the_map : null;
    return { mapping, cells, axes, layers, run, marks: cursor ? [now, cursor] : [now] };
  }
  useEffect(() => {
    const element = canvas.current!;
    const resizing = new ResizeObserver(() =>
      size.value = [element.clientWidth, element.clientHeight]
    );
    resizing.observe(element);
    return () => (resizing.disconnect(), clearTimeout(timer.current));
  }, []);
  useEffect(() => void (drag.current || (moved.value = null)), [cells, experiment.notice.value]);
  useSignalEffect(() => {
    const [width, height] = size.value, element = canvas.current;
    if (!width || !element || !painted.value || !experiment.mapping.value?.map) return;
    const what = (light.value, drawing());
    const asked = requestAnimationFrame(() => {
      [element.width, element.height] = [width * devicePixelRatio, height * devicePixelRatio];
      const pen = element.getContext("2d")!;
      pen.scale(devicePixelRatio, devicePixelRatio);
      draw(pen, width, height, what);
    });
    return () => cancelAnimationFrame(asked);
  });

  function show([x, y]: MapAxis[], wait = 0) {
    moved.value = [x, y];
    clearTimeout(timer.current);
    timer.current = setTimeout(() => experiment.showMap({ ...spec, x, y }), wait);
  }
  function zoom(factor: number, about = [0.5, 0.5], wait = 0) {
    show(
      axes().map((a, k) => part(a, about[k] * (1 - factor), about[k] + (1 - about[k]) * factor)),
      wait,
    );
  }
  function shares({ offsetX, offsetY }: MouseEvent): number[] {
    const box = area(size.value[0], size.value[1]);
    return [(offsetX - box.left) / box.width, (box.bottom - offsetY) / box.height];
  }
  const within = (place: number[]) => place.every((share) => share >= 0 && share <= 1);
  function open(place: number[]) {
    if (!within(place) || moved.value) return;
    experiment.send({ type: "cell", map: cells.serial, cell: cells.at(place) });
  }
  function move(event: PointerEvent) {
    const place = shares(event), held = drag.current;
    [pointed.value, byKeys.value] = [within(place) ? place : null, false];
    if (!held) return;
    const by = held.from.map((share, k) => share - place[k]);
    held.far ||= Math.hypot(by[0] * size.value[0], by[1] * size.value[1]) > CLICK_PIXELS;
    if (held.far) moved.value = held.axes.map((axis, k) => part(axis, by[k], 1 + by[k]));
  }
  function release(event: PointerEvent) {
    const held = drag.current;
    drag.current = null;
    if (held?.far) show(axes());
    else if (held && event.type === "pointerup") open(shares(event));
  }
  function press(event: KeyboardEvent) {
    const place = pointed.value ?? [0.5, 0.5], step = ARROWS[event.key];
    if (step) pointed.value = place.map((s, k) => Math.min(Math.max(s + step[k] / 64, 0), 1));
    else if (event.key === "Enter") open(place);
    else if (["+", "=", "-"].includes(event.key)) zoom(event.key === "-" ? 2 : 0.5, place);
    else return;
    byKeys.value = true;
    event.preventDefault();
    event.stopPropagation();
  }

  const labels = [spec.x, spec.y].map(({ name }) =>
    mapping.settings.find((s) => s.name === name)?.label ?? name
  );
  const title = spec.label || spec.color;
  const valueOf = (cell: number) => spec.names[cells.values[cell]] ?? cells.values[cell];
  function poster() {
    const [width, height] = POSTER.map((each) => each * POSTER_SHARPNESS);
    const large = Object.assign(document.createElement("canvas"), { width, height });
    const pen = large.getContext("2d")!;
    pen.scale(POSTER_SHARPNESS, POSTER_SHARPNESS);
    draw(pen, POSTER[0], POSTER[1], { ...drawing(), marks: [] });
    large.toBlob((content) => download(content!, "map.png"));
  }
  function table() {
    const known = (value: number | string) => value === value ? value : null;
    const rows = [...cells.done.keys()].filter((cell) => cells.done[cell]).map((cell) => [
      ...cells.place(cell).map((value) => +value.toPrecision(15)),
      known(valueOf(cell)),
      ...spec.event ? [known(cells.times[cell])] : [],
    ]);
    const heading = [...labels, title, ...spec.event ? ["Time of the event"] : []];
    download(new Blob([toCsv(heading, rows)], { type: "text/csv" }), "map.csv");
  }
  function reading(): string {
    if (!pointed.value || moved.value) {
      const share = Math.floor(100 * cells.count / cells.size ** 2);
      const progress = `${cells.count.toLocaleString("en")} runs${
        cells.more ? `, ${share}%` : ""
      }.`;
      return mapping.note || `${progress} Click a point to watch it.`;
    }
    const cell = cells.at(pointed.value), value = valueOf(cell);
    const found = !cells.done[cell]
      ? "not run yet"
      : value !== value || spec.names.length && spec.event && isNaN(cells.times[cell])
      ? "no value"
      : typeof value === "string"
      ? value
      : pretty(value);
    return `${cells.place(cell).map((each) => plain(each, 6)).join(", ")}: ${found}`;
  }
  return (
    <section class="map" aria-label="Map">
      <canvas
        ref={canvas}
        tabIndex={0}
        role="application"
        aria-label={`${title}, over ${
          labels.join(" and ")
        }. Arrows point, Enter opens that run, and plus zooms.`}
        data-runs={cells.count}
        onPointerDown={(event) => {
          canvas.current!.setPointerCapture(event.pointerId);
          drag.current = event.button ? null : { from: shares(event), axes: axes(), far: false };
        }}
        onPointerMove={move}
        onPointerUp={release}
        onPointerCancel={release}
        onPointerLeave={() => pointed.value = null}
        onBlur={() => pointed.value = null}
        onKeyDown={press}
        onWheel={(event) => {
          event.preventDefault();
          zoom(1.25 ** Math.max(Math.min(event.deltaY / 50, 1), -1), shares(event), SETTLING_MS);
        }}
      />
      <footer>
        <p class="quiet" title={cells.fault} aria-live={byKeys.value ? "polite" : "off"}>
          {reading()}
        </p>
        <IconButton icon="plus" label="Zoom in on the map" onClick={() => zoom(0.5)} />
        <IconButton icon="minus" label="Zoom out of the map" onClick={() => zoom(2)} />
        <IconButton icon="frame" label="The whole map" onClick={() => show(first.current)} />
        <button type="button" aria-label="Download the map as a picture" onClick={poster}>
          <Icon name="download" />PNG
        </button>
        <button type="button" aria-label="Download the map as CSV" onClick={table}>CSV</button>
      </footer>
    </section>
  );
}
