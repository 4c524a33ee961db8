"""Compiles the listed kernels to WebAssembly, in a few libraries, each in a process of its own."""

import hashlib
import io
import json
import multiprocessing
import os
import signal
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numba

from jostle.core import compiled, pool
from jostle.core.cache import cache_folder, cached
from jostle.core.kernel_cache import digest
from jostle.core.processes import end_with
from jostle.publish import signatures, webassembly
from jostle.publish.browser.kinds import Kind

Listed = dict[str, list[Kind]]

# Kernels that share much code share a library. The slowest to compile come first.
_LIBRARIES = {
    "nbody": "jostle.sims.nbody.integrators",
    "tree": "jostle.sims.nbody.forces.tree",
    "gas": "jostle.sims.gas",
    "forces": "jostle.sims.nbody",
    "others": "jostle",
}
_MOST_PROCESSES = 4


def _library_of(kernel: str) -> str:
    return next(name for name, package in _LIBRARIES.items() if kernel.startswith(package))


def _begin(parent: int) -> None:
    """Before any simulation is imported."""
    end_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    compiled.LANES = 4  # as WebAssembly has


def _compile(name: str, kernels: Listed) -> bytes:
    """An archive of the library, and of its part of the index."""
    from jostle.publish import lowering

    lowering.stop_at_the_ir()
    index: dict[str, list[dict[str, Any]]] = {}
    entries, libraries = dict[str, str](), []
    for full_name, choices in kernels.items():
        kernel = signatures.named(full_name).part()  # Then it is one with what others call.
        for kind in choices:
            kernel.compile(types := tuple(map(signatures.numba_type, kind)))
            lowered, symbol = kernel.overloads[types], f"{name}_{len(entries)}"
            entries[symbol] = lowering.entry(lowered, symbol)
            libraries.append(lowered.library)
            result = signatures.kind_of(lowered.signature.return_type)
            entry = {"library": f"{name}.so", "symbol": symbol, "arguments": kind, "result": result}
            index.setdefault(full_name, []).append(entry)
    code = webassembly.compiled([*entries.values(), *lowering.texts(libraries)], entries)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("library", webassembly.linked(code))
        archive.writestr("index", json.dumps(index))
    return content.getvalue()


def _cached(name: str, kernels: Listed) -> bytes:
    tools = [
        "lowering.py",
        "webassembly.py",
        "libraries.py",
        "browser/memory.c",
        "browser/memory.h",
    ]
    made_of = [
        [digest(signatures.named(full_name), [*map(signatures.numba_type, kind)]), kind]
        for full_name, choices in kernels.items()
        for kind in choices
    ]
    key = hashlib.sha256(repr([made_of, numba.__version__]).encode())
    for tool in tools:
        key.update((Path(__file__).parent / tool).read_bytes())
    path = cache_folder() / "publish" / "kernels" / f"{name}-{key.hexdigest()[:24]}"
    return cached(path, lambda: _compile(name, kernels))


def built(listed: Listed, advance: Callable[[int], object]) -> dict[str, bytes]:
    """Files for the browser's Python, by path. `advance` hears how many signatures are done."""
    jobs = {
        name: {kernel: kinds for kernel, kinds in listed.items() if _library_of(kernel) == name}
        for name in _LIBRARIES
    }
    files = {"_calls.so": webassembly.linked(webassembly.SOURCES / "calls.c")}
    index: dict[str, Any] = {}
    count, context = min(pool.threads(), _MOST_PROCESSES), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, context, _begin, (os.getpid(),)) as workers:
        futures = {workers.submit(_cached, *job): job[0] for job in jobs.items()}
        for future in as_completed(futures):
            with zipfile.ZipFile(io.BytesIO(future.result())) as archive:
                files[f"kernels/{futures[future]}.so"] = archive.read("library")
                index |= json.loads(archive.read("index"))
            advance(sum(map(len, jobs[futures[future]].values())))
    return files | {"kernels/index.json": json.dumps(index, sort_keys=True).encode()}
