/** A class's reports, for the owner of the link that they came by. */
import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { pretty } from "../format.ts";
import type { HandedIn, Marks as Table, Table as Kept } from "../protocol.ts";
import { api, downloadFrom, type Refusal } from "../site.ts";
import { Dialog, Form, Refused } from "../ui/Dialog.tsx";
import { Page } from "../ui/Page.tsx";
import { Work } from "./report.tsx";

function Report({ path, report, onDelete }: { path: string; report: HandedIn; onDelete(): void }) {
  const { lesson, notebook, fits } = report, sure = useSignal(false);
  function fitted(table: Kept, place: number) {
    const value = { type: "fitted" as const, id: "", numbers: fits[place], refusal: "" };
    return { ...table, fits: fits[place].length ? { value } : {} };
  }
  return (
    <div class="handed-in">
      <Work lesson={lesson} pages={notebook} fitted={fitted} />
      {sure.value
        ? (
          <Form
            action="Delete for good"
            danger
            onSubmit={() => api("DELETE", path).then(onDelete)}
          />
        )
        : <button type="button" onClick={() => sure.value = true}>Delete this report…</button>}
    </div>
  );
}

/** A step's columns are named "1. Its title: answer". Each run of them shares a heading. */
function headings(names: string[]): { groups: Array<[string, number]>; own: string[] } {
  const parts = names.map((name) => name.match(/^(?:(\d+\..*): )?(.*)$/s)!);
  const groups: Array<[string, number]> = [];
  for (const [, group = ""] of parts) {
    groups.at(-1)?.[0] === group ? groups.at(-1)![1]++ : groups.push([group, 1]);
  }
  return { groups, own: parts.map(([, , name]) => name) };
}

export function Marks({ experiment }: { experiment: string }) {
  const base = `experiments/${experiment}`, marks = useSignal<Table | null>(null);
  const error = useSignal<Refusal | null>(null), shown = useSignal<[string, HandedIn] | null>(null);
  const attempt = (work: Promise<unknown>) =>
    work.then(() => error.value = null, (why) => error.value = why);
  const load = () => attempt(api<Table>("GET", `${base}/marks`).then((all) => marks.value = all));
  const read = (path: string) =>
    attempt(api<HandedIn>("GET", path).then((report) => shown.value = [path, report]));
  useEffect(() => void load(), []);
  const { title = "Reports", rows = [], reports = [] } = marks.value ?? {};
  const names = Object.keys(rows[0] ?? {}).filter((name) =>
    rows.some((row) => (row[name] ?? "") !== "")
  );
  const { groups, own } = headings(names);
  const cell = (name: string, value: string | number | null) => (
    <td
      key={name}
      class={typeof value === "number" ? "number" : name.endsWith(": mark") ? `mark ${value}` : ""}
    >
      {typeof value === "number" ? pretty(value, 4) : <div>{value}</div>}
    </td>
  );
  return (
    <Page title={title}>
      <section>
        <h2>{title}</h2>
        <div class="actions">
          <button type="button" onClick={load}>Look for more</button>
          {["xlsx", "csv"].map((kind) => (
            <button
              type="button"
              key={kind}
              disabled={!rows.length}
              onClick={() =>
                attempt(downloadFrom(`${base}/marks/${kind}`, `${title}, marks.${kind}`))}
            >
              Download as .{kind}
            </button>
          ))}
        </div>
        <Refused why={error.value} />
        {marks.value && !rows.length && <p class="quiet">Nothing has been handed in yet.</p>}
        <div class="marks" tabIndex={0} role="group" aria-label="Marks" hidden={!rows.length}>
          <table>
            <thead>
              <tr>{groups.map(([name, span], k) => <td key={k} colspan={span}>{name}</td>)}</tr>
              <tr>{own.map((name, k) => <th key={k}>{name}</th>)}</tr>
            </thead>
            <tbody>
              {rows.map((row, k) => (
                <tr key={reports[k]}>
                  <th>
                    <button
                      type="button"
                      class="link"
                      onClick={() => read(`${base}/reports/${reports[k]}`)}
                    >
                      {row.Name}
                    </button>
                  </th>
                  {names.slice(1).map((name) => cell(name, row[name]))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </section>
      {shown.value && (
        <Dialog
          title={shown.value[1].notebook.name}
          onClose={() => shown.value = null}
        >
          <Report
            path={shown.value[0]}
            report={shown.value[1]}
            onDelete={() => (shown.value = null, load())}
          />
        </Dialog>
      )}
    </Page>
  );
}
