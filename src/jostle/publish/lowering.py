"""Has Numba write kernels' LLVM IR, and stop there.

Once Numba has optimised it, the host's 64-bit offsets are baked in. After `stop_at_the_ir`, no
kernel can run in that process.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import codegen, cpu, registry

from jostle.core.kernel_cache import KernelCache

_SLOT, _STATUS = ir.IntType(64), ir.IntType(32)


class _Library(codegen.JITCodeLibrary):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)  # type: ignore[no-untyped-call]
        self.texts: list[str] = []
        self.links: list[Any] = []

    def add_ir_module(self, ir_module: Any) -> None:
        self.texts.append(str(ir_module))

    def add_linking_library(self, library: Any) -> None:
        self.links.append(library)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 1


def stop_at_the_ir() -> None:
    registry.cpu_target.target_context.refresh()  # Numba's own runtime must be compiled as usual.
    codegen.JITCPUCodegen._library_class = _Library
    for owner, methods in (
        (codegen.JITCPUCodegen, ["set_env"]),
        (cpu.CPUContext, ["create_cpython_wrapper", "create_cfunc_wrapper"]),
        (KernelCache, ["load_overload", "save_overload"]),
    ):
        for method in methods:
            setattr(owner, method, lambda *arguments, **options: None)


def texts(libraries: list[Any]) -> Iterator[str]:
    """Their IR, and that of all that they call."""
    waiting, seen = list(libraries), set[int]()
    while waiting:
        if isinstance(library := waiting.pop(), _Library) and id(library) not in seen:
            seen.add(id(library))
            waiting += library.links
            yield from library.texts


def _leaves(builder: Any, value: Any) -> Iterator[Any]:
    if isinstance(value.type, ir.Aggregate):
        for place in range(len(value.type.elements)):
            yield from _leaves(builder, builder.extract_value(value, place))
    else:
        yield value


def entry(compiled: Any, symbol: str) -> str:
    """A function that calls it with arguments from slots of eight bytes, and fills others."""
    module, slots = ir.Module(), _SLOT.as_pointer()
    callee = compiled.target_context.declare_function(module, compiled.fndesc)
    result, exception, *wanted = callee.function_type.args
    function = ir.Function(module, ir.FunctionType(_STATUS, [slots, slots, exception]), symbol)
    builder = ir.IRBuilder(function.append_basic_block())

    def slot(among: int, place: int, kind: Any) -> Any:
        return builder.bitcast(builder.gep(function.args[among], [_SLOT(place)]), kind.as_pointer())

    room = builder.alloca(result.pointee)
    given = [builder.load(slot(0, place, kind)) for place, kind in enumerate(wanted)]
    status = builder.call(callee, [room, function.args[2], *given])
    for place, leaf in enumerate(_leaves(builder, builder.load(room))):
        if isinstance(leaf.type, ir.IntType) and leaf.type.width < 64:
            leaf = builder.sext(leaf, _SLOT)
        builder.store(leaf, slot(1, place, leaf.type))
    builder.ret(status)
    return str(module)
