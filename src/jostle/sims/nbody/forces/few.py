"""Forces among few bodies, pair by pair, for loops that take many steps in one call."""

import math

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.external import half_step
from jostle.sims.nbody.laws import profile, stiffness
from jostle.sims.nbody.records import Pairs, Surroundings
from jostle.sims.nbody.vectors import Vec, add, between, dot, norm, plus, put, row

_LEAST_R2 = 1e-150


@kernel
def separation(x: Floats, offset: Floats, i: int, j: int) -> Vec:
    """From body j to body i at x + offset. A close pair keeps its digits far from the origin."""
    return plus(between(x, i, j), 1.0, between(offset, i, j))


@kernel
def accelerate(x: Floats, offset: Floats, pairs: Pairs, a: Floats) -> None:
    """Set `a` to the accelerations that depend on position alone, at x + offset."""
    index, coupling, softening2, flat, (code, table, reach), uniform = pairs
    for i in range(len(x)):
        put(a, i, row(uniform, i))
    for p in range(len(index)):
        i, j = index[p, 0], index[p, 1]
        d = separation(x, offset, j, i)
        r2 = dot(d, d)
        soft2 = r2 + softening2 + _LEAST_R2
        w = 1 / soft2 if flat else 1 / (soft2 * math.sqrt(soft2))
        on_i, on_j = coupling[p, 0] * w, coupling[p, 1] * w
        if (coupling[p, 2] != 0 or coupling[p, 3] != 0) and 0 < r2 < reach * reach:
            r = math.sqrt(r2)
            w = profile(code, table, r / reach) / r
            on_i, on_j = on_i + coupling[p, 2] * w, on_j + coupling[p, 3] * w
        add(a, i, on_i, d)
        add(a, j, -on_j, d)


@kernel
def pair_rate(x: Floats, offset: Floats, v: Floats, a: Floats, pairs: Pairs) -> float:
    """The inverse of the shortest time in which the force within any pair can change much."""
    index, coupling, softening2, flat, (code, table, reach), _ = pairs
    quickest2 = 0.0
    for p in range(len(index)):
        i, j = index[p, 0], index[p, 1]
        d, u = separation(x, offset, i, j), between(v, i, j)
        r2, push = dot(d, d), norm(between(a, i, j))
        pull = abs(coupling[p, 0]) + abs(coupling[p, 1])
        if pull > 0:
            soft2 = r2 + softening2
            soft = math.sqrt(soft2)
            falling = pull if flat else pull / soft
            quickest2 = max(quickest2, max(dot(u, u), falling, push * soft) / soft2)
        binding = abs(coupling[p, 2]) + abs(coupling[p, 3])
        if binding > 0:
            s = math.sqrt(r2) / reach
            room = reach * (max(s - 1, 0.0) + 0.2)
            ringing = binding * stiffness(code, table, s) / reach if s < 1 else 0.0
            quickest2 = max(quickest2, dot(u, u) / (room * room), push / room, ringing)
    return math.sqrt(quickest2)


@kernel
def cruise(
    x: Floats,
    v: Floats,
    a: Floats,
    pairs: Pairs,
    outside: Surroundings,
    clock: tuple[float, int, float],
    count: int,
    lost: float,
) -> float:
    """Take `count` leapfrog steps with nothing to hit; return `lost` with their losses added."""
    origin, done, h = clock
    no_offset = np.zeros(x.shape)
    for step in range(done, done + count):
        if outside.active:
            lost += half_step(v, origin + step * h, h, True, outside)
        for i in range(len(x)):
            add(v, i, h / 2, row(a, i))
            add(x, i, h, row(v, i))
        accelerate(x, no_offset, pairs, a)
        for i in range(len(x)):
            add(v, i, h / 2, row(a, i))
        if outside.active:
            lost += half_step(v, origin + (step + 1) * h, h, False, outside)
    return lost
