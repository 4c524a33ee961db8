"""Compiles every entry kernel ahead, into libraries for a site or for a wheel.

``python -m jostle.publish.libraries FOLDER [SYSTEM MACHINE]`` writes a wheel's, and its tag.
"""

import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from jostle.core import pool
from jostle.core.kernels import calling, compiling, targets
from jostle.core.kernels.compiling import Job
from jostle.core.kernels.targets import BROWSER, Target
from jostle.core.progress import bar

_JOSTLE = Path(__file__).parents[1]
# Kernels that share much code share a site's library. The slowest to compile come first.
_PACKAGES = "sims.nbody.integrators", "sims.nbody.forces.tree", "sims.gas", "sims.nbody"
_MOST_COMPILERS = 8
_WASM = """wasm-ld -shared --experimental-pic --unresolved-symbols=import-dynamic --export-dynamic
    -Bsymbolic --fatal-warnings --strip-all --compress-relocations"""
# For each system: its libraries' suffix, its wheel's tag, and how Zig links for it.
_SYSTEMS = {
    "linux": ("so", "manylinux_2_17_{}", "{}-linux-gnu.2.17 -Wl,-Bsymbolic"),
    "darwin": ("dylib", "macosx_11_0_{}", "{}-macos.11.0 -undefined dynamic_lookup"),
    "win32": ("dll", "win_{}", "{}-windows-gnu -Wl,--export-all-symbols -lpython3"),
}


def everything() -> Job:
    for path in sorted(_JOSTLE.rglob("*.py")):
        if b"\n@entry" in path.read_bytes():
            name = ".".join(path.relative_to(_JOSTLE.parent).with_suffix("").parts)
            import_module(name.removesuffix(".__init__"))
    ours = (each for name, each in sorted(calling.ENTRIES.items()) if name.startswith("jostle."))
    return [(entry, place) for entry in ours for place in range(len(entry.signatures))]


def _objects(jobs: Sequence[Job], target: Target) -> list[bytes]:
    threads = ThreadPoolExecutor(min(pool.threads(), _MOST_COMPILERS))
    try:
        futures = {threads.submit(compiling.code, job, target): len(job) for job in jobs}
        with bar("Compiling", sum(futures.values()), brief=True) as shown:
            for future in as_completed(futures):
                future.result()
                shown.update(futures[future])
        return [future.result() for future in futures]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        compiling.end_compilers()


def _linked(objects: Sequence[bytes], options: Sequence[str], name: str) -> bytes:
    with TemporaryDirectory() as folder:
        for k, code in enumerate(objects):
            Path(folder, f"{k}.o").write_bytes(code)
        inputs = [f"{k}.o" for k in range(len(objects))]
        command = [sys.executable, "-m", "ziglang", *options, *inputs, "-o", name]
        caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), folder)
        subprocess.run(command, cwd=folder, env=os.environ | caches, check=True)
        return Path(folder, name).read_bytes()


def for_a_site() -> dict[str, bytes]:
    """By their paths among the browser's packages."""
    jobs: dict[str, list[tuple[calling.Entry, int]]] = {f"jostle.{each}": [] for each in _PACKAGES}
    jobs["jostle"] = []
    for entry, place in everything():
        if not entry.name.startswith("jostle.render."):
            jobs[calling.home(entry.name, jobs)].append((entry, place))
    return {
        f"jostle/core/kernels/built/{package}-wasm32.so": _linked([code], _WASM.split(), "a")
        for package, code in zip(jobs, _objects([*jobs.values()], BROWSER), strict=True)
    }


def licence() -> str:
    """The kernels hold parts of Numba's library."""
    files = (each for each in metadata.files("numba") or () if each.name.startswith("LICENSE"))
    return "\n\n".join(f"Numba, {each.name}\n\n{each.read_text('utf-8')}" for each in files)


def for_a_wheel(
    folder: Path, system: str = sys.platform, machine: str = platform.machine()
) -> None:
    """Of the very objects that a checkout loads, so that the two give the same bits."""
    suffix, tag, options = _SYSTEMS[system]
    for target in targets.of(system, machine):
        link = f"cc -shared -s -target {options.format(target.triple.partition('-')[0])}".split()
        link += [f"-L{Path(sys.base_prefix, 'libs')}"] * (system == "win32")
        name = f"jostle-{target.name}.{suffix}"
        objects = _objects([[each] for each in everything()], target)
        (folder / name).write_bytes(_linked(objects, link, name))
    (folder / "licence.txt").write_text(licence(), "utf-8")
    (folder / "tag").write_text(f"cp311-abi3-{tag.format(machine.lower())}")


if __name__ == "__main__":
    for_a_wheel(Path(sys.argv[1]), *(sys.argv[2:] or (sys.platform, platform.machine())))
