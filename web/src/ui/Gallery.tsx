import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { href, SITE, still } from "../place.ts";
import type { Catalogue } from "../protocol.ts";
import { api } from "../site.ts";
import { light } from "../theme.ts";
import { DropZone } from "./Files.tsx";
import { Page } from "./Page.tsx";

export function Gallery({ onFiles }: { onFiles(files: File[]): void }) {
  const catalogue = useSignal<Catalogue>(SITE?.catalogue ?? { sections: [] }),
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

  return (
    <Page title="Gallery" status={<>{trouble.value && <span class="spinner" />}{trouble}</>}>
      <DropZone hint="Drop to open" onFiles={onFiles} />
      {catalogue.value.sections.map((section) => (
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
