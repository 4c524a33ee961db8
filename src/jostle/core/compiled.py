"""Kernels: functions that run as machine code. Declaring one imports no compiler."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast, overload

import numpy as np

from jostle.core.kernels.calling import Entry
from jostle.core.kernels.declared import Intrinsic, Kernel
from jostle.core.kernels.targets import NATIVE

F = TypeVar("F", bound=Callable[..., Any])

MOST_LANES = 8
LANES = NATIVE.lanes


def kernel(function: F) -> F:
    """Compile with strict arithmetic, which keeps NaN and compensated sums."""
    return cast(F, Kernel(function, {"fastmath": False}))


def pair_kernel(function: F) -> F:
    """Compile with fastmath, which lets sums over pairs vectorise."""
    return cast(F, Kernel(function, {"fastmath": True}))


def pair_term(function: F) -> F:
    """A part of a `pair_kernel`'s loop: inlined, and allocating nothing."""
    return cast(F, Kernel(function, {"fastmath": True, "forceinline": True, "_nrt": False}))


def lean_kernel(function: F) -> F:
    """As `kernel`, for a hot loop that allocates nothing and is split into many functions.

    They are inlined and count no references, so passing tuples of arrays among them is free.
    """
    return cast(F, Kernel(function, {"fastmath": False, "forceinline": True, "_nrt": False}))


def called_kernel(function: F) -> F:
    """A `lean_kernel` that is too large to inline."""
    return cast(F, Kernel(function, {"fastmath": False, "_nrt": False}))


def vector_kernel(function: F) -> F:
    """For a loop that allocates nothing and sums nothing across its turns, and so vectorises.

    Multiplications and additions may fuse, but keep their order, and NaN stays.
    """
    return cast(F, Kernel(function, {"fastmath": {"contract"}, "_nrt": False}))


def formula(function: F) -> F:
    """An expression that becomes part of each kernel that calls it, with that one's arithmetic."""
    return cast(F, Kernel(function, {"inline": "always"}))


@overload
def entry(function: F, /) -> F: ...
@overload
def entry(*, only: Callable[..., bool]) -> Callable[[F], F]: ...
def entry(function: Any = None, /, *, only: Any = None) -> Any:
    """A kernel that Python may call: a plain `kernel`, unless it is above another decorator.

    It is compiled for each combination of the types in its annotations, or `only` for those that
    this function accepts, which is given them by name.
    """
    if function is None:
        return partial(entry, only=only)
    return Entry(function if isinstance(function, Kernel) else kernel(function), only)


def or_none(inner: F) -> F:
    """For kernels to call: it gives None, at compile time, if its first argument is None."""
    return cast(F, Intrinsic("intrinsics.or_none", inner))


def unrolled(formula: Callable[..., Any]) -> Callable[[Any, Any, Any], None]:
    """For kernels to call: a formula as straight-line vector code. See `compiler.unroll`."""
    return cast(Any, Intrinsic("unroll.unrolled", formula, LANES))


# The rest are for use within kernels.

# prefetch(array, row) starts loading that row. Any row is safe to ask for.
prefetch = cast(Callable[[Any, Any], None], Intrinsic("intrinsics.prefetch"))
# In a `pair_kernel`, a running maximum vectorises by this, where by `max` it doesn't.
larger = cast(Callable[[float, float], float], Intrinsic("intrinsics.larger"))
# a b + c: fused where the processor can, and alike wherever it is inlined.
multiply_add = cast(Callable[[float, float, float], float], Intrinsic("intrinsics.multiply_add"))
# These make a narrow integer or a constant the one type that callees take.
as_int = cast(Callable[[Any], int], np.int64)
as_flag = cast(Callable[[Any], bool], np.bool_)
# And this one an unsigned index, which spares the test for a negative one.
as_index = cast(Callable[[Any], int], np.uint64)
