"""Numba kernels, cached in the user's cache folder."""

import platform
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, event, registry
from numba.extending import intrinsic, overload

from jostle.core import signals
from jostle.core.kernel_cache import KernelCache
from jostle.core.kernel_parts import part_of

F = TypeVar("F", bound=Callable[..., Any])

MOST_LANES = 8
LANES = 4 if platform.machine().lower() in ("aarch64", "arm64") else 8  # singles in a register


def _cached(compiled: Any) -> Any:
    compiled._cache = KernelCache(compiled)
    return compiled


class _ReturningArrays(registry.CPUDispatcher):
    """A signal waits until the kernel has returned, unless it is still being compiled."""

    def __call__(self, *arguments: Any) -> Any:
        return signals.deferred(super().__call__, arguments, lambda: _watcher.depth)


def _returns_only_numbers(function: Callable[..., Any]) -> bool:
    words = re.findall(r"\w+", str(function.__annotations__.get("return", "Any")))
    return {*words} <= {"None", "bool", "class", "float", "int", "tuple"}


def _compile(function: F, **options: Any) -> F:
    # The C wrapper is for calls through a pointer, and slow to compile.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = _cached(numba.njit(**options)(function))
    if type(compiled) is registry.CPUDispatcher and not _returns_only_numbers(function):
        compiled.__class__ = _ReturningArrays
    compiled.part = cache(lambda: _cached(part_of(function, options)))
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile with strict arithmetic, which keeps NaN and compensated sums."""
    return _compile(function, fastmath=False)


def pair_kernel(function: F) -> F:
    """Compile with fastmath, which lets sums over pairs vectorise."""
    return _compile(function, fastmath=True)


def pair_term(function: F) -> F:
    """A part of a `pair_kernel`'s loop: inlined, and allocating nothing."""
    return _compile(function, fastmath=True, forceinline=True, _nrt=False)


def lean_kernel(function: F) -> F:
    """As `kernel`, for a hot loop that allocates nothing and is split into many functions.

    They are inlined and count no references, so passing tuples of arrays among them is free.
    """
    return _compile(function, fastmath=False, forceinline=True, _nrt=False)


def called_kernel(function: F) -> F:
    """A `lean_kernel` that is too large to inline."""
    return _compile(function, fastmath=False, _nrt=False)


def vector_kernel(function: F) -> F:
    """For a loop that allocates nothing and sums nothing across its turns, and so vectorises.

    Multiplications and additions may fuse, but keep their order, and NaN stays.
    """
    return _compile(function, fastmath={"contract"}, _nrt=False)


def formula(function: F) -> F:
    """An expression that becomes part of each kernel that calls it, with that one's arithmetic."""
    return _compile(function, inline="always")


def or_none(inner: F) -> F:
    """For kernels to call: it gives None, at compile time, if its first argument is None."""

    def call(first: Any, *rest: Any) -> Any:
        return inner(first, *rest)

    @overload(call)
    def choose(first, *rest):  # type: ignore[no-untyped-def]
        if first == numba.types.none:
            return lambda first, *rest: None
        return lambda first, *rest: inner(first, *rest)

    return cast(F, call)


def _prefetch(_: Any, array: Any, row: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(
            context.cast(builder, arguments[1], row, numba.intp),
            builder.extract_value(view.strides, 0),
        )
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return numba.void(array, row), generate


# Within a kernel, prefetch(array, row) starts loading that row. Any row is safe to ask for.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))


def _larger(_: Any, a: Any, b: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        return builder.call(
            builder.module.declare_intrinsic("llvm.maxnum", [ir.DoubleType()], kind), arguments
        )

    return numba.float64(numba.float64, numba.float64), generate


# Within a `pair_kernel`, a running maximum vectorises by this, where by `max` it doesn't.
larger = cast(Callable[[float, float], float], intrinsic(_larger))


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fmuladd", [ir.DoubleType()], kind), arguments
        )

    return numba.float64(numba.float64, numba.float64, numba.float64), generate


# Within a kernel, a b + c: fused where the processor can, and alike wherever it is inlined.
multiply_add = cast(Callable[[float, float, float], float], intrinsic(_multiply_add))


def _borrowed(_: Any, whole: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def uncounted(kind: Any, value: Any) -> Any:
            if isinstance(kind, numba.types.Array):
                array = context.make_array(kind)(context, builder, value)
                array.meminfo = array.meminfo.type(None)
                return array._getvalue()
            for k, part in enumerate(getattr(kind, "types", ())):
                value = builder.insert_value(
                    value, uncounted(part, builder.extract_value(value, k)), k
                )
            return value

        return uncounted(whole, arguments[0])

    return whole(whole), generate


# Within a kernel, its own arguments with their references no longer counted. That is an atomic
# operation for each array of a record, at each call that passes it on. Never return the result.
borrowed = cast(Callable[[Any], Any], intrinsic(_borrowed))


# Within a kernel, this makes a narrow integer or a constant the one type that callees take.
as_int = cast(Callable[[Any], int], np.int64)
as_flag = cast(Callable[[Any], bool], np.bool_)
# And this one an unsigned index, which spares the test for a negative one.
as_index = cast(Callable[[Any], int], np.uint64)


class _Watcher(event.Listener):
    """Tells its listeners when compiling starts and ends. Loading from the cache is neither."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[bool], None]] = []
        self.depth = 0  # A kernel compiles those that it calls, all under Numba's one lock.

    def on_start(self, _: event.Event) -> None:
        self.depth += 1
        if self.depth == 1:
            self.tell(True)

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.tell(False)

    def tell(self, compiling: bool) -> None:
        for listener in tuple(self.listeners):
            listener(compiling)


_watcher = _Watcher()
event.register("numba:compile", _watcher)  # type: ignore[no-untyped-call]


@contextmanager
def on_compile(listener: Callable[[bool], None]) -> Iterator[None]:
    """Within this block, `listener` hears whether any thread is compiling."""
    _watcher.listeners.append(listener)
    try:
        if _watcher.depth:
            listener(True)
        yield
    finally:
        _watcher.listeners.remove(listener)
