import { effect, signal } from "@preact/signals";
import { lasting } from "./storage.ts";

export const light = signal(lasting.get("theme") === "light");

effect(() => {
  document.documentElement.dataset.theme = light.value ? "light" : "dark";
});

export function toggleTheme(): void {
  light.value = !light.value;
  lasting.set("theme", light.value ? "light" : "dark");
}

export function themeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
