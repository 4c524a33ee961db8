"""Builds the browser client into the package, so that installing needs only Python."""

import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ClientBuild(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "wheel":
            build_client(Path(self.root))


def build_client(root: Path) -> None:
    # The package's own finder misses the program in pip's isolated build environment.
    deno = next(f.locate() for f in metadata.files("deno") or [] if f.name in ("deno", "deno.exe"))
    web, static = root / "web", root / "src" / "jostle" / "lab" / "static"
    subprocess.run([deno, "install", "--frozen", "--quiet"], cwd=web, check=True)
    shutil.rmtree(static, ignore_errors=True)
    shutil.copytree(web / "public", static)
    bundle = ["bundle", "--quiet", "--minify", "--platform=browser", "src/main.tsx"]
    subprocess.run([deno, *bundle, "-o", static / "app.js"], cwd=web, check=True)

    packages = web / "node_modules"
    for sheet in ("katex/dist/katex.min.css", "uplot/dist/uPlot.min.css"):
        shutil.copy(packages / sheet, static)
    only_woff2 = shutil.ignore_patterns("*.ttf", "*.woff")
    shutil.copytree(packages / "katex/dist/fonts", static / "fonts", ignore=only_woff2)
    bundled: tuple[str, ...] = (
        "three",
        "uplot",
        "katex",
        "preact",
        "@preact/signals",
        "idb-keyval",
    )
    bundled += ("markdown-it", "@mdit/plugin-tex")
    texts = {name: next((packages / name).glob("LICEN[CS]E")) for name in bundled}
    notices = (f"{name}\n\n{path.read_text('utf-8')}" for name, path in texts.items())
    (static / "licences.txt").write_text("\n\n".join(notices), "utf-8")


if __name__ == "__main__":
    build_client(Path(__file__).parent.resolve())
