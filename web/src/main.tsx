import { render } from "preact";
import { Experiment } from "./experiment.ts";
import { EMBEDDED, visit } from "./site.ts";
import { Account, SignIn } from "./ui/Account.tsx";
import { Experiments } from "./ui/Experiments.tsx";
import { Gallery } from "./ui/Gallery.tsx";
import { Lab } from "./ui/Lab.tsx";

const root = document.body.appendChild(document.createElement("div"));

function openLab(path: string, files: File[] = []): void {
  render(<Lab experiment={new Experiment(path, files)} />, root);
}

/** Files dropped on the gallery open in a lab, with no new page load to lose them in. */
function openFiles(path: string, files: File[]): void {
  history.pushState(null, "", `/${path}`);
  addEventListener("popstate", () => location.reload());
  openLab(path, files);
}

const PAGES = new Map([
  ["gallery", <Gallery key="gallery" onFiles={openFiles} />],
  ["experiments", <Experiments key="experiments" />],
  ["sign-in", <SignIn key="sign-in" />],
  ["account", <Account key="account" />],
]);

const path = EMBEDDED ? "" : decodeURIComponent(location.pathname).replace(/^\/|\/$/g, "");
if (!EMBEDDED) fetch("/api/account").then(async (response) => visit.value = await response.json());
if (PAGES.has(path)) render(PAGES.get(path), root);
else openLab(path);
