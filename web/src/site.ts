import { signal } from "@preact/signals";
import { SITE } from "./place.ts";
import type { Saved, Visit } from "./protocol.ts";

const PATIENCE_MS = 60_000;

export const visit = signal<Visit | null>(null);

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
export async function api<T = void>(method: string, path: string, form?: object): Promise<T> {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { "content-type": "application/json" },
    body: form && JSON.stringify(form),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => Promise.reject(new Refusal("The lab isn't answering. Try again.")));
  if (!response.ok) throw await refusal(response);
  return response.json().catch(() => undefined);
}

export async function whoIsVisiting(): Promise<Visit | null> {
  if (SITE) return visit.value = { accounts: false, name: null, invitation: false, embeds: false };
  return visit.value = await api<Visit>("GET", "account").catch(() => visit.value);
}

export function linkTo({ link }: Saved): string {
  return `${location.origin}/shared/${link}`;
}

export function signInAddress(): string {
  return `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
}
