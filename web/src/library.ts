/** My experiments: on the lab's server or, for a published site, in the browser. */
import type { Experiment } from "./experiment.ts";
import { SITE } from "./place.ts";
import type { Saved } from "./protocol.ts";
import { inTheBrowser } from "./published/kept.ts";
import { api, downloadFrom } from "./site.ts";

export type Words = Pick<Saved, "title" | "notes">;

/** Each may reject with a `Refusal`. */
export interface Library {
  all(): Promise<Saved[]>;
  save(
    words: Words,
    over: Pick<Saved, "id" | "version"> | undefined,
    experiment: Experiment,
    thumbnail: () => string,
  ): Promise<Saved>;
  rename(saved: Saved, words: Words): Promise<unknown>;
  duplicate(saved: Saved): Promise<unknown>;
  remove(saved: Saved): Promise<unknown>;
  download(saved: Saved): Promise<unknown>;
  thumbnail(saved: Saved): string;
}

const onTheServer: Library = {
  all: () => api("GET", "experiments"),
  save: (words, over, { connection: { session } }) =>
    api("POST", "experiments", { ...words, session, replaces: over?.id, version: over?.version }),
  rename: ({ id, version }, words) => api("PATCH", `experiments/${id}`, { ...words, version }),
  duplicate: ({ id }) => api("POST", `experiments/${id}/duplicate`),
  remove: ({ id }) => api("DELETE", `experiments/${id}`),
  download: ({ id, title }) => downloadFrom(`experiments/${id}/state`, `${title}.npz`),
  thumbnail: ({ id, saved }) => `/api/experiments/${id}/thumbnail?${saved}`,
};

export const library = SITE ? inTheBrowser : onTheServer;
