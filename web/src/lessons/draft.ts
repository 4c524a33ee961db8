/** A lesson while it is being typed: its tables are rows, which may be unfinished. */
import type { Lesson, Opened, Step } from "../protocol.ts";

export type Row = Record<string, string | boolean>;
export type Draft =
  & Omit<Lesson, "knobs" | "start" | "labels" | "theory">
  & Record<"knobs" | "start" | "theory", Row[]>;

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
  plot: null,
};

export function draftOf({ lesson, featured }: Opened): Draft {
  if (!lesson) {
    const words = { summary: "", text: "", teacher: "" };
    const shown = { controls: featured, tools: null, charts: null, columns: [], hide_theory: true };
    return { ...words, ...shown, knobs: [], start: [], theory: [], steps: [NEW_STEP] };
  }
  const { knobs, start, labels, theory, ...rest } = lesson;
  return {
    ...rest,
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
  return { ...step, choices, run: run ? isNaN(+run) ? run : +run : null };
}

/** As the lab takes it. Rows with no name are left out. */
export function lessonOf({ knobs, start, theory, steps, ...rest }: Draft): Lesson {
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
    start: byName(start, (row) => text(row, "formula")),
    labels: byName(theory, (row) => text(row, "label")),
    theory: byName(theory, (row) => text(row, "formula")),
    steps: steps.map(tidied),
  };
}
