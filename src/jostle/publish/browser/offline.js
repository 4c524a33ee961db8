// The service worker. It keeps a copy of the site, and drops what a newer publish has replaced.
// FILES is written above. All but the page are in folders that are named by their content.

const CACHE = `jostle ${registration.scope}`, PATIENCE_MS = 3000;
const address = (name) => new URL(name, registration.scope).href;
const PAGE = address("index.html"), WANTED = new Set(FILES.map(address));

async function install() {
  const cache = await caches.open(CACHE), kept = new Set((await cache.keys()).map((r) => r.url));
  await cache.addAll([...WANTED].filter((url) => !kept.has(url)));
  // Last, so that the page that is kept always has its files. A host may redirect index.html.
  const page = await fetch(PAGE, { cache: "no-cache" });
  if (!page.ok) throw new Error("The site has no page.");
  await cache.put(PAGE, new Response(await page.blob(), { headers: page.headers }));
  await skipWaiting();
}

async function tidy() {
  const cache = await caches.open(CACHE);
  for (const { url } of await cache.keys()) {
    if (url !== PAGE && !WANTED.has(url)) await cache.delete(url);
  }
  await clients.claim();
}

const kept = (url) => caches.match(url, { cacheName: CACHE, ignoreVary: true });

/** The newest, unless the network is gone or silent. */
async function page(url) {
  const newest = fetch(url, { cache: "no-cache", redirect: "manual" }), copy = await kept(PAGE);
  if (!copy) return newest;
  const silence = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, copy));
  return Promise.race([newest.then((got) => got.status < 500 ? got : copy, () => copy), silence]);
}

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(tidy()));
addEventListener("fetch", (event) => {
  const { request } = event, url = request.url.split(/[?#]/)[0];
  if (url === PAGE || url === registration.scope) event.respondWith(page(url));
  else if (WANTED.has(url)) event.respondWith(kept(url).then((copy) => copy ?? fetch(request)));
});
