import type { File as FileHeader, Frame, Span } from "./protocol.ts";

export interface Decoded extends Frame {
  /** Which of the session's experiments it shows: opening a file begins another. */
  epoch?: number;
  floats(span: Span): Float32Array;
  integers(span: Span): Int32Array;
}

export interface Sent extends FileHeader {
  content: ArrayBuffer;
}

export function decode(buffer: ArrayBuffer): Decoded | Sent {
  const length = new DataView(buffer).getUint32(0, true);
  const text = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  const header: Frame | FileHeader = JSON.parse(text);
  if ("name" in header) return { ...header, content: buffer.slice(4 + length) };
  const offset = (span: Span) => 4 + length + 4 * span.start;
  return {
    ...header,
    floats: (span) => new Float32Array(buffer, offset(span), span.count),
    integers: (span) => new Int32Array(buffer, offset(span), span.count),
  };
}
