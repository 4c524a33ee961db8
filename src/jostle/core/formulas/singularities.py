"""Removable singularities, as log(1 + r)/r has at 0. Near one, its Taylor series stands in.

There the formula as it is written is 0/0, and its slope is all rounding. The series comes from its
values on a circle in the complex plane, which keeps clear of that (Lyness and Moler 1967).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from jostle.core.formulas.graph import OPERATIONS, Node, reached
from jostle.core.formulas.separation import separated
from jostle.core.validation import Floats

_NOT_ANALYTIC = set("where less less_equal equal below maximum minimum abs floor arctan2".split())
_RADII = 2.0 ** np.arange(-100, 100)
_POINTS, _TERMS = 63, 24
_CLEAN = 1e-13  # of the largest term: all that is left over for powers that no series has
_WITHIN = 0.25  # of the circle, the series is used
_MOST_TRIED = 8
_ERF = [(-1) ** k / (math.factorial(k) * (k + 0.5) * math.sqrt(math.pi)) for k in range(60)]


def _erf(z: Any) -> Any:
    return np.where(abs(z) < 3, z * np.polynomial.polynomial.polyval(z * z, _ERF), np.nan)


def _at(function: Node, w: Node, values: Any) -> Any:
    known, operations = {w: values}, OPERATIONS | {"erf": _erf} if np.ndim(values) else OPERATIONS
    for node in reached([function], known):
        given = [known[each] for each in node.arguments]
        known[node] = operations[node.operation](*given) if given else node.value
    return known[function]


@np.errstate(all="ignore")
def _series(function: Node, w: Node) -> tuple[float, Floats] | None:
    """A radius, and the coefficients of the powers of w over it."""
    if not np.isnan(_at(function, w, np.float64(0))):
        return None
    circle = np.exp(2j * np.pi * np.arange(_POINTS) / _POINTS)
    terms = np.fft.fft(_at(function, w, _RADII[:, None] * circle)) / _POINTS
    sizes = abs(terms)
    largest, stray = sizes.max(axis=1), sizes[:, _TERMS:].max(axis=1)
    clean = np.append(stray < _CLEAN * largest, False)
    first = int(np.argmax(clean))
    last, inner = first + int(np.argmin(clean[first:])) - 1, slice(max(first - 4, 0), first)
    # Further in, rounding spoils all the terms alike. A true pole shows in a few.
    if not clean[first] or not (stray[inner] < 1e3 * np.median(sizes[inner], axis=1)).all():
        return None
    series, radius = terms[last, :_TERMS].real.copy(), float(_RADII[last])
    shares = _WITHIN ** np.arange(_TERMS)
    noise = max(10 * np.median(sizes[last, _TERMS:]), 1e-15 * largest[last])
    series[(abs(series) < noise) | (abs(series) * shares < 1e-18 * largest[last])] = 0
    seam = abs(series @ shares - _at(function, w, np.float64(_WITHIN * radius)))
    return (radius, np.trim_zeros(series, "b")) if seam < 1e-9 * largest[last] else None


def _with_series(function: Node, w: Node) -> Node:
    if (found := _series(function, w)) is None:
        return function
    (radius, series), near = found, w.graph.of(0)
    u = w * (1 / radius)
    # In an even function of a distance, the square root then drops out.
    power, series = (u, series) if series[1::2].any() else (u**2, series[::2])
    for coefficient in series[::-1].tolist():
        near = near * power + coefficient
    return w.graph.apply("below", u**2, _WITHIN**2).where(near, function)


def _mender(w: Node) -> Callable[[Node], Node]:
    @cache
    def is_function(node: Node) -> bool:
        if node is w or not node.arguments:
            return node is w or node.value is not None
        return node.operation not in _NOT_ANALYTIC and all(map(is_function, node.arguments))

    @cache
    def mended(node: Node) -> Node:
        if node is w or not (node.arguments and w.inputs <= node.inputs):
            return node
        terms = separated(node, is_function)
        new = {factor: with_series(function) for factor, function in terms.items()}
        if new != terms:
            return sum((mended(f) * g for f, g in new.items()), node.graph.of(0))
        return node.graph.apply(node.operation, *map(mended, node.arguments))

    with_series = cache(lambda function: _with_series(function, w))
    return mended


def _may_vanish(node: Node) -> bool:
    """Whether it is a variable, a distance or a difference."""
    root = node.operation == "power" and node.arguments[1].value == 0.5
    return root or node.operation in ("input", "abs", "subtract")


def without_removable_singularities(node: Node) -> Node:
    """In a graph that hasn't regrouped it."""
    divisors = [
        each.arguments[each.operation == "divide"]
        for each in reached([node])
        if each.operation == "divide"
        or (each.operation == "power" and (each.arguments[1].value or 0) < 0)
    ]
    for w in [*filter(_may_vanish, reached(divisors))][::-1][:_MOST_TRIED]:
        node = _mender(w)(node)
    return node
