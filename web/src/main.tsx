import "./language.ts";
import "@oddbird/popover-polyfill"; // Safari has popovers from 17.
import { render } from "preact";
import { dropOldDrafts } from "./bookmark.ts";
import { Experiment } from "./experiment.ts";
import { takeFromAddress } from "./lessons/carrying.ts";
import { Marks } from "./lessons/Marks.tsx";
import { adopt } from "./lessons/shelf.ts";
import { FILE_ADDRESS, here, href, NOTEBOOK, SITE } from "./place.ts";
import { keepOffline } from "./published/engine.ts";
import { checkAccount, signedOut, visit, whoIsVisiting } from "./site.ts";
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

/** Until it is known who is there, there is no telling whose notebook to open. */
async function visitor(): Promise<void> {
  while (!await whoIsVisiting()) await new Promise((again) => setTimeout(again, 1000));
  dropOldDrafts();
  if (!visit.value!.account) return;
  adopt();
  addEventListener("storage", ({ key }) => key === "account" && checkAccount());
  addEventListener("pagehide", () => root.hidden = true);
  addEventListener("pageshow", async ({ persisted }) => {
    if (persisted) await checkAccount();
    signedOut.value ? location.reload() : root.hidden = false;
  });
}

if (!NOTEBOOK) takeFromAddress();
const path = NOTEBOOK ? "" : here(), visiting = NOTEBOOK ? null : visitor();
const marked = !SITE && path.match(/^experiments\/([\w-]+)\/reports$/);
if (marked) PAGES.set(path, <Marks experiment={marked[1]} />);
addEventListener("popstate", () => location.reload()); // Dropped files and a site's links don't.
if (PAGES.has(path)) render(PAGES.get(path), root);
else Promise.resolve(visiting).then(() => openLab());
if (SITE && PAGES.has(path)) addEventListener("load", keepOffline);
