"""The types that an entry kernel takes, from its annotations.

A kind looks like the value that it stands for. It is None, `float`, `int`, `bool` or an `Array`,
or a tuple of kinds, named if the value is.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from jostle.core.arrays import REAL, Array

Kind = Any
Signature = tuple[Kind, ...]
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


@cache
def _choices(annotation: Any, real: type) -> list[Kind]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation in (float, int, bool):
        return [annotation]
    if annotation is NoneType:
        return [None]
    if origin in (Union, UnionType):
        return [kind for part in parts for kind in _choices(part, real)]
    if origin is Annotated:
        dtype = np.dtype(real if parts[1].dtype is REAL else parts[1].dtype)
        return [replace(parts[1], dtype=dtype)]
    if origin is tuple:
        return [*product(*(_choices(part, real) for part in parts))]
    if hasattr(annotation, "_fields"):
        fields = get_type_hints(annotation, include_extras=True).values()
        return [*map(annotation._make, product(*(_choices(each, real) for each in fields)))]
    raise TypeError(f"An entry kernel can't take {annotation}. See jostle.core.arrays.")


def declared(function: Callable[..., Any], only: Callable[..., bool] | None) -> list[Signature]:
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    found = dict.fromkeys(
        signature
        for real in (np.float64, np.float32)
        for signature in product(*(_choices(each, real) for each in hints.values()))
    )
    return [each for each in found if not only or only(**dict(zip(hints, each, strict=True)))]


def leaves(kind: Kind) -> Iterator[Kind]:
    if isinstance(kind, tuple):
        for part in kind:
            yield from leaves(part)
    else:
        yield kind


def converts(value: Any, dtype: np.dtype[Any], dimensions: int) -> bool:
    """In a browser, NumPy's own integers are 32 bits wide."""
    return (
        isinstance(value, np.ndarray)
        and value.ndim == dimensions
        and (np.can_cast(value.dtype, dtype, "equiv") or (value.dtype == "i4" and dtype == "i8"))
    )


def fits(value: Any, kind: Kind) -> bool:
    if isinstance(kind, tuple):
        return isinstance(value, tuple) and len(value) == len(kind) and all(map(fits, value, kind))
    if isinstance(kind, Array):
        return converts(value, kind.dtype, kind.dimensions)
    if kind is None:
        return value is None
    return isinstance(value, (int, np.integer) if kind is int else _NUMBERS)


def described(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(described, value))})"
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{value.ndim}]"
    return type(value).__name__
