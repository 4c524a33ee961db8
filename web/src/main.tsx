import "./language.ts";
import { render } from "preact";
import { dropOldDrafts } from "./bookmark.ts";
import { Experiment, FILE_ADDRESS } from "./experiment.ts";
import { EMBEDDED, here, whoIsVisiting } from "./site.ts";
import { Account, SignIn } from "./ui/Account.tsx";
import { Experiments } from "./ui/Experiments.tsx";
import { Gallery } from "./ui/Gallery.tsx";
import { Lab } from "./ui/Lab.tsx";

const root = document.body.appendChild(document.createElement("div"));

function openLab(files: File[] = []): void {
  render(<Lab experiment={new Experiment(files)} />, root);
}

/** Files dropped on the gallery open in a lab, with no new page load to lose them in. */
function openFiles(files: File[]): void {
  history.pushState(null, "", `/${FILE_ADDRESS}`);
  openLab(files);
}

const PAGES = new Map([
  ["gallery", <Gallery key="gallery" onFiles={openFiles} />],
  ["experiments", <Experiments key="experiments" />],
  ["sign-in", <SignIn key="sign-in" />],
  ["account", <Account key="account" />],
]);

const path = EMBEDDED ? "" : here();
if (!EMBEDDED) whoIsVisiting().then(dropOldDrafts);
addEventListener("popstate", () => location.reload()); // to and from files that were dropped
if (PAGES.has(path)) render(PAGES.get(path), root);
else openLab();
