"""Checks on the numbers and arrays that callers hand in."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core import host
from jostle.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_TRIFLE = 1e6  # bytes; asking what is free takes longer than using so few
_budget = ContextVar("budget", default=math.inf)


@contextmanager
def memory_budget(size: float) -> Iterator[None]:
    """Within this block, `require_memory` allows no more than `size` bytes."""
    token = _budget.set(size)
    try:
        yield
    finally:
        _budget.reset(token)


def require_memory(size: float, what: str) -> None:
    """Refuse work that needs more bytes than are free, before any is allocated."""
    if size > _budget.get():
        raise InputError(
            f"{what} would need about {size / 1e6:,.0f} MB of memory, and this lab allows "
            f"{_budget.get() / 1e6:,.0f} MB for each experiment. Use a smaller size."
        )
    free = host.free_memory() if size > _TRIFLE else math.inf
    if size > free:
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. Use a smaller size."
        )


def span(value: object, name: str, *, allow_zero: bool = True) -> float:
    """A length of time."""
    if isinstance(value, Real) and math.isfinite(value):
        length = float(value)
        if length > 0 or (allow_zero and length == 0):
            return length
    least = "0 or more" if allow_zero else "above 0"
    raise InputError(f"{name} must be a finite number, {least}; got {value!r}.")


def numeric(value: ArrayLike, name: str) -> NDArray[Any]:
    """`value` as an array of real numbers, uncopied, so that its size can be checked first."""
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, in rows of equal length.") from None
    if array.dtype.kind not in "biuf":
        kind = {"U": "text", "S": "text", "c": "complex ones"}.get(array.dtype.kind, "other things")
        raise InputError(f"{name} must be real numbers; got {kind}.")
    return array


def per_particle(
    value: ArrayLike, name: str, shape: tuple[int, ...], *, least: float = -math.inf
) -> Floats:
    """A new finite array of `shape`. One particle's value stands for the same on all."""
    given = numeric(value, name)
    if given.shape not in (shape, shape[1:], ()):
        raise InputError(
            f"{name} has shape {given.shape}; it must be {shape}, or one value for all."
        )
    if given.shape == () and given == 0 and least <= 0:
        return np.zeros(shape)  # Until they are written to, these take no memory.
    array = np.array(np.broadcast_to(given, shape), dtype=np.float64, order="C")
    for bad, rule in ((~np.isfinite(array), "finite"), (array < least, f"{least:g} or more")):
        if bad.any():
            where = tuple(int(index) for index in np.argwhere(bad)[0])
            raise InputError(f"{name}{list(where)} is {array[where]:g}; it must be {rule}.")
    return array


def stored(arrays: Mapping[str, Any], name: str, *shape: int, least: float = -math.inf) -> Any:
    """An array, or with no `shape` a float, from a saved state. A first side of -1 may be any."""
    given = numeric(arrays[name], name)
    shape = tuple(len(given) if side < 0 and given.ndim else max(side, 0) for side in shape)
    array = per_particle(given, name, shape, least=least)
    return array if shape else float(array)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def in_3d(array: Floats) -> Floats:
    """Rows of two components get a third, of 0."""
    return array if array.shape[1] == 3 else np.hstack([array, np.zeros((len(array), 1))])


def place_within(value: object, name: str, size: float, usual_share: float = 0.0) -> float:
    if value is None:
        return usual_share * size
    if not (isinstance(value, float) and 0 <= value <= size * (1 + 1e-12)):
        raise InputError(f"{name} must be a number from 0 to {size:g}; got {value!r}.")
    return value
