"""Adaptive Gauss–Radau steps, as in IAS15 (Rein and Spiegel 2015), that end on each collision."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Floats3D, Floats4D, Integers1D, Integers2D
from jostle.core.compiled import as_int, entry, kernel, lean_kernel
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import between, dot, norm, put, row, separation, times, two_sum
from jostle.sims.nbody.contact import geometry, impact
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.forces import (
    Compiled,
    accelerate,
    accelerate_moving,
    is_moving,
    long_range,
    optional,
    quickest,
    rates,
    tide,
)
from jostle.sims.nbody.forces.compiled import HARD, JUMP, RATES, SOFT, SWITCH
from jostle.sims.nbody.integrators import kepler, step_control
from jostle.sims.nbody.integrators.radau.path import (
    DEGREE,
    LENGTH,
    ORIGIN,
    START,
    START_COMPENSATION,
    Path,
    fill_chord,
    fill_losses,
    fill_powers,
)
from jostle.sims.nbody.integrators.radau.regularised import follow_pair
from jostle.sims.nbody.integrators.radau.series import SeriesWorkspace, predict, solve, workspace
from jostle.sims.nbody.integrators.step_control import CEILING, crossing_time, least_step

_GROWTH = 4.0
_LOWEST_BOUNCE = 1e-6  # of a contact's size; anything lower is a body coming to rest
_MOST_SHORT_STEPS = 400
_CHATTER = 1e-3  # of the step that a body would take if it didn't keep crossing a jump
_PLUNGING = 1e-7  # of the longest step: any deeper, and rounding would spoil the energy
_SETTLED = 1e-4  # of a velocity: the most that a step bends it by, once quick drag is done
_CLEAR = 400  # steps to the nearest contact, for an implicit method to be worth taking up
GOING, MERGED, RESTING, CHATTERING, STUCK, STRUCK, STIFF = range(7)
_TIME, _TIME_COMPENSATION, _LAST, _LONGEST, _CEILING, _DISSIPATED = range(6)
_STEPS, _COLLISIONS, _SHORT_STEPS = range(3)


class Progress(NamedTuple):
    """All that steps change."""

    motion: Floats3D  # (4, N, 3): positions, velocities, and their compensations
    series: Floats2D
    clock: Floats1D
    counts: Integers1D


class Kept(NamedTuple):
    """The `Progress` before each of several steps."""

    motion: Floats4D
    series: Floats3D
    clock: Floats2D
    counts: Integers2D


class Bounds(NamedTuple):
    limit: float
    clip: bool  # whether to end on the limit
    most: int
    dt: float  # 0 where the step adapts
    angle: float  # of the shortest time scale; at TURN the series' error is below rounding
    origin: float  # the time at which the clock is 0
    wall_size: float
    rods: bool  # whether to stop short of each bounce, which rods change
    watchful: bool  # whether to stop if drag has made the equations stiff
    first: float  # the share of its ideal that a run's first step takes, under an optional term
    stalled: float  # the share of the longest step at which to give up


@lean_kernel
def _keep(now: Progress, kept: Kept, place: int) -> None:
    for i in range(now.motion.size):
        kept.motion[place].flat[i] = now.motion.flat[i]
    for i in range(now.series.size):
        kept.series[place].flat[i] = now.series.flat[i]
    for i in range(len(now.clock)):
        kept.clock[place, i] = now.clock[i]
    for i in range(len(now.counts)):
        kept.counts[place, i] = now.counts[i]


@kernel
def _first_contact(
    x: Floats,
    v: Floats,
    compensation: Floats,
    h: float,
    work: SeriesWorkspace,
    colliders: Colliders,
    contacts: Integers,
) -> tuple[float, int]:
    """The share of the step at which the first contact comes, and which it is."""
    radius, reach = colliders.radius, np.zeros(len(x))
    terms, path = np.empty((DEGREE + 1, len(x), 3)), np.empty((DEGREE + 1, 3))
    fill_powers(v, h, work, terms)
    for i in range(len(x)):
        for power in range(1, DEGREE + 1):
            reach[i] += h * norm(row(terms[power], i))

    first, which = geometry.NEVER, -1
    for c in range(len(contacts)):
        i, j = contacts[c, 0], contacts[c, 1]
        p = separation(x, compensation[0], i, j)
        distance = geometry.reach_of(radius, i, j)
        if geometry.gap(colliders.walls, j, p, distance)[0] > reach[i] + (
            reach[j] if j >= 0 else 0.0
        ):
            continue
        put(path, 0, p)
        for power in range(1, DEGREE + 1):
            put(path, power, times(h, between(terms[power], i, j)))
        t = geometry.time_of_impact(path, colliders.walls, j, distance, colliders.merge and j >= 0)
        if t < first:
            first, which = t, c
    return first, which


@entry
def collide(
    x: Floats2D,
    v: Floats2D,
    offset: Floats2D,
    a: Floats2D,
    colliders: Colliders,
    contacts: Integers2D,
    which: int,
) -> tuple[int, float, bool]:
    """Bounce that contact, and any that close with it.

    Returns the collisions between bodies, the energy dissipated, and whether that one now rests.
    """
    log, count, hits = np.empty((len(contacts), impact.WIDTH), np.float64), 0, 0
    for k in range(len(contacts)):
        c = (which + 1 + k) % len(contacts)  # so that the last is `which`
        i, j = contacts[c, 0], contacts[c, 1]
        p, reach = separation(x, offset, i, j), geometry.reach_of(colliders.radius, i, j)
        width, normal, curvature = geometry.gap(colliders.walls, j, p, reach)
        size = geometry.contact_size(colliders, i, j)
        approach = -dot(normal, between(v, i, j))
        if approach > 0 and (
            c == which or (width <= impact.TOGETHER * size and not (colliders.merge and j >= 0))
        ):
            impact.note(log, count, 0.0, i, j, normal)
            count, hits = count + 1, hits + (j >= 0)
    dissipated = impact.impact(v, colliders, log[:count], True)
    rebound = dot(normal, between(v, i, j))
    press = geometry.closing_acceleration(normal, curvature, between(v, i, j), between(a, i, j))
    return hits, dissipated, approach <= 0 or rebound**2 < 2 * press * _LOWEST_BOUNCE * size


@kernel
def _too_rough(
    x: Floats,
    v: Floats,
    end: float,
    h: float,
    forces: Compiled,
    rough: tuple[float, float],
    noise: float,
    work: SeriesWorkspace,
) -> bool:
    """Whether a force jumped within the step: the series then misses the true end value.

    Rounding a position makes an acceleration uncertain by `noise` times that position.
    """
    a0, a, b = work.a0, work.a, work.b
    accelerate(forces, x, work.dx, a)
    u = np.empty(v.shape)
    for i in range(len(x)):
        for k in range(3):
            u[i, k] = v[i, k] + work.u[i, k]
    accelerate_moving(forces, x, work.dx, u, end, a)
    miss, speed, extent = 0.0, rough[1], 0.0
    for i in range(len(x)):
        speed = max(speed, norm(row(u, i)) + h * norm(row(a0, i)))
        for k in range(3):
            series = a0[i, k]
            for power in range(7):
                series += b[3 * i + k, power]
            if not abs(series - a[i, k]) < np.inf:
                return True
            miss, extent = max(miss, abs(series - a[i, k])), max(extent, abs(x[i, k]))
    return bool(h * miss > rough[0] * speed and miss > noise * extent)


@lean_kernel
def _tick(clock: Floats, h: float, left: float, limit: float) -> None:
    time, rest = two_sum(clock[_TIME], h + clock[_TIME_COMPENSATION])
    clock[_TIME], clock[_TIME_COMPENSATION] = (limit, 0.0) if h == left else (time, rest)


@lean_kernel
def _plunge(forces: Compiled, p: int, x: Floats, offset: Floats, v: Floats) -> float:
    """The time for pair p to pass its periapsis, if that is deep and all else is slow; or 0."""
    own = forces.newton
    i, j, mu = own.ends[p, 0], own.ends[p, 1], own.coupling[p, 0] + own.coupling[p, 1]
    d, u = separation(x, offset, j, i), between(v, j, i)
    if not (mu > 0 and dot(d, u) < 0 and kepler.periapsis(d, u, mu)[1] < norm(d) / 4):
        return 0.0
    time = 2 * kepler.to_periapsis(d, u, mu)
    for q in range(len(own.ends)):
        k, m = own.ends[q, 0], own.ends[q, 1]
        r, pull = norm(separation(x, offset, k, m)), own.coupling[q, 0] + own.coupling[q, 1]
        if q != p and time * (norm(between(v, k, m)) + math.sqrt(abs(pull) / r)) > 1e-3 * r:
            return 0.0
    return time


@lean_kernel
def _settled(v: Floats, h: float, b: Floats) -> bool:
    """Whether the step was far shorter than the motion needs."""
    for i in range(len(v)):
        bend = 0.0
        for c in range(3 * i, 3 * i + 3):
            bend += abs(b[c, 0]) + abs(b[c, 1])
        if h * bend > _SETTLED * norm(row(v, i)):
            return False
    return True


@entry(only=lambda forces, colliders, **_: colliders is not None or forces.optional is None)
def integrate(
    now: Progress,
    forces: Compiled,
    colliders: Colliders | None,
    contacts: Integers2D,
    rough: tuple[float, float],
    bounds: Bounds,
    path: Path,
    kept: Kept,
) -> tuple[int, int]:
    """Step in place. Returns why it stopped, and the contact concerned.

    `colliders` may be None if nothing can touch, and no term has a `discontinuity`.
    If `path` has room, each step is written there, and what it began with in `kept`. Then the last
    step may pass the limit, and is the first to end on a contact.
    """
    (limit, clip, most, dt, angle, origin, wall_size, rods, watchful, first, stalled) = bounds
    motion, series, clock, counts = now
    x, v, compensation, work = motion[0], motion[1], motion[2:], workspace(motion.shape[1])
    a0, dx, u, g, b = work.a0, work.dx, work.u, work.g, work.b
    offset, keeping, moving = compensation[0], len(path.spans) > 0, is_moving(forces)
    found, flat = np.zeros((len(x), RATES)), motion.reshape((4, x.size))
    for taken in range(most):
        time, last = clock[_TIME], clock[_LAST]
        left = np.inf if keeping else (limit - time) - clock[_TIME_COMPENSATION]
        if time >= limit:
            break
        stuck = optional.settle(forces.optional, x, offset, v, origin + time, u)
        accelerate(forces, x, offset, a0)
        newton, pair = long_range.rate(forces.newton, x, offset, v, a0)
        power = accelerate_moving(forces, x, offset, v, origin + time, a0) if moving else 0.0
        typed = rates(forces, x, offset, v, origin + time, a0, found)
        hard = quickest(found, HARD)
        ideal_dt = angle / max(newton, hard)
        if ideal_dt == np.inf or wall_size > 0:
            least = 0.0 if wall_size > 0 else step_control.LEAST_CROSSING * clock[_LONGEST]
            ideal_dt = min(ideal_dt, max(crossing_time(x, v, a0, wall_size, origin + time), least))
        if clock[_CEILING] == 0:
            clock[_CEILING] = CEILING * ideal_dt
        ideal_dt = min(ideal_dt, clock[_CEILING])
        if keeping:
            _keep(now, kept, taken)
        if dt == 0 and newton * _PLUNGING * clock[_LONGEST] > angle:
            h = _plunge(forces, pair, x, offset, v)
            if h > left and not clip:
                break
            h, nearest = min(h, left), 0.0
            if colliders is not None and colliders.bodies_touch:
                i, j = forces.newton.ends[pair, 0], forces.newton.ends[pair, 1]
                nearest = 1.01 * (colliders.radius[i] + colliders.radius[j])
            kicks, dissipated = (
                follow_pair(forces, pair, motion, origin + time, h, (nearest, 1e-6, as_int(10_000)))
                if h > 0
                else (0, 0.0)
            )
            if kicks:
                if keeping:
                    fill_chord(path, taken, kept.motion[taken], motion, clock, h)
                _tick(clock, h, left if clip else -1.0, limit)
                clock[_LAST], clock[_DISSIPATED] = 0.0, clock[_DISSIPATED] + dissipated
                counts[_STEPS] += 1
                continue
        smooth_dt = min(ideal_dt, angle / quickest(found, SOFT))
        if dt > 0:
            ideal_dt = dt
        elif not ideal_dt > stalled * clock[_LONGEST]:
            return STUCK, -1
        else:
            switch = max(quickest(found, SWITCH), quickest(found, JUMP))
            to_a_switch = min(smooth_dt, TURN / switch)
            ideal_dt = min(ideal_dt, max(to_a_switch, least_step(clock[_LONGEST], origin + time)))
        shortest = least_step(clock[_LONGEST] or ideal_dt, origin + time) * typed
        noise = 1e-14 * (angle / ideal_dt) ** 2 * (1e4 if stuck else 1.0) if typed else 0.0
        careful = (typed or rough[0] < np.inf) and dt == 0
        h = min(ideal_dt, _GROWTH * last) if careful and last > 0 else ideal_dt
        h *= first if typed and careful and clock[_LONGEST] == 0 else 1.0
        h = min(h, left) if clip else h
        # A step that would pass the limit is still tried where a contact may cut it short.
        if h > left and not len(contacts):
            break
        which = -1
        predict(series, h / last if h < 2 * _GROWTH * last else 0.0, True, g)
        while True:
            dissipated, share = solve(x, flat, origin + time, h, power, forces, work), 1.0
            if colliders is not None:
                if (
                    dt == 0
                    and h > shortest
                    and rough[0] < np.inf
                    and _too_rough(x, v, origin + time + h, h, forces, rough, noise, work)
                ):
                    share, which = 0.3, -1
                    b[:] = work.power[:] = 0.0  # They may be NaN.
                elif len(contacts) and which < 0:
                    share, which = _first_contact(x, v, compensation, h, work, colliders, contacts)
            if share >= 1:
                break
            h *= share
            predict(b, share if which >= 0 else 0.0, False, g)
        if h > left:
            break
        if typed and not abs(u.sum()) < np.inf:
            return STUCK, -1
        if keeping:
            c, span = path.coefficients[taken], path.spans[taken]
            span[START], span[START_COMPENSATION], span[LENGTH] = time, clock[_TIME_COMPENSATION], h
            fill_powers(v, h, work, c)
            fill_losses(clock[_DISSIPATED], power, work, span)
            for i in range(len(x)):
                put(c[0], i, row(offset, i))
                put(c[ORIGIN], i, row(x, i))
        for side in range(2):  # The trapezoid rule does for the perturbers.
            if len(forces.tide.perturbers):
                tide.react(forces.tide, x, dx if side else offset, origin + time + side * h, h / 2)
        for i in range(len(x)):
            for k in range(3):
                x[i, k], compensation[0, i, k] = two_sum(x[i, k], dx[i, k])
                v[i, k], compensation[1, i, k] = two_sum(v[i, k], u[i, k])
                for power_index in range(7):
                    series[3 * i + k, power_index] = b[3 * i + k, power_index]
        if rods:
            dissipated += optional.restore(forces.optional, x, offset, v)
        _tick(clock, h, left if clip else -1.0, limit)
        optional.settle(forces.optional, x, offset, v, origin + clock[_TIME], v)
        clock[_LAST], clock[_LONGEST] = h if which < 0 else 0.0, max(clock[_LONGEST], h)
        clock[_DISSIPATED] += dissipated
        counts[_STEPS] += 1
        short = h < max(1e-4 * ideal_dt, 1e4 * shortest)
        short |= h < _CHATTER * min(smooth_dt, clock[_LONGEST]) and quickest(
            found, JUMP
        ) > quickest(found, SWITCH)
        counts[_SHORT_STEPS] = counts[_SHORT_STEPS] + 1 if short else 0
        if colliders is not None and which >= 0:
            if colliders.merge and contacts[which, 1] >= 0:
                counts[_COLLISIONS] += 1
                return MERGED, which
            if rods:
                return STRUCK, which
            hits, dissipated, resting = collide(x, v, offset, work.a, colliders, contacts, which)
            counts[_COLLISIONS] += hits
            clock[_DISSIPATED] += dissipated
            if resting:
                return RESTING, which
        if counts[_SHORT_STEPS] > _MOST_SHORT_STEPS:
            return CHATTERING, -1
        if keeping and which >= 0:
            break
        if watchful and forces.moving and not stuck and h == angle / hard and _settled(v, h, b):
            clear = np.inf
            if colliders is not None:
                clear = geometry.time_clear(x, v, a0, colliders, contacts)
            if clear > _CLEAR * h:
                return STIFF, -1
    return GOING, -1
