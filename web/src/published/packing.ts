/** An experiment inside a link: its saved state, compressed, in the letters that an address allows. */
import { SITE } from "../place.ts";

/** In characters. Browsers take more, but few mail programs and course pages do. */
export const LONGEST_LINK = 16_000;

/** Stops at the size of the largest upload, however little came in. */
export async function unzipped(packed: ReadableStream<BufferSource>): Promise<ArrayBuffer> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, next) {
      if ((size += chunk.length) > SITE!.upload) throw new RangeError();
      next.enqueue(chunk);
    },
  });
  const stream = packed.pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit);
  return await new Response(stream).arrayBuffer();
}

/** Null if it wouldn't fit. */
export async function asText(state: ArrayBuffer): Promise<string | null> {
  const stream = new Blob([state]).stream().pipeThrough(new CompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  if (bytes.length * 4 / 3 > LONGEST_LINK) return null;
  const text = btoa(String.fromCharCode(...bytes));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function fromText(text: string): Promise<ArrayBuffer> {
  // A full stop or a bracket may have been taken along from the sentence around it.
  const letters = text.replace(/[^\w-].*/s, "").replaceAll("-", "+").replaceAll("_", "/");
  const bytes = Uint8Array.from(atob(letters), (letter) => letter.charCodeAt(0));
  return await unzipped(new Blob([bytes]).stream());
}
