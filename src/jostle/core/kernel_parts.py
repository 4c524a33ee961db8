"""Kernels as parts of other kernels.

Numba would optimise each one and turn it into machine code, and then do both again within every
kernel that calls it, at each depth. A part stops at LLVM's IR, which halves the time to compile.
"""

from typing import Any

import numba
from llvmlite import binding  # type: ignore[import-untyped]
from numba.core import codegen, compiler, registry
from numba.extending import typeof_impl

from jostle.core import signals

# mypy: disable-error-code="no-untyped-call"


def _to_machine_code(library: Any, usual: Any = codegen.JITCodeLibrary._finalize_specific) -> None:
    """LLVM calls back into Python here. A Ctrl-C would be lost there, and the kernel with it."""
    signals.deferred(usual, [library], lambda: False)


codegen.JITCodeLibrary._finalize_specific = _to_machine_code  # type: ignore[method-assign]


class _WithoutEnvironments:
    """A part has no memory of its own to keep Python's objects in, and no kernel uses any."""

    def __init__(self, whole: Any) -> None:
        self._whole = whole

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _Library(codegen.JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return _WithoutEnvironments(self._codegen)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def serialize_using_object_code(self) -> tuple[str, str, bytes]:
        return self.name, "part", self._get_module_for_linking().as_bitcode()


class _Compiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        whole = self.state.targetctx.codegen()
        if whole._library_class is codegen.JITCodeLibrary:  # A published site has its own.
            self.state.library = _Library(whole, func.__qualname__)
        return super().compile_extra(func)


def rebuilt(context: Any, library: tuple[str, str, Any], *rest: Any) -> Any:
    """A compiled kernel or part, from what the cache has kept of it."""
    if library[1] != "part":
        return compiler.CompileResult._rebuild(context, library, *rest)
    part = _Library(context.codegen(), library[0])
    part._shared_module, part._finalized = binding.parse_bitcode(library[2]), True
    description, environment, signature = rest[:3]
    return compiler.compile_result(
        typing_context=context.typing_context,
        target_context=context,
        entry_point=context.get_executable(part, description, environment),
        library=part,
        signature=signature,
        objectmode=False,
        lifted=(),
        fndesc=description,
        environment=environment,
        reload_init=(),
    )


def part_of(function: Any, options: dict[str, Any]) -> Any:
    options = options | {"no_cpython_wrapper": True, "pipeline_class": _Compiler}
    return numba.njit(**options)(function)


@typeof_impl.register(registry.CPUDispatcher)
def _as_a_part(kernel: Any, context: Any) -> Any:
    """Where a kernel names another, it means that one's part."""
    return (kernel.part() if hasattr(kernel, "part") else kernel)._numba_type_
