"""The parts of a site that others made: pinned, checked against their hashes, and cached.

pip and Deno fetch them, so a mirror or a proxy that is set up for those is honoured.
"""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from jostle.core.cache import cache_folder
from jostle.core.errors import InputError
from jostle.core.extras import need

PYODIDE = "314.0.8"
_PLATFORM = "--python-version 3.14 --platform pyemscripten_2026_0_wasm32"
_LIST = Path(__file__).with_suffix(".txt")
HASHES = dict(line.split()[::-1] for line in _LIST.read_text("ascii").splitlines())
WHEELS = [name for name in HASHES if name.endswith(".whl")]


def deno(*arguments: str, cwd: Path) -> None:
    program = need("deno", "publish", "Publishing").find_deno_bin()
    quiet = {"DENO_DIR": str(cwd / "deno"), "DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
    # A school may inspect TLS with a certificate of its own, which only the system's store has.
    tls = {"DENO_TLS_CA_STORE": "mozilla,system"}
    # Deno's TLS aborts when Arm's optional RNDR instruction fails, as it does on some servers.
    tls["OPENSSL_armcap"] = "~0x20000"
    _run([program, *arguments], cwd, {**tls, **os.environ, **quiet})


def _run(command: list[str], folder: Path, settings: dict[str, str] | None = None) -> None:
    environment = os.environ | (settings or {})
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)


def _from_npm(folder: Path, names: list[str]) -> Path:
    (folder / "package.json").write_text(json.dumps({"dependencies": {"pyodide": PYODIDE}}))
    deno("install", "--quiet", "--no-lock", cwd=folder)
    return folder / "node_modules" / "pyodide"


def _from_pypi(folder: Path, names: list[str]) -> Path:
    wanted = ["==".join(name.split("-")[:2]) for name in names]
    options = f"download --quiet --no-deps --only-binary=:all: {_PLATFORM}".split()
    _run([sys.executable, "-m", "pip", *options, *wanted], folder)
    return folder


def _is_right(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == HASHES[path.name]


def _fetch(source: Callable[[Path, list[str]], Path], names: list[str], home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=home) as scratch:
        try:
            folder = source(Path(scratch), names)
        except subprocess.CalledProcessError as error:
            cause = error.stderr.decode(errors="replace").strip().splitlines()[-1:]
            raise InputError(
                f"Can't download {names[0]}, which a first publish needs. Is this machine online? "
                + "".join(cause)[:300]
            ) from None
        for name in names:
            if not _is_right(folder / name):
                raise InputError(f"The {name} that came is not the one that jostle was made with.")
            (folder / name).replace(home / name)


def gathered(advance: Callable[[int], object]) -> Path:
    """The folder that holds them. `advance` hears how many more have come."""
    home = cache_folder() / "publish" / "parts"
    for source, names in ((_from_npm, HASHES.keys() - WHEELS), (_from_pypi, WHEELS)):
        if missing := sorted(name for name in names if not _is_right(home / name)):
            _fetch(source, missing, home)
        advance(len(names))
    return home
