import { signal } from "@preact/signals";
import { download } from "./download.ts";
import { SITE } from "./place.ts";
import type { Saved, Visit } from "./protocol.ts";
import { lasting } from "./storage.ts";

const PATIENCE_MS = 60_000;

export const visit = signal<Visit | null>(null);

/** Whether the account that this page was opened under has been left. */
export const signedOut = signal(false);

/** Why the server said no. */
export class Refusal extends Error {
  constructor(message: string, readonly status = 0) {
    super(message);
  }
}

export async function refusal(response: Response): Promise<Refusal> {
  const answer = await response.json().catch(() => undefined);
  // A proxy answers for a lab that is down.
  const usual = response.status > 500 ? "The lab isn't answering." : "The lab has a fault here.";
  return new Refusal(answer?.detail ?? `${usual} Try again.`, response.status);
}

/** Rejects with a `Refusal`. */
export async function ask(method: string, path: string, form?: object): Promise<Response> {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { "content-type": "application/json" },
    body: form && JSON.stringify(form),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => Promise.reject(new Refusal("The lab isn't answering. Try again.")));
  if (!response.ok) throw await refusal(response);
  return response;
}

export async function api<T = void>(method: string, path: string, form?: object): Promise<T> {
  return await (await ask(method, path, form)).json().catch(() => undefined);
}

export async function downloadFrom(path: string, name: string): Promise<void> {
  download(await (await ask("GET", path)).blob(), name);
}

export async function whoIsVisiting(): Promise<Visit | null> {
  const nobody = { name: null, account: "", from_format_1: false };
  if (SITE) return visit.value = { accounts: false, invitation: false, embeds: false, ...nobody };
  visit.value ??= await api<Visit>("GET", "account").catch(() => null);
  if (visit.value?.accounts) lasting.set("account", visit.value.account); // Other tabs hear of it.
  return visit.value;
}

/** It may have been signed out in another tab, or while this page lay in the browser's history. */
export async function checkAccount(): Promise<void> {
  const now = await api<Visit>("GET", "account").catch(() => null);
  if (now && now.account !== visit.peek()?.account) signedOut.value = true;
}

export function linkTo({ link }: Saved): string {
  return `${location.origin}/shared/${link}`;
}

export function signInAddress(): string {
  return `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
}
