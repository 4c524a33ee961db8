import type { Frame, Span } from "./protocol.ts";

export interface Decoded extends Frame {
  floats(span: Span): Float32Array;
  integers(span: Span): Int32Array;
}

export function decode(buffer: ArrayBuffer): Decoded {
  const length = new DataView(buffer).getUint32(0, true);
  const frame: Frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const offset = (span: Span) => 4 + length + 4 * span.start;
  return {
    ...frame,
    floats: (span) => new Float32Array(buffer, offset(span), span.count),
    integers: (span) => new Int32Array(buffer, offset(span), span.count),
  };
}
