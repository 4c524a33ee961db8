"""Individual steps for test particles, against the known paths of the bodies that act on them.

Steps are a span over a power of two, so those that are due together share a vector loop. Where
nothing changes with time they needn't be together, and each takes the very step that suits it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Floats3D, Floats4D, Integers1D
from jostle.core.compiled import (
    as_flag,
    as_int,
    called_kernel,
    entry,
    kernel,
    lean_kernel,
    or_none,
    vector_kernel,
)
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.numerics import one_step
from jostle.numerics.one_step import A0, CARRY, DAMPING, DV, DX, ERROR, OFFSET, PARTS, B, H, U, V, X
from jostle.numerics.vectors import (
    minus,
    norm,
    put,
    put_column,
    row,
    two_sum,
)
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.forces import Compiled, is_full
from jostle.sims.nbody.forces.compiled import (
    HARD,
    JUMP,
    RATES,
    SOFT,
    SWITCH,
    Subset,
    picked,
)
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.integrators import perturbations
from jostle.sims.nbody.integrators.radau.path import ORIGIN, displacement, place_of, velocity
from jostle.sims.nbody.integrators.step_control import UNLIMITED

DEEPEST = 50
ARRIVED = 1 << DEEPEST  # in ticks
_LEAST_STRIDE = 1 << 10  # Any shorter, and the step would be too coarsely chosen.
LEFT = ARRIVED + 1  # in place of the ticks of one that has met a surface, a switch or a singularity
_SUDDEN = 0.01  # of its step: a switch that is any nearer is left to Gauss–Radau
_STIFF_TOLERANCE = 1e-10
_REACH = 0.8  # of the time to cross the gap to a body, so that no step leaps past one
_ROUNDING = 3e-16
_DEEP, _DEEPEST_TOLERANCE = 0.1, 1e-12  # see `_rates`
_SKIN = 0.02  # of a body's radius


class Attractors(NamedTuple):
    coefficients: Floats4D  # see `Path`
    starts: Floats1D  # of its steps
    lengths: Floats1D
    strength: Floats1D  # G m
    radius: Floats1D  # −∞ where particles pass through
    reach: Floats1D  # of their other forces
    rows: Integers1D
    softening2: float
    flat: bool
    origin: float  # the time from which `starts` count
    walls: Floats2D  # see `Colliders`
    timeless: bool  # whether they stand still, and no force changes by the clock


class Particles(NamedTuple):
    x: Floats2D  # These three are of all the bodies.
    v: Floats2D
    radius: Floats1D
    rows: Integers1D
    compensation: Floats3D  # (N, 2, 3)
    ideal: Floats1D  # the step that each should take next
    longest: Floats1D  # that its surroundings last allowed, whatever its error
    ticks: Integers1D  # how far each has come
    dissipated: Floats1D  # empty if there is no power to follow


class _Others(NamedTuple):
    """The forces but the attractors' gravity, on the particles and then the `near` attractors."""

    forces: Compiled
    near: Integers
    found: Floats


class _Surroundings(NamedTuple):
    """The rows of a step's room are the particles, the attractors that are near, and the power."""

    by: Attractors
    others: Any  # None if there are none
    wide: Floats  # a column for each particle: place, velocity, radius, offset and acceleration


@lean_kernel
def _place(by: Attractors, time: float) -> tuple[int, float, float]:
    step = max(as_int(np.searchsorted(by.starts, time, side="right")) - 1, 0)
    return step, by.lengths[step], (time - by.starts[step]) / by.lengths[step]


@vector_kernel
def _attract(by: Attractors, time: float, offset: Floats, wide: Floats, a: Floats) -> None:
    step, h, s = _place(by, time)
    c, count, eps2 = by.coefficients[step], np.uint64(wide.shape[1]), by.softening2 + LEAST_R2
    x, y, z, ox, oy, oz = wide[0], wide[1], wide[2], wide[7], wide[8], wide[9]
    ax, ay, az = wide[10], wide[11], wide[12]
    for i in range(count):
        (ox[i], oy[i], oz[i]), (ax[i], ay[i], az[i]) = row(offset, i), row(a, i)
    for j in range(len(by.strength)):
        xj, yj, zj, q = c[ORIGIN, j, 0], c[ORIGIN, j, 1], c[ORIGIN, j, 2], by.strength[j]
        px, py = displacement(c, h, s, j, 0), displacement(c, h, s, j, 1)
        pz = displacement(c, h, s, j, 2)
        for i in range(count if q else np.uint64(0)):
            dx, dy = (xj - x[i]) + (px - ox[i]), (yj - y[i]) + (py - oy[i])
            dz = (zj - z[i]) + (pz - oz[i])
            w = pair_force(q, eps2 + dx * dx + dy * dy + dz * dz, by.flat)
            ax[i] += w * dx
            ay[i] += w * dy
            az[i] += w * dz
    for i in range(count):
        put(a, i, (ax[i], ay[i], az[i]))


@lean_kernel
def _with_near(by: Attractors, others: _Others, time: float, room: Floats, moving: bool) -> int:
    """Put those in their rows, and return how many bodies there are."""
    step, h, s = _place(by, time)
    c, bodies = by.coefficients[step], len(others.found)
    for place, j in enumerate(others.near):
        i = bodies - len(others.near) + place
        for k in range(3):
            room[X, i, k], room[OFFSET, i, k] = c[ORIGIN, j, k], displacement(c, h, s, j, k)
            if moving:  # Else Nyström's stages have that part.
                room[U, i, k] = velocity(c, s, j, k)
    return bodies


@lean_kernel
def _set_steady(by: Attractors, others: Any, time: float, room: Floats, a: Floats) -> None:
    n = 0
    if others is not None and others.forces.steady:
        n = _with_near(by, others, time, room, as_flag(False))
        perturbations.pull(others.forces, room[X, :n], room[OFFSET, :n], a[:n])
    a[n:].reshape(a[n:].size)[:] = 0.0


@lean_kernel
def _set_moving(by: Attractors, others: Any, time: float, room: Floats) -> None:
    if others is not None:
        n, b = _with_near(by, others, time, room, as_flag(True)), room[B].reshape(room[B].size)
        b[:] = 0.0
        given = room[X, :n], room[OFFSET, :n], room[U, :n], by.origin + time, room[B, :n]
        perturbations.push(others.forces, *given)
        for i in range(np.uint64(min(n, len(b) - 3 * n))):
            b[np.uint64(3 * n) + i] = others.forces.power[i]


@called_kernel
def _pull(own: _Surroundings, time: float, room: Floats, part: int) -> None:
    _set_steady(own.by, own.others, time, room, room[part])
    if len(own.by.strength):
        _attract(own.by, time, room[OFFSET], own.wide, room[part])


@called_kernel
def _push(own: _Surroundings, time: float, room: Floats) -> None:
    _set_moving(own.by, own.others, time, room)


_begin, _find_damping, _by_a_pair, _by_extrapolation = one_step.stepper(_pull, _push)


@vector_kernel
def _rates(
    by: Attractors, time: float, wide: Floats, a: Floats, rate2: Floats, care: Floats
) -> None:
    """The inverse square of the time to fly or fall to any body; infinite close to its surface.

    `care` is a factor on the tolerance. Deep in a narrow orbit, an error is a share of the
    potential energy, which is far above the orbit's own.
    """
    step, h, s = _place(by, time)
    c, count, eps2 = by.coefficients[step], np.uint64(wide.shape[1]), by.softening2 + LEAST_R2
    for i in range(count):
        rate2[i], care[i], wide[10, i] = 0.0, 1.0, abs(a[i, 0]) + abs(a[i, 1]) + abs(a[i, 2])
    for j in range(len(by.strength)):
        (x, y, z), q, radius = place_of(c, h, s, j), abs(by.strength[j]), by.radius[j]
        u, v, w = velocity(c, s, j, 0), velocity(c, s, j, 1), velocity(c, s, j, 2)
        inverse = 1 / q if q and not by.flat else 0.0
        for i in range(count):
            dx, dy, dz = x - wide[0, i], y - wide[1, i], z - wide[2, i]
            contact = max(radius + wide[6, i], 0.0)
            r = math.sqrt((LEAST_R2 if contact else eps2) + dx * dx + dy * dy + dz * dz)
            speed2 = (u - wide[3, i]) ** 2 + (v - wide[4, i]) ** 2 + (w - wide[5, i]) ** 2
            gap, scale, push = r - contact, r if by.flat else r * r, wide[10, i] if contact else 0.0
            own = (speed2 * scale + (q + push * scale) * gap) / (gap * gap * scale)
            own = own if gap > _SKIN * contact else np.inf
            rate2[i] = max(rate2[i], own if q + contact else 0.0)
            care[i] = min(care[i], abs(2 - speed2 * r * inverse) * 10 if inverse else 1.0)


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
            i = own.rows[chosen[place]]
            travel = 2 * h * norm(minus(row(own.v, i), moving)) * tables.steady
            pairs[paired, 0], pairs[paired, 1] = count + some, place
            paired += norm(minus(row(own.x, i), there)) < by.reach[j] + travel
        if paired > before:
            for other in range(some):
                pairs[paired, 0], pairs[paired, 1], paired = count + some, count + other, paired + 1
            near[some], rows[count + some], some = j, by.rows[j], some + 1
    for place, i in enumerate(chosen):
        rows[place] = own.rows[i]
    yes = as_flag(True)
    subset = Subset(rows[: count + some], pairs[:paired], yes, not yes, not yes)
    forces = perturbations.restricted(tables, subset)
    return _Others(forces, near[:some], np.zeros((count + some, RATES)))


@called_kernel
def _fill(own: Particles, chosen: Integers, room: Floats, wide: Floats) -> None:
    for place, i in enumerate(chosen):
        x, v = row(own.x, own.rows[i]), row(own.v, own.rows[i])
        put(room[X], place, x)
        put(room[V], place, v)
        put(room[CARRY], place, row(own.compensation[i], 0))
        put_column(wide, 0, place, x)
        put_column(wide, 3, place, v)
        wide[6, place] = own.radius[own.rows[i]]
    for place in range(len(chosen), room.shape[1]):
        for part in (X, CARRY, V, H, DAMPING):
            put(room[part], place, (0.0, 0.0, 0.0))


@kernel
def _begun(
    by: Attractors, others: Any, own: Particles, chosen: Integers, time: float, space: Floats
) -> tuple[_Surroundings, Floats, bool]:
    """Also the room for their step, and whether a force depends on velocity or time."""
    count, rows, moving = len(chosen), len(chosen), as_flag(False)
    if others is not None:
        rows, moving = len(others.found), others.forces.moving
    rows += (count + 2) // 3 * (len(own.dissipated) > 0)
    room = space[: PARTS * 3 * rows].reshape((PARTS, rows, 3))
    around = _Surroundings(by, others, space[room.size :][: 13 * count].reshape((13, count)))
    _fill(own, chosen, room, around.wide)
    _begin(around, time, room, moving)
    return around, room, moving


@lean_kernel
def _near_a_wall(by: Attractors, room: Floats, place: int, radius: float, h: float) -> bool:
    reach = h * (norm(row(room[V], place)) + h * norm(row(room[A0], place)))
    return geometry.clear_of_walls(by.walls, row(room[X], place), radius) < reach


@lean_kernel
def _accept(
    own: Particles, i: int, room: Floats, place: int, tolerance: float, kind: tuple[bool, bool]
) -> bool:
    (perturbed, stiff), h, error2, gain2 = kind, room[H, place, 0], 0.0, 0.0
    # Where forces cancel, the error is rounding.
    floor = (1.0 if stiff else 1e-2) if perturbed else 1e-4
    for k in range(3):
        error2 += room[ERROR, place, k] ** 2
        gain2 += room[DV, place, k] ** 2 + (0.0 if stiff else h * room[A0, place, k]) ** 2
        gain2 += (floor * room[V, place, k]) ** 2
        gain2 += (room[X, place, k] * (perturbed * 1e-16 / (h * tolerance))) ** 2
    excess2 = error2 / (tolerance * tolerance * gain2) if error2 else 0.0
    # A step that was cut short says nothing against a longer one.
    allowed, short = h * one_step.growth(excess2, stiff), h < own.ideal[i] / 2 and excess2 <= 1
    own.ideal[i] = max(allowed, own.ideal[i]) if short else allowed
    x, v, carry = own.x[own.rows[i]], own.v[own.rows[i]], own.compensation[i]
    for k in range(3 if excess2 <= 1 else 0):
        x[k], carry[0, k] = two_sum(x[k], room[DX, place, k])
        v[k], carry[1, k] = two_sum(v[k], carry[1, k] + room[DV, place, k])
    return bool(excess2 <= 1)


@lean_kernel
def _shorten(
    around: _Surroundings, others: Any, time: float, room: Floats, out: Floats, limits: Floats
) -> None:
    """The steps in `out`, for the other forces: to 0 to leave one, and negative if it is stiff."""
    if others is None:
        return
    n, found, damped = _with_near(around.by, others, time, room, as_flag(True)), others.found, False
    given = room[X, :n], room[OFFSET, :n], room[U, :n], around.by.origin + time, room[A0, :n]
    perturbations.time_scales(others.forces, *given, found)
    for place in range(len(out) * others.forces.moving):
        damped |= found[place, HARD] * out[place] > one_step.STIFF / 4
    if damped:
        _find_damping(around, time, room, len(out))
    for place in range(len(out)):
        h = min(out[place], 4 * TURN / found[place, SOFT])
        edge = TURN / max(found[place, SWITCH], found[place, JUMP])
        h = min(h, edge) if edge > _SUDDEN * h or h > UNLIMITED / 2 else 0.0
        damping, hard = max(row(room[DAMPING], place)) if damped else 0.0, found[place, HARD]
        out[place] = -h if damping * h > 2 * one_step.STIFF else min(h, 2.5 / hard)
        rate = max(found[place, SOFT] / (4 * TURN), hard / 2.5 if hard > 2 * damping else 0.0)
        limits[place] = min(limits[place], 1 / rate)


@lean_kernel
def _stride(ticks: int, longest: float, timeless: bool) -> int:
    """The ticks of the next step, which may be `longest` as a share of the span."""
    if timeless:
        left = ARRIVED - ticks
        return int(left / max(np.ceil(left / (longest * ARRIVED)), 1.0))
    stride = ticks & -ticks or ARRIVED
    while stride and stride > longest * ARRIVED:
        stride >>= 1
    return stride


@lean_kernel
def _rounding(by: Attractors, stride: float) -> float:
    """Close to a body that moves, the rounding of its path is all that an estimate would show."""
    return 0.0 if by.timeless or not len(by.rows) else _ROUNDING * ARRIVED / abs(stride)


@called_kernel
def _plan(
    around: _Surroundings,
    own: Particles,
    due: Integers,
    time: float,
    span: float,
    room: Floats,
    out: Floats,
) -> None:
    """Rows of `out`: each one's stride (0 to leave it, negative if it is stiff), and its care."""
    by, longest, care, limits = around.by, out[0, : len(due)], out[1], out[2]
    _rates(by, time, around.wide, room[A0], limits, care)
    for place, i in enumerate(due):
        limits[place] = min(_REACH / math.sqrt(limits[place]), UNLIMITED)
        longest[place] = own.ideal[i] = min(own.ideal[i], limits[place])
    _shorten(around, around.others, time, room, longest, limits)
    for place, i in enumerate(due):
        own.longest[i] = limits[place]
        stride = _stride(own.ticks[i], abs(longest[place]) / span, by.timeless) if span else 1
        if len(by.walls) and _near_a_wall(
            by, room, place, around.wide[6, place], span * stride / ARRIVED
        ):
            stride = 0
        if stride < _LEAST_STRIDE * bool(span):
            stride = 0
        if care[place] < _DEEP and span and _rounding(by, float(stride)) > _DEEPEST_TOLERANCE:
            stride = 0
        longest[place] = math.copysign(stride, longest[place])
        own.ticks[i] = own.ticks[i] if stride else LEFT


@called_kernel
def _alike(planned: Floats, count: int, timeless: bool, places: Integers) -> int:
    """Copy the plans of some that can step together to the next two rows, and list their places."""
    some = 0
    for place in range(count):
        stride, first = planned[0, place], planned[2, 0]
        if stride and (not some or stride == first or (timeless and stride * first > 0)):
            planned[2, some], planned[3, some], planned[0, place] = stride, planned[1, place], 0.0
            places[some], some = place, some + 1
    return some


@or_none
@called_kernel
def _moving_step(_: Any, around: _Surroundings, time: float, room: Floats, stiff: bool) -> None:
    _by_extrapolation(around, time, room, stiff)


@called_kernel
def _step(
    around: _Surroundings,
    own: Particles,
    chosen: Integers,
    planned: Floats,
    room: Floats,
    given: tuple[float, float, float, bool],
) -> None:
    (time, span, tolerance, moving), strides, stiff = given, planned[2], planned[2, 0] < 0
    flat, lossy = room.reshape((PARTS, room[0].size)), len(own.dissipated) > 0
    power = flat.shape[1] - (len(chosen) + 2) // 3 * 3  # where it begins
    for place in range(len(chosen)):
        h = span * (abs(strides[place]) / ARRIVED)
        put(room[H], place, (h, h, h))
        if lossy:
            flat[H, power + place] = h
    if moving:
        _moving_step(around.others, around, time, room, stiff)
    else:
        _by_a_pair(around, time, room, as_flag(False))
    for place, i in enumerate(chosen):
        allowed = max(tolerance * planned[3, place], 1e-15, _rounding(around.by, strides[place]))
        allowed = max(allowed, _STIFF_TOLERANCE * stiff)
        if _accept(own, i, room, place, allowed, (around.others is not None, stiff)):
            own.ticks[i] += int(abs(strides[place]))
            if lossy:
                own.dissipated[i] += flat[DV, power + place]


@entry(only=is_full)
def follow(
    by: Attractors,
    tables: Compiled | None,
    own: Particles,
    tile: Integers1D,
    goal: tuple[float, float, int],
) -> bool:
    """Step toward the end of a span, to a tolerance, so many times. Says whether all are done.

    With no span, it only finds each one's `longest`.
    """
    (span, tolerance, most), n, ticks, ideal = goal, len(tile), own.ticks, own.ideal
    space = np.empty((2, PARTS * (4 * n + 3 * len(by.rows) + 3) + 13 * n))
    planned = np.empty((4, n))
    due, places = np.empty(n, np.int64), np.empty(n, np.int64)
    timeless = by.timeless
    for _ in range(most):
        now, count, ahead = ARRIVED, 0, 0.0
        for i in tile:
            now = min(now, ticks[i])
        if now == ARRIVED:
            return True
        for i in tile:
            if ticks[i] == now or (timeless and ticks[i] < ARRIVED):
                due[count], count, ahead = i, count + 1, max(ahead, ideal[i])
        time = span * (now / ARRIVED)
        ahead = min(ahead, span * (1.0 if timeless else (now & -now or ARRIVED) / ARRIVED))
        others = _others(tables, by, own, due[:count], time, ahead)
        around, first, moving = _begun(by, others, own, due[:count], time, space[0])
        _plan(around, own, due[:count], time, span, first, planned)
        if not span:
            return True
        given, some = (time, span, tolerance, moving), _alike(planned, count, timeless, places)
        if some == count:
            _step(around, own, due[:count], planned, first, given)
        while 0 < some < count:
            chosen = picked(due, places[:some])
            fewer, room, _ = _begun(
                by, _others(tables, by, own, chosen, time, ahead), own, chosen, time, space[1]
            )
            for place in range(some if planned[2, 0] < 0 else 0):
                put(room[DAMPING], place, row(first[DAMPING], places[place]))
            _step(fewer, own, chosen, planned, room, given)
            some = _alike(planned, count, timeless, places)
    return False
