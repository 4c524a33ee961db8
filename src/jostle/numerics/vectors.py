"""Three-component vectors inside kernels. As tuples they stay in registers."""

import math

import numpy as np

from jostle.core.compiled import lean_kernel, multiply_add
from jostle.core.validation import Floats

Vec = tuple[float, float, float]


@lean_kernel
def row(array: Floats, i: int) -> Vec:
    return array[i, 0], array[i, 1], array[i, 2]


@lean_kernel
def plus(a: Vec, scale: float, b: Vec) -> Vec:
    """a + scale b"""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@lean_kernel
def fused(a: Vec, scale: float, b: Vec) -> Vec:
    """As `plus`, with one rounding where the processor can."""
    return (
        multiply_add(scale, b[0], a[0]),
        multiply_add(scale, b[1], a[1]),
        multiply_add(scale, b[2], a[2]),
    )


@lean_kernel
def times(scale: float, a: Vec) -> Vec:
    return scale * a[0], scale * a[1], scale * a[2]


@lean_kernel
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@lean_kernel
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@lean_kernel
def norm(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@lean_kernel
def put(array: Floats, i: int, a: Vec) -> None:
    array[i, 0], array[i, 1], array[i, 2] = a


@lean_kernel
def add(array: Floats, i: int, scale: float, a: Vec) -> None:
    array[i, 0] += scale * a[0]
    array[i, 1] += scale * a[1]
    array[i, 2] += scale * a[2]


@lean_kernel
def between(array: Floats, i: int, j: int) -> Vec:
    """Row i less row j. A negative j is a wall, which stands at the origin."""
    if j < 0:
        return row(array, i)
    return array[i, 0] - array[j, 0], array[i, 1] - array[j, 1], array[i, 2] - array[j, 2]


@lean_kernel
def separation(x: Floats, offset: Floats, i: int, j: int) -> Vec:
    """From body j to body i at x + offset. A close pair keeps its digits far from the origin."""
    return plus(between(x, i, j), 1.0, between(offset, i, j))


@lean_kernel
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and the digits that it had no room for (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@lean_kernel
def column(array: Floats, first: int, i: int) -> Vec:
    """From an array that has a row for each component, as vector loops like them."""
    return array[first, i], array[first + 1, i], array[first + 2, i]


@lean_kernel
def put_column(array: Floats, first: int, i: int, a: Vec) -> None:
    array[first, i], array[first + 1, i], array[first + 2, i] = a


@lean_kernel
def add_column(array: Floats, first: int, i: int, scale: float, a: Vec) -> None:
    put_column(array, first, i, plus(column(array, first, i), scale, a))


@lean_kernel
def minus(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@lean_kernel
def nearest2(d: Vec, u: Vec, span: float) -> float:
    """The least of |d + u t|² for t from 0 to `span`."""
    closing = -dot(d, u)
    there = plus(d, min(closing / dot(u, u), span) if closing > 0 else 0.0, u)
    return dot(there, there)


@lean_kernel
def nearest_image(d: Vec, period: float) -> Vec:
    """A separation within a periodic box of this width. 0 is no box."""
    if period == 0:
        return d
    turns = times(1 / period, d)
    return plus(d, -period, (np.rint(turns[0]), np.rint(turns[1]), np.rint(turns[2])))
