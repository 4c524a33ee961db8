"""Individual steps for test particles, against the known paths of the bodies that act on them.

Steps are a span over a power of two, so those that are due together share a vector loop. Arrays
have a row for each axis, one more for the power if there is any, and a column for each particle.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jostle.core.compiled import (
    as_flag,
    as_int,
    kernel,
    lean_kernel,
    or_none,
    vector_kernel,
)
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    add_column,
    column,
    minus,
    norm,
    put,
    put_column,
    row,
    two_sum,
)
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.forces.compiled import (
    HARD,
    JUMP,
    RATES,
    SOFT,
    SWITCH,
    Compiled,
    Subset,
    picked,
)
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.integrators import extrapolation, perturbations
from jostle.sims.nbody.integrators.extrapolation import (
    A0,
    CARRY,
    DAMPING,
    DV,
    DX,
    ERROR,
    G0,
    OFFSET,
    PARTS,
    STIFF,
    A,
    B,
    U,
    V,
    X,
)
from jostle.sims.nbody.integrators.radau.path import ORIGIN, displacement, place_of, velocity
from jostle.sims.nbody.integrators.step_control import UNLIMITED

DEEPEST = 50
ARRIVED = 1 << DEEPEST  # in ticks
LEFT = ARRIVED + 1  # in place of the ticks of one that has met a surface, a switch or a singularity
_SUDDEN = 0.01  # of its step: a switch that is any nearer is left to Gauss–Radau
_STIFF_TOLERANCE = 1e-10
_REACH = 0.8  # of the time to cross the gap to a body, so that no step leaps past one
_ROUNDING = 3e-16
_SKIN = 0.02  # of a body's radius


class Attractors(NamedTuple):
    coefficients: Floats  # see `Path`
    starts: Floats  # of its steps
    lengths: Floats
    strength: Floats  # G m
    radius: Floats  # −∞ where particles pass through
    reach: Floats  # of their other forces
    rows: Integers
    softening2: float
    flat: bool
    origin: float  # the time from which `starts` count
    walls: int  # see `Colliders`
    wall_size: float


class Particles(NamedTuple):
    motion: Floats  # (N, 4, 3): position, velocity, and their compensations
    ideal: Floats  # the step that each should take next
    ticks: Integers  # how far each has come
    dissipated: Floats
    rows: Integers
    radius: Floats


class _Others(NamedTuple):
    """The forces but the attractors' gravity, on the particles and then the `near` attractors."""

    forces: Compiled
    near: Integers
    local: Floats  # room for their x, offset, v and a, with a row for each body
    found: Floats


class _Surroundings(NamedTuple):
    by: Attractors
    others: Any  # None if there are none


@lean_kernel
def _place(by: Attractors, time: float) -> tuple[int, float, float]:
    step = max(as_int(np.searchsorted(by.starts, time, side="right")) - 1, 0)
    return step, by.lengths[step], (time - by.starts[step]) / by.lengths[step]


@vector_kernel
def _attraction(by: Attractors, time: float, room: Floats) -> None:
    step, h, s = _place(by, time)
    c, count = by.coefficients[step], room.shape[2]
    x, y, z = room[X, 0], room[X, 1], room[X, 2]
    ox, oy, oz = room[OFFSET, 0], room[OFFSET, 1], room[OFFSET, 2]
    ax, ay, az, eps2 = room[A, 0], room[A, 1], room[A, 2], by.softening2 + LEAST_R2
    ax[:], ay[:], az[:] = 0.0, 0.0, 0.0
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


@vector_kernel
def _gather(by: Attractors, own: _Others, time: float, room: Floats, part: int) -> None:
    """Into `local`, with the velocities from that `part`, if it is one."""
    step, h, s = _place(by, time)
    c, count = by.coefficients[step], room.shape[2]
    x, offset, v, a = own.local[0], own.local[1], own.local[2], own.local[3]
    for i in range(np.uint64(count)):
        put(offset, i, column(room[OFFSET], 0, i))
    for i in range(np.uint64(count if part else 0)):
        put(v, i, column(room[part], 0, i))
        put(a, i, (0.0, 0.0, 0.0))
    for place, j in enumerate(own.near):
        for k in range(3):
            x[count + place, k] = c[ORIGIN, j, k]
            offset[count + place, k] = displacement(c, h, s, j, k)
            v[count + place, k], a[count + place, k] = velocity(c, s, j, k), 0.0


@lean_kernel
def _add_steady(by: Attractors, own: Any, time: float, room: Floats) -> None:
    if own is not None and own.forces.steady:
        _gather(by, own, time, room, as_int(0))
        perturbations.pull(own.forces, own.local[0], own.local[1], own.local[3])
        for i in range(np.uint64(room.shape[2])):
            add_column(room[A], 0, i, 1.0, row(own.local[3], i))
    for i in range(np.uint64(room.shape[2] * (room.shape[1] > 3))):
        room[A, 3, i] = 0.0


@lean_kernel
def _set_moving(by: Attractors, own: Any, time: float, room: Floats) -> None:
    if own is not None:
        _gather(by, own, time, room, as_int(U))
        x, offset, v, a = own.local[0], own.local[1], own.local[2], own.local[3]
        perturbations.push(own.forces, x, offset, v, by.origin + time, a)
        for i in range(np.uint64(room.shape[2])):
            put_column(room[B], 0, i, row(a, i))
        for i in range(np.uint64(room.shape[2] * (room.shape[1] > 3))):
            room[B, 3, i] = own.forces.power[i]


@lean_kernel
def _pull(own: _Surroundings, time: float, room: Floats) -> None:
    _attraction(own.by, time, room)
    _add_steady(own.by, own.others, time, room)


@lean_kernel
def _push(own: _Surroundings, time: float, room: Floats) -> None:
    _set_moving(own.by, own.others, time, room)


_begin, _find_damping, _step = extrapolation.stepper(_pull, _push)


@vector_kernel
def _rates(by: Attractors, time: float, room: Floats, radius: Floats, rate2: Floats) -> None:
    """The inverse square of the time to fly or fall to any body; infinite close to its surface."""
    step, h, s = _place(by, time)
    c, count = by.coefficients[step], room.shape[2]
    rate2[:count] = 0.0
    for j in range(len(by.strength)):
        xj, yj, zj = c[ORIGIN, j, 0], c[ORIGIN, j, 1], c[ORIGIN, j, 2]
        px, py = displacement(c, h, s, j, 0), displacement(c, h, s, j, 1)
        pz = displacement(c, h, s, j, 2)
        u, v, w = velocity(c, s, j, 0), velocity(c, s, j, 1), velocity(c, s, j, 2)
        q, own_radius, eps2 = abs(by.strength[j]), by.radius[j], by.softening2 + LEAST_R2
        for i in range(np.uint64(count)):
            dx = (xj - room[X, 0, i]) + (px - room[CARRY, 0, i])
            dy = (yj - room[X, 1, i]) + (py - room[CARRY, 1, i])
            dz = (zj - room[X, 2, i]) + (pz - room[CARRY, 2, i])
            contact = max(own_radius + radius[i], 0.0)
            r = math.sqrt((LEAST_R2 if contact else eps2) + dx * dx + dy * dy + dz * dz)
            speed2 = (u - room[V, 0, i]) ** 2 + (v - room[V, 1, i]) ** 2 + (w - room[V, 2, i]) ** 2
            gap, scale = r - contact, r if by.flat else r * r
            push = (
                abs(room[A0, 0, i]) + abs(room[A0, 1, i]) + abs(room[A0, 2, i]) if contact else 0.0
            )
            own = (speed2 * scale + (q + push * scale) * gap) / (gap * gap * scale)
            own = own if gap > _SKIN * contact else np.inf
            rate2[i] = max(rate2[i], own if q + contact else 0.0)


@kernel
def _load(own: Particles, chosen: Integers, axes: int, space: Floats) -> Floats:
    room = space[: PARTS * axes * len(chosen)].reshape((PARTS, axes, len(chosen)))
    for place, i in enumerate(chosen):
        put_column(room[X], 0, place, row(own.motion[i], 0))
        put_column(room[V], 0, place, row(own.motion[i], 1))
        put_column(room[CARRY], 0, place, row(own.motion[i], 2))
        if axes > 3:
            room[X, 3, place] = room[V, 3, place] = room[CARRY, 3, place] = 0.0
    return room


@or_none
@kernel
def _others(
    tables: Any, by: Attractors, own: Particles, chosen: Integers, time: float, h: float
) -> _Others:
    """With the other forces of the attractors that may come within reach in a time `h`."""
    step, length, s = _place(by, time)
    c, count, some, paired = by.coefficients[step], len(chosen), 0, 0
    near, rows = np.empty(len(by.rows), np.int64), np.empty(count + len(by.rows), np.int64)
    pairs = np.empty(((count + len(by.rows)) * np.count_nonzero(by.reach), 2), np.int64)
    for j in range(len(by.rows)):
        there, moving, before = place_of(c, length, s, j), row(c[1], j), paired
        for place in range(count if by.reach[j] else 0):
            motion = own.motion[chosen[place]]
            travel = 2 * h * norm(minus(row(motion, 1), moving)) * tables.steady
            pairs[paired, 0], pairs[paired, 1] = count + some, place
            paired += norm(minus(row(motion, 0), there)) < by.reach[j] + travel
        if paired > before:
            for other in range(some):
                pairs[paired, 0], pairs[paired, 1], paired = count + some, count + other, paired + 1
            near[some], rows[count + some], some = j, by.rows[j], some + 1
    local = np.zeros((4, count + some, 3))
    for place, i in enumerate(chosen):
        rows[place] = own.rows[i]
        put(local[0], place, row(own.motion[i], 0))
    subset = Subset(
        rows[: count + some], pairs[:paired], as_flag(True), as_flag(False), as_flag(False)
    )
    forces = perturbations.restricted(tables, subset)
    return _Others(forces, near[:some], local, np.zeros((count + some, RATES)))


@lean_kernel
def _is_moving(tables: Any) -> bool:
    if tables is None:
        return False
    return bool(tables.moving)


@lean_kernel
def _near_a_wall(by: Attractors, room: Floats, place: int, radius: float, h: float) -> bool:
    reach = h * (norm(column(room[V], 0, place)) + h * norm(column(room[A0], 0, place)))
    for wall in range(by.walls):
        code = geometry.wall_code(by.walls, wall)
        if geometry.gap(code, column(room[X], 0, place), by.wall_size - radius)[0] < reach:
            return True
    return False


@lean_kernel
def _accept(
    own: Particles, i: int, room: Floats, place: int, h: float, control: tuple[float, bool, bool]
) -> bool:
    (tolerance, perturbed, stiff), error2, gain2 = control, 0.0, 0.0
    # Where forces cancel, the error is rounding.
    floor = (1.0 if stiff else 1e-2) if perturbed else 1e-4
    for k in range(3):
        error2 += room[ERROR, k, place] ** 2
        gain2 += room[DV, k, place] ** 2 + (0.0 if stiff else h * room[A0, k, place]) ** 2
        gain2 += (floor * room[V, k, place]) ** 2
        gain2 += (perturbed * 1e-16 * room[X, k, place] / (h * tolerance)) ** 2
    excess2 = error2 / (tolerance * tolerance * gain2) if error2 else 0.0
    if not excess2 <= 1:
        own.ideal[i] = 0.99 * h
        return False
    # A step that was cut short says nothing against a longer one.
    allowed = h * extrapolation.growth(excess2, stiff)
    own.ideal[i] = max(allowed, own.ideal[i]) if h < own.ideal[i] / 2 else allowed
    m = own.motion[i]
    for k in range(3):
        m[0, k], m[2, k] = two_sum(m[0, k], room[DX, k, place])
        m[1, k], m[3, k] = two_sum(m[1, k], m[3, k] + room[DV, k, place])
    own.dissipated[i] += room[DV, 3, place] if room.shape[1] > 3 else 0.0
    return True


@lean_kernel
def _shorten(
    by: Attractors, others: Any, due: Integers, time: float, room: Floats, out: Floats
) -> None:
    """The steps in `out`, for the other forces: to 0 to leave one, and negative if it is stiff."""
    if others is None:
        return
    _gather(by, others, time, room, as_int(V))
    local, found, damped = others.local, others.found, False
    x, offset, v, a = local[0], local[1], local[2], local[3]
    for i in range(len(due)):
        put(a, i, column(room[A0], 0, i))
    perturbations.time_scales(others.forces, x, offset, v, by.origin + time, a, found)
    for place in range(len(due) * others.forces.moving):
        damped |= found[place, HARD] * out[place] > STIFF
    if damped:
        _find_damping(_Surroundings(by, others), time, room, len(due), len(due))
    for place in range(len(due)):
        h = min(out[place], 4 * TURN / found[place, SOFT])
        edge = TURN / max(found[place, SWITCH], found[place, JUMP])
        h = min(h, edge) if edge > _SUDDEN * h or h > UNLIMITED / 2 else 0.0
        stiff = damped and max(column(room[DAMPING], 0, place)) * h > 2 * STIFF
        out[place] = -h if stiff else min(h, 2.5 / found[place, HARD])


@kernel
def follow(
    by: Attractors, tables: Any, own: Particles, span: float, tolerance: float, axes: int, most: int
) -> bool:
    """Step toward the end of the span, `most` times. Says whether all have arrived or been left.

    With no times, it only shortens each one's `ideal` to what is allowed at the start.
    """
    n, ticks, moving = len(own.ideal), own.ticks, _is_moving(tables)
    space, spare, longest = np.empty(PARTS * axes * n), np.empty(PARTS * axes * n), np.empty(n)
    due, chosen, places = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    strides = np.empty(n, np.int64)
    for _ in range(max(most, 1)):
        now = ticks.min()
        if now >= ARRIVED:
            return True
        count, time, widest, ahead = 0, span * (now / ARRIVED), now & -now or ARRIVED, 0.0
        for i in range(n):
            due[count] = i
            count += ticks[i] == now
            ahead = max(ahead, own.ideal[i] if ticks[i] == now else 0.0)
        ahead = min(ahead, span * (widest / ARRIVED))
        first = _load(own, due[:count], axes, spare)
        around = _Surroundings(by, _others(tables, by, own, due[:count], time, ahead))
        _begin(around, time, first, moving)
        _rates(by, time, first, picked(own.radius, due[:count]), longest)
        for place in range(count):
            i = due[place]
            longest[place] = own.ideal[i] = min(own.ideal[i], _REACH / math.sqrt(longest[place]))
        _shorten(by, around.others, due[:count], time, first, longest)
        if not most:
            for i in range(n):
                own.ideal[i] = abs(longest[i]) or own.ideal[i]
            return False
        for place in range(count):
            stride = widest
            while stride and span * (stride / ARRIVED) > abs(longest[place]):
                stride >>= 1
            h, radius = span * (stride / ARRIVED), own.radius[due[place]]
            if by.walls and _near_a_wall(by, first, place, radius, h):
                stride = 0
            strides[place] = stride if longest[place] > 0 else -stride
            ticks[due[place]] = now if stride else LEFT
        for leading in range(count):
            stride, some = strides[leading], 0
            for place in range(leading, count if stride else 0):
                if strides[place] == stride:
                    chosen[some], places[some] = due[place], place
                    strides[place], some = 0, some + 1
            if not some:
                continue
            h, stiff, room = span * (abs(stride) / ARRIVED), stride < 0, first
            if some < count:
                room = _load(own, chosen[:some], axes, space)
                around = _Surroundings(by, _others(tables, by, own, chosen[:some], time, h))
                for part in (as_int(A0), as_int(G0), as_int(DAMPING)):
                    for k in range(axes):
                        for place in range(some):
                            room[part, k, place] = first[part, k, places[place]]
            _step(around, time, h, room, moving, stiff)
            # Close to a body, the rounding of its path is all that the estimate would show.
            allowed = max(
                tolerance, _STIFF_TOLERANCE * stiff, _ROUNDING * span / h * (len(by.rows) > 0)
            )
            control = allowed, tables is not None, stiff
            for place in range(some):
                if _accept(own, chosen[place], room, place, h, control):
                    ticks[chosen[place]] += abs(stride)
    return bool(ticks.min() >= ARRIVED)
