/** A notebook on its way to another tab or computer: in an address, or in a report. */
import type { Notebook as Pages, Opened } from "../protocol.ts";
import { ofThisTab } from "../storage.ts";

const MARK = "#notebook=", LARGEST_REPORT = 30e6;
export const IN_A_REPORT = "jostle-report";

/** As `marking.Report`. */
export interface Carried {
  format: number;
  lesson: string;
  title: string;
  notebook: Pages;
}

export function carried({ notebook: { lesson }, notes: { title } }: Opened, pages: Pages): string {
  return JSON.stringify({ format: 1, lesson, title, notebook: pages } satisfies Carried);
}

/** A browser keeps a frame's notes apart from a tab's. This part never reaches the host. */
export const addressWith = (text: string) => location.href + MARK + encodeURIComponent(text);

/** It waits in this tab until the experiment has opened. */
export function takeFromAddress(): void {
  const [address, text] = location.href.split(MARK);
  if (text === undefined) return;
  history.replaceState(history.state, "", address);
  ofThisTab.set("carried", new URLSearchParams(`text=${text}`).get("text")!);
}

/** Null if it is no report. Nothing in it is run or loaded. */
export async function inReport(file: File): Promise<string | null> {
  if (!/\.html?$/i.test(file.name) || file.size > LARGEST_REPORT) return null;
  const tag = (await file.text()).match(new RegExp(`<meta name="${IN_A_REPORT}" content="[^"]*"`));
  const page = tag && new DOMParser().parseFromString(`${tag[0]}>`, "text/html");
  return page && page.querySelector("meta")!.content;
}
