/** A lesson while it is being typed: its tables are rows, which may be unfinished. */
import type { Lesson, Opened, Step } from "../protocol.ts";
import { randomName } from "../storage.ts";

export type Row = Record<string, string | boolean>;
export type Draft =
  & Omit<Lesson, "knobs" | "start" | "labels" | "theory" | "unknowns">
  & Record<"knobs" | "unknowns" | "start" | "theory", Row[]>
  & { title: string };

const LONGEST = 60_000; // bytes, which fit in a message

export const NEW_STEP: Step = {
  title: "",
  text: "",
  set: {},
  camera: null,
  run: null,
  goal: "",
  predict: "",
  ask: "",
  choices: [],
  answer: null,
  within: 0.05,
  plot: null,
};

export function draftOf({ lesson, featured, notebook, notes: { title } }: Opened): Draft {
  if (!lesson) {
    const words = { id: randomName(), title, summary: "", text: "", teacher: "", hand_in: "" };
    const shown = { controls: featured, tools: null, charts: null, columns: [], hide_theory: true };
    return {
      ...words,
      ...shown,
      knobs: [],
      unknowns: [],
      start: [],
      theory: [],
      steps: [NEW_STEP],
      pupils_copy: false,
    };
  }
  const { knobs, start, labels, theory, unknowns, ...rest } = lesson;
  return {
    ...rest,
    title,
    id: notebook.lesson,
    unknowns: Object.entries(unknowns).map(([name, { low, high }]) => (
      { name, low: `${low}`, high: `${high}` }
    )),
    knobs: Object.entries(knobs).map(([name, { value, low, high, ...words }]) => (
      { name, ...words, value: `${value}`, low: `${low}`, high: `${high}` }
    )),
    start: Object.entries(start).map(([name, formula]) => ({ name, formula })),
    theory: Object.keys({ ...labels, ...theory }).map((name) => (
      { name, label: labels[name] ?? "", formula: theory[name] ?? "" }
    )),
  };
}

const text = (row: Row, part: string) => String(row[part] ?? "").trim();
const number = (typed: string) => typed ? +typed.replace(",", ".").replace("−", "-") : NaN;

/** Each knob's name and label. */
export function knobsOf({ knobs }: Draft): string[][] {
  const named = knobs.filter((row) => text(row, "name"));
  return named.map((row) => [text(row, "name"), text(row, "label") || text(row, "name")]);
}

/** The lists follow a knob that is added, renamed or deleted. */
export function withKnobs(draft: Draft, knobs: Row[]): Draft {
  const names = (rows: Row[]) => rows.map((row) => text(row, "name")).filter(Boolean);
  const [before, after] = [names(draft.knobs), names(knobs)];
  const stays = (name: string) => after.includes(name) || !before.includes(name);
  const added = after.filter((name) => !before.includes(name));
  return {
    ...draft,
    knobs,
    // A name that is half typed may be a setting's too, which must stay.
    controls: draft.controls && followed(draft.controls),
    columns: followed(draft.columns),
  };

  function followed(list: string[]): string[] {
    return [...added, ...list.filter((name, k) => stays(name) || list.indexOf(name) < k)];
  }
}

function tidied(step: Step): Step {
  const run = String(step.run ?? "").trim(), choices = step.choices.filter((each) => each.trim());
  const key = String(step.answer ?? "").trim(),
    chosen = choices.find((each) => each.trim() === key);
  const answer = chosen ?? (key ? isNaN(number(key)) ? key : number(key) : null);
  const within = number(String(step.within));
  return { ...step, choices, answer, within, run: run ? isNaN(+run) ? run : +run : null };
}

/** What the lab would have no way to tell. */
export function mistakeIn(draft: Draft): string {
  const kinds = { knobs: "knob", unknowns: "unknown", start: "rule", theory: "theory" } as const;
  for (const [part, noun] of Object.entries(kinds)) {
    const rows = draft[part as keyof typeof kinds].filter((row) =>
      Object.values(row).some(Boolean)
    );
    const names = rows.map((row) => text(row, "name"));
    if (names.includes("")) return `One ${noun} lacks its first part. Give it one, or delete it.`;
    const twice = names.find((name, k) => names.indexOf(name) < k);
    if (twice) return `There is more than one ${noun} for ${twice}.`;
  }
  const long = new Blob([JSON.stringify(draft)]).size > LONGEST;
  return long ? "This lesson is too long for the editor. Write it as a file." : "";
}

/** As the lab takes it. Empty rows are left out. */
export function lessonOf(
  { knobs, unknowns, start, theory, steps, title: _, ...rest }: Draft,
): Lesson {
  const byName = <T>(rows: Row[], value: (row: Row) => T) =>
    Object.fromEntries(
      rows.map((row) => [text(row, "name"), value(row)] as const).filter(([k, v]) => k && v),
    );
  return {
    ...rest,
    controls: rest.controls && [...new Set(rest.controls)],
    columns: [...new Set(rest.columns)],
    knobs: byName(knobs, (row) => ({
      label: text(row, "label") || text(row, "name"),
      value: number(text(row, "value")),
      low: number(text(row, "low")),
      high: number(text(row, "high")),
      unit: text(row, "unit"),
      whole: !!row.whole,
    })),
    unknowns: byName(
      unknowns,
      (row) => ({ low: number(text(row, "low")), high: number(text(row, "high")) }),
    ),
    start: byName(start, (row) => text(row, "formula")),
    labels: byName(theory, (row) => text(row, "label")),
    theory: byName(theory, (row) => text(row, "formula")),
    steps: steps.map(tidied),
  };
}
