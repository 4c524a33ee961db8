import "./language.ts";
import { render } from "preact";
import { dropOldDrafts } from "./bookmark.ts";
import { Experiment } from "./experiment.ts";
import { FILE_ADDRESS, here, href, NOTEBOOK, SITE } from "./place.ts";
import { keepOffline } from "./published/engine.ts";
import { whoIsVisiting } from "./site.ts";
import { Account, SignIn } from "./ui/Account.tsx";
import { Check } from "./ui/Check.tsx";
import { Experiments } from "./ui/Experiments.tsx";
import { Gallery } from "./ui/Gallery.tsx";
import { Lab } from "./ui/Lab.tsx";

const root = document.body.appendChild(document.createElement("div"));

function openLab(files: File[] = []): void {
  render(<Lab experiment={new Experiment(files)} />, root);
}

/** Files dropped on the gallery open in a lab, with no new page load to lose them in. */
function openFiles(files: File[]): void {
  history.pushState(null, "", href(FILE_ADDRESS));
  openLab(files);
}

const PAGES = new Map([
  ["gallery", <Gallery key="gallery" onFiles={openFiles} />],
  ["experiments", <Experiments key="experiments" />],
]);
if (SITE) PAGES.set("check", <Check />);
else PAGES.set("sign-in", <SignIn />).set("account", <Account />);

const path = NOTEBOOK ? "" : here();
const visiting = NOTEBOOK ? null : whoIsVisiting();
visiting?.then(dropOldDrafts);
addEventListener("popstate", () => location.reload()); // Dropped files and a site's links don't.
if (PAGES.has(path)) render(PAGES.get(path), root);
else Promise.resolve(visiting).then(() => openLab()); // A notebook is its owner's alone.
if (SITE && PAGES.has(path)) addEventListener("load", keepOffline);
