import { IconButton } from "../ui/Icon.tsx";
import { cellText } from "./Graph.tsx";
import { heading, type Table } from "./notebook.ts";

export function Rows({ table, onDelete }: { table: Table; onDelete?(row: number): void }) {
  return (
    <div class="rows" tabIndex={0} role="group" aria-label="Rows">
      <table>
        <thead>
          <tr>
            {table.columns.map((column) => <th key={column.key}>{heading(column)}</th>)}
            {onDelete && <td />}
          </tr>
        </thead>
        <tbody>
          {table.rows.map((row, k) => (
            <tr key={k}>
              {table.columns.map(({ key }) => <td key={key}>{cellText(row[key])}</td>)}
              {onDelete && (
                <td>
                  <IconButton
                    icon="close"
                    label={`Delete row ${k + 1}`}
                    onClick={() => onDelete(k)}
                  />
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
