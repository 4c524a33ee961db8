/** The notebooks that this browser keeps, each for its owner alone. */
import type { Binding, Notebook as Pages, Table } from "../protocol.ts";
import { visit } from "../site.ts";
import { lasting, ofThisTab, randomName } from "../storage.ts";

export interface Entry {
  pages: Pages;
  time: number;
  saves: string[]; // the stamps of the saved notebooks that it has taken in
  waiting: Pages[]; // a guest's, to be taken in when it is next opened
  twin?: string; // the entry that it was saved from or as, which follows it until the two part
}

export function blank(outline: Pages["outline"] = []): Pages {
  const work = { answers: {}, committed: {}, reached: {}, tables: {} };
  const whose = { name: "", bound: false, drawn: "" };
  return { id: randomName(), stamp: "", changed: 0, step: 0, outline, ...whose, ...work };
}

export function hasWork({ answers, reached, tables }: Pages): boolean {
  return [answers, reached].some((part) => Object.values(part).some(Boolean)) ||
    Object.values(tables).some(({ rows }) => rows.length);
}

/** A row that was recorded twice is there twice. */
function withRows(table: Table, other?: Table): Table {
  const own = table.rows.map((row) => JSON.stringify(row));
  const lacking = other?.rows.filter((row) => {
    const place = own.indexOf(JSON.stringify(row));
    return place < 0 || !own.splice(place, 1);
  }) ?? [];
  return { ...table, rows: [...table.rows, ...lacking] };
}

/** All the work of both, which have the same outline. Of two answers the later counts, or a fixed one. */
export function merged(old: Pages, given: Pages): Pages {
  if (!hasWork(old) && !old.name) return given;
  const later = old.changed > given.changed;
  const answers = Object.entries(given.answers)
    .filter(([k, text]) => text && !old.committed[k] && !(later && old.answers[k]));
  const tables = Object.entries(given.tables).map(([k, own]) => [k, withRows(own, old.tables[k])]);
  return {
    ...given,
    ...(old.bound || !given.name) && { name: old.name, bound: old.bound },
    outline: old.outline.length > given.outline.length ? old.outline : given.outline,
    stamp: randomName(),
    changed: Math.max(old.changed, given.changed) || 0,
    drawn: later && old.drawn || given.drawn || old.drawn,
    answers: { ...old.answers, ...Object.fromEntries(answers) },
    committed: { ...old.committed, ...given.committed },
    reached: { ...old.reached, ...given.reached },
    tables: { ...old.tables, ...Object.fromEntries(tables) },
  };
}

const shelfOf = (owner: string) => `notes ${JSON.stringify(owner)} `;

/** A guest is whoever has this tab, since the next may come to the same browser. */
function guest(): string {
  if (!ofThisTab.get("guest")) ofThisTab.set("guest", randomName());
  return shelfOf(`guest ${ofThisTab.get("guest")}`);
}

function own(): string {
  const { accounts, account } = visit.peek() ?? {};
  return accounts && !account ? guest() : shelfOf(account ?? "");
}

/** An entry, or the name of the one that it stands for. */
function stored(key: string): Entry | string | undefined {
  try {
    return JSON.parse(lasting.get(key)!) ?? undefined;
  } catch {
    return undefined;
  }
}

export function read(key: string): Entry | undefined {
  const found = stored(key);
  return typeof found === "object" ? found : undefined;
}

export const write = (key: string, entry: Entry) => lasting.set(key, JSON.stringify(entry));

function nameOn(shelf: string, { names }: Binding): string | undefined {
  for (const name of names) {
    const found = stored(shelf + name);
    if (found) return typeof found === "string" ? found : name;
  }
}

/** The key of that experiment's entry. All of its names lead there from now on. */
export function home(binding: Binding): string {
  const shelf = own(), name = nameOn(shelf, binding) ?? binding.names[0];
  for (const each of binding.names) {
    if (each !== name && !stored(shelf + each)) lasting.set(shelf + each, JSON.stringify(name));
  }
  return shelf + name;
}

/** What 0.2.0 kept. A guest's goes to the first who asks. */
export function former({ former, outline }: Binding): Pages | undefined {
  const { accounts, name, from_format_1 } = visit.peek() ?? {};
  const key = `notebook ${former} ${name ?? ""}`, found = !name || from_format_1 ? read(key) : null;
  if (found && accounts && !name) lasting.remove(key);
  return found ? { ...blank(outline), ...found, stamp: randomName() } : undefined;
}

/** The latest work on this experiment by a guest in another tab, who may be this visitor. */
export function aGuests(binding: Binding): { shelf: string; entry: Entry } | undefined {
  const shelves = lasting.names('notes "guest ').map((key) => key.match(/^notes ".*?" /)![0]);
  return [...new Set(shelves)].filter((shelf) => shelf !== own())
    .map((shelf) => ({ shelf, entry: read(shelf + nameOn(shelf, binding))! }))
    .filter(({ entry }) => entry && hasWork(entry.pages))
    .sort((a, b) => b.entry.time - a.entry.time)[0];
}

/** Moves all of a guest's notebooks to this visitor. By default, the guest who had this tab. */
export function adopt(shelf = guest()): void {
  if (shelf === own()) return;
  for (const key of lasting.names(shelf)) {
    const name = key.slice(shelf.length), theirs = stored(key)!, mine = stored(own() + name);
    const place = own() + (typeof mine === "string" ? mine : name), entry = read(place);
    const moved = entry && typeof theirs === "object"
      ? write(place, { ...entry, waiting: [...entry.waiting, theirs.pages, ...theirs.waiting] })
      : entry || lasting.set(place, JSON.stringify(theirs));
    if (moved) lasting.remove(key);
  }
}

export function dropOwnNotebooks(): void {
  const { name } = visit.peek()!,
    ofFormat1 = (key: string) => key.replace(/^\S+ \S+ /, "") === name;
  [...lasting.names(own()), ...lasting.names("notebook ").filter(ofFormat1)].forEach(
    lasting.remove,
  );
}
