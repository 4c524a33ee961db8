"""Finds where a formula jumps. Newton's method leads many points onto its switches."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import numpy as np

from jostle.core.formulas.calculus import Derivative
from jostle.core.formulas.graph import Node, reached
from jostle.core.formulas.interpreter import Evaluator
from jostle.core.validation import Floats

_POINTS, _ROUNDS, _ITERATIONS = 1500, 4, 12
_SLIGHT = 1e-5  # of its size nearby: such a jump comes of rounded constants


def _switches(of: Node, axes: str) -> list[Node]:
    """What is 0 where each one turns."""
    found = dict[Node, None]()
    for node in (each for each in reached([of]) if each.arguments):
        u, operation = node.arguments[0], node.operation
        if operation in ("less", "less_equal"):
            found[u - node.arguments[1]] = None
        elif operation == "floor":
            found[u - u.graph.apply("floor", u + 0.5)] = None
        elif operation == "abs":  # as in u/abs(u)
            found[u] = None
        elif operation in ("arctan", "tanh", "erf", "exp"):  # These level off on both sides of 1/0.
            for each in reached([u]):
                if each.operation == "divide":
                    found[each.arguments[1]] = None
                elif each.operation == "power" and (each.arguments[1].value or 0) < 0:
                    found[each.arguments[0]] = None
    return [each for each in found if not each.inputs.isdisjoint(axes)]


@np.errstate(all="ignore")
def nearest_jump(of: Node, axes: str, others: Mapping[str, Floats]) -> Floats | None:
    """A place along its `axes`, or None. Its `others` inputs take the values that are listed.

    Each round begins where the last ended, which finds the sides of a small box too.
    """
    if not (switches := _switches(of, axes)):
        return None
    graph, rng = of.graph, np.random.default_rng(0)
    u = reduce(
        Node.__add__,
        (
            graph.apply("equal", graph.input("#"), k).where(each, 0)
            for k, each in enumerate(switches)
        ),
    )
    switch, value = Evaluator([u, *(Derivative({k: 1.0})(u) for k in axes)]), Evaluator([of])
    picks = rng.integers(2**30, size=_POINTS)
    given = {name: values[picks % len(values)] for name, values in others.items()}
    x = rng.normal(size=(len(axes), _POINTS)) * 10 ** rng.normal(0, 2 + 10 * (picks % 2), _POINTS)
    x *= rng.random(x.shape) < 0.8  # Some stay on an axis, which names a place more simply.

    def at(f: Evaluator, x: Floats) -> Floats:
        return f(given | dict(zip(axes, abs(x) if axes == "r" else x, strict=True)))

    found = [x[:, :0]]
    for _ in range(_ROUNDS):
        given["#"] = rng.integers(len(switches), size=_POINTS).astype(float)
        x = x * (1 + 1e-6 * rng.normal(size=x.shape))
        for _ in range(_ITERATIONS):
            size, *slopes = at(switch, x)
            steepness = np.linalg.norm(slopes, axis=0)
            normal = np.nan_to_num(slopes / steepness) * (np.sign(x) if axes == "r" else 1)
            x = x - np.nan_to_num(size / steepness, posinf=0, neginf=0) * normal
        # Across a jump the difference stays as the points close in, and else it shrinks or grows.
        hair = 1e-13 * abs(x * normal).sum(axis=0) + 1e-200
        near, far, wide = (
            [at(value, x + s * k * hair * normal)[0] for s in (-1, 1)] for k in (1, 100, 1e11)
        )
        below, above = (at(switch, x + s * 100 * hair * normal)[0] for s in (-1, 1))
        crossed = (
            (below < 0) & (abs((above - below) / (200 * hair * steepness) - 1) < 1e-3) & (above > 0)
        )
        gap, size = abs(near[1] - near[0]), np.fmax(abs(wide[0]), abs(wide[1]))
        stays = abs(abs(far[1] - far[0]) - gap) < 0.1 * gap
        found.append(x[:, crossed & stays & (gap > _SLIGHT * size)])
    places = np.hstack(found)
    places = abs(places) if axes == "r" else places
    return places[:, np.argmin(abs(places).sum(axis=0))] if places.size else None
