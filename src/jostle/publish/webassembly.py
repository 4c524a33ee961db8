"""Turns LLVM IR and C into libraries that Pyodide can open."""

import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from llvmlite import binding as llvm  # type: ignore[import-untyped]

from jostle.core.errors import InputError

_TRIPLE = "wasm32-unknown-emscripten"
_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+mutable-globals,+sign-ext"
SOURCES = Path(__file__).parent / "browser"


def _zig(folder: str, *arguments: str | Path) -> None:
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), folder)
    command = [sys.executable, "-m", "ziglang", *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=os.environ | caches, check=True)


def _optimise(module: Any, machine: Any, level: int) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = level == 3
    builder = llvm.create_pass_builder(machine, tuning)
    passes = builder.getModulePassManager()
    passes.add_refprune_pass()
    passes.run(module, builder)


def compiled(texts: Iterable[str], exports: Collection[str]) -> bytes:
    """An object file."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(
        features=_FEATURES, opt=3, reloc="pic", codemodel="default"
    )
    head = f'target triple = "{_TRIPLE}"\ntarget datalayout = "{machine.target_data}"\n'
    whole = llvm.parse_assembly(head)
    for text in texts:
        text = re.sub(r"(?m)^target .*", "", text).replace("= common global", "= weak global")
        part = llvm.parse_assembly(head + text)
        for function in part.functions:  # Several libraries may have written the same one.
            if not function.is_declaration and function.linkage != llvm.Linkage.internal:
                function.linkage = "weak_odr"
        whole.link_in(part)
    for symbol in (*whole.functions, *whole.global_variables):
        if not symbol.is_declaration:
            symbol.linkage = "external" if symbol.name in exports else "internal"
    # Inlining first lets most counting of references be pruned, which would hinder vectorising.
    for level in (1, 3):
        _optimise(whole, machine, level)
    # Pyodide has the C library. Anything else that is missing would fail only when it is called.
    supplied = re.findall(r"\w+(?=\()", (SOURCES / "memory.c").read_text("utf-8"))
    for name in {f.name for f in whole.functions if f.is_declaration}.difference(supplied):
        if re.match("NRT_|numba_|_?Py|_", name):
            raise InputError(f"This Numba's code needs {name}, which a site lacks. Try Numba 0.68.")
    return bytes(machine.emit_object(whole))


def linked(code: bytes | Path) -> bytes:
    """A library, from an object file's content or from a C file."""
    with TemporaryDirectory() as folder:
        sources = {"memory.o": SOURCES / "memory.c"}
        if isinstance(code, Path):
            sources["code.o"] = code
        else:
            Path(folder, "code.o").write_bytes(code)
        for name, source in sources.items():
            target = "-target wasm32-freestanding -mcpu=generic -O2 -g0 -fPIC -fvisibility=hidden"
            _zig(folder, "cc", *target.split(), "-c", source, "-o", name)
        options = "-shared --experimental-pic --unresolved-symbols=import-dynamic --export-dynamic"
        options += " -Bsymbolic --fatal-warnings --strip-all --compress-relocations"
        _zig(folder, "wasm-ld", *options.split(), "code.o", "memory.o", "-o", "library")
        return Path(folder, "library").read_bytes()
