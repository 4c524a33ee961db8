/** Small notes that outlast the page. In another site's frame, a browser may refuse to keep any. */
import { SITE } from "./place.ts";

// A published site may share its origin with others.
const key = (name: string) => SITE ? `jostle ${name}` : name;

function notes(kind: "localStorage" | "sessionStorage") {
  function attempt<T>(use: (storage: Storage) => T): T | undefined {
    try {
      return use(globalThis[kind]);
    } catch {
      return undefined;
    }
  }
  return {
    get: (name: string) => attempt((storage) => storage.getItem(key(name))),
    /** Says whether it was kept. */
    set: (name: string, text: string) =>
      attempt((storage) => (storage.setItem(key(name), text), true)) ?? false,
    /** Those that begin so. */
    names: (start: string) =>
      attempt((storage) =>
        Object.keys(storage).filter((each) => each.startsWith(key(start)))
          .map((each) => each.slice(key("").length))
      ) ?? [],
    remove: (name: string) => attempt((storage) => storage.removeItem(key(name))),
  };
}

export const lasting = notes("localStorage"), ofThisTab = notes("sessionStorage");

export function randomName(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}
