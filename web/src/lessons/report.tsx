/** The notebook as files: a table, and one page of HTML that needs nothing else. */
import { type ComponentChildren, render } from "preact";
import { download } from "../download.ts";
import { toCsv } from "../format.ts";
import type { Lesson, Notebook as Pages, Opened, Table as Kept } from "../protocol.ts";
import { carried, IN_A_REPORT } from "./carrying.ts";
import { FitText, Graph } from "./Graph.tsx";
import { heading, type Table } from "./notebook.ts";
import { Prose } from "./Prose.tsx";
import { Rows } from "./Rows.tsx";

const STYLE = `
body { max-width: 720px; margin: 32px auto; padding: 0 16px; font: 11pt/1.45 system-ui, sans-serif; }
h1 { margin-bottom: 0; }
h2 { margin: 22px 0 6px; font-size: 13pt; break-after: avoid; }
p { margin: 6px 0; }
img { display: block; max-width: 100%; max-height: 280px; margin: 14px 0; border: 1px solid #ccc; }
table { border-collapse: collapse; font-size: 9.5pt; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; border-bottom: 1px solid #ccc; text-align: right; }
.quiet { color: #555; }
.answer { padding: 4px 12px; border-left: 3px solid #0b72b5; white-space: pre-wrap; }
.findings { display: flex; flex-wrap: wrap; gap: 10px 20px; margin: 10px 0; }
.findings > * { flex: 1 1 300px; }
figure, tr, .question { margin: 0; break-inside: avoid; }
.fit { font-size: 9.5pt; }
.fit span { white-space: nowrap; }
.graph { width: 100%; max-width: 420px; font-size: 11px; }
.graph path { fill: none; }
.grid { stroke: #ddd; }
.fitted { stroke: #c26e00; stroke-width: 2; }
.graph .theory { stroke: #000; stroke-dasharray: 5 4; }
.point { fill: #0b72b5; stroke: #0b72b5; }
@page { margin: 16mm; }
@media print { body { margin: 0; } }`;

function downloadPage(title: string, ending: string, body: ComponentChildren, data = ""): void {
  const page = document.implementation.createHTMLDocument(title);
  const policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
  page.head.insertAdjacentHTML(
    "afterbegin",
    `<meta charset="utf-8"><meta name="viewport" content="width=device-width">` +
      `<meta http-equiv="content-security-policy" content="${policy}">`,
  );
  const holder = document.createElement("div");
  render(body, holder);
  page.body.innerHTML = holder.innerHTML;
  render(null, holder);
  page.head.append(Object.assign(page.createElement("style"), { textContent: STYLE }));
  const meta = Object.assign(page.createElement("meta"), { name: IN_A_REPORT, content: data });
  if (data) page.head.append(meta);
  const text = page.documentElement.outerHTML;
  download(new Blob([`<!DOCTYPE html>${text}`], { type: "text/html" }), `${title}, ${ending}.html`);
}

export function downloadTable(title: string, { columns, rows }: Table): void {
  const parts = columns.flatMap((column) => [
    { name: heading(column), key: column.key, part: "value" as const },
    ...rows.some((row) => row[column.key]?.error)
      ? [{ name: `${heading(column)}, error`, key: column.key, part: "error" as const }]
      : [],
  ]);
  const cells = rows.map((row) => parts.map(({ key, part }) => row[key]?.[part] ?? null));
  const text = toCsv(parts.map(({ name }) => name), cells);
  download(new Blob([text], { type: "text/csv" }), `${title}.csv`);
}

function Findings({ table }: { table?: Table }) {
  if (!table?.rows.length) return null;
  return (
    <div class="findings">
      <Rows table={table} />
      <figure>
        <Graph table={table} />
        <FitText table={table} of="value" />
        {table.revealed && <FitText table={table} of="theory" />}
      </figure>
    </div>
  );
}

interface WorkProps {
  lesson: Lesson | null;
  pages: Pages;
  fitted(table: Kept, place: number): Table;
}

/** The steps that the lesson no longer has come last. */
export function Work({ lesson, pages, fitted }: WorkProps) {
  const findings = (k: number) =>
    pages.tables[k] && <Findings table={fitted(pages.tables[k], k)} />;
  const steps = lesson?.steps ?? [];
  const lost = pages.outline.slice(steps.length)
    .map(({ title, question }) => ({ title, text: "", goal: "", predict: "", ask: question }));
  return (
    <>
      {findings(-1)}
      {!pages.outline.length && pages.answers[0] && <p class="answer">{pages.answers[0]}</p>}
      {[...steps, ...lost].map(({ title, predict, ask, goal, text }, k) => (
        <section key={k}>
          <h2>{k < steps.length ? `${k + 1}.` : "No longer in the lesson:"} {title}</h2>
          {!pages.tables[k]?.rows.length && <Prose text={text} bare />}
          {findings(k)}
          {goal && <p>The goal was {pages.reached[k] ? "" : "not "}reached.</p>}
          {(predict || ask || pages.answers[k]) && (
            <div class="question">
              <Prose text={predict || ask} bare />
              <p class="answer">{pages.answers[k] || "(No answer.)"}</p>
            </div>
          )}
        </section>
      ))}
    </>
  );
}

export function downloadReport(
  opened: Opened,
  pages: Pages,
  fitted: WorkProps["fitted"],
  picture: string,
): void {
  const { notes, lesson } = opened, day = new Date().toLocaleDateString([], { dateStyle: "long" });
  downloadPage(
    notes.title,
    `report by ${pages.name}`,
    <>
      <h1>{notes.title}</h1>
      <p class="quiet">{pages.name} · {day}</p>
      <Prose text={lesson?.text || notes.summary} bare />
      <img src={picture} alt="The experiment" />
      <Work {...{ lesson, pages, fitted }} />
    </>,
    carried(opened, pages),
  );
}

export function downloadTeachersPage({ notes, lesson }: Opened): void {
  downloadPage(
    notes.title,
    "for the teacher",
    <>
      <h1>{notes.title}</h1>
      <Prose text={lesson!.teacher} bare />
      {lesson!.steps.map(({ title, text, predict, ask, choices, answer }, k) => (
        <section key={k}>
          <h2>{k + 1}. {title}</h2>
          <Prose text={`${text}\n\n${predict || ask}`} bare />
          {choices.length > 0 && <ul>{choices.map((each) => <li key={each}>{each}</li>)}</ul>}
          {answer !== null && <p class="answer">{answer}</p>}
        </section>
      ))}
    </>,
  );
}
