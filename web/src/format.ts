const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

/** Short text that reads back as a number, for a box that one types in. */
export function plain(value: number, digits = 4, longest = 1e7): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= longest)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** As `plain`, with powers of ten and minus signs as they are printed. */
export function pretty(value: number, digits = 3, longest?: number): string {
  const [mantissa, power] = plain(value, digits, longest).split("e");
  const raised = power?.replace("-", "⁻").replace(/\d/g, (digit) => SUPERSCRIPTS[+digit]);
  return mantissa.replace("-", "−") + (raised ? `×10${raised}` : "");
}

/** The value to as many digits as its error leaves meaningful. */
export function withError(value: number, error: number): string {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(error)) + 1;
  return `${pretty(value, Math.min(Math.max(digits || 0, 2), 6))} ± ${pretty(error, 1)}`;
}

/** The largest of 1, 2, 5, 10, 20, … that is at most `value`. */
export function roundBelow(value: number): number {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([5, 2].find((step) => step * decade <= value) ?? 1);
}

export function toCsv(heading: string[], rows: Array<Array<string | number | null>>): string {
  const cell = (value: string | number | null) =>
    typeof value === "string"
      // The apostrophe keeps a spreadsheet from running the text as a formula.
      ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`
      : String(value ?? "");
  return "\ufeff" + [heading, ...rows].map((row) => row.map(cell).join(",") + "\r\n").join("");
}

export function clock(time: number): string {
  return time === 0 || (time >= 0.01 && time < 1e5)
    ? time.toFixed(time < 10 ? 3 : 2)
    : pretty(time);
}

/** The length that a scale bar stands for, where a pixel spans `pixelLength`. */
export function barLength(pixelLength: number): number {
  return roundBelow(110 * pixelLength);
}
