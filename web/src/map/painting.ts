/** Draws a map, with its axes, its theory and its key, at any size. */
import { type Axis, linearAxis, logAxis } from "../axes.ts";
import type { Curve, MapAxis, Mapping } from "../protocol.ts";
import { themeColor } from "../theme.ts";
import { type Cells, shareOf, valueAt } from "./cells.ts";

const KINDS = ["56b4e9", "f0a020", "2cc194", "d98ab6", "f0e442", "d55e00", "0072b2", "bbbbbb"]
  .map((hex) => hex.match(/../g)!.map((byte) => parseInt(byte, 16)));
const BLANK = [5, 7, 13], INK = "#ffffff";
const LEFT = 56, RIGHT = 14, TOP = 46, BOTTOM = 40;

export interface Painted {
  image: HTMLCanvasElement;
  axes: MapAxis[];
  scale: MapAxis;
}

export function colored(cells: Cells, colors: number[]): Painted {
  const { size, spec, values, times } = cells, pixels = new ImageData(size, size);
  const scale = cells.range(spec.names.length ? times : values, spec.scale);
  const share = (value: number) => Math.min(Math.max(shareOf(scale, value) || 0, 0), 1);
  const last = colors.length / 3 - 1, soonest = /^t(ime)?$/.test(spec.color.trim());
  for (let pixel = 0; pixel < size * size; pixel++) {
    const cell = cells.standIn(pixel % size, size - 1 - Math.floor(pixel / size));
    if (cell < 0) continue;
    let from = BLANK, first = 0, light = 1;
    const value = values[cell];
    if (!spec.names.length && isFinite(value)) {
      [from, first] = [colors, 3 * Math.round(last * (soonest ? 1 - share(value) : share(value)))];
    } else if (KINDS[value] && (!spec.event || isFinite(times[cell]))) {
      [from, light] = [KINDS[value], 1.1 - 0.85 * share(times[cell])];
    }
    for (let k = 0; k < 3; k++) pixels.data[4 * pixel + k] = light * from[first + k];
    pixels.data[4 * pixel + 3] = 255;
  }
  const image = Object.assign(document.createElement("canvas"), { width: size, height: size });
  image.getContext("2d")!.putImageData(pixels, 0, 0);
  return { image, axes: [spec.x, spec.y], scale };
}

/** The map's own part of a picture of that size. */
export function area(width: number, height: number): DOMRect {
  const across = Math.max(width - LEFT - RIGHT, 1), up = Math.max(height - TOP - BOTTOM, 1);
  const [w, h] = [Math.min(across, 1.6 * up), Math.min(up, 1.1 * across)];
  return new DOMRect(LEFT + (across - w) / 2, TOP + (up - h) / 2, w, h);
}

function ticks(axis: MapAxis, pixels: number): [number, string][] {
  const { low, high, log } = axis, most = Math.max(Math.min(pixels / 64, 8), 2);
  const wide = log && high > 3 * low,
    found: Axis = (wide ? logAxis : linearAxis)(low, high, false, most);
  const between = wide ? axis : { ...axis, log: false };
  // Far in, a chart's axis would have too few digits.
  const ends = high - low <= 1e-4 * Math.max(-low, high);
  return ends
    ? [[0.08, String(low)], [0.92, String(high)]]
    : found.ticks.map((share, k) => [shareOf(axis, valueAt(between, share)), found.labels[k]]);
}

export interface Drawing {
  mapping: Mapping;
  cells: Cells;
  axes: MapAxis[]; // as they are seen, which a drag may have moved
  layers: Painted[]; // the newest last
  run: Curve | null;
  marks: number[][];
}

export function draw(
  pen: CanvasRenderingContext2D,
  width: number,
  height: number,
  what: Drawing,
): void {
  const { mapping, cells: { spec, dots }, axes, layers } = what, box = area(width, height);
  const x = (value: number) => box.left + box.width * shareOf(axes[0], value);
  const y = (value: number) => box.bottom - box.height * shareOf(axes[1], value);
  function write(text: string, left: number, top: number, align: CanvasTextAlign, color = "quiet") {
    [pen.textAlign, pen.fillStyle] = [align, color === INK ? INK : themeColor(color)];
    pen.fillText(text, left, top, box.width);
  }
  pen.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
  [pen.textBaseline, pen.fillStyle] = ["middle", themeColor("sky")];
  pen.fillRect(0, 0, width, height);

  pen.save();
  pen.beginPath();
  pen.roundRect(box.x, box.y, box.width, box.height, 4);
  pen.clip();
  pen.fillStyle = `rgb(${BLANK})`;
  pen.fill();
  for (const { image, axes: [across, up] } of layers) {
    const half = 0.5 / (image.width - 1),
      [left, right] = [-half, 1 + half].map((s) => x(valueAt(across, s)));
    const [bottom, top] = [-half, 1 + half].map((s) => y(valueAt(up, s)));
    pen.drawImage(image, left, top, right - left, bottom - top);
  }
  if (dots.length) { // The colours are then only their background.
    pen.fillStyle = `rgb(${BLANK} / 0.25)`.replaceAll(",", " ");
    pen.fill();
  }
  const dot = box.width / 650;
  pen.fillStyle = "#ffffffa0";
  for (let k = 0; k < dots.length; k += 2) {
    pen.fillRect(x(dots[k]) - dot / 2, y(dots[k + 1]) - dot / 2, dot, dot);
  }
  pen.fillStyle = "#6ff5ff";
  what.run?.x.forEach((value, k) =>
    pen.fillRect(x(value) - 1.25, y(what.run!.y[k]) - 1.25, 2.5, 2.5)
  );
  [pen.strokeStyle, pen.shadowColor, pen.shadowBlur] = [INK, "#000000", 3];
  const near = (pixels: number) => Math.min(Math.max(pixels, -3e4), 3e4); // or dashes take for ever
  for (const { style, x: xs, y: ys } of mapping.theory) {
    pen.setLineDash(style === "theory" ? [6, 4] : [1, 4]);
    pen.lineWidth = style === "theory" ? 1.4 : 1;
    pen.beginPath();
    xs.forEach((value, k) => {
      if (value !== null) {
        pen[xs[k - 1] == null ? "moveTo" : "lineTo"](near(x(value)), near(y(ys[k])));
      }
    });
    pen.stroke();
  }
  let free = Infinity;
  for (const { label, x: [value] } of mapping.theory.filter(({ style }) => style === "line")) {
    const half = pen.measureText(label).width / 2 + 3;
    if (x(value) + half > free) continue;
    pen.fillStyle = `rgb(${BLANK})`;
    pen.fillRect(free = x(value) - half, box.top + 2, 2 * half, 15);
    write(label, x(value), box.top + 10, "center", INK);
  }
  pen.setLineDash([]);
  pen.lineWidth = 1.6;
  for (const [across, up] of what.marks) {
    pen.beginPath();
    pen.arc(x(across), y(up), 5.5, 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.restore();

  const label = ({ name }: MapAxis) => mapping.settings.find((s) => s.name === name)?.label ?? name;
  for (const [share, text] of ticks(axes[0], box.width)) {
    write(text, box.left + box.width * share, box.bottom + 11, "center");
  }
  write(label(axes[0]), box.left + box.width / 2, box.bottom + 29, "center", "text");
  pen.save();
  pen.translate(box.left, box.bottom);
  pen.rotate(-Math.PI / 2);
  for (const [share, text] of ticks(axes[1], box.height)) {
    write(text, box.height * share, -11, "center");
  }
  write(label(axes[1]), box.height / 2, -31, "center", "text");
  pen.restore();

  const title = spec.label || spec.color,
    theory = mapping.theory.find(({ style }) => style === "theory");
  const room = Math.min(box.width, 190), scale = layers.at(-1)!.scale, top = box.top - 26;
  const caption = theory && pen.measureText(`${title} ${theory.label}`).width + 40 < box.width;
  write(title, box.left, top - 10, "left", "text");
  if (caption) write(`╌╌ ${theory.label}`, box.right, top - 10, "right");
  let left = box.left;
  spec.names.forEach((name, k) => {
    pen.fillStyle = `rgb(${KINDS[k]})`;
    pen.fillRect(left, top + 6, 10, 10);
    write(name, left + 14, top + 11, "left");
    left += 26 + pen.measureText(name).width;
  });
  if (spec.names.length) return;
  const bar = pen.createLinearGradient(left, 0, left + room, 0),
    last = mapping.colors.length / 3 - 1;
  for (let k = 0; k <= last; k++) {
    const share = /^t(ime)?$/.test(spec.color.trim()) ? 1 - k / last : k / last;
    bar.addColorStop(share, `rgb(${mapping.colors.slice(3 * k, 3 * k + 3)})`);
  }
  pen.fillStyle = bar;
  pen.fillRect(left, top, room, 7);
  for (const [share, text] of ticks(scale, 1.3 * room)) {
    write(text, left + room * share, top + 16, "center");
  }
}
