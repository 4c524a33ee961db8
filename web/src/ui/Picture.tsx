import { effect, type Signal, useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import { light } from "../theme.ts";
import { Viewport } from "../view/viewport.ts";

const CLICK_PIXELS = 5, STROKE_PIXELS = 3;

interface Props {
  experiment: Experiment;
  viewport: Signal<Viewport | null>;
}

/** The canvas, and the clicks and drags on it that aren't the camera's. */
export function Picture({ experiment, viewport }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null), labels = useRef<HTMLDivElement>(null);
  const drag = useSignal<{ x1: number; y1: number; x2: number; y2: number } | null>(null);
  const grip = useRef({ grabbed: null as number | null, adding: false });
  const { tools = [], steerable = false, lesson } = experiment.opened.value ?? {};
  const tool = tools.find(({ name }) => name === experiment.tool.value);

  useEffect(() => {
    let view: Viewport;
    try {
      view = viewport.value = new Viewport(canvas.current!, labels.current!);
    } catch {
      const text = "This browser can't draw the lab: WebGL 2 is missing or switched off.";
      experiment.say("failed", text);
      return experiment.connection.close();
    }
    effect(() => {
      const frame = experiment.frame.value;
      if (frame) view.show(frame, experiment.opened.peek()?.camera ?? null);
    });
    view.onMove = (camera) => experiment.connection.send({ type: "look", ...camera });
    effect(() => view.useTool(experiment.tool.value !== null));
    light.subscribe(() => view.redraw());
  }, []);

  function use(points: number[][], done: boolean) {
    const view = viewport.value!, path = points.map(([x, y]) => view.unproject(x, y));
    experiment.send({ type: "use", tool: tool!.name, path, done, ...view.sight, ...grip.current });
  }
  function hover(event: PointerEvent | null) {
    if (!experiment.frame.value?.picture.attentive) return;
    const point = event && viewport.value!.unproject(event.offsetX, event.offsetY);
    experiment.connection.send({ type: "hover", point });
  }
  function steer({ offsetX, offsetY, currentTarget }: PointerEvent) {
    const { clientWidth: width, clientHeight: height } = currentTarget as Element;
    const share = (pixels: number) =>
      Math.min(Math.max(3 * pixels / Math.min(width, height), -1), 1);
    experiment.steer(share(offsetX - width / 2), share(height / 2 - offsetY));
  }
  function begin(event: PointerEvent) {
    const { offsetX: x, offsetY: y, button, isPrimary, pointerId } = event;
    if (drag.value) return cancel(); // A second finger is for the camera.
    if (button !== 0 || !isPrimary) return;
    canvas.current!.setPointerCapture(pointerId);
    drag.value = { x1: x, y1: y, x2: x, y2: y };
    grip.current = { grabbed: viewport.value?.pick(x, y) ?? null, adding: event.shiftKey };
    hover(tool ? null : event);
    if (steerable) steer(event);
    else if (tool && tool.acts !== "release") use([[x, y]], false);
  }
  function move(event: PointerEvent) {
    const from = drag.value, { offsetX: x, offsetY: y } = event;
    if (from && steerable) return steer(event);
    if (!from) return hover(event);
    if (!from || !tool || Math.hypot(x - from.x2, y - from.y2) < STROKE_PIXELS) return;
    if (tool.acts !== "release") use([[from.x2, from.y2], [x, y]], false);
    drag.value = { ...from, x2: x, y2: y };
  }
  function end({ offsetX: x, offsetY: y }: PointerEvent) {
    const from = drag.value, view = viewport.value;
    drag.value = null;
    if (!from || !view) return;
    if (steerable) experiment.steer(0, 0);
    else if (tool) {
      use([tool.acts === "release" ? [from.x1, from.y1] : [from.x2, from.y2], [x, y]], true);
    } else if (Math.hypot(x - from.x1, y - from.y1) < CLICK_PIXELS && !lesson?.controls) {
      experiment.send({ type: "pick", id: grip.current.grabbed, adding: grip.current.adding });
    }
  }
  function cancel() {
    const from = drag.value;
    drag.value = null;
    if (steerable) experiment.steer(0, 0);
    else if (from && tool && tool.acts !== "release") use([[from.x2, from.y2]], true);
  }

  return (
    <div class={tool ? "picture using" : "picture"}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={`${
          experiment.opened.value?.notes.summary ?? "The simulation."
        } Press I to hear it.`}
        onPointerDown={begin}
        onPointerMove={move}
        onPointerUp={end}
        onPointerCancel={cancel}
        onPointerLeave={(event) => event.pointerType === "mouse" && hover(null)}
      />
      <div class="labels" ref={labels} />
      {tool?.acts === "release" && drag.value && (
        <svg class="drag" aria-hidden="true">
          <line {...drag.value} />
          <circle cx={drag.value.x1} cy={drag.value.y1} r="6" />
        </svg>
      )}
    </div>
  );
}
