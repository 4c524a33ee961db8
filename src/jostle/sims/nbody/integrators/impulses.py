"""Finds the impulses at many contacts at once, by projected Gauss–Seidel, among rods too.

Coulomb's law bounds each tangential impulse by μ times the normal one.
"""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Integers2D
from jostle.core.compiled import as_index, called_kernel, entry, kernel, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, add, between, dot, minus, norm, plus, put, row, times
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact import lasting as kept
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.impact import TOGETHER
from jostle.sims.nbody.forces import rods
from jostle.sims.nbody.forces.rods import RodArrays

# A row of a table. Impulses are changes of relative velocity: PUSH along NORMAL, and RUB across.
# TARGET is the least normal velocity, STATIC the μ up to which it sticks, and BOOST over-relaxes.
NORMAL, SHARES, TARGET, PUSH, RUB, STATIC, STUCK, BOOST = 0, 3, 5, 6, 7, 10, 11, 12
# GUESS is half of the last step's impulse, and FLOWN whether the drift has already given both.
# STOPS is whether its sliding ends in this step, and BLOW the speed with which it came in.
GUESS, FLOWN, STOPS, BLOW = 13, 16, 17, 18
# The most speed that friction and the normal force can work against; the overlap that is to be
# eased, and the most that a pass may ease it by; and a push that is already given.
SLIP, CLOSING, SUNK, LIFT, _REBOUND, WIDTH = range(19, 25)
_MOST_SWEEPS = 3000, 150, 20  # among few contacts; and among many, to press and to release
_PLAIN_SWEEPS = 6  # at first and at last
_THOROUGH = 4000, 12_000  # sweeps times contacts, many or few, that the last digits are worth
_VIOLENT = 100.0  # times what a step adds to a velocity
_ROUNDING, _TOLERANCE = 1e-13, 0.1  # of what a step adds to a velocity


class Pressed(NamedTuple):
    ends: Integers2D
    table: Floats2D
    scale: float  # of the velocities
    lost: float  # of energy, so far
    lifted: float  # what easing the overlaps has given


NOTHING = Pressed(kept.NONE.ends, np.empty((0, WIDTH)), 0.0, 0.0, 0.0)


@lean_kernel
def vector(own: Floats, first: int) -> Vec:
    return own[first], own[first + 1], own[first + 2]


@lean_kernel
def set_vector(own: Floats, first: int, value: Vec) -> None:
    own[first], own[first + 1], own[first + 2] = value


@called_kernel
def _sweep(ends: Integers, table: Floats, v: Floats, sliding: float) -> float:
    """Returns the square of the largest change."""
    worst = 0.0
    for c in range(as_index(len(ends))):
        i, j, own = as_index(ends[c, 0]), ends[c, 1], table[c]
        normal = vector(own, NORMAL)
        u = minus(row(v, i), row(v, as_index(j))) if j >= 0 else row(v, i)
        away = dot(normal, u)
        push = max(own[PUSH] + own[BOOST] * (own[TARGET] - away), 0.0)
        load = push + own[_REBOUND]
        if load == own[PUSH] == 0:
            continue
        change, own[PUSH] = times(push - own[PUSH], normal), push
        if own[STATIC]:
            rub = minus(vector(own, RUB), plus(u, -away, normal))
            size2 = dot(rub, rub)
            own[STUCK] = stuck = size2 < (own[STATIC] * load) ** 2
            rub = rub if stuck else times(sliding * load / math.sqrt(size2 + 1e-300), rub)
            change = plus(change, 1.0, minus(rub, vector(own, RUB)))
            set_vector(own, RUB, rub)
        add(v, i, own[SHARES], change)
        if j >= 0:
            add(v, as_index(j), -own[SHARES + 1], change)
        worst = max(worst, dot(change, change))
    return worst


@called_kernel
def _hasten(table: Floats, v: Floats, memory: Floats, before: float) -> float:
    """Go on the way that the sweeps are going, by conjugate gradients (Silcowitz and others 2010).

    They crawl where a heavy body lies on a light one, or in a narrow wedge. `memory` holds where
    the last one began, and the way. Returns the square of its change; `before` is the one before.
    """
    count, size = 4 * len(table), 0.0
    for k in range(count):
        size += (table[k // 4, PUSH + k % 4] - memory[0, k]) ** 2
    onward = size / before if size < before else 0.0
    for k in range(memory.shape[1]):
        line, place = divmod(k, 4) if k < count else divmod(k - count, 3)
        values = table[line, PUSH:] if k < count else v[line]
        values[place] += onward * memory[1, k]
        memory[1, k] = (values[place] - memory[0, k]) * (before >= 0)
        memory[0, k] = values[place]
    return size * (before >= 0)


@kernel
def _sweeps(
    own: Pressed, v: Floats, sliding: float, links: RodArrays, h: float, bent: bool
) -> bool:
    """Returns whether it came near a solution."""
    few, worst = len(own.ends) <= kept.FEW, 0.0
    thorough = min(_THOROUGH[int(few)] // max(len(own.ends), 1), _MOST_SWEEPS[0])
    most = max(thorough, _MOST_SWEEPS[1] if h else _MOST_SWEEPS[2])
    memory, before = np.zeros((2, (4 * len(own.ends) + v.size) * few)), 0.0
    for sweep in range(most):
        worst = _sweep(own.ends, own.table, v, sliding)
        if len(links.ends):
            worst = max(worst, rods.project(links, v, v[:0], h, np.inf, bent))
        tolerance = _ROUNDING if sweep < thorough else 1e-3 if len(links.ends) else _TOLERANCE
        if worst <= (own.scale * tolerance) ** 2:
            break
        if few and _PLAIN_SWEEPS <= sweep < most - _PLAIN_SWEEPS:
            before = _hasten(own.table, v, memory, before if sweep > _PLAIN_SWEEPS else -1.0)
    return worst <= (own.scale * _TOLERANCE) ** 2


@kernel
def solve(own: Pressed, v: Floats, sliding: float, links: RodArrays, h: float) -> None:
    """`links` have been factored.

    Among rods, strong friction can leave no solution, or a violent one (Painlevé's paradox). It is
    then lessened for this step. The rods' turning can do the same, and is then left to the next.
    """
    table, start = own.table[: len(own.table) * bool(len(links.ends))].copy(), v.copy()
    bent = h > 0
    for share in (0.5, 0.25, 0.0, 0.0, 0.0):
        solved, calm = _sweeps(own, v, sliding, links, h, bent), True
        for i in range(len(v) * bool(len(table))):
            calm &= norm(row(v, i)) <= norm(row(start, i)) + _VIOLENT * own.scale
        if not len(table) or (calm and (solved or not sliding)) or not (sliding or bent):
            return
        bent &= bool(sliding)
        for i in range(len(v)):
            put(v, i, row(start, i))
        for c in range(len(table)):
            for k in range(WIDTH):
                own.table[c, k] = table[c, k]
            own.table[c, STATIC] = max(share * table[c, STATIC], 1e-300)
        sliding *= 0.5 * (share > 0)


@entry
def strike(
    x: Floats2D,
    v: Floats2D,
    colliders: Colliders,
    contacts: Integers2D,
    which: int,
    links: RodArrays,
) -> None:
    """A rough impact among rods, at that contact and those that close with it.

    By Poisson's rule, they are stopped, and then get back a share of that push. Friction acts in
    both parts (Glocker and Pfeiffer 1995).
    """
    ends, table = np.empty(contacts.shape, np.int64), np.zeros((len(contacts), WIDTH))
    count, scale = 0, 0.0
    for c in range(len(contacts)):
        i, j, own = contacts[c, 0], contacts[c, 1], table[count]
        (width, normal, _), u = geometry.gap_at(colliders, x, i, j), between(v, i, j)
        near = width <= TOGETHER * geometry.contact_size(colliders, i, j)
        if dot(normal, u) < 0 and (c == which or (near and not (colliders.merge and j >= 0))):
            set_vector(own, NORMAL, normal)
            own[SHARES], own[SHARES + 1] = geometry.shares(colliders, i, j)
            own[STATIC], own[BOOST], scale = colliders.static_friction, 1.0, max(scale, norm(u))
            ends[count, 0], ends[count, 1], count = i, j, count + 1
    rods.factor(links, x, np.zeros(x.shape))
    came, stopped = v.copy(), v
    for rebounding in range(2):
        stopped = v.copy()
        for c in range(count * rebounding):
            i, j, own = ends[c, 0], ends[c, 1], table[c]
            own[_REBOUND], own[PUSH] = geometry.restitution(colliders, j) * own[PUSH], 0.0
            set_vector(own, RUB, (0.0, 0.0, 0.0))
            split = own[SHARES], own[SHARES + 1]
            geometry.part(v, i, j, split, own[_REBOUND], vector(own, NORMAL))
        struck = Pressed(ends[:count], table[:count], scale, 0.0, 0.0)
        solve(struck, v, colliders.friction, links, 0.0)
    gained = 0.0
    for i in range(len(v)):
        gained += colliders.inertia[i] * (norm(row(v, i)) ** 2 - norm(row(came, i)) ** 2)
    for i in range(len(v) * (gained > 0)):  # A wedged rod can make that rule give back too much.
        put(v, i, row(stopped, i))
