// Copies each kind of layer into the texture that its shader reads.

import type { Decoded } from "../frames.ts";
import type {
  ArrowsLayer,
  LabelsLayer,
  LinesLayer,
  Picture,
  PointsLayer,
  SurfaceLayer,
} from "../protocol.ts";
import type { Batch } from "./batch.ts";
import { MOST_HAZES, TRAIL_FADE } from "./style.ts";

export type Drawn = Exclude<Picture["layers"][number], LabelsLayer>;

export function fill(batch: Batch, layer: Drawn, frame: Decoded): void {
  if (layer.kind === "points") return fillPoints(batch, layer, frame);
  if (layer.kind === "arrows") return fillArrows(batch, layer, frame);
  if (layer.kind === "lines") return fillLines(batch, layer, frame);
  if (layer.kind === "surface") return fillSurface(batch, layer, frame);
  batch.items(layer.data.count / 8).set(frame.floats(layer.data));
  batch.mesh.material.depthTest = layer.kind === "rocks";
  batch.set({ shining: layer.kind === "rocks" && layer.shining });
}

function fillSurface(batch: Batch, layer: SurfaceLayer, frame: Decoded): void {
  const { columns, colormap, lit, contours } = layer, rows = layer.data.count / 4 / columns;
  batch.items(Math.ceil(rows * columns / 2), (rows - 1) * (columns - 1)).set(
    frame.floats(layer.data),
  );
  batch.set({ rows, columns, colormap, lit, contours });
  batch.mesh.material.depthTest = !frame.picture.flat && colormap[3] === 1;
}

function fillPoints(batch: Batch, layer: PointsLayer, frame: Decoded): void {
  const count = layer.data.count / 8,
    washed = layer.style === "ink" && frame.picture.flat ? count : 0;
  batch.items(count, count + washed).set(frame.floats(layer.data));
  const hazeEvery = Math.ceil(count / MOST_HAZES) | 1;
  batch.set({ opacity: layer.opacity, glow: layer.style === "glow", hazeEvery, washed });
  batch.set({ ring: layer.style === "ring" });
  batch.mesh.material.depthTest = ["sphere", "ink"].includes(layer.style) && !frame.picture.flat;
}

function fillArrows(batch: Batch, layer: ArrowsLayer, frame: Decoded): void {
  const ends = frame.floats(layer.data), items = batch.items(ends.length / 6);
  for (let i = 0; i < ends.length / 3; i++) items.set(ends.subarray(3 * i, 3 * i + 3), 4 * i);
  batch.set({ paint: layer.color });
}

function fillLines(batch: Batch, layer: LinesLayer, frame: Decoded): void {
  const position = frame.floats(layer.position), color = frame.floats(layer.color);
  const count = position.length / 3, items = batch.items(count), last = layer.points - 1;
  let along = 0;
  for (let i = 0; i < count; i++) {
    const place = i % layer.points, line = (i - place) / layer.points;
    let step = 0;
    for (let k = 0; k < 3; k++) {
      items[8 * i + k] = position[3 * i + k];
      items[8 * i + 4 + k] = color[3 * line + k];
      step += (position[3 * i + k] - position[3 * i + k - 3]) ** 2;
    }
    const opacity = layer.style === "trail" && last ? (place / last) ** TRAIL_FADE : 1;
    items[8 * i + 3] = place === last ? -opacity : opacity;
    if (place && layer.longest_segment && step > layer.longest_segment ** 2) items[8 * i - 5] = -1;
    items[8 * i + 7] = along = place ? along + Math.sqrt(step) : 0;
  }
  batch.set({ opacity: layer.opacity, width: layer.width, dash: 0 });
}
