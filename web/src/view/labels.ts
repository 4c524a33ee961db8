import type { Decoded } from "../frames.ts";
import type { Painter } from "./painter.ts";

const CHARACTER_WIDTH = 7, LINE_HEIGHT = 14, OFFSET = 9, EDGE = 3;

export interface Placed {
  x: number;
  y: number;
  text: string;
  boxed?: boolean;
}

/** Places a frame's labels over the picture. One that has no free place is left out. */
export function drawLabels(host: HTMLElement, frame: Decoded, painter: Painter): Placed[] {
  const placed: Placed[] = [];
  const widthOf = (text: string) =>
    CHARACTER_WIDTH * Math.max(...text.split("\n").map((line) => line.length));
  const right = (label: { x: number; text: string }) => label.x + widthOf(label.text);
  for (const layer of frame.picture.layers.toReversed()) {
    if (layer.kind !== "labels") continue;
    layer.text.forEach((text, i) => {
      const point = painter.onScreen(frame.floats(layer.position), 3 * i);
      if (!point) return;
      const width = widthOf(text), height = (LINE_HEIGHT + 3) * text.split("\n").length - 3;
      if (layer.place === "left") {
        const x = Math.max(point.x - width - OFFSET, Math.min(point.x - width, EDGE));
        return placed.push({ x, y: point.y - 9, text });
      }
      if (layer.place === "below") {
        return placed.push({ x: point.x - width / 2, y: point.y + 3, text });
      }
      const leftward = point.x < painter.size.x && point.x + OFFSET + width > painter.size.x;
      const label = [point.y - height - OFFSET, point.y + OFFSET / 2]
        .filter((y, below) => below || y >= 0 || point.y < 0)
        .map((y) => ({ x: leftward ? point.x - OFFSET - width : point.x + OFFSET, y, text }))
        .find((label) =>
          !placed.some((other) =>
            Math.abs(other.y - label.y) < LINE_HEIGHT && label.x < right(other) &&
            other.x < right(label)
          )
        );
      if (label) placed.push({ ...label, boxed: layer.place === "boxed" });
    });
  }
  while (host.children.length > placed.length) host.lastChild!.remove();
  placed.forEach(({ x, y, text, boxed }, i) => {
    const span = host.children[i] as HTMLElement ??
      host.appendChild(document.createElement("span"));
    if (span.textContent !== text) span.textContent = text;
    span.classList.toggle("boxed", !!boxed);
    span.style.translate = `${x}px ${y}px`;
  });
  return placed;
}
