/**
 * How a page finds its work again. Its entry in the browser's history names its session, and a
 * draft that the browser keeps in case the lab loses that.
 */

import { clear, createStore, del, entries, get, set } from "idb-keyval";
import type { Document } from "./protocol.ts";
import { visit, whoIsVisiting } from "./site.ts";
import { ofThisTab } from "./storage.ts";

const DRAFT_MS = 7 * 86_400_000, MOST_DRAFTS = 20;
const opened = createStore("jostle-drafts", "drafts");
// Opening it may throw at once.
const drafts: typeof opened = async (mode, use) => await opened(mode, use);

interface Bookmark {
  session?: string;
  draft?: string;
}

export interface Draft {
  content: ArrayBuffer; // In a private window, WebKit would refuse to keep a Blob.
  document: Document;
  owner: string | null;
  made: number;
}

// A browser may refuse storage, or have none left. The session is still there.
const ignore = () => undefined;

/** Signing in leaves this entry of the history, and comes back to a new one. */
export function noteSignIn(): void {
  ofThisTab.set("signed in", "just now");
}

export function bookmark(): Bookmark {
  if (ofThisTab.get("signed in") && !history.state) {
    const { path, mark } = JSON.parse(ofThisTab.get("last page") ?? "{}");
    if (path === location.pathname) history.replaceState(mark, "");
  }
  ofThisTab.remove("signed in");
  return history.state ?? {};
}

export function mark(changes: Bookmark, address?: string): void {
  history.replaceState({ ...history.state, ...changes }, "", address);
  ofThisTab.set(
    "last page",
    JSON.stringify({ path: location.pathname, mark: history.state }),
  );
}

export function keepDraft(session: string, content: ArrayBuffer, document: Document): void {
  const draft: Draft = { content, document, owner: visit.value?.name ?? null, made: Date.now() };
  if (history.state?.draft !== session) mark({ draft: session });
  set(session, draft, drafts).catch(ignore);
}

export function dropDraft(): void {
  const { session, draft }: Bookmark = history.state ?? {};
  if (!draft) return;
  mark({ draft: undefined });
  if (draft === session) del(draft, drafts).catch(ignore); // Another's may be a duplicated tab's.
}

export async function readDraft(): Promise<Draft | undefined> {
  const key = history.state?.draft, draft = key && await get<Draft>(key, drafts).catch(ignore);
  const mine = draft && (!draft.owner || draft.owner === (await whoIsVisiting())?.name);
  return mine ? draft : undefined;
}

export async function dropOldDrafts(): Promise<void> {
  const all = await entries<string, Draft>(drafts).catch(ignore) ?? [];
  all.sort(([, a], [, b]) => b.made - a.made).forEach(([key, { made }], place) => {
    if (place >= MOST_DRAFTS || made < Date.now() - DRAFT_MS) del(key, drafts).catch(ignore);
  });
}

export const dropAllDrafts = () => clear(drafts).catch(ignore);
