/** What the lesson's editor is made of. */
import { IconButton } from "../ui/Icon.tsx";
import type { Row } from "./draft.ts";

export function Words(
  { label, value, rows, onText }: {
    label: string;
    value: string;
    rows?: number;
    onText(text: string): void;
  },
) {
  const take = (event: Event) => onText((event.currentTarget as HTMLInputElement).value);
  return (
    <label class="field">
      {label}
      {rows
        ? <textarea rows={rows} value={value} onInput={take} />
        : <input type="text" value={value} onInput={take} />}
    </label>
  );
}

export function Tick({ label, on, onChange }: { label: string; on: boolean; onChange(): void }) {
  return (
    <label>
      <input type="checkbox" checked={on} onChange={onChange} /> {label}
    </label>
  );
}

interface RowsProps {
  noun: string;
  /** Each is a key and its label. `whole` is ticked, and the rest are typed. */
  parts: string[][];
  /** What a row's name is chosen from, if it isn't typed. */
  names?: string[][];
  rows: Row[];
  onChange(rows: Row[]): void;
}

export function RowsEditor({ noun, parts, names, rows, onChange }: RowsProps) {
  function cell(row: Row, k: number, [key, label]: string[]) {
    const put = (value: string | boolean) => onChange(rows.with(k, { ...row, [key]: value }));
    const value = String(row[key] ?? "");
    if (key === "whole") {
      return <Tick key={key} label={label} on={!!row.whole} onChange={() => put(!row.whole)} />;
    }
    if (key !== "name" || !names) return <Words key={key} {...{ label, value }} onText={put} />;
    return (
      <label class="field" key={key}>
        {label}
        <select value={value} onChange={(event) => put(event.currentTarget.value)}>
          {names.map(([name, text]) => <option key={name} value={name}>{text}</option>)}
        </select>
      </label>
    );
  }
  return (
    <>
      {rows.map((row, k) => (
        <div class="parts" role="group" aria-label={`${noun} ${k + 1}`} key={k}>
          {parts.map((part) => cell(row, k, part))}
          <IconButton
            icon="close"
            label={`Delete this ${noun}`}
            onClick={() => onChange(rows.toSpliced(k, 1))}
          />
        </div>
      ))}
      <div class="actions">
        <button type="button" onClick={() => onChange([...rows, { name: names?.[0]?.[0] ?? "" }])}>
          Add {/^[aeiou]/.test(noun) ? "an" : "a"} {noun}
        </button>
      </div>
    </>
  );
}
