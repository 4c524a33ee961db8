import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { clientFile, here, href } from "../place.ts";
import { visit } from "../site.ts";
import { ThemeButton } from "./Icon.tsx";

interface Props {
  title: string;
  status?: ComponentChildren;
  children: ComponentChildren;
}

/** The frame of every page but the lab's. */
export function Page({ title, status, children }: Props) {
  useEffect(() => void (document.title = `${title} · jostle`), [title]);
  const { accounts, name } = visit.value ?? {};
  const links = [["gallery", "Gallery"], ["experiments", "My experiments"]];
  if (name) links.push(["account", name]);
  return (
    <main class="gallery">
      <header>
        <img src={clientFile("icon.svg")} alt="" />
        <div>
          <h1>jostle</h1>
          <p class="quiet">A physics laboratory. Every experiment runs live, beside its theory.</p>
        </div>
        <p role="status">{status}</p>
        <nav>
          {(name || accounts === false) && links.map(([path, text]) => (
            <a
              key={path}
              class="button"
              href={href(path)}
              aria-current={path === here() ? "page" : undefined}
            >
              {text}
            </a>
          ))}
          <ThemeButton />
        </nav>
      </header>
      {children}
    </main>
  );
}
