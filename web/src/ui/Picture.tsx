import { effect, type Signal, useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import { light } from "../theme.ts";
import { Viewport } from "../view/viewport.ts";

const CLICK_PIXELS = 5, STROKE_PIXELS = 24;

interface Props {
  experiment: Experiment;
  viewport: Signal<Viewport | null>;
}

/** The canvas, and the clicks and drags on it that aren't the camera's. */
export function Picture({ experiment, viewport }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null), labels = useRef<HTMLDivElement>(null);
  const drag = useSignal<{ x1: number; y1: number; x2: number; y2: number } | null>(null);
  const tool = experiment.tool.value;
  const continuous = experiment.opened.value?.tools.find(({ name }) => name === tool)?.continuous;

  useEffect(() => {
    let view: Viewport;
    try {
      view = viewport.value = new Viewport(canvas.current!, labels.current!);
    } catch {
      const text = "This browser can't draw the lab: WebGL 2 is missing or switched off.";
      experiment.notice.value = { type: "notice", kind: "failed", text };
      return experiment.connection.close();
    }
    effect(() => {
      const frame = experiment.frame.value;
      if (frame) view.show(frame);
    });
    effect(() => view.useTool(experiment.tool.value !== null));
    light.subscribe(() => view.redraw());
  }, []);

  function use(from: { x1: number; y1: number }, x: number, y: number) {
    const view = viewport.value!, start = view.unproject(from.x1, from.y1);
    experiment.send({ type: "use", tool: tool!, start, end: view.unproject(x, y) });
  }
  function begin({ offsetX: x, offsetY: y, button, isPrimary }: PointerEvent) {
    drag.value = button === 0 && isPrimary ? { x1: x, y1: y, x2: x, y2: y } : null;
  }
  function move({ offsetX, offsetY }: PointerEvent) {
    const from = drag.value;
    if (!from || !tool) return;
    if (!continuous) return void (drag.value = { ...from, x2: offsetX, y2: offsetY });
    if (Math.hypot(offsetX - from.x1, offsetY - from.y1) < STROKE_PIXELS) return;
    use(from, offsetX, offsetY);
    drag.value = { x1: offsetX, y1: offsetY, x2: offsetX, y2: offsetY };
  }
  function end({ offsetX: x, offsetY: y }: PointerEvent) {
    const from = drag.value, view = viewport.value;
    drag.value = null;
    if (!from || !view) return;
    if (tool) use(from, x, y);
    else if (Math.hypot(x - from.x1, y - from.y1) < CLICK_PIXELS) {
      const id = view.pick(x, y);
      if (id !== undefined) experiment.send({ type: "pick", id });
    }
  }

  return (
    <div class={tool ? "picture using" : "picture"}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={experiment.opened.value?.notes.summary ?? "The simulation"}
        onPointerDown={begin}
        onPointerMove={move}
        onPointerUp={end}
        onPointerCancel={() => drag.value = null}
      />
      <div class="labels" ref={labels} />
      {tool && drag.value && (
        <svg class="drag" aria-hidden="true">
          <line {...drag.value} />
          <circle cx={drag.value.x1} cy={drag.value.y1} r="6" />
        </svg>
      )}
    </div>
  );
}
