/** The pupil's tables, answers and place in a lesson. The browser keeps them for each experiment. */
import { signal } from "@preact/signals";
import { FILE_ADDRESS } from "../place.ts";
import type { Cell, Column, Fit, Fitted, Opened } from "../protocol.ts";
import { visit } from "../site.ts";
import { lasting } from "../storage.ts";

export const MOST_ROWS = 500;

export type Series = "value" | "theory";

export interface Table {
  columns: Column[];
  rows: Array<Record<string, Cell>>;
  x: string;
  y: string;
  logX: boolean;
  logY: boolean;
  law: "" | Fit["law"];
  revealed: boolean;
  fits: Partial<Record<Series, Fitted>>;
}

export interface Pages {
  name: string;
  step: number;
  answers: Record<number, string>;
  committed: Record<number, boolean>; // predictions
  reached: Record<number, boolean>; // goals
  tables: Record<number, Table>; // by the step that begins each, or -1
}

const BLANK: Pages = { name: "", step: 0, answers: {}, committed: {}, reached: {}, tables: {} };

/** A lesson's work follows it through saves and links. Other work goes by its address. */
function keyOf({ document, notes, lesson }: Opened): string {
  const own = document.address === FILE_ADDRESS ? notes.title : document.address;
  const subject = lesson ? JSON.stringify([lesson.text, lesson.steps]) : own;
  let hash = 0n;
  for (const letter of subject) {
    hash = BigInt.asUintN(64, hash * 1099511628211n ^ BigInt(letter.codePointAt(0)!));
  }
  return `notebook ${hash.toString(36)} ${visit.value?.name ?? ""}`;
}

export function heading({ label, unit }: Column): string {
  return unit ? `${label} (${unit})` : label;
}

/** As x, y and their errors. A theory has none. */
export function pointsOf({ rows, x, y }: Table, of: Series): Fit["points"] {
  return rows.flatMap((row): Fit["points"] => {
    const [across, up] = [row[x]?.value, row[y]?.[of]];
    if (across == null || up == null) return [];
    return [
      of === "theory" ? [across, up, 0, 0] : [across, up, row[x].error ?? 0, row[y].error ?? 0],
    ];
  });
}

export class Notebook {
  readonly pages = signal(BLANK);
  /** False once the browser has refused to keep it. */
  readonly safe = signal(true);
  #key = "";
  #opened?: Opened;

  constructor() {
    addEventListener("storage", () => this.#read()); // Another tab may have the same one open.
  }

  /** A save or an edit of the lesson takes it along. Another experiment has its own. */
  open(opened: Opened): void {
    const key = keyOf(opened), along = this.#key && !opened.anew;
    [this.#key, this.#opened] = [key, opened];
    if (lasting.get(key)) this.#read();
    else if (along && this.pages.peek() !== BLANK) this.change({});
    else this.pages.value = BLANK;
  }

  change(changes: Partial<Pages>): void {
    this.pages.value = { ...this.pages.peek(), ...changes };
    this.safe.value = lasting.set(this.#key, JSON.stringify(this.pages.peek()));
  }

  clear(): void {
    this.change(BLANK);
  }

  note<K extends "answers" | "committed" | "reached">(part: K, value: Pages[K][number]): void {
    this.change({ [part]: { ...this.pages.peek()[part], [this.step]: value } });
  }

  get step(): number {
    return Math.min(this.pages.value.step, (this.#opened?.lesson?.steps.length || 1) - 1);
  }

  /** Which table is open. */
  get place(): number {
    return this.#opened?.lesson?.steps.findLastIndex((s, k) => k <= this.step && s.plot) ?? -1;
  }

  get table(): Table {
    const { lesson, columns: all } = this.#opened!, plot = lesson?.steps[this.place]?.plot;
    const named = [...lesson?.columns ?? [], ...plot ? [plot.x, plot.y] : []];
    const keys = named.length ? [...new Set(named)] : ["time"];
    return this.pages.value.tables[this.place] ?? {
      columns: keys.flatMap((key) => all.filter((column) => column.key === key)),
      rows: [],
      x: plot?.x ?? keys[0],
      y: plot?.y ?? keys.at(-1)!,
      logX: false,
      logY: false,
      law: "",
      revealed: false,
      fits: {},
    };
  }

  edit(changes: Partial<Table>, place = this.place): void {
    const { tables } = this.pages.peek(), old = tables[place] ?? this.table;
    const stale = ["rows", "x", "y", "law"].some((part) => part in changes);
    this.change({
      tables: { ...tables, [place]: { ...old, ...stale && { fits: {} }, ...changes } },
    });
  }

  /** A fit is asked for by all that it depends on, so a late one is never taken for another. */
  wanted(of: Series, place = this.place): Fit | null {
    const table = this.pages.value.tables[place], points = table?.law && pointsOf(table, of);
    if (!points || points.length < 2) return null;
    const id = [place, of, table.law, table.x, table.y, points.length, points.at(-1)].join(" ");
    return { type: "fit", id, law: table.law as Fit["law"], points };
  }

  fitted(fit: Fitted): void {
    const [place, of] = fit.id.split(" ") as [string, Series];
    if (this.wanted(of, +place)?.id !== fit.id) return;
    this.edit({ fits: { ...this.pages.peek().tables[+place].fits, [of]: fit } }, +place);
  }

  #read(): void {
    const text = lasting.get(this.#key);
    if (text) this.pages.value = { ...BLANK, ...JSON.parse(text) };
  }
}
