import { useSignal } from "@preact/signals";
import { useId, useLayoutEffect } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import type { Map as Spec } from "../protocol.ts";

const AXES = [["x", "Across"], ["y", "Up"]] as const;
const HELP = "The colour is a formula of how each run ends. It knows the measurements, megno, " +
  "and the time and whether the event happened.";

/** What is typed stays until the lab has taken it, so that a mistake can be mended. */
export function MapSettings({ experiment }: { experiment: Experiment }) {
  const { map, settings = [], note } = experiment.mapping.value ?? {}, id = useId();
  const typed = useSignal<Record<string, string>>({});
  useLayoutEffect(() => void (typed.value = {}), [JSON.stringify(map)]);
  if (!map) return null;
  function asTyped(): Spec {
    const { until = map!.until, event = map!.event, color = map!.color } = typed.value;
    const number = (text: string | number) => +String(text).replace("−", "-").replace(",", ".");
    const [x, y] = AXES.map(([k]) => {
      const low = number(typed.value[`${k}low`] ?? map![k].low);
      return { ...map![k], low, high: number(typed.value[`${k}high`] ?? map![k].high) };
    });
    const another = color !== map!.color && { label: "", scale: null, names: [] };
    return { ...map!, x, y, until: number(until), event, color, ...another };
  }
  function choose(k: "x" | "y", name: string) {
    const { usual: { low, high, scale } } = settings.find((each) => each.name === name)!;
    const spec = asTyped(), other = k === "x" ? "y" : "x";
    if (name === spec[other].name) {
      return experiment.showMap({ ...spec, x: spec.y, y: spec.x, orbits: null });
    }
    const [from, to] = [low, high].map((end) => +end.toPrecision(4));
    experiment.showMap({
      ...spec,
      [k]: { name, low: from, high: to, log: scale === "log", reads: "" },
    });
  }
  const box = (key: string, value: string | number, more: object) => (
    <input
      type="text"
      autocomplete="off"
      autocapitalize="off"
      spellcheck={false}
      data-typing={key in typed.value || undefined}
      value={typed.value[key] ?? value}
      onInput={(event) => typed.value = { ...typed.value, [key]: event.currentTarget.value }}
      {...more}
    />
  );
  const row = (key: "until" | "event" | "color", label: string, placeholder = "") => [
    <label key={label} for={id + key}>{label}</label>,
    box(key, map[key], {
      key,
      id: id + key,
      placeholder,
      class: key === "until" ? undefined : "formula",
    }),
  ];
  return (
    <details class="map-settings" open={!map.label}>
      <summary>Map</summary>
      <form
        class="entry"
        aria-label="Map"
        onSubmit={(event) => (event.preventDefault(), experiment.showMap(asTyped()))}
      >
        {AXES.map(([k, label]) => [
          <label key={label} for={id + k}>{label}</label>,
          <select
            key={k}
            id={id + k}
            value={map[k].name}
            onChange={(e) => choose(k, e.currentTarget.value)}
          >
            {settings.map(({ name, label }) => <option key={name} value={name}>{label}</option>)}
          </select>,
          <div key={`${k} ends`} class="ends">
            {box(`${k}low`, map[k].low, { "aria-label": `${label}, from` })}
            to
            {box(`${k}high`, map[k].high, { "aria-label": `${label}, to` })}
            <label>
              <input
                type="checkbox"
                aria-label={`${label}, logarithmic`}
                checked={map[k].log}
                onChange={() =>
                  experiment.showMap({ ...asTyped(), [k]: { ...asTyped()[k], log: !map[k].log } })}
              />
              log
            </label>
          </div>,
        ])}
        {row("until", "Run for")}
        {row("event", "Stop at", "an event, if any")}
        {row("color", "Colour")}
        <p class="quiet">{experiment.cells.value ? HELP : note}</p>
        {Object.keys(typed.value).length > 0 && <button type="submit">Draw</button>}
      </form>
    </details>
  );
}
