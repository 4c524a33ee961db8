"""Moves each set of bodies that some pairs link, apart from the others."""

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    add,
    between,
    column,
    cross,
    dot,
    minus,
    norm,
    plus,
    put,
    put_column,
    row,
    times,
)
from jostle.sims.nbody.integrators import kepler
from jostle.sims.nbody.integrators.extrapolation import V, X
from jostle.sims.nbody.integrators.few_body.forces import (
    CONTACT,
    COUPLING,
    NUCLEAR,
    ZONE,
    Group,
    Walls,
)
from jostle.sims.nbody.integrators.few_body.steps import DONE, evolve, room_for


@kernel
def connected(count: int, ends: Integers) -> Integers:
    """For each of `count` bodies, the first of those that the pairs link it to (union–find)."""
    first = np.arange(count)
    for p in range(len(ends)):
        i, j = ends[p, 0], ends[p, 1]
        while first[i] != i:
            first[i] = i = first[first[i]]
        while first[j] != j:
            first[j] = j = first[first[j]]
        first[max(i, j)] = min(i, j)
    for i in range(count):
        first[i] = first[first[i]]
    return first


@kernel
def _drift_pair(pair: Floats, x: Floats, v: Floats, i: int, j: int, h: float) -> bool:
    """By Kepler's solution, if that is their motion and it doesn't run them into each other."""
    d, u, mu = between(x, j, i), between(v, j, i), pair[COUPLING] + pair[COUPLING + 1]
    latus = dot(cross(d, u), cross(d, u)) / mu
    if (
        pair[ZONE]
        or pair[NUCLEAR]
        or pair[NUCLEAR + 1]
        or min(pair[COUPLING], pair[COUPLING + 1]) < 0
        or not latus > max(3 * pair[CONTACT], 1e-12 * norm(d))
    ):
        return False
    if dot(u, u) * norm(d) > 4 * mu and pair[CONTACT]:
        return False
    moved, turned = kepler.drift(d, u, mu, h)
    for k, share in ((i, -pair[COUPLING] / mu), (j, pair[COUPLING + 1] / mu)):
        add(x, k, 1.0, plus(times(h, row(v, k)), share, minus(moved, plus(d, h, u))))
        add(v, k, share, minus(turned, u))
    return True


@kernel
def drift_linked(links: Group, x: Floats, v: Floats, h: float, most: int) -> tuple[int, int, float]:
    """Move each set that the `links` join, in place. Returns as `evolve` does, for all pairs."""
    walls, lost = links.walls, 0.0
    first, place, work = connected(len(x), links.ends)[links.ends[:, 0]], np.full(len(x), -1), 0
    order, members, begin = np.argsort(first, kind="mergesort"), np.empty(len(x), np.int64), 0
    for end in range(1, len(order) + 1):
        if end < len(order) and first[order[end]] == first[order[begin]]:
            continue
        ends, pairs, begin, count = (
            links.ends[order[begin:end]],
            links.pairs[order[begin:end]],
            end,
            0,
        )
        kepler_pair = len(ends) == 1 and not (
            links.softening2 or links.flat or links.centre or walls.number or len(links.held)
        )
        if kepler_pair and _drift_pair(pairs[0], x, v, ends[0, 0], ends[0, 1], h):
            continue
        for p in range(len(ends)):
            for side in range(2):
                if place[ends[p, side]] < 0:
                    members[count], place[ends[p, side]] = ends[p, side], count
                    count += 1
                ends[p, side] = place[ends[p, side]]
        room = room_for(count)
        for k in range(count):
            put_column(room[X], 0, k, row(x, members[k]))
            put_column(room[V], 0, k, row(v, members[k]))
        inside = Walls(
            walls.number, walls.restitution, walls.bodies[members[: count * (walls.number > 0)]]
        )
        held = links.held[members[: count * (len(links.held) > 0)]]
        group = Group(ends, pairs, *links[2:-2], inside, held)
        outcome, steps, loss = evolve(group, room, 0.0, h, most)
        if outcome != DONE:
            return outcome, work, lost
        for k in range(count):
            put(x, members[k], column(room[X], 0, k))
            put(v, members[k], column(room[V], 0, k))
        work, lost = work + steps * len(ends), lost + loss
    return DONE, work, lost
