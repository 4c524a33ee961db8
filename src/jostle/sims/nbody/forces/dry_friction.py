"""Typed forces that jump with the velocity, as dry friction does, in Filippov's (1960) sense.

A surface is where some slip is 0: vx − 0.5 in sign(vx − 0.5), or the whole velocity in vx/speed.
If the force pushes toward it from both sides, a body that reaches it is stuck. The force then takes
whatever value, up to its limit, keeps the slip at 0. Which bodies are stuck is settled between
steps, so that the force within a step is smooth.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from jostle.core.formulas.calculus import Derivative
from jostle.core.formulas.graph import Node, factored, reached, rebuilt, squares
from jostle.sims.nbody.forces.formula_laws import VELOCITY, along_the_motion

Slip = tuple[Node, ...]
STUCK = "stuck"  # an input, with a bit for each surface
_MOST_SURFACES = 6
_JUST_OFF = 1e-100  # a slip at which the force has its limit
_INSTANT = 1e-12  # of the time: a slip that friction would end within this is none


class Sliding(NamedTuple):
    """Each list is three components, and one more number."""

    forces: list[Node]  # and the power; on a surface, without its friction
    static: list[Node]  # that friction and its power, given the acceleration from all else
    settled: list[Node]  # the change in velocity that ends such a slip, and STUCK
    slips: list[Node]


def _against_zero(outputs: list[Node]) -> list[Node]:
    """With each comparison of two sides as one of their difference."""
    replaced = {}
    for node in reached(outputs):
        if node.operation in ("less", "less_equal") and not node.inputs.isdisjoint(VELOCITY):
            a, b = node.arguments
            if 0 not in (a.value, b.value):
                sides = (a - b, 0) if a.index < b.index else (0, b - a)
                replaced[node] = node.graph.apply(node.operation, *sides)
    return rebuilt(outputs, replaced)


def _parts(size: Node) -> list[Node]:
    """If it is the size of a vector or of a number, those components."""
    if size.operation == "abs":
        return [size.arguments[0]]
    return squares(size.arguments[0] if size.operation == "power" else size) or squares(size)


def _surfaces(outputs: list[Node]) -> list[Slip]:
    found = dict[Slip, None]()
    for node in (each for each in reached(outputs) if not each.inputs.isdisjoint(VELOCITY)):
        parts = []
        if node.operation in ("less", "less_equal"):
            side = node.arguments[node.arguments[0].value == 0]
            parts = _parts(side) or [side]
        elif node.operation == "power" and (node.arguments[1].value or 0) < 0:
            parts = _parts(node.arguments[0])
        slip = tuple(factored(part)[1] or part for part in parts)
        if slip and all(any(each.value != 0 for each in _gradient(w)) for w in slip):
            found[slip] = None
    return [*found][:_MOST_SURFACES]


def _gradient(slip: Node) -> list[Node]:
    return [Derivative({name: 1.0})(slip) for name in VELOCITY]


def _dot(a: list[Node] | Slip, b: list[Node] | Slip) -> Node:
    return sum((p * q for p, q in zip(a, b, strict=False)), a[0].graph.of(0))


def sliding(outputs: list[Node], dim: int) -> Sliding | None:
    """From three accelerations and the power. None if they have no such surface."""
    if not (surfaces := _surfaces(outputs := _against_zero(outputs))):
        return None
    graph = outputs[0].graph
    zero, along = graph.of(0), along_the_motion(graph, dim)
    bits = [graph.apply("floor", graph.input(STUCK) * 0.5**k) for k in range(len(surfaces) + 1)]
    flags = [bit - 2 * higher for bit, higher in pairwise(bits)]
    held: dict[Node, Node] = {}
    for slip, flag in zip(surfaces, flags, strict=True):
        held |= {w: flag.where(0, held.get(w, w)) for w in slip}
    forces, static, settled = rebuilt(outputs, held), [zero] * 4, [zero] * 4
    for k, (slip, flag) in enumerate(zip(surfaces, flags, strict=True)):
        gradients, rates = [*map(_gradient, slip)], [*map(along, slip)]

        size = _dot(rates, rates) ** 0.5
        direction = [rate / size for rate in rates]
        off = {w: _JUST_OFF * part for w, part in zip(slip, direction, strict=True)}
        limit = [a - b for a, b in zip(rebuilt(outputs, held | off), forces, strict=True)]
        most = -_dot(direction, [_dot(each, limit) for each in gradients])
        share = (size < most).where(size / most, 1)
        static = [old + flag.where(share * new, 0) for old, new in zip(static, limit, strict=True)]

        on = dict.fromkeys(slip, zero)
        back, forth = (rebuilt(outputs, on | {slip[0]: zero + s * _JUST_OFF}) for s in (-1, 1))
        grip = _dot(gradients[0], [a - b for a, b in zip(back, forth, strict=True)])
        rounding = 1e-13 * abs(_dot(gradients[0], [*map(graph.input, VELOCITY)]))
        near = _INSTANT * graph.input("t") * grip + rounding
        stuck = (grip > _JUST_OFF**0.5).where(1 - (near < _dot(slip, slip) ** 0.5), 0)
        excess = [w / _dot(each, each) for w, each in zip(slip, gradients, strict=True)]
        change = [-_dot(excess, [each[axis] for each in gradients]) for axis in range(3)]
        parts = zip(settled, [*change, graph.of(2**k)], strict=True)
        settled = [old + stuck.where(new, 0) for old, new in parts]
    return Sliding(forces, static, settled, [w for slip in surfaces for w in slip])
