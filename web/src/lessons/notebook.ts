/** The pupil's tables, answers and place in a lesson. They are a part of the experiment. */
import { batch, effect, signal } from "@preact/signals";
import type {
  Binding,
  Column,
  Command,
  Fit,
  Fitted,
  Notebook as Pages,
  Opened,
  Table as Kept,
} from "../protocol.ts";
import { ofThisTab, randomName } from "../storage.ts";
import * as shelf from "./shelf.ts";

export const MOST_ROWS = 500;
const SERIES = ["value", "theory"] as const;

export type Series = typeof SERIES[number];
export type Table = Kept & { fits: Partial<Record<Series, Fitted>> };

export interface Lab {
  send(command: Command): unknown;
  /** Checks a notebook, and moves its work to the steps where that now belongs. */
  aligned(pages: Pages): Promise<Pages>;
}

export function heading({ label, unit }: Column): string {
  return unit ? `${label} (${unit})` : label;
}

/** As x, y and their errors. A theory has none. */
export function pointsOf({ rows, x, y }: Kept, of: Series): Fit["points"] {
  return rows.flatMap((row): Fit["points"] => {
    const [across, up] = [row[x]?.value, row[y]?.[of]];
    if (across == null || up == null) return [];
    return [
      of === "theory" ? [across, up, 0, 0] : [across, up, row[x].error ?? 0, row[y].error ?? 0],
    ];
  });
}

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
const question = (table: Kept, of: Series) => JSON.stringify([table.law, pointsOf(table, of)]);

export class Notebook {
  readonly pages = signal(shelf.blank());
  /** False once the browser has refused to keep it. */
  readonly safe = signal(true);
  /** Nothing shows or changes until it is open, or after its owner has signed out. */
  readonly state = signal<"opening" | "open" | "closed">("opening");
  #step = signal(0); // Each tab has its own.
  #fits = signal(new Map<string, Fitted | string>()); // or the id that it was asked for by
  #entry: Omit<shelf.Entry, "pages"> = { time: 0, saves: [], waiting: [] };
  #sent = new Set<string>();
  #home = "";
  #opened?: Opened;
  #work: Promise<unknown> = Promise.resolve();

  constructor(private lab: Lab) {
    addEventListener("storage", () => this.#inTurn(() => this.#follow()));
    effect(() => this.#askForFits(this.pages.value));
  }

  /** A save or an edit of the lesson takes it along. Another experiment has its own. */
  open(opened: Opened): Promise<unknown> {
    const before = this.#opened?.notebook;
    this.#opened = opened;
    this.#fits.value = new Map(); // An answer may have been lost with the connection.
    this.#askForFits(this.pages.peek());
    if (this.state.peek() === "open" && same(before, opened.notebook)) return this.#work;
    if (this.state.peek() === "open") this.state.value = "opening";
    return this.#inTurn(() => this.#load(opened.notebook, !!before && !opened.anew));
  }

  close(): void {
    [this.state.value, this.pages.value] = ["closed", shelf.blank()];
  }

  /** As it goes to be saved. */
  async whole(): Promise<Pages> {
    await this.#work;
    if (this.state.peek() !== "open") throw new Error("The notebook isn't open.");
    this.#sent.add(this.pages.peek().stamp);
    return { ...this.pages.peek(), step: this.step };
  }

  /** Adds the work of another copy, or puts that in the place of this one's. */
  takeIn(given: Pages, instead = false): Promise<unknown> {
    return this.#inTurn(async () => {
      const pages = await this.lab.aligned(given);
      this.change(instead ? pages : shelf.merged(this.pages.peek(), pages));
      this.turnTo(pages.step);
    });
  }

  adopt(guests: string): Promise<unknown> {
    shelf.adopt(guests);
    ofThisTab.remove("step");
    return this.#inTurn(() => this.#load(this.#opened!.notebook, false));
  }

  change(changes: Partial<Pages>): void {
    if (this.state.peek() !== "open") return;
    const { stamp } = this.pages.peek(), { twin = "" } = this.#entry, other = shelf.read(twin);
    const now = { stamp: randomName(), ..."answers" in changes && { changed: Date.now() } };
    const pages = this.pages.value = { ...this.pages.peek(), ...now, ...changes, stamp: now.stamp };
    if (other?.pages.stamp === stamp) shelf.write(twin, { ...other, pages });
    this.#keep();
  }

  clear(): void {
    this.#entry.twin = undefined;
    this.change(shelf.blank(this.#opened!.notebook.outline));
  }

  note<K extends "answers" | "committed" | "reached">(part: K, value: Pages[K][string]): void {
    this.change({ [part]: { ...this.pages.peek()[part], [this.step]: value } });
  }

  /** Fixes the predictions so far, before a result shows. False if this step's is yet to come. */
  commit(): boolean {
    const { answers, committed } = this.pages.peek(), steps = this.#opened?.lesson?.steps ?? [];
    const open = [...steps.keys()].filter((k) =>
      k <= this.step && steps[k].predict && !committed[k]
    );
    if (open.includes(this.step) && !answers[this.step]?.trim()) return false;
    const fixed = Object.fromEntries(open.map((k) => [k, true]));
    if (open.length) this.change({ committed: { ...committed, ...fixed } });
    return true;
  }

  get step(): number {
    const last = (this.#opened?.lesson?.steps.length || 1) - 1;
    return Math.max(Math.min(this.#step.value, last), 0);
  }

  turnTo(step: number): void {
    this.#step.value = step;
    this.#keepStep();
    if (step !== this.pages.peek().step) this.change({ step });
  }

  /** Which table is open. */
  get place(): number {
    return this.#opened?.lesson?.steps.findLastIndex((s, k) => k <= this.step && s.plot) ?? -1;
  }

  get table(): Table {
    const { lesson, columns: all } = this.#opened!, plot = lesson?.steps[this.place]?.plot;
    const named = [...lesson?.columns ?? [], ...plot ? [plot.x, plot.y] : []];
    const keys = named.length ? [...new Set(named)] : ["time"];
    return this.fitted(
      this.pages.value.tables[this.place] ?? {
        columns: keys.flatMap((key) => all.filter((column) => column.key === key)),
        rows: [],
        x: plot?.x ?? keys[0],
        y: plot?.y ?? keys.at(-1)!,
        logX: false,
        logY: false,
        law: "",
        revealed: false,
      },
    );
  }

  edit(changes: Partial<Kept>): void {
    const { fits: _, ...old } = this.table;
    this.change({ tables: { ...this.pages.peek().tables, [this.place]: { ...old, ...changes } } });
  }

  fitted(table: Kept): Table {
    const found = SERIES.map((of) => [of, this.#fits.value.get(question(table, of))]);
    return {
      ...table,
      fits: Object.fromEntries(found.filter(([, fit]) => typeof fit === "object")),
    };
  }

  hearFit(fit: Fitted): void {
    const all = [...this.#fits.peek()].map(([k, each]) =>
      [k, each === fit.id ? fit : each] as const
    );
    this.#fits.value = new Map(all);
  }

  #askForFits({ tables }: Pages): void {
    for (
      const [table, of] of Object.values(tables).flatMap((t) => SERIES.map((s) => [t, s] as const))
    ) {
      const points = pointsOf(table, of), asked = question(table, of), id = randomName();
      if (!table.law || points.length < 2 || this.#fits.peek().has(asked)) continue;
      this.#fits.peek().set(asked, id);
      this.lab.send({ type: "fit", id, law: table.law, points });
    }
  }

  #inTurn(work: () => Promise<unknown>): Promise<unknown> {
    const done = this.#work.then(() => this.state.peek() === "closed" || work());
    this.#work = done.catch(() => {});
    return done;
  }

  #aligned(pages: Pages): Pages | Promise<Pages> {
    const { outline } = this.#opened!.notebook;
    return same(pages.outline.slice(0, outline.length), outline) ? pages : this.lab.aligned(pages);
  }

  #keep(): void {
    const entry = { ...this.#entry, pages: this.pages.peek(), time: Date.now() };
    this.safe.value = shelf.write(this.#home, entry);
  }

  #keepStep(): void {
    const step = this.#step.peek();
    ofThisTab.set("step", JSON.stringify([this.#home, step, this.pages.peek().outline[step]]));
  }

  async #load(binding: Binding, along: boolean): Promise<void> {
    const home = shelf.home(binding), { saved, outline } = binding, moved = home !== this.#home;
    const kept = (moved || this.safe.peek()) && shelf.read(home), inHand = this.pages.peek();
    const taken = kept ? kept.pages : along || !moved ? inHand : !saved && shelf.former(binding);
    const twin = kept ? kept.twin : along && moved ? this.#home : undefined;
    const saves = (kept ? kept.saves : moved ? [] : this.#entry.saves).slice(-100);
    let pages = await this.#aligned(taken || shelf.blank(outline));
    for (const each of kept ? kept.waiting : []) {
      pages = shelf.merged(pages, await this.#aligned(each));
    }
    if (saved && !saves.includes(saved.stamp)) {
      // It was saved elsewhere, unless from this page. Unsaved work here must outlast that.
      const unchanged = saves.includes(pages.stamp) || pages.stamp === saved.stamp;
      if (!taken || !this.#sent.has(saved.stamp)) {
        pages = unchanged ? saved : shelf.merged(pages, saved);
      }
      saves.push(saved.stamp);
    }
    if (this.state.peek() === "closed") return;
    const source = !kept && twin && shelf.read(twin);
    if (source) shelf.write(twin, { ...source, twin: home });
    const [where, step, known] = JSON.parse(ofThisTab.get("step") ?? "[]");
    const stays = (where === home || along) && known && same(known, outline[step]);
    [this.#home, this.#entry] = [home, { time: 0, saves, waiting: [], twin }];
    batch(() => {
      this.pages.value = pages;
      this.#step.value = stays
        ? step
        : along && same(inHand.outline, outline)
        ? this.step
        : pages.step;
      if (same(this.#opened!.notebook, binding)) this.state.value = "open";
    });
    this.#keepStep();
    if (taken || saved) this.#keep();
  }

  /** Another tab may have the same one open. */
  async #follow(): Promise<void> {
    const kept = shelf.read(this.#home), { stamp } = this.pages.peek();
    if (!kept || kept.pages.stamp === stamp || !this.safe.peek()) return;
    const pages = await this.#aligned(kept.pages), now = this.pages.peek();
    if (this.state.peek() === "closed") return;
    [this.#entry, this.pages.value] = [
      kept,
      now.stamp === stamp ? pages : shelf.merged(pages, now),
    ];
  }
}
