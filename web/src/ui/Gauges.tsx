import { pretty } from "../format.ts";
import type { Gauges } from "../protocol.ts";
import { ChartCaption } from "./Chart.tsx";

export function GaugePanel({ gauges, onChoose }: { gauges: Gauges; onChoose(tile: number): void }) {
  const { title, labels, values, full, columns } = gauges;
  const share = (i: number) => full > 0 ? Math.min(values[i] / full, 1) : 0;
  return (
    <figure class="chart">
      <ChartCaption
        title={title}
        table={() => [["Name", title], labels.map((label, i) => [label, values[i]])]}
      />
      {columns
        ? (
          <div class="tiles" style={{ "--columns": columns }}>
            {labels.map((label, i) => (
              <button
                type="button"
                key={label}
                title={pretty(values[i])}
                class={share(i) > 0.4 ? "bright" : ""}
                style={{ "--share": `${100 * Math.sqrt(share(i))}%` }}
                onClick={() => onChoose(i)}
              >
                {label}
              </button>
            ))}
          </div>
        )
        : labels.map((label, i) => (
          <div class="gauge" key={label}>
            {label}
            <div style={{ "--share": `${100 * share(i)}%` }} />
            {pretty(values[i])}
          </div>
        ))}
      {!columns && <p class="quiet withdrawn">A full bar is {pretty(full)}, the most so far.</p>}
    </figure>
  );
}
