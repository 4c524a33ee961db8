import { signal } from "@preact/signals";
import type { Saved, Visit } from "./protocol.ts";

/** In a notebook there is no server: only the experiment. */
export const EMBEDDED = "embedded" in document.documentElement.dataset;

export const visit = signal<Visit | null>(null);

/** Rejects with the server's reason. */
export async function api<T = void>(method: string, path: string, form?: object): Promise<T> {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { "content-type": "application/json" },
    body: form && JSON.stringify(form),
  }).catch(() => Promise.reject(new Error("The lab isn't answering. Try again.")));
  const answer = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(answer?.detail ?? "The lab has a fault here. Try again.");
  return answer;
}

export function linkTo({ link }: Saved): string {
  return `${location.origin}/shared/${link}`;
}

export function signInAddress(): string {
  return `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
}
