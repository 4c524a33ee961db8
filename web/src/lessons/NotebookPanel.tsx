import { useSignal } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import { grouped } from "../format.ts";
import { Dialog, Form } from "../ui/Dialog.tsx";
import { cellText, FitText, Graph } from "./Graph.tsx";
import { heading, pointsOf, type Table } from "./notebook.ts";
import { downloadTable } from "./report.tsx";
import { Rows } from "./Rows.tsx";

type Props = { experiment: Experiment };

export function RecordButton({ experiment }: Props) {
  return (
    <button
      type="button"
      class="filled"
      title="Add a row (N)"
      onClick={() => experiment.record()}
    >
      Record
    </button>
  );
}

function ColumnsDialog({ experiment, onClose }: Props & { onClose(): void }) {
  const { notebook } = experiment, { columns, x, y } = notebook.table;
  const all = experiment.opened.value!.columns,
    has = (key: string) => columns.some((c) => c.key === key);
  function toggle(key: string) {
    const chosen = has(key)
      ? columns.filter((c) => c.key !== key)
      : [...columns, all.find((c) => c.key === key)!];
    const keys = chosen.map((column) => column.key), across = keys.includes(x) ? x : keys[0];
    notebook.edit({
      columns: chosen,
      x: across,
      y: keys.includes(y) && y !== across ? y : keys.at(-1),
    });
  }
  return (
    <Dialog title="What to record" onClose={onClose}>
      {grouped(all).map(([group, own]) => (
        <fieldset class="options several" key={group}>
          <legend>{group}</legend>
          {own.map((column) => (
            <label key={column.key}>
              <input
                type="checkbox"
                checked={has(column.key)}
                disabled={has(column.key) && columns.length === 1}
                onChange={() => toggle(column.key)}
              />{" "}
              {column.label}
            </label>
          ))}
        </fieldset>
      ))}
    </Dialog>
  );
}

function Plotting({ experiment }: Props) {
  const { notebook } = experiment, { table } = notebook;
  const axis = (name: "x" | "y", log: "logX" | "logY") => (
    <div class="axis">
      <label>
        {name}{" "}
        <select
          value={table[name]}
          onChange={(e) => notebook.edit({ [name]: e.currentTarget.value })}
        >
          {table.columns.map((c) => <option key={c.key} value={c.key}>{heading(c)}</option>)}
        </select>
      </label>
      <label>
        <input
          type="checkbox"
          aria-label={`Logarithmic ${name}`}
          checked={table[log]}
          onChange={() => notebook.edit({ [log]: !table[log] })}
        />{" "}
        log
      </label>
    </div>
  );
  const fit = (law: Table["law"], label: string) => (
    <button
      type="button"
      aria-pressed={table.law === law}
      onClick={() => notebook.edit({ law: table.law === law ? "" : law })}
    >
      {label}
    </button>
  );
  return (
    <>
      <Graph table={table} />
      {axis("y", "logY")}
      {axis("x", "logX")}
      <div class="actions">
        {fit("line", "Fit a line")}
        {fit("power", "Fit a power law")}
        {pointsOf(table, "theory").length > 0 && (
          <button
            type="button"
            aria-pressed={table.revealed}
            onClick={() => notebook.edit({ revealed: !table.revealed })}
          >
            Reveal the theory
          </button>
        )}
      </div>
      <div aria-live="polite">
        <FitText table={table} of="value" />
        {table.revealed && <FitText table={table} of="theory" />}
      </div>
    </>
  );
}

export function NotebookPanel({ experiment }: Props) {
  const { notebook } = experiment, { table } = notebook, opened = experiment.opened.value!;
  const asking = useSignal<"columns" | "clear" | null>(null), close = () => asking.value = null;
  const { rows, columns } = table, last = rows.at(-1);
  return (
    <div class="notebook">
      <p class="unseen" aria-live="polite">
        {last && `Row ${rows.length}: ${
          columns.map((c) => `${c.label} ${cellText(last[c.key])}`).join(", ")
        }`}
      </p>
      {rows.length > 0 && (
        <Rows
          table={table}
          onDelete={(k) => notebook.edit({ rows: rows.toSpliced(k, 1) })}
        />
      )}
      {!rows.length && (
        <p class="quiet">Record adds a row of: {columns.map((c) => c.label).join(", ")}.</p>
      )}
      {rows.length > 0 && columns.length > 1 && <Plotting experiment={experiment} />}
      {!notebook.safe.value && (
        <p class="error">This browser won't keep the notebook. Download it before you leave.</p>
      )}
      <div class="actions">
        <button type="button" onClick={() => asking.value = "columns"}>Columns…</button>
        <button
          type="button"
          disabled={!rows.length}
          onClick={() => downloadTable(opened.notes.title, table)}
        >
          Download the table
        </button>
        <button type="button" disabled={!rows.length} onClick={() => asking.value = "clear"}>
          Clear…
        </button>
      </div>
      {asking.value === "columns" && <ColumnsDialog experiment={experiment} onClose={close} />}
      {asking.value === "clear" && (
        <Dialog title="Clear the table" onClose={close}>
          <Form
            action="Delete its rows"
            danger
            onSubmit={() => Promise.resolve(notebook.edit({ rows: [] })).then(close)}
          />
        </Dialog>
      )}
    </div>
  );
}
