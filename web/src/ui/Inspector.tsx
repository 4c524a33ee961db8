import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import { plain, pretty } from "../format.ts";
import type { Action } from "../protocol.ts";
import { AnyControl, TypedBox } from "./Controls.tsx";
import { DownloadDialog } from "./Files.tsx";
import { IconButton } from "./Icon.tsx";

type Props = { experiment: Experiment };

export function Actions(
  { experiment, actions, children }: Props & { actions: Action[]; children?: ComponentChildren },
) {
  if (!actions.length) return null;
  return (
    <div class="actions">
      {actions.map(({ name, label, help, key }) => (
        <button
          type="button"
          key={name}
          title={key ? `${help} (${key.length > 1 ? key : key.toUpperCase()})` : help}
          onClick={() => experiment.send({ type: "act", name })}
        >
          {label}
        </button>
      ))}
      {children}
    </div>
  );
}

export function Inspector({ experiment }: Props) {
  const inspector = experiment.reading.value?.inspector, exporting = useSignal(false);
  const id = useId();
  if (!inspector) return null;
  return (
    <section class="inspector" aria-label="Selection">
      <header>
        <h2>{inspector.title}</h2>
        <IconButton
          icon="close"
          label="Deselect"
          hint="Esc"
          onClick={() => experiment.send({ type: "pick", id: null, adding: false })}
        />
      </header>
      <div class="pairs">
        {inspector.controls.map((control) => (
          <AnyControl
            key={control.name}
            control={control}
            value={inspector.values[control.name]}
            onChange={(value) => experiment.send({ type: "edit", name: control.name, value })}
          />
        ))}
      </div>
      <Actions experiment={experiment} actions={inspector.actions}>
        <button type="button" title="Download these alone." onClick={() => exporting.value = true}>
          Export
        </button>
      </Actions>
      {inspector.facts.map(({ title, rows }, k) => (
        <div key={k}>
          <h3>{title}</h3>
          <dl>
            {rows.map(({ label, value, unit, name }) => (
              <div key={label}>
                <dt>{name ? <label for={id + name}>{label}</label> : label}</dt>
                <dd>
                  {name
                    ? (
                      <TypedBox
                        id={id + name}
                        text={plain(+value.toPrecision(5))}
                        onText={(value) => experiment.send({ type: "edit", name, value })}
                      />
                    )
                    : pretty(value, 4)} <span class="quiet">{unit}</span>
                </dd>
              </div>
            ))}
          </dl>
        </div>
      ))}
      {exporting.value && (
        <DownloadDialog
          experiment={experiment}
          purpose="selection"
          onClose={() => exporting.value = false}
        />
      )}
    </section>
  );
}
