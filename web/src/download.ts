export function follow(href: string, name = ""): void {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

export function download(content: Blob, name: string): void {
  const href = URL.createObjectURL(content);
  follow(href, name);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
