import { effect, signal } from "@preact/signals";

export const light = signal(localStorage.getItem("theme") === "light");

effect(() => {
  document.documentElement.dataset.theme = light.value ? "light" : "dark";
});

export function toggleTheme(): void {
  light.value = !light.value;
  localStorage.setItem("theme", light.value ? "light" : "dark");
}

export function themeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
