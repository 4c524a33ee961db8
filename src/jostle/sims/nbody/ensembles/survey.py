"""What limits a member's step, and when it must leave for the ordinary engine."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from jostle.core.formulas.calculus import Derivative
from jostle.core.formulas.graph import Node
from jostle.core.formulas.time_scales import TURN, time_scales
from jostle.numerics.member_steps import CARE, DAMPING, EDGE, RATE, REACH, SIDE, SWITCH
from jostle.sims.nbody.contact.colliders import PLANE, SPHERE
from jostle.sims.nbody.forces.symbols import Nodes, Symbols
from jostle.sims.nbody.system import System

_SKIN = 1e-3  # of a body's radius, or of the walls' width
_ROUNDING = 1e-19  # over the accuracy, it is the depth of the closest pass that lanes may take


def _gaps(s: Symbols, system: System, a: Nodes) -> Iterator[tuple[Node, Node, Node, Node | float]]:
    """For all that can touch: the gap, the squares of its speed and acceleration, and a size."""
    radius, colliders = s.given["radius"], system.colliders
    for i, j in system.all_contacts.tolist():
        x, u, push = s.x[i], s.v[i], a[i]
        if j >= 0:
            d, u, push, size = s.apart(i, j), u - s.v[j], push - a[j], radius[i] + radius[j]
            yield (d @ d) ** 0.5 - size, u @ u, push @ push, size
            continue
        kind, size, *rest = colliders.walls[-1 - j].tolist()
        if kind == PLANE:
            gap, u, push = size + x @ rest[:3], u * rest[:3], push * rest[:3]
        elif kind == SPHERE:
            gap = size - (x @ x) ** 0.5
        else:
            along = s.graph.apply("maximum", (d := x[:2] - rest[:2]) @ rest[2:4], 0)
            d = d - np.array(rest[2:4]) * s.graph.apply("minimum", along, rest[4])
            gap = (d @ d) ** 0.5 - size
        yield gap - radius[i], u @ u, push @ push, colliders.wall_size


def _sides(node: Node) -> tuple[Node, Node]:
    """Which side of it a member is on, and whether it is on the very edge."""
    a, b = (*node.arguments, node if node.operation == "floor" else node.graph.of(0))[:2]
    side = a < b if node.operation in ("maximum", "minimum", "abs") else node
    return side, node.graph.apply("equal", a, b)


def survey(
    s: Symbols,
    system: System,
    a: Nodes,
    rate_of: Derivative,
    watched: Sequence[Node],
    doubt: Node,
    accuracy: float,
) -> Mapping[int, Node]:
    """By their rows. Steps end at the switches of the forces, and of what is `watched`."""
    graph, flat = s.graph, system.parameters.falloff == "1/r"
    most, least = (partial(graph.apply, name) for name in ("maximum", "minimum"))
    rate2, care, reach2, start = s.zero, graph.of(1), s.zero, s.given["position"]
    orbits = []
    for i, j, first, second in s.pulls:
        d, u, mu = s.apart(i, j), s.v[j] - s.v[i], abs(first) + abs(second)
        r2 = d @ d + s.numbers["softening"] ** 2
        well = mu if flat else mu * r2**-0.5
        rate2 = most(rate2, most(u @ u, well) / r2)
        orbits.append((i, j, well, well / r2))
        if not flat:  # Deep in a narrow orbit, an error is a share of far more than its energy.
            depth, was = abs(2 - (u @ u) / well), start[j] - start[i]
            care = least(care, 10 * depth)
            doubt += depth + r2**0.5 * (was @ was) ** -0.5 < _ROUNDING / accuracy
    for i, j, well, own2 in orbits if len(s.x) > 2 else ():
        # A quick, light pair's errors count against its own speeds, and not those of its flight.
        flight2 = (a[i] @ a[i] + a[j] @ a[j]) / own2 + 1e-8 * (s.v[i] @ s.v[i] + s.v[j] @ s.v[j])
        care = least(care, 10 * (well / flight2) ** 0.5 * (rate2 / own2) ** 4)
    for gap, speed2, push2, size in _gaps(s, system, a):
        reach2 = most(reach2, speed2 / (gap * gap))
        rate2 = most(rate2, 9 * most(speed2 / (gap * gap), push2**0.5 / gap))
        doubt += gap < size * _SKIN

    pushes = [each for _, vector in s.pushes for each in vector]
    scales = time_scales([s.zero, *pushes, *watched], rate_of)
    scales = [each for each in scales if any(name[0] != "#" for name in each.of.inputs)]
    sides = [*map(_sides, dict.fromkeys(each.of for each in scales if each.kind == "switch"))]
    smooth = graph.largest(each.rate for each in scales if each.kind != "switch") * (0.25 / TURN)
    slopes = (
        -Derivative({min(v.inputs): 1.0})(push)
        for i, vector in s.pushes
        for v, push in zip(s.v[i], vector, strict=True)
        if v.inputs
    )
    return {
        RATE: most(rate2**0.5, smooth),
        SWITCH: graph.largest(each.rate for each in scales if each.kind == "switch") * (1 / TURN),
        SIDE: sum((side * math.log(k) for k, (side, _) in enumerate(sides, 101)), s.zero),
        EDGE: sum((edge for _, edge in sides), s.zero),
        REACH: doubt.where(math.inf, reach2**0.5),
        CARE: care,
        DAMPING: reduce(most, slopes, s.zero),
    }
