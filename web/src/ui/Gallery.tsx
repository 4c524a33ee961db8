import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { decode, type Decoded } from "../frames.ts";
import type { Card, Catalogue } from "../protocol.ts";
import { light } from "../theme.ts";
import { Painter } from "../view/painter.ts";
import { DropZone } from "./Files.tsx";
import { Page } from "./Page.tsx";

const WIDTH = 320, HEIGHT = 200, DENSITY = 2;

// One for all the pictures: a browser allows only a few WebGL contexts.
let painter: Painter | undefined;

function paint(frame: Decoded, canvas: HTMLCanvasElement): void {
  painter ??= new Painter(document.createElement("canvas"));
  painter.resize(WIDTH, HEIGHT, DENSITY);
  painter.lookFrom(frame.picture, 0.98);
  painter.load(frame);
  painter.render();
  canvas.getContext("2d")!.drawImage(painter.canvas, 0, 0);
  canvas.dataset.drawn = "";
}

function PresetCard({ card, still }: { card: Card; still?: Decoded }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => still && paint(still, canvas.current!), [still, light.value]);
  return (
    <a class="card" href={`/${card.name}`}>
      <canvas ref={canvas} width={WIDTH * DENSITY} height={HEIGHT * DENSITY} aria-hidden="true" />
      <h3>{card.title}</h3>
      <p>{card.summary}</p>
    </a>
  );
}

export function Gallery({ onFiles }: { onFiles(path: string, files: File[]): void }) {
  const catalogue = useSignal<Catalogue>({ sections: [] });
  const stills = useSignal<Record<string, Decoded>>({});
  const progress = useSignal("");

  async function load() {
    catalogue.value = await (await fetch("/api/catalogue")).json();
    const cards = catalogue.value.sections.flatMap((section) => section.cards);
    // One at a time, so that opening a preset doesn't wait behind all of them.
    for (const card of cards.toSorted((a, b) => +b.drawn - +a.drawn)) {
      if (!card.drawn) progress.value = "Compiling, and drawing the pictures (first start only)";
      const response = await fetch(`/api/stills/${card.name}`);
      if (!response.ok) continue;
      const still = decode(await response.arrayBuffer()) as Decoded;
      stills.value = { ...stills.value, [card.name]: still };
    }
    progress.value = "";
  }
  function loadUntilDone() {
    load().catch(() => {
      progress.value = "Reconnecting to the lab…";
      setTimeout(loadUntilDone, 2000);
    });
  }
  useEffect(loadUntilDone, []);

  return (
    <Page title="Gallery" status={<>{progress.value && <span class="spinner" />}{progress}</>}>
      <DropZone
        hint="Drop to open"
        onFiles={(files) => onFiles(catalogue.value.sections[0].cards[0].name, files)}
      />
      {catalogue.value.sections.map((section) => (
        <section key={section.title}>
          <h2>{section.title}</h2>
          <p class="quiet">{section.summary}</p>
          <div class="cards">
            {section.cards.map((card) => (
              <PresetCard key={card.name} card={card} still={stills.value[card.name]} />
            ))}
          </div>
        </section>
      ))}
    </Page>
  );
}
