"""``jostle publish``: puts the client, the gallery and the engine together."""

import hashlib
import html
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from jostle.core.extras import need
from jostle.core.progress import bar
from jostle.lab.catalogue import catalogue
from jostle.publish import engine, exhibits, folder, libraries, parts
from jostle.session.limits import BROWSER

_CLIENT = Path(__file__).parents[1] / "lab" / "static"
_SERVERS_OWN = {"index.html", "unavailable.html", "widget.js"}
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "media-src blob:; base-uri 'none'; form-action 'none'"
)


def _engine() -> dict[str, bytes]:
    print("Getting Python for the browser.", flush=True)
    with bar("Downloading", len(parts.HASHES), brief=True) as shown:
        home = parts.gathered(shown.update)
    print("Compiling the physics. The first time takes a few minutes.", flush=True)
    kernels = libraries.for_a_site()
    print("Packing the engine.", flush=True)
    return engine.files(home, kernels)


def _client() -> dict[str, bytes]:
    paths = (path for path in sorted(_CLIENT.rglob("*")) if path.name not in _SERVERS_OWN)
    return {p.relative_to(_CLIENT).as_posix(): p.read_bytes() for p in paths if p.is_file()}


def _named(stem: str, files: dict[str, bytes]) -> str:
    """By its content, so that no cache can mix an old site with a new one."""
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(name.encode() + hashlib.sha256(content).digest())
    return f"{stem}-{digest.hexdigest()[:10]}/"


def _page(client: str, site: dict[str, object]) -> bytes:
    page = (_CLIENT / "index.html").read_text("utf-8").replace("/static/", client)
    policy = f'<meta http-equiv="content-security-policy" content="{_POLICY}">'
    page = page.replace("<title>", f"{policy}\n    <title>")
    return page.replace("<html", f'<html data-site="{html.escape(json.dumps(site))}"').encode()


def publish(sources: Sequence[str], place: Path, teacher: bool = False) -> int:
    """Returns the site's size in bytes."""
    for tool in ("deno", "pip", "ziglang"):
        need(tool, "publish", "Publishing")
    folder.ours_in(place)
    shown = list(exhibits.of(sources, teacher))
    gallery = {name: content for each in shown for name, content in each.files.items()}
    groups = {"client": _client(), "gallery": gallery, "engine": _engine()}
    homes = {stem: _named(stem, files) for stem, files in groups.items()}
    files = {homes[stem] + k: v for stem, group in groups.items() for k, v in group.items()}
    site = {
        **homes,
        "catalogue": asdict(catalogue([(each.section, each.card) for each in shown])),
        "size": sum(len(groups["engine"][f"{name}.bin"]) for name in engine.AT_THE_START),
        "packages": engine.NO_PACKAGES,
        "upload": BROWSER.upload,
    }
    page = _page(homes["client"], site)
    kept = [name for name in files if not name.endswith(".txt")]
    head = f"// {hashlib.sha256(page).hexdigest()}\nconst FILES = {json.dumps(kept)};\n"
    files |= {
        "index.html": page,
        "offline.js": head.encode() + (engine.SOURCES / "offline.js").read_bytes(),
    }
    folder.write(place, files)
    return sum(map(len, files.values()))
