"""The processors that kernels are compiled for. A checkout and a wheel run the same code."""

import os
import platform
import sys
from typing import NamedTuple

import numpy as np

_SYSTEMS = {"darwin": "apple-macosx11.0", "win32": "w64-windows-gnu"}


class Target(NamedTuple):
    name: str
    triple: str
    features: str
    lanes: int  # singles that the tree takes at once
    needs: tuple[str, ...] = ()  # of the processor, as NumPy names them
    large: bool = False  # LLVM's code model in which every address is whole


BROWSER = Target(
    "wasm32",
    "wasm32-unknown-emscripten",
    "+simd128,+bulk-memory,+nontrapping-fptoint,+mutable-globals,+sign-ext",
    4,
)


def of(system: str, machine: str) -> list[Target]:
    """From the one that asks most of the processor, to one that any can run."""
    if system == "emscripten":
        return [BROWSER]
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine.lower(), machine.lower())
    triple = f"{machine}-{_SYSTEMS.get(system, 'unknown-linux-gnu')}"
    if machine != "x86_64":
        return [Target(machine, triple, "", 4)]
    needs = "AVX2", "FMA3", "POPCNT"
    return [Target("avx2", triple, "+avx2,+fma,+popcnt", 8, needs), Target("sse2", triple, "", 8)]


# NumPy also asks whether the system saves the wide registers.
_FEATURES = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
NATIVE = next(t for t in of(sys.platform, platform.machine()) if all(map(_FEATURES.get, t.needs)))
# A compiler is told its target's, since kernels read the count as they are imported.
NATIVE = NATIVE._replace(lanes=int(os.environ.get("_JOSTLE_LANES", NATIVE.lanes)))
