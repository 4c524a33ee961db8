"""Builds the browser client into the package, so that installing needs only Python.

``dev.py wheel`` also names a folder of compiled kernels to put in.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_NOT_BUNDLED = {"axe-core", "argparse", "commander"}  # for tests, and for command lines


class ClientBuild(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "wheel":
            build_client(Path(self.root))
        if version == "standard" and (kernels := os.environ.get("_JOSTLE_KERNELS")):
            build_data["force_include"][kernels] = "jostle/core/kernels/built"
            build_data.update(pure_python=False, tag=Path(kernels, "tag").read_text())


def build_client(root: Path) -> None:
    # The package's own finder misses the program in pip's isolated build environment.
    deno = next(f.locate() for f in metadata.files("deno") or [] if f.name in ("deno", "deno.exe"))
    web, static = root / "web", root / "src" / "jostle" / "lab" / "static"
    # A school may inspect TLS with a certificate of its own, which only the system's store has.
    env = {"DENO_TLS_CA_STORE": "mozilla,system", **os.environ}
    # Deno's TLS aborts when Arm's optional RNDR instruction fails, as it does on some servers.
    env.setdefault("OPENSSL_armcap", "~0x20000")
    subprocess.run([deno, "install", "--frozen", "--quiet"], cwd=web, env=env, check=True)
    shutil.rmtree(static, ignore_errors=True)
    shutil.copytree(web / "public", static)
    bundle = ["bundle", "--quiet", "--minify", "--platform=browser", "src/main.tsx"]
    subprocess.run([deno, *bundle, "-o", static / "app.js"], cwd=web, env=env, check=True)

    packages = web / "node_modules"
    for sheet in ("katex/dist/katex.min.css", "uplot/dist/uPlot.min.css"):
        shutil.copy(packages / sheet, static)
    only_woff2 = shutil.ignore_patterns("*.ttf", "*.woff")
    shutil.copytree(packages / "katex/dist/fonts", static / "fonts", ignore=only_woff2)
    named = json.loads((web / "deno.json").read_text("utf-8"))["imports"]
    notices = dict(_notices(packages, named))
    (static / "licences.txt").write_text("\n\n".join(map("\n\n".join, notices.items())), "utf-8")


def _notices(folder: Path, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Of those packages, and of all that they depend on."""
    for name in names:
        if not name.startswith("@types/") and name not in _NOT_BUNDLED:
            home = (folder / name).resolve()
            yield name, next(home.glob("[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*")).read_text("utf-8")
            needs = json.loads((home / "package.json").read_text("utf-8")).get("dependencies", {})
            yield from _notices(home.parents[name.count("/")], needs)


if __name__ == "__main__":
    build_client(Path(__file__).parent.resolve())
