/** My experiments, in the browser's own database. */
import { createStore, del, delMany, get, getMany, keys, set, update } from "idb-keyval";
import { download } from "../download.ts";
import type { Library, Words } from "../library.ts";
import type { Document, Saved } from "../protocol.ts";
import { Refusal } from "../site.ts";
import { randomName } from "../storage.ts";
import type { WorkerConnection } from "./connection.ts";

/** Its state is kept apart, under a key of its own, so that a list needn't read it. */
interface Kept extends Saved {
  state: string;
  thumbnail: string;
}

const store = createStore("jostle-experiments", "experiments");

async function inWords<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (why) {
    if (why instanceof Refusal) throw why;
    const full = (why as Error)?.name === "QuotaExceededError";
    const cause = full ? "has no room left for this site" : "won't keep anything for this page";
    throw new Refusal(`The browser ${cause}. Download the experiment as an .npz file.`);
  }
}

function checked({ title, notes }: Words): Words {
  if (!title.trim()) throw new Refusal("It needs a title.");
  return { title: title.trim(), notes };
}

/** At once, or not at all if another tab has changed it. */
async function change(id: string, version: string | undefined, changes: Partial<Kept>) {
  let before: Kept | undefined, after: Kept;
  await update<Kept>(id, (old) => {
    if (version && !old) throw new Refusal("That experiment has been deleted.", 409);
    if (old?.version !== version) {
      throw new Refusal(`“${old!.title}” has been saved or renamed in another tab.`, 409);
    }
    before = old;
    return after = { ...old!, ...changes, id, link: null, reports: 0, version: randomName() };
  }, store);
  if (before && before.state !== after!.state) await del(before.state, store);
  return after!;
}

async function put(
  words: Words,
  content: ArrayBuffer,
  thumbnail: string,
  over?: Pick<Saved, "id" | "version">,
) {
  const state = `state ${randomName()}`, saved = Date.now() / 1000, size = content.byteLength;
  await set(state, content, store);
  const whole = { ...words, state, thumbnail, saved, size };
  return change(over?.id ?? randomName(), over?.version, whole)
    .catch((why) => del(state, store).then(() => Promise.reject(why)));
}

const described = ({ id, title, notes, version }: Saved): Document => (
  { address: `experiments/${id}`, title, remarks: notes, id, version }
);

async function whole(id: string): Promise<[Kept, ArrayBuffer]> {
  const kept = await get<Kept>(id, store), content = kept?.state && await get(kept.state, store);
  if (!content) {
    throw new Refusal("This browser has no such experiment. To pass one on, use Share.");
  }
  return [kept!, content];
}

export const reopened = (id: string): Promise<[Document, ArrayBuffer]> =>
  inWords(() => whole(id).then(([kept, content]) => [described(kept), content]));

export const inTheBrowser: Library = {
  all: () =>
    inWords(async () => {
      const ids = (await keys<string>(store)).filter((key) => !key.startsWith("state "));
      return (await getMany<Kept>(ids, store)).filter((kept) => !!kept).sort((a, b) =>
        b.saved - a.saved
      );
    }),
  async save(words, over, { connection }, thumbnail) {
    const engine = connection as WorkerConnection, { title } = words = checked(words);
    const content = await engine.file("state", title);
    const kept = await inWords(() => put(words, content, thumbnail(), over));
    engine.saved(described(kept));
    navigator.storage?.persist?.(); // Else a browser that is short of room may drop it.
    return kept;
  },
  rename: ({ id, version }, words) => inWords(() => change(id, version, checked(words))),
  duplicate: ({ id }) =>
    inWords(async () => {
      const [{ title, notes, thumbnail }, content] = await whole(id);
      return put({ title: `${title.slice(0, 190)} (copy)`, notes }, content, thumbnail);
    }),
  remove: ({ id }) => inWords(async () => delMany([id, (await whole(id))[0].state], store)),
  download: ({ id, title }) =>
    inWords(async () => download(new Blob([(await whole(id))[1]]), `${title}.npz`)),
  thumbnail: (saved) => (saved as Kept).thumbnail,
};
