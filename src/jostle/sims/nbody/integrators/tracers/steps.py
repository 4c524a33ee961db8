"""Individual steps for tracers, against the known paths of the bodies that pull on them.

Steps are a span over a power of two, so tracers that are due together share a vector loop.
"""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import as_int, kernel, lean_kernel, vector_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, column, norm, two_sum
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.integrators import extrapolation
from jostle.sims.nbody.integrators.extrapolation import (
    A0,
    CARRY,
    DV,
    DX,
    ERROR,
    OFFSET,
    PARTS,
    A,
    V,
    X,
)
from jostle.sims.nbody.integrators.radau.path import ORIGIN, displacement, velocity

DEEPEST = 50
ARRIVED = 1 << DEEPEST  # in ticks
TOUCHING, STUCK = ARRIVED + 1, ARRIVED + 2  # in place of the ticks of one that has been left
_REACH = 0.8  # of the time to cross the gap to a body, so that no step leaps past one
_ROUNDING = 3e-16
_SKIN = 0.02  # of a body's radius


class Attractors(NamedTuple):
    coefficients: Floats  # see `Path`
    starts: Floats  # of its steps
    lengths: Floats
    strength: Floats  # G m
    radius: Floats  # 0 where tracers pass through
    softening2: float
    flat: bool
    g: Vec
    walls: int  # see `Colliders`
    wall_size: float  # less the largest tracer's radius


class Tracers(NamedTuple):
    motion: Floats  # (4, N, 3): positions, velocities, and their compensations
    ideal: Floats  # the step that each should take next
    ticks: Integers  # how far each has come


@lean_kernel
def _place(by: Attractors, time: float) -> tuple[Floats, float, float]:
    step = max(as_int(np.searchsorted(by.starts, time, side="right")) - 1, 0)
    return by.coefficients[step], by.lengths[step], (time - by.starts[step]) / by.lengths[step]


@vector_kernel
def _attraction(by: Attractors, time: float, room: Floats) -> None:
    (c, h, s), count = _place(by, time), room.shape[2]
    x, y, z = room[X, 0], room[X, 1], room[X, 2]
    ox, oy, oz = room[OFFSET, 0], room[OFFSET, 1], room[OFFSET, 2]
    ax, ay, az, eps2 = room[A, 0], room[A, 1], room[A, 2], by.softening2 + LEAST_R2
    ax[:], ay[:], az[:] = by.g
    for j in range(len(by.strength)):
        xj, yj, zj, q = c[ORIGIN, j, 0], c[ORIGIN, j, 1], c[ORIGIN, j, 2], by.strength[j]
        px, py = displacement(c, h, s, j, 0), displacement(c, h, s, j, 1)
        pz = displacement(c, h, s, j, 2)
        for i in range(np.uint64(count if q else 0)):
            dx, dy = (xj - x[i]) + (px - ox[i]), (yj - y[i]) + (py - oy[i])
            dz = (zj - z[i]) + (pz - oz[i])
            w = pair_force(q, eps2 + dx * dx + dy * dy + dz * dz, by.flat)
            ax[i] += w * dx
            ay[i] += w * dy
            az[i] += w * dz


_step = extrapolation.stepper(_attraction)


@vector_kernel
def _rates(by: Attractors, time: float, room: Floats, rate2: Floats) -> None:
    """The inverse square of the time to fly or fall to any body; infinite close to its surface."""
    (c, h, s), count = _place(by, time), room.shape[2]
    g = math.sqrt(by.g[0] ** 2 + by.g[1] ** 2 + by.g[2] ** 2)
    rate2[:count] = 0.0
    for j in range(len(by.strength)):
        xj, yj, zj = c[ORIGIN, j, 0], c[ORIGIN, j, 1], c[ORIGIN, j, 2]
        px, py = displacement(c, h, s, j, 0), displacement(c, h, s, j, 1)
        pz = displacement(c, h, s, j, 2)
        u, v, w = velocity(c, s, j, 0), velocity(c, s, j, 1), velocity(c, s, j, 2)
        q, radius = abs(by.strength[j]), by.radius[j]
        eps2 = LEAST_R2 if radius else by.softening2 + LEAST_R2
        for i in range(np.uint64(count if q or radius else 0)):
            dx = (xj - room[X, 0, i]) + (px - room[CARRY, 0, i])
            dy = (yj - room[X, 1, i]) + (py - room[CARRY, 1, i])
            dz = (zj - room[X, 2, i]) + (pz - room[CARRY, 2, i])
            r = math.sqrt(eps2 + dx * dx + dy * dy + dz * dz)
            speed2 = (u - room[V, 0, i]) ** 2 + (v - room[V, 1, i]) ** 2 + (w - room[V, 2, i]) ** 2
            gap, scale = r - radius, r if by.flat else r * r
            own = (speed2 * scale + (q + g * scale) * gap) / (gap * gap * scale)
            rate2[i] = max(rate2[i], own if gap > _SKIN * radius else np.inf)


@kernel
def _load(motion: Floats, rows: Integers, space: Floats) -> Floats:
    room = space[: PARTS * 3 * len(rows)].reshape((PARTS, 3, len(rows)))
    for place in range(len(rows)):
        for k in range(3):
            room[X, k, place], room[V, k, place] = (
                motion[0, rows[place], k],
                motion[1, rows[place], k],
            )
            room[CARRY, k, place] = room[OFFSET, k, place] = motion[2, rows[place], k]
    return room


@lean_kernel
def _near_a_wall(by: Attractors, room: Floats, place: int, h: float) -> bool:
    reach = h * (norm(column(room[V], 0, place)) + h * norm(column(room[A0], 0, place)))
    for wall in range(by.walls):
        code = geometry.wall_code(by.walls, wall)
        if geometry.gap(code, column(room[X], 0, place), by.wall_size)[0] < reach:
            return True
    return False


@lean_kernel
def _accept(own: Tracers, i: int, room: Floats, place: int, h: float, tolerance: float) -> bool:
    error2 = gain2 = 0.0
    for k in range(3):
        error2 += room[ERROR, k, place] ** 2
        gain2 += room[DV, k, place] ** 2 + (h * room[A0, k, place]) ** 2
        gain2 += (1e-4 * room[V, k, place]) ** 2  # Where forces cancel, the error is rounding.
    excess2 = error2 / (tolerance * tolerance * gain2) if error2 else 0.0
    if not excess2 <= 1:
        own.ideal[i] = 0.99 * h
        return False
    # A step that was cut short says nothing against a longer one.
    allowed = 0.85 * h * max(excess2, 1e-20) ** (-0.5 / (extrapolation.ORDER - 2))
    own.ideal[i] = max(allowed, own.ideal[i]) if h < own.ideal[i] / 2 else allowed
    m = own.motion
    for k in range(3):
        m[0, i, k], m[2, i, k] = two_sum(m[0, i, k], room[DX, k, place])
        m[1, i, k], m[3, i, k] = two_sum(m[1, i, k], m[3, i, k] + room[DV, k, place])
    return True


@kernel
def follow(
    by: Attractors, own: Tracers, start: float, span: float, tolerance: float, most: int
) -> bool:
    """Step toward the end of the span, `most` times. Says whether all have arrived or been left."""
    n, ticks = len(own.ideal), own.ticks
    space, rate2 = np.empty(PARTS * 3 * n), np.empty(n)
    due, chosen, strides = np.empty((3, n), np.int64)
    for _ in range(most):
        now = ticks.min()
        if now >= ARRIVED:
            return True
        count, time = 0, start + span * (now / ARRIVED)
        for i in range(n):
            due[count] = i
            count += ticks[i] == now
        _rates(by, time, _load(own.motion, due[:count], space), rate2)
        lengths = 0
        for place in range(count):
            i, stride = due[place], now & -now or ARRIVED
            own.ideal[i] = min(own.ideal[i], _REACH / math.sqrt(rate2[place]))
            while stride and span * (stride / ARRIVED) > own.ideal[i]:
                stride >>= 1
            strides[place], lengths = stride, lengths | stride
            if stride == 0:
                ticks[i] = TOUCHING if rate2[place] == np.inf and by.radius.any() else STUCK
        while lengths:
            stride, some = lengths & -lengths, 0
            lengths -= stride
            for place in range(count):
                chosen[some] = due[place]
                some += strides[place] == stride
            h = span * (stride / ARRIVED)
            room = _load(own.motion, chosen[:some], space)
            _attraction(by, time, room)
            for k in range(3):
                for place in range(some):
                    room[A0, k, place] = room[A, k, place]
            _step(by, time, h, room)
            for place in range(some):
                # Close to a body, the rounding of its path is all that the estimate would show.
                allowed = max(tolerance, _ROUNDING * span / h)
                ticks[chosen[place]] += stride * _accept(
                    own, chosen[place], room, place, h, allowed
                )
                if by.walls and _near_a_wall(by, room, place, h):
                    ticks[chosen[place]] = TOUCHING
    return bool(ticks.min() >= ARRIVED)


@kernel
def next_steps(by: Attractors, own: Tracers, rows: Integers) -> Floats:
    """The ideal steps of those tracers, shortened to what the bodies allow at time 0."""
    n, ideal = len(rows), own.ideal[rows]
    rate2 = np.empty(n)
    _rates(by, 0.0, _load(own.motion, rows, np.empty(PARTS * 3 * n)), rate2)
    for i in range(n):
        if rate2[i] < np.inf:
            ideal[i] = min(ideal[i], _REACH / math.sqrt(rate2[i]))
    return ideal
