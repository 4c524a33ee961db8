import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { href, SITE, still } from "../place.ts";
import type { Catalogue } from "../protocol.ts";
import { api } from "../site.ts";
import { light } from "../theme.ts";
import { DropZone } from "./Files.tsx";
import { Page } from "./Page.tsx";

/** So that "Olbers" finds "Olbers'", and "orbits" finds "orbit". */
function plainWords(text: string): string {
  const bare = text.normalize("NFD").toLowerCase().replace(/\p{M}|['’]/gu, "");
  return bare.replace(/[^\p{L}\d]+/gu, " ").replace(/(\w{3})s\b/g, "$1");
}

export function Gallery({ onFiles }: { onFiles(files: File[]): void }) {
  const catalogue = useSignal<Catalogue>(SITE?.catalogue ?? { sections: [], starts: [] }),
    trouble = useSignal("");

  function load() {
    api<Catalogue>("GET", "catalogue").then(
      (found) => [catalogue.value, trouble.value] = [found, ""],
      () => {
        trouble.value = "Reconnecting to the lab…";
        setTimeout(load, 2000);
      },
    );
  }
  useEffect(() => SITE ? undefined : load(), []);

  const { sections, starts } = catalogue.value, all = sections.flatMap(({ cards }) => cards);
  const sought = useSignal(""), words = plainWords(sought.value).split(" ").filter(Boolean);
  const first = {
    title: "Start here",
    summary: "Open one, and drag its sliders. Each sets the theory beside what it measures.",
    cards: words.length ? [] : starts.map((name) => all.find((card) => card.name === name)!),
  };
  const shown = [first, ...sections].map((section) => ({
    ...section,
    cards: section.cards.filter((card) => {
      const text = ` ${plainWords(`${section.title} ${Object.values(card).join(" ")}`)}`;
      return words.every((word) => text.includes(` ${word}`));
    }),
  })).filter(({ cards }) => cards.length);
  const found = shown.flatMap(({ cards }) => cards).length;
  return (
    <Page title="Gallery" status={<>{trouble.value && <span class="spinner" />}{trouble}</>}>
      <DropZone hint="Drop to open" onFiles={onFiles} />
      {starts.length > 0 && (
        <search>
          <input
            type="search"
            aria-label="Search the gallery"
            placeholder={`Search ${all.length} experiments`}
            value={sought}
            onInput={(event) => sought.value = event.currentTarget.value}
          />
          <span class="quiet" aria-live="polite">
            {words.length > 0 && `${found || "None"} found`}
          </span>
        </search>
      )}
      {shown.map((section) => (
        <section key={section.title}>
          <h2>{section.title}</h2>
          <p class="quiet">{section.summary}</p>
          <div class="cards">
            {section.cards.map(({ name, title, summary }) => (
              <a key={name} class="card" href={href(name)}>
                <img src={still(name, light.value)} alt="" />
                <h3>{title}</h3>
                <p>{summary}</p>
              </a>
            ))}
          </div>
        </section>
      ))}
      {SITE && (
        <footer class="quiet">
          All of it runs in this browser, and nothing that you make leaves it.{" "}
          <a class="link" href={href("check")}>Check the physics here</a> · Licences of the{" "}
          <a class="link" href={`${SITE.client}licences.txt`}>page</a> and the{" "}
          <a class="link" href={`${SITE.engine}licences.txt`}>engine</a>
        </footer>
      )}
    </Page>
  );
}
