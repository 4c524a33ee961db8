import type { ReadonlySignal } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import { spoken } from "../spoken.ts";
import { toggleTheme } from "../theme.ts";
import type { Viewport } from "../view/viewport.ts";

interface Page {
  experiment: Experiment;
  viewport: ReadonlySignal<Viewport | null>;
  togglePanel(): void;
}

interface Shortcut {
  keys: string[];
  shown: string;
  does: string;
  /** `which` is the pressed key's place in `keys`. */
  act(page: Page, which: number, shift: boolean): void;
}

export function toggleFullScreen(): void {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.querySelector(".stage")!.requestFullscreen();
}

/** The arrow keys steer for as long as they are held. */
function listenForSteering(experiment: Experiment): void {
  const held = new Set<string>();
  const along = (less: string, more: string) =>
    +held.has(`Arrow${more}`) - +held.has(`Arrow${less}`);
  const steer = () => experiment.steer(along("Left", "Right"), along("Down", "Up"));
  // A slider or a list keeps them only if it was reached by the keyboard.
  let tabbed = false;
  addEventListener("pointerdown", () => tabbed = false);
  addEventListener("keydown", (event) => {
    const { key, repeat, altKey } = event, target = event.target as Element;
    tabbed ||= key === "Tab";
    if (!experiment.opened.value?.steerable || !key.startsWith("Arrow") || altKey) return;
    if (isTaken(target, tabbed ? key.toLowerCase() : "")) return;
    event.preventDefault();
    if (!repeat && held.add(key)) steer();
  });
  addEventListener("keyup", ({ key }) => held.delete(key) && steer());
  addEventListener("blur", () => held.size && (held.clear(), steer()));
}

export const SHORTCUTS: Shortcut[] = [
  {
    keys: [" ", "k"],
    shown: "Space",
    does: "Play or pause",
    act: (p) => p.experiment.togglePlay(),
  },
  { keys: ["s"], shown: "S", does: "One step", act: (p) => p.experiment.send({ type: "step" }) },
  {
    keys: ["r"],
    shown: "R",
    does: "Reset to your start",
    act: (p) => p.experiment.send({ type: "reset" }),
  },
  {
    keys: ["[", "]"],
    shown: "[ ]",
    does: "Slower, faster",
    act: (p, which) => p.experiment.changeSpeed(which ? 1 : -1),
  },
  {
    keys: [",", "."],
    shown: ", .",
    does: "Rewind, wind forward",
    act: (p, which) => p.experiment.scrub(which ? 1 : -1),
  },
  {
    keys: ["arrowleft", "arrowright", "arrowdown", "arrowup"],
    shown: "← → ↑ ↓",
    does: "Orbit; with Shift, or in 2D, pan",
    act: (p, which, shift) =>
      p.viewport.value?.nudge([-1, 1, 0, 0][which], [0, 0, -1, 1][which], shift),
  },
  {
    keys: ["-", "+", "="],
    shown: "− +",
    does: "Zoom",
    act: (p, which) => p.viewport.value?.zoom(which ? 1.25 : 0.8),
  },
  {
    keys: [..."123456789"],
    shown: "1 … 9",
    does: "Take up a tool",
    act: ({ experiment }, which) => experiment.take(experiment.tools[which]?.name ?? null),
  },
  {
    keys: ["escape"],
    shown: "Esc",
    does: "Put the tool down, or deselect",
    act: ({ experiment }) =>
      experiment.tool.value
        ? experiment.take(null)
        : experiment.send({ type: "pick", id: null, adding: false }),
  },
  {
    keys: ["ctrl+z", "ctrl+y"],
    shown: "Ctrl Z",
    does: "Undo; with Shift, redo",
    act: (p, which, shift) => p.experiment.send({ type: which || shift ? "redo" : "undo" }),
  },
  {
    keys: ["n"],
    shown: "N",
    does: "Record a row in the notebook",
    act: (p) => p.experiment.record(),
  },
  {
    keys: ["w"],
    shown: "W",
    does: "Start or stop the stopwatch",
    act({ experiment }) {
      experiment.stopwatch.value = true;
      experiment.send({ type: "stopwatch" });
    },
  },
  {
    keys: ["i"],
    shown: "I",
    does: "Tell a screen reader the scene and the readings",
    act: ({ experiment }) => experiment.said.value = spoken(experiment),
  },
  { keys: ["f"], shown: "F", does: "Full screen", act: toggleFullScreen },
  { keys: ["h"], shown: "H", does: "Reset the camera", act: (p) => p.viewport.value?.home() },
  { keys: ["p"], shown: "P", does: "Hide or show the panel", act: (p) => p.togglePanel() },
  { keys: ["t"], shown: "T", does: "Light or dark theme", act: toggleTheme },
];

/** Whether the focused element has its own use for the key. */
function isTaken(element: Element, key: string): boolean {
  // A dialog that has closed keeps the focus until the page is next drawn.
  if (element.closest("dialog:not([open])")) return false;
  // One that is open loses it when its focused button goes.
  if (element.closest("textarea") || document.querySelector("dialog[open]")) return true;
  if (element.matches("input[type=text]")) {
    return !["ctrl+z", "ctrl+y"].includes(key) || element.matches("[data-typing]");
  }
  if (document.querySelector(":popover-open")) return true;
  if (key === " ") return element.matches("button, summary, select, [type=checkbox], [type=radio]");
  return key.startsWith("arrow") && element.matches("input, select, .rows");
}

export function listenForShortcuts(page: Page): void {
  listenForSteering(page.experiment);
  // A clicked button would keep the focus, and Space would then press it again.
  addEventListener("click", ({ detail, target }) => {
    if (detail > 0) {
      (target as Element).closest<HTMLElement>(
        ".lab :is(button, summary, [type=checkbox]):not(dialog *)",
      )?.blur();
    }
  });
  addEventListener("keydown", (event) => {
    const commanded = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const pressed = event.key === "Backspace" ? "delete" : event.key.toLowerCase();
    const key = commanded ? `ctrl+${pressed}` : pressed, { experiment } = page;
    if ((event.altKey && key.startsWith("arrow")) || isTaken(event.target as Element, key)) return;
    const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(key));
    const action = experiment.opened.value?.lesson?.controls ? undefined : [
      ...experiment.reading.value?.inspector?.actions ?? [],
      ...experiment.status.value?.actions ?? [],
    ].find((action) => action.key.toLowerCase() === key);
    if (shortcut) shortcut.act(page, shortcut.keys.indexOf(key), event.shiftKey);
    else if (action) experiment.send({ type: "act", name: action.name });
    if (shortcut || action) event.preventDefault();
  });
}
