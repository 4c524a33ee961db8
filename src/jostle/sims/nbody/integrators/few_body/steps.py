"""Adaptive steps for a close group, by extrapolation."""

import math

import numpy as np

from jostle.core.compiled import kernel, lean_kernel, vector_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import (
    Vec,
    add_column,
    column,
    dot,
    minus,
    nearest2,
    norm,
    two_sum,
)
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.integrators import extrapolation
from jostle.sims.nbody.integrators.extrapolation import A0, CARRY, DV, DX, OFFSET, PARTS, A, V, X
from jostle.sims.nbody.integrators.few_body.forces import (
    CONTACT,
    COUPLING,
    NUCLEAR,
    Group,
    Walls,
    between_members,
    place_of,
    pull,
)
from jostle.sims.nbody.setup.laws import stiffness

DONE, TOUCHING, STUCK, TOO_LONG = range(4)
_APPROACH, _REACHED = 0.97, 1e-6  # of the way to a wall or a jump in a step; and of its size
_STEP = 0.3  # of the shortest time scale, which keeps a step's error near rounding
_SHORTEST = 1e-17  # of the whole duration
_step = extrapolation.stepper(pull)


@lean_kernel
def _rate2(d: Vec, u: Vec, R2: float, fall2: float) -> float:
    """A plunge counts for more, as its singularity lies straight ahead in time."""
    return (dot(u, u) + 3 * dot(d, u) ** 2 / R2) / R2 + fall2


@lean_kernel
def _ideal_step(group: Group, room: Floats) -> float:
    rate2, v, pairs = 0.0, room[V], group.pairs
    for i in range(room.shape[2] if group.centre else 0):
        x, u = place_of(room, i), column(v, 0, i)
        rate2 = max(rate2, _rate2(x, u, dot(x, x), group.centre / norm(x) ** 3))
    for p in range(len(group.ends)):
        i, j = group.ends[p, 0], group.ends[p, 1]
        d, u = between_members(room, i, j), minus(column(v, 0, j), column(v, 0, i))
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
            d, u = between_members(room, i, j), minus(column(room[V], 0, j), column(room[V], 0, i))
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
            gap, normal, _ = geometry.gap(code, place_of(room, i), limit)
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
            d, u = between_members(room, i, j), minus(column(room[V], 0, j), column(room[V], 0, i))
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
