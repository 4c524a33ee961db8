"""Which body each one orbits: the heavier one with the greatest tide, unless that is chance."""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Integers1D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Integers
from jostle.numerics import bvh
from jostle.numerics.vectors import between, dot, norm
from jostle.sims.nbody.state import State

_PEER = 30.0  # A body that is less than this much heavier is likelier a neighbour than a primary.
DOUBTED = 1 / 24  # Its tide must be that of half way into its Hill sphere.
_UNLIKELY = 1e-6
_MASS, _CHARGE, _RANK, _OUTSIDE, _FALLS, _INVERSE, _INERTIA = range(7)  # columns of `table`


class _Search(NamedTuple):
    x: Floats2D
    v: Floats2D
    table: Floats2D  # for each body. _RANK is its inertia, or infinite if it is fixed.
    freed: Floats2D  # see `Bodies.freed_response`
    G: float
    k_e: float
    moving: bool


@lean_kernel
def _weight(rank: float, outside: float, inertia: float) -> float:
    """On a tide. Those that are being set in orbit together are taken for a belt."""
    peer = rank < _PEER * inertia
    return (DOUBTED if peer else 1.0) if outside else (_UNLIKELY if peer else DOUBTED)


@lean_kernel
def _hold(s: _Search, i: int, j: int) -> float:
    own, other, r = s.table[i], s.table[j], norm(between(s.x, i, j))
    mu = s.G * (other[_MASS] * s.freed[0, i] + own[_MASS] * other[_FALLS])
    mu -= s.k_e * own[_CHARGE] * other[_CHARGE] * (s.freed[1, i] + other[_INVERSE])
    # Of two that are set in orbit together only one can be the centre, or neither would be.
    rank = other[_RANK] if other[_OUTSIDE] else other[_INERTIA]
    if r == 0 or rank < own[_INERTIA] or (rank == own[_INERTIA] and j > i and not other[_OUTSIDE]):
        return 0.0
    passing = (
        s.moving
        and rank < _PEER * own[_INERTIA]
        and dot(between(s.v, i, j), between(s.v, i, j)) * r > 2 * mu
    )
    return float(mu / r**3 * _weight(rank, other[_OUTSIDE] * (not passing), own[_INERTIA]))


@entry
def _search(s: _Search, tree: bvh.BoundingVolumes, rows: Integers1D) -> Integers:
    """By branch and bound: `most` has the largest of each column in each node."""
    most, found = np.zeros((len(tree.spans), s.table.shape[1])), np.full(len(rows), -1)
    for node in range(len(most)):
        for j in tree.order[tree.spans[node, 0] : tree.spans[node, 1]]:
            for k in range(most.shape[1]):
                most[node, k] = max(most[node, k], abs(s.table[j, k]))
    waiting, bounds = np.empty(130, np.int64), np.empty(130)
    for place, i in enumerate(rows):
        own, best, count, waiting[0], bounds[0] = s.table[i], 0.0, 1, 0, np.inf
        while count:
            count -= 1
            node = waiting[count]
            if bounds[count] <= best:
                continue
            if 2 * node + 1 >= len(most):
                for j in tree.order[tree.spans[node, 0] : tree.spans[node, 1]]:
                    hold = _hold(s, i, j)
                    best, found[place] = (hold, j) if hold > best else (best, found[place])
                continue
            for child in (2 * node + 1, 2 * node + 2):
                top, box, r2 = most[child], tree.bounds[child], 1e-200
                for k in range(3):
                    r2 += max(box[k] - s.x[i, k], s.x[i, k] - box[k + 3], 0.0) ** 2
                mu = abs(s.G) * (top[_MASS] * abs(s.freed[0, i]) + abs(own[_MASS]) * top[_FALLS])
                mu += abs(s.k_e * own[_CHARGE]) * top[_CHARGE] * (s.freed[1, i] + top[_INVERSE])
                weight = _weight(top[_RANK], top[_OUTSIDE], own[_INERTIA]) * (
                    top[_RANK] >= own[_INERTIA]
                )
                waiting[count], bounds[count], count = child, weight * mu / r2**1.5, count + 1
            if bounds[count - 2] > bounds[count - 1]:  # The likelier is tried first.
                waiting[count - 2], waiting[count - 1] = waiting[count - 1], waiting[count - 2]
                bounds[count - 2], bounds[count - 1] = bounds[count - 1], bounds[count - 2]
    return found


def primaries(state: State, rows: Integers, moving: bool) -> Integers:
    """For each of `rows`, or −1. If they keep `moving` as they are, that is evidence too."""
    b, p = state.bodies, state.system.parameters
    x, outside = state.position, np.ones(len(state.bodies))
    outside[rows] = 0
    rank = np.where(b.fixed, np.inf, b.inertia)
    table = np.column_stack(
        [b.mass, b.charge, rank, outside, b.gravity_response, b.inverse_inertia, b.inertia]
    )
    search = _Search(x, state.velocity, table, b.freed_response, p.G, p.k_e, moving)
    return _search(search, bvh.build(np.hstack([x, x])), rows)
