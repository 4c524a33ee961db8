/** Where the page is. A published site is one file, so its pages are told apart by the fragment. */
import type { Catalogue } from "./protocol.ts";

/** What `jostle publish` says of its site. The first three are folders. */
interface Site {
  client: string;
  gallery: string;
  engine: string;
  catalogue: Catalogue;
  size: number; // of the engine's first download
  packages: object;
  upload: number;
}

const { dataset } = document.documentElement;

/** In a notebook there is no server: only the experiment. */
export const NOTEBOOK = "embedded" in dataset;
export const SITE: Site | undefined = dataset.site && JSON.parse(dataset.site);
/** Whether it is a part of someone else's page. */
export const FRAMED = !NOTEBOOK && parent !== self;
/** Of what came from a file. */
export const FILE_ADDRESS = "opened";

export const CARDS = SITE?.catalogue.sections.flatMap(({ cards }) => cards) ?? [];

/** With no slash at either end. */
export function here(): string {
  const written = SITE ? location.hash.slice(1).split("?")[0] : location.pathname;
  const path = written.replace(/%2F/gi, "/").replace(/^\/|\/$/g, "");
  return path || !SITE ? path : CARDS.length === 1 ? CARDS[0].name : "gallery";
}

/** The settings that the address carries. */
export function changes(): string {
  return SITE ? location.hash.replace(/^[^?]*\??/, "") : location.search.slice(1);
}

export function href(path: string, settings: Record<string, string> = {}): string {
  return `${SITE ? "#" : "/"}${path}?${new URLSearchParams(settings)}`.replace(/\?$/, "");
}

export function clientFile(name: string): string {
  return (SITE?.client ?? "/static/") + name;
}

export function galleryFile(name: string, ending: string): string {
  return `${SITE!.gallery}${name.replace("/", ".")}.${ending}`;
}

export function still(name: string, light: boolean): string {
  const theme = light ? "light" : "dark";
  return SITE ? galleryFile(name, `${theme}.bin`) : `/api/stills/${name}?theme=${theme}`;
}
