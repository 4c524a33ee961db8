"""Turns LLVM IR into object files, and those into code in this process. It needs no Numba."""

import re
import threading
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from llvmlite import binding as llvm

from jostle.core.kernels.calling import CONSTANTS
from jostle.core.kernels.targets import BROWSER, NATIVE, Target

_lock = threading.Lock()


def in_memory(target: Target) -> Target:
    """LLVM can't load Windows's kind of object file, nor link a Mac's to distant code."""
    triple = target.triple.replace("w64-windows-gnu", "pc-windows-msvc-elf")
    return target._replace(triple=triple, large="linux" not in triple)


def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    placing = {"reloc": "pic", "codemodel": "default"}
    if target.large:  # as Numba does there
        placing = {"reloc": "static", "codemodel": "large"}
    found = llvm.Target.from_triple(target.triple)
    return found.create_target_machine(features=target.features, opt=3, **placing)


def _runtime(target: Target) -> str:
    text = Path(__file__).with_name("runtime.ll").read_text("utf-8")
    places = {name: k for k, name in enumerate([*CONSTANTS, "next"])}
    size, head = ("i32", 4) if target == BROWSER else ("i64", object.__basicsize__ - 8)
    return Template(text.replace("SIZE", size)).safe_substitute(places, head=head)


def _pruning() -> Any:
    """Most counting of references cancels, and would hinder vectorising."""
    passes = llvm.create_new_module_pass_manager()
    for name in "simplify_cfg sroa instruction_combine simplify_cfg refprune".split():
        getattr(passes, f"add_{name}_pass")()
    return passes


def _without_plt(module: Any) -> None:
    """As -fno-plt. The loader reserves no room for the addresses that a PLT needs, and aborts."""
    flag = llvm.parse_assembly('!llvm.module.flags = !{!0}\n!0 = !{i32 7, !"RtLibUseGOT", i32 1}')
    flag.triple, flag.data_layout = module.triple, module.data_layout
    module.link_in(flag)
    for function in module.functions:
        if function.is_declaration:
            function.add_function_attribute("nonlazybind")


def compiled(texts: Iterable[str], exports: Collection[str], target: Target) -> bytes:
    """An object file."""
    machine = _machine(target)
    head = f'target triple = "{target.triple}"\ntarget datalayout = "{machine.target_data}"\n'
    whole = llvm.parse_assembly(head)

    def add(texts: Iterable[str]) -> None:
        for text in texts:
            text = re.sub(r"(?m)^target .*", "", text).replace("= common global", "= weak global")
            whole.link_in(llvm.parse_assembly(head + text.replace('@"_hypot"', '@"hypot"')))
        for symbol in (*whole.functions, *whole.global_variables):
            if not symbol.is_declaration:
                symbol.linkage = "external" if symbol.name in exports else "internal"

    def builder() -> Any:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.loop_unrolling = True
        tuning.slp_vectorization = target == BROWSER
        return llvm.create_pass_builder(machine, tuning)

    add(texts)
    _pruning().run(whole, builder())
    add([_runtime(target)])
    (last := builder()).getModulePassManager().run(whole, last)
    for outside in (each for each in whole.functions if each.is_declaration):
        if re.match("NRT_|numba_|_", outside.name):
            raise LookupError(f"It needs {outside.name}, which runtime.ll lacks.")
    if target.triple == "x86_64-unknown-linux-gnu":
        _without_plt(whole)
    return bytes(machine.emit_object(whole))


@cache
def _engine() -> Any:
    machine = _machine(in_memory(NATIVE))
    (empty := llvm.parse_assembly("")).triple = machine.triple
    # Its own allocator keeps an object's code and data within reach of each other.
    return llvm.create_mcjit_compiler(empty, machine, use_lmm=True)


def loaded(code: bytes, symbol: str) -> int:
    with _lock:
        _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
        _engine().finalize_object()
        return _engine().get_function_address(symbol)
