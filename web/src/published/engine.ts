/** The worker that runs Python, and the service worker that keeps the site for use offline. */
import { SITE } from "../place.ts";

// The shortest module that has a SIMD instruction.
const SIMD = Uint8Array.from(
  atob("AGFzbQEAAAABBQFgAAF7AwIBAAoKAQgAQQD9D/1iCw=="),
  (c) => c.charCodeAt(0),
);

export interface Listener {
  hear(data: string | ArrayBuffer | Record<string, unknown>): void;
  downloaded(share: number): void;
  fail(reason: string): void;
}

/** Throws the reason if this browser can't. */
export function startEngine(task: object, listener: Listener): Worker {
  if (!globalThis.WebAssembly?.validate(SIMD) || !globalThis.DecompressionStream) {
    throw new Error("This browser is too old to run the lab, or has WebAssembly switched off.");
  }
  const { engine, size, packages } = SITE!;
  const worker = new Worker(`${engine}worker.js`, { type: "module" });
  function fail(cause: string) {
    worker.terminate();
    listener.fail(`The engine has stopped. ${cause.slice(-200)} Reload to try again.`);
  }
  worker.onerror = (event) => fail(event.message ?? "It didn't download.");
  worker.onmessage = ({ data }) => {
    if (data.failed) fail(`(${data.failed.trim().split("\n").at(-1)})`);
    else if (data.come) listener.downloaded(Math.min(data.come / size, 1));
    else listener.hear(data);
  };
  worker.postMessage({ ...task, size, packages });
  return worker;
}

/** Only over HTTPS, or on this machine. */
export async function keepOffline(): Promise<void> {
  try {
    await navigator.serviceWorker.register("offline.js");
  } catch {
    // The site works without.
  }
}
