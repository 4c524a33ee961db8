"""The forces within a close group, and the tides on it."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import kernel, lean_kernel, vector_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    Vec,
    add_column,
    column,
    dot,
    minus,
    plus,
    put_column,
    row,
    times,
)
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.integrators.extrapolation import OFFSET, A, X
from jostle.sims.nbody.setup.laws import Law, profile

# A row of `pairs`: the long-range and the nuclear coupling at each end, the radius of the
# changeover (0 for none), and the distance of contact.
COUPLING, NUCLEAR, ZONE, CONTACT = 0, 2, 4, 5
NO_LAW = Law.of("sine", 1.0)


class Walls(NamedTuple):
    number: int  # see `Colliders`
    restitution: float
    bodies: Floats  # (N, 2): how far from the middle each may go, and its inertia


@kernel
def no_walls() -> Walls:
    return Walls(0, 1.0, np.empty((0, 2)))


class Group(NamedTuple):
    ends: Integers  # (P, 2)
    pairs: Floats
    softening2: float
    flat: bool
    law: Law
    centre: float  # G M of a mass at the origin
    # Tides, on members whose centre of mass is the origin. Each perturber has a column after
    # theirs, for how far their spread turns it from the path that a point mass would give it.
    strength: Floats  # G m of each member
    perturbers: Floats  # (M, 5, 3): a cubic in time, and then G m and the response to gravity
    walls: Walls
    held: Floats  # (N, 3): a steady acceleration for each, if it has any rows


@kernel
def untroubled(
    ends: Integers, pairs: Floats, softening2: float, flat: bool, law: Law, centre: float
) -> Group:
    """A group with no perturbers."""
    return Group(
        ends,
        pairs,
        softening2,
        flat,
        law,
        centre,
        np.empty(0),
        np.empty((0, 5, 3)),
        no_walls(),
        np.empty((0, 3)),
    )


@lean_kernel
def within_zone(r: float, zone: float) -> float:
    """The share of a pair's force that is the group's: all close in, and none from `zone` out."""
    y = min(max((zone - r) / (0.9 * zone), 0.0), 1.0)
    return y * y * y * (10 + y * (6 * y - 15))


@lean_kernel
def between_members(room: Floats, i: int, j: int) -> Vec:
    x, offset = room[X], room[OFFSET]
    whole = minus(column(x, 0, j), column(x, 0, i))
    return plus(whole, 1.0, minus(column(offset, 0, j), column(offset, 0, i)))


@lean_kernel
def place_of(room: Floats, i: int) -> Vec:
    return plus(column(room[X], 0, i), 1.0, column(room[OFFSET], 0, i))


@lean_kernel
def _field(d: Vec, group: Group) -> Vec:
    return times(pair_force(1.0, dot(d, d) + group.softening2, group.flat), d)


@lean_kernel
def attraction(group: Group, p: int, d: Vec) -> tuple[float, float]:
    """The ends of pair p accelerate toward each other at these times their separation d."""
    pairs, r2, first, second = group.pairs, dot(d, d), 0.0, 0.0
    if pairs[p, COUPLING] or pairs[p, COUPLING + 1]:
        w = pair_force(1.0, r2 + group.softening2 + LEAST_R2, group.flat)
        first, second = pairs[p, COUPLING] * w, pairs[p, COUPLING + 1] * w
    if (pairs[p, NUCLEAR] or pairs[p, NUCLEAR + 1]) and 0 < r2 < group.law.cutoff**2:
        w = profile(group.law, math.sqrt(r2) * (1 / group.law.cutoff)) / math.sqrt(r2)
        first, second = first + pairs[p, NUCLEAR] * w, second + pairs[p, NUCLEAR + 1] * w
    share = within_zone(math.sqrt(r2), pairs[p, ZONE]) if pairs[p, ZONE] else 1.0
    return share * first, share * second


@vector_kernel
def pull(group: Group, time: float, room: Floats) -> None:
    a, members = room[A], len(group.strength)
    for i in range(room.shape[2]):
        x = place_of(room, i)
        put_column(
            a, 0, i, times(-group.centre, _field(x, group)) if group.centre else (0.0, 0.0, 0.0)
        )
    for i in range(len(group.held)):
        add_column(a, 0, i, 1.0, row(group.held, i))
    for p in range(len(group.ends)):
        i, j = group.ends[p, 0], group.ends[p, 1]
        d = between_members(room, i, j)
        first, second = attraction(group, p, d)
        add_column(a, 0, i, first, d)
        add_column(a, 0, j, -second, d)
    for p in range(len(group.perturbers)):
        c = group.perturbers[p]
        path = plus(row(c, 0), time, plus(row(c, 1), time, plus(row(c, 2), time, row(c, 3))))
        whole, there = _field(path, group), plus(path, 1.0, place_of(room, members + p))
        for i in range(members):
            tide = minus(_field(minus(there, place_of(room, i)), group), whole)
            add_column(a, 0, i, c[4, 0], tide)
            add_column(a, 0, members + p, -group.strength[i] * c[4, 1], tide)
