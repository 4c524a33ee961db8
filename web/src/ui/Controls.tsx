import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";
import { plain } from "../format.ts";
import type { Control, Value } from "../protocol.ts";
import { NOTCHES, Range } from "./Range.tsx";

const DECIMAL_COMMA = (1.5).toLocaleString().includes(",");

interface Props {
  control: Control;
  value: Value;
  onChange(value: Value): void;
}

function toShare({ slider }: Control, value: number | null): number | null {
  const { low, high, scale } = slider!;
  if (value === null) return scale === "log" ? 0 : null;
  if (scale === "linear") return (value - low) / (high - low);
  return value > 0 ? Math.max(Math.log(value / low) / Math.log(high / low), 1 / NOTCHES) : 0;
}

/** The left end of a logarithmic slider is a word such as "auto", or 0, where the parameter allows one. */
function fromShare({ slider, kind, blank, allows_zero }: Control, share: number): Value {
  const { low, high, scale } = slider!;
  if (share === 0 && scale === "log" && blank) return blank;
  if (share === 0 && scale === "log" && allows_zero) return 0;
  const value = scale === "log" ? low * (high / low) ** share : low + share * (high - low);
  const rounded = Number(value.toPrecision(3));
  return kind === "integer" ? Math.round(rounded) : rounded;
}

function Row(
  { control, id, children }: { control: Control; id: string; children: ComponentChildren },
) {
  return (
    <div class="control" title={control.help}>
      <div>
        <label for={id}>{control.label}</label>
        <span class="unit">{control.unit}</span>
      </div>
      {children}
      <p class="help" id={`${id}-help`}>{control.help}</p>
    </div>
  );
}

interface BoxProps {
  id: string;
  text: string;
  onText(text: string): void;
  /** Whether this is worth keeping, to be mended, should the lab refuse it. */
  isFormula?(text: string): boolean;
  placeholder?: string;
}

/** Enter, or leaving it, sends what was typed. Esc takes that back. */
export function TypedBox({ id, text, onText, isFormula, placeholder }: BoxProps) {
  const typed = useSignal<string | null>(null), sent = useSignal<string | null>(null);
  useEffect(() => void (sent.value = null), [text]);
  // A value that is changing holds still while it is being edited.
  const held = useSignal<string | null>(null);
  function finish(wanted: boolean) {
    if (wanted && typed.value !== null) {
      onText(typed.value);
      sent.value = isFormula?.(typed.value) && typed.value.trim() !== text ? typed.value : null;
    }
    typed.value = held.value = null;
  }
  function press(event: KeyboardEvent) {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.stopPropagation();
    if (event.key === "Escape") sent.value = null;
    finish(event.key === "Enter");
    (event.currentTarget as HTMLElement).blur(); // so that the lab's keys work again
  }
  const shown = typed.value ?? held.value ?? sent.value ?? text;
  return (
    <input
      id={id}
      type="text"
      autocomplete="off"
      autocapitalize="off"
      spellcheck={false}
      placeholder={placeholder}
      aria-invalid={sent.value !== null || undefined}
      aria-describedby={`${id}-help`}
      class={isFormula?.(shown)
        ? "formula"
        : text.length > 7 && /\d$/.test(text)
        ? "long"
        : undefined}
      data-typing={typed.value !== null || undefined}
      value={shown}
      onInput={(event) => typed.value = event.currentTarget.value}
      onKeyDown={press}
      onFocus={() => held.value = shown}
      onBlur={() => finish(typed.value !== held.value)}
    />
  );
}

function NumberControl({ control, value, onChange }: Props) {
  const id = useId(), number = typeof value === "number" ? value : null;
  const text = number === null ? String(value ?? control.blank) : plain(number);
  // The lab reads the text, so that it can say what is wrong with it.
  const isFormula = (typed: string) =>
    control.takes_formulas && /\p{L}/u.test(typed.replace(/\de/i, "")) &&
    !`${control.blank} custom`.includes(typed);
  const send = (typed: string) =>
    onChange((DECIMAL_COMMA && !isFormula(typed) ? typed.replace(",", ".") : typed).trim());
  return (
    <Row control={control} id={id}>
      {control.blank && (value ?? control.blank) !== control.blank && (
        <button
          type="button"
          class="blank"
          aria-label={`${control.label}: ${control.blank}`}
          onClick={() => onChange(control.blank)}
        >
          {control.blank}
        </button>
      )}
      <TypedBox id={id} text={text} onText={send} isFormula={isFormula} />
      {control.slider && (
        <Range
          label={`${control.label} slider`}
          text={text}
          describedBy={`${id}-help`}
          share={toShare(control, number)}
          onShare={(share) => onChange(fromShare(control, share))}
        />
      )}
    </Row>
  );
}

function VectorControl({ control, value, onChange }: Props) {
  const parts = value as Value[];
  return (
    <>
      {control.parts.map(({ index, label }) => (
        <NumberControl
          key={index}
          control={{ ...control, label: `${control.label} ${label}` }}
          value={parts[index]}
          onChange={(part) => onChange(parts.with(index, part) as Value)}
        />
      ))}
    </>
  );
}

function ToggleControl({ control, value, onChange }: Props) {
  const id = useId();
  return (
    <Row control={control} id={id}>
      <input
        id={id}
        type="checkbox"
        aria-describedby={`${id}-help`}
        checked={value as boolean}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
    </Row>
  );
}

function ChoiceControl({ control, value, onChange }: Props) {
  const id = useId(), listed = control.choices.some((choice) => choice.value === value);
  return (
    <Row control={control} id={id}>
      <select
        id={id}
        aria-describedby={`${id}-help`}
        value={String(value ?? "")}
        onChange={(event) => onChange(event.currentTarget.value || null)}
      >
        {!listed && <option disabled>{String(value)}</option>}
        {control.choices.map(({ value, label }) => (
          <option key={value} value={value ?? ""}>{label}</option>
        ))}
      </select>
    </Row>
  );
}

function TextControl({ control, value, onChange }: Props) {
  const id = useId();
  return (
    <Row control={control} id={id}>
      <TypedBox
        id={id}
        text={String(value ?? "")}
        onText={onChange}
        placeholder={control.blank ?? undefined}
      />
    </Row>
  );
}

function FormulaControl({ control, value, onChange }: Props) {
  const id = useId(), text = String(value ?? "");
  return (
    <Row control={control} id={id}>
      <TypedBox
        id={id}
        text={text}
        onText={onChange}
        isFormula={() => true}
        placeholder="a formula"
      />
    </Row>
  );
}

function ColorControl({ control, value, onChange }: Props) {
  const id = useId(), picked = useSignal<string | null>(null);
  return (
    <Row control={control} id={id}>
      <input
        id={id}
        type="color"
        aria-describedby={`${id}-help`}
        value={picked.value ?? String(value)}
        onInput={(event) => onChange(picked.value = event.currentTarget.value)}
        onBlur={() => picked.value = null}
      />
    </Row>
  );
}

const BY_KIND = {
  text: TextControl,
  formula: FormulaControl,
  color: ColorControl,
  number: NumberControl,
  integer: NumberControl,
  vector: VectorControl,
  toggle: ToggleControl,
  choice: ChoiceControl,
};

export function AnyControl(props: Props) {
  const Kind = BY_KIND[props.control.kind];
  return <Kind {...props} />;
}
