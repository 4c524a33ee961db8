"""A close group's own motion, which a method for many bodies hands over for one of its steps."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import kernel, lean_kernel, vector_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.collisions import geometry
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.integrators import extrapolation, kepler
from jostle.sims.nbody.integrators.extrapolation import A0, CARRY, DV, DX, OFFSET, PARTS, A, V, X
from jostle.sims.nbody.laws import Law, profile, stiffness
from jostle.sims.nbody.vectors import (
    Vec,
    add,
    add_column,
    between,
    column,
    cross,
    dot,
    minus,
    nearest2,
    norm,
    plus,
    put,
    put_column,
    row,
    times,
    two_sum,
)

DONE, TOUCHING, STUCK, TOO_LONG = range(4)
# A row of `pairs`: the long-range and the nuclear coupling at each end, the radius of the
# changeover (0 for none), and the distance of contact.
COUPLING, NUCLEAR, ZONE, CONTACT = 0, 2, 4, 5
NO_LAW = Law.of("sine", 1.0)
_STEP = 0.3  # of the shortest time scale, which keeps a step's error near rounding
_STEPS_FOR_A_RADIAN = 8.618 / (2 * math.pi)  # far from any resonance with the orbit
_APPROACH, _REACHED = 0.97, 1e-6  # of the way to a wall or a jump in a step; and of its size
_SHORTEST = 1e-17  # of the whole duration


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


@kernel
def untroubled(
    ends: Integers, pairs: Floats, softening2: float, flat: bool, law: Law, centre: float
) -> Group:
    """A group with no perturbers."""
    return Group(
        ends, pairs, softening2, flat, law, centre, np.empty(0), np.empty((0, 5, 3)), no_walls()
    )


@lean_kernel
def within_zone(r: float, zone: float) -> float:
    """The share of a pair's force that is the group's: all close in, and none from `zone` out."""
    y = min(max((zone - r) / (0.9 * zone), 0.0), 1.0)
    return y * y * y * (10 + y * (6 * y - 15))


@lean_kernel
def _between(room: Floats, i: int, j: int) -> Vec:
    x, offset = room[X], room[OFFSET]
    whole = minus(column(x, 0, j), column(x, 0, i))
    return plus(whole, 1.0, minus(column(offset, 0, j), column(offset, 0, i)))


@lean_kernel
def _where(room: Floats, i: int) -> Vec:
    return plus(column(room[X], 0, i), 1.0, column(room[OFFSET], 0, i))


@lean_kernel
def _field(d: Vec, group: Group) -> Vec:
    return times(pair_force(1.0, dot(d, d) + group.softening2, group.flat), d)


@lean_kernel
def attraction(group: Group, p: int, d: Vec) -> tuple[float, float]:
    """The ends of pair p accelerate toward each other at these times their separation d."""
    pair = group.pairs[p]
    w = pair_force(1.0, dot(d, d) + group.softening2 + LEAST_R2, group.flat)
    first, second = pair[COUPLING] * w, pair[COUPLING + 1] * w
    if (pair[NUCLEAR] or pair[NUCLEAR + 1]) and dot(d, d) > 0:
        w = profile(group.law, norm(d) / group.law.cutoff) / norm(d)
        first, second = first + pair[NUCLEAR] * w, second + pair[NUCLEAR + 1] * w
    share = within_zone(norm(d), pair[ZONE]) if pair[ZONE] else 1.0
    return share * first, share * second


@vector_kernel
def pull(group: Group, time: float, room: Floats) -> None:
    a, members = room[A], len(group.strength)
    for i in range(room.shape[2]):
        x = _where(room, i)
        put_column(
            a, 0, i, times(-group.centre, _field(x, group)) if group.centre else (0.0, 0.0, 0.0)
        )
    for p in range(len(group.ends)):
        i, j = group.ends[p, 0], group.ends[p, 1]
        d = _between(room, i, j)
        first, second = attraction(group, p, d)
        add_column(a, 0, i, first, d)
        add_column(a, 0, j, -second, d)
    for p in range(len(group.perturbers)):
        c = group.perturbers[p]
        path = plus(row(c, 0), time, plus(row(c, 1), time, plus(row(c, 2), time, row(c, 3))))
        whole, there = _field(path, group), plus(path, 1.0, _where(room, members + p))
        for i in range(members):
            tide = minus(_field(minus(there, _where(room, i)), group), whole)
            add_column(a, 0, i, c[4, 0], tide)
            add_column(a, 0, members + p, -group.strength[i] * c[4, 1], tide)


_step = extrapolation.stepper(pull)


@lean_kernel
def _rate2(d: Vec, u: Vec, R2: float, fall2: float) -> float:
    """A plunge counts for more, as its singularity lies straight ahead in time."""
    return (dot(u, u) + 3 * dot(d, u) ** 2 / R2) / R2 + fall2


@lean_kernel
def _ideal_step(group: Group, room: Floats) -> float:
    rate2, v, pairs = 0.0, room[V], group.pairs
    for i in range(room.shape[2] if group.centre else 0):
        x, u = _where(room, i), column(v, 0, i)
        rate2 = max(rate2, _rate2(x, u, dot(x, x), group.centre / norm(x) ** 3))
    for p in range(len(group.ends)):
        i, j = group.ends[p, 0], group.ends[p, 1]
        d, u = _between(room, i, j), minus(column(v, 0, j), column(v, 0, i))
        R2 = dot(d, d) + group.softening2
        mu = abs(pairs[p, COUPLING]) + abs(pairs[p, COUPLING + 1])
        own = _rate2(d, u, R2, (mu if group.flat else mu / math.sqrt(R2)) / R2)
        rate2 = max(rate2, own if mu else 0.0)
        binding = abs(pairs[p, NUCLEAR]) + abs(pairs[p, NUCLEAR + 1])
        if binding > 0:
            slope = stiffness(group.law, norm(d) / group.law.cutoff) / group.law.cutoff
            rate2 = max(rate2, _rate2(d, u, dot(d, d), binding * slope / 2))
    return _STEP / math.sqrt(rate2)


@lean_kernel
def _short_of_cutoffs(group: Group, room: Floats, h: float) -> float:
    """`h`, shortened so that only a tiny step crosses the nuclear force's jump."""
    for p in range(len(group.ends)):
        if group.pairs[p, NUCLEAR] or group.pairs[p, NUCLEAR + 1]:
            i, j = group.ends[p, 0], group.ends[p, 1]
            d, u = _between(room, i, j), minus(column(room[V], 0, j), column(room[V], 0, i))
            gap = group.law.cutoff - norm(d)
            time = gap * norm(d) / dot(d, u)
            if time > 0:
                h = min(h, time * (_APPROACH if abs(gap) > _REACHED * group.law.cutoff else 3))
    return h


@lean_kernel
def _bounce_off_walls(walls: Walls, room: Floats) -> tuple[float, float]:
    """Returns the energy lost, and a step that stops short of the next bounce."""
    lost, h = 0.0, np.inf
    for i in range(room.shape[2]):
        for wall in range(walls.number):
            code, limit = geometry.wall_code(walls.number, wall), walls.bodies[i, 0]
            gap, normal, _ = geometry.gap(code, _where(room, i), limit)
            approach = -dot(normal, column(room[V], 0, i))
            if approach > 0 and gap <= _REACHED**1.5 * limit:
                add_column(room[V], 0, i, (1 + walls.restitution) * approach, normal)
                lost += walls.bodies[i, 1] * (1 - walls.restitution**2) * approach**2 / 2
            elif approach > 0:
                h = min(h, _APPROACH * gap / approach)
    return lost, h


@lean_kernel
def _may_touch(group: Group, room: Floats, h: float) -> bool:
    for p in range(len(group.ends)):
        distance = group.pairs[p, CONTACT]
        if distance > 0:
            i, j = group.ends[p, 0], group.ends[p, 1]
            d, u = _between(room, i, j), minus(column(room[V], 0, j), column(room[V], 0, i))
            bend = h * h * norm(minus(column(room[A0], 0, j), column(room[A0], 0, i)))
            if nearest2(d, u, h) < (distance + bend) ** 2:
                return True
    return False


@kernel
def room_for(count: int) -> Floats:
    """The caller fills X and V."""
    return np.zeros((PARTS, 3, count))


@vector_kernel
def evolve(
    group: Group, room: Floats, start: float, duration: float, most: int
) -> tuple[int, int, float]:
    """Returns how it ended, the steps taken, and the energy lost at walls."""
    time = slack = lost = 0.0
    for taken in range(most):
        for k in range(3):
            for i in range(room.shape[2]):
                room[OFFSET, k, i] = room[CARRY, k, i]
        pull(group, start + time, room)
        left = (duration - time) - slack
        loss, h = _bounce_off_walls(group.walls, room)
        h, lost = (
            _short_of_cutoffs(group, room, min(_ideal_step(group, room), h, left)),
            lost + loss,
        )
        if not h > _SHORTEST * duration and h != left:
            return STUCK, taken, lost
        for k in range(3):
            for i in range(room.shape[2]):
                room[A0, k, i] = room[A, k, i]
        if _may_touch(group, room, h):
            return TOUCHING, taken, lost
        _step(group, start + time, h, room)
        for k in range(3):
            for i in range(room.shape[2]):
                room[X, k, i], room[CARRY, k, i] = two_sum(room[X, k, i], room[DX, k, i])
                room[V, k, i] += room[DV, k, i]
        if h == left:
            return DONE, taken + 1, lost
        time, slack = two_sum(time, h + slack)
    return TOO_LONG, most, lost


@vector_kernel
def evolve_binary(tides: Group, room: Floats, start: float, duration: float) -> None:
    """For two members under weak tides: Kepler drifts, and kicks at Gauss's two nodes.

    This is SABA2 of Laskar and Robutel (2001). `tides` has no pairs.
    """
    x, v, m = room[X], room[V], tides.strength
    d, u = minus(column(x, 0, 1), column(x, 0, 0)), minus(column(v, 0, 1), column(v, 0, 0))
    mu, centre, motion = m[0] + m[1], (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    turned = duration * math.sqrt(max(2 / norm(d) - dot(u, u) / mu, 0.0) ** 3 * mu)
    kicks = 2 * (int(turned * _STEPS_FOR_A_RADIAN) + 1) if len(tides.perturbers) else 0
    time, h = 0.0, 2 * duration / max(kicks, 1)
    for k in range(kicks + 1):
        node = h * (k // 2 + 0.5 + (k % 2 - 0.5) / math.sqrt(3)) if k < kicks else duration
        d, u = kepler.drift(d, u, mu, node - time)
        centre = plus(centre, node - time, motion)
        for i in range(2, room.shape[2]):
            add_column(x, 0, i, node - time, column(v, 0, i))
        put_column(x, 0, 0, plus(centre, -m[1] / mu, d))
        put_column(x, 0, 1, plus(centre, m[0] / mu, d))
        if k < kicks:
            time = node
            pull(tides, start + time, room)
            first, second = column(room[A], 0, 0), column(room[A], 0, 1)
            u = plus(u, h / 2, minus(second, first))
            motion = plus(plus(motion, h / 2 * m[0] / mu, first), h / 2 * m[1] / mu, second)
            for i in range(2, room.shape[2]):
                add_column(v, 0, i, h / 2, column(room[A], 0, i))
    put_column(v, 0, 0, plus(motion, -m[1] / mu, u))
    put_column(v, 0, 1, plus(motion, m[0] / mu, u))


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
            links.softening2 or links.flat or links.centre or walls.number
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
        group = untroubled(ends, pairs, links.softening2, links.flat, links.law, links.centre)
        if walls.number:
            own = Walls(walls.number, walls.restitution, walls.bodies[members[:count]])
            group = Group(*group[:-1], own)
        outcome, steps, loss = evolve(group, room, 0.0, h, most)
        if outcome != DONE:
            return outcome, work, lost
        for k in range(count):
            put(x, members[k], column(room[X], 0, k))
            put(v, members[k], column(room[V], 0, k))
        work, lost = work + steps * len(ends), lost + loss
    return DONE, work, lost
