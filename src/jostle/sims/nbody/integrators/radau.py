"""Adaptive Gauss–Radau steps, as in IAS15 (Rein and Spiegel 2015), that end on each collision."""

from dataclasses import dataclass

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.storage import Keys
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.collisions import geometry
from jostle.sims.nbody.collisions.colliders import Colliders
from jostle.sims.nbody.forces import accelerate, accelerate_moving, rate
from jostle.sims.nbody.forces.compiled import Compiled
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.adaptive_leapfrog import STEPS_AFTER_RESTING
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError
from jostle.sims.nbody.integrators.radau_series import SeriesWorkspace, predict, solve, workspace
from jostle.sims.nbody.integrators.step_control import CEILING, STALLED, crossing_time
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System
from jostle.sims.nbody.vectors import between, dot, norm, put, row, separation, times

_STEP = 0.17  # of the shortest time scale; the error of the series is then below rounding
_GROWTH = 4.0
_LOWEST_BOUNCE = 1e-6  # of a contact's size; anything lower is a body coming to rest
_MOST_SHORT_STEPS = 400
_WORK_FOR_A_BATCH = 60_000  # bodies and pairs, times steps
_STEPS_AFTER_CHATTER = 1000  # of the leapfrog

_GOING, _MERGED, _RESTING, _CHATTERING, _STALLED = range(5)
_TIME, _TIME_COMPENSATION, _LAST, _LONGEST, _CEILING, _DISSIPATED = range(6)
_STEPS, _COLLISIONS, _SHORT_STEPS = range(3)


@kernel
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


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
    a0, b, radius = work.a0, work.b, colliders.radius
    terms, reach, path = np.empty((10, len(x), 3)), np.zeros(len(x)), np.empty((10, 3))
    for i in range(len(x)):
        put(terms[1], i, times(h, row(v, i)))
        put(terms[2], i, times(h * h / 2, row(a0, i)))
        for power in range(3, 10):
            for k in range(3):
                terms[power, i, k] = h * h * b[3 * i + k, power - 3] / (power * (power - 1))
        for power in range(1, 10):
            reach[i] += norm(row(terms[power], i))

    first, which = geometry.NEVER, -1
    for c in range(len(contacts)):
        i, j = contacts[c, 0], contacts[c, 1]
        p = separation(x, compensation[0], i, j)
        distance = geometry.touching_distance(radius, colliders.wall_size, i, j)
        if geometry.gap(j, p, distance)[0] > reach[i] + (reach[j] if j >= 0 else 0.0):
            continue
        put(path, 0, p)
        for power in range(1, 10):
            put(path, power, between(terms[power], i, j))
        t = geometry.time_of_impact(path, j, distance, colliders.merge and j >= 0)
        if t < first:
            first, which = t, c
    return first, which


@kernel
def _collide(
    x: Floats, v: Floats, compensation: Floats, a: Floats, colliders: Colliders, i: int, j: int
) -> tuple[bool, float, bool]:
    """Returns whether they bounced, the energy dissipated, and whether they now rest."""
    distance = geometry.touching_distance(colliders.radius, colliders.wall_size, i, j)
    _, normal, curvature = geometry.gap(j, separation(x, compensation[0], i, j), distance)
    approach = -dot(normal, between(v, i, j))
    dissipated = geometry.bounce(v, colliders, i, j, normal, max(approach, 0.0))
    rebound = dot(normal, between(v, i, j))
    press = geometry.closing_acceleration(normal, curvature, between(v, i, j), between(a, i, j))
    size = geometry.contact_size(colliders.radius, colliders.wall_size, i, j)
    return approach > 0, dissipated, approach <= 0 or rebound**2 < 2 * press * _LOWEST_BOUNCE * size


@kernel
def _too_rough(
    x: Floats,
    v: Floats,
    end: float,
    h: float,
    forces: Compiled,
    rough: tuple[float, float],
    work: SeriesWorkspace,
) -> bool:
    """Whether a force jumped within the step: the series then misses the true end value."""
    a0, a, b = work.a0, work.a, work.b
    accelerate(forces, x, work.dx, a)
    u = np.empty(v.shape)
    for i in range(len(x)):
        for k in range(3):
            u[i, k] = v[i, k] + work.u[i, k]
    accelerate_moving(forces, x, work.dx, u, end, a)
    miss, speed = 0.0, rough[1]
    for i in range(len(x)):
        speed = max(speed, norm(row(u, i)) + h * norm(row(a0, i)))
        for k in range(3):
            series = a0[i, k]
            for power in range(7):
                series += b[3 * i + k, power]
            miss = max(miss, abs(series - a[i, k]))
    return bool(h * miss > rough[0] * speed)


@kernel
def _integrate(
    x: Floats,
    v: Floats,
    compensation: Floats,
    series: Floats,
    clock: Floats,
    counts: Integers,
    forces: Compiled,
    colliders: Colliders | None,
    contacts: Integers,
    rough: tuple[float, float] | None,
    bounds: tuple[float, bool, int, float],
) -> tuple[int, int]:
    """Step in place. Returns why it stopped, and the contact concerned.

    `colliders` is None when nothing can touch, and `rough` when no term has a `discontinuity`.
    """
    (limit, clip, most, wall_size), work = bounds, workspace(len(x))
    a0, dx, u, g, b = work.a0, work.dx, work.u, work.g, work.b
    offset, taken = compensation[0], 0
    while True:
        time, last = clock[_TIME], clock[_LAST]
        accelerate(forces, x, offset, a0)
        ideal_dt = _STEP / rate(forces, x, offset, v, a0)
        power = accelerate_moving(forces, x, offset, v, time, a0) if forces.moving else 0.0
        if ideal_dt == np.inf or wall_size > 0:
            least = 0.0 if wall_size > 0 else step_control.LEAST_CROSSING * clock[_LONGEST]
            ideal_dt = min(ideal_dt, max(crossing_time(x, v, a0, wall_size, time), least))
        if clock[_CEILING] == 0:
            clock[_CEILING] = CEILING * ideal_dt
        ideal_dt = min(ideal_dt, clock[_CEILING])
        if not ideal_dt > STALLED * clock[_LONGEST]:
            return _STALLED, -1
        h = min(ideal_dt, _GROWTH * last) if rough is not None and last > 0 else ideal_dt
        left = (limit - time) - clock[_TIME_COMPENSATION]
        # A step that would pass the limit is still tried where a contact may cut it short.
        if taken == most or time >= limit or (h > left and not clip and colliders is None):
            return _GOING, -1

        h, which = min(h, left) if clip else h, -1
        predict(series, h / last if h < 2 * _GROWTH * last else 0.0, True, g)
        while True:
            dissipated = solve(x, v, compensation, time, h, power, forces, work)
            share = 1.0
            if rough is not None and _too_rough(x, v, time + h, h, forces, rough, work):
                share, which = 0.3, -1
            elif colliders is not None and which < 0:
                share, which = _first_contact(x, v, compensation, h, work, colliders, contacts)
            if share >= 1:
                break
            h *= share
            predict(b, share if which >= 0 else 0.0, False, g)
        if h > left:
            return _GOING, -1

        for i in range(len(x)):
            for k in range(3):
                x[i, k], compensation[0, i, k] = _two_sum(x[i, k], dx[i, k])
                v[i, k], compensation[1, i, k] = _two_sum(v[i, k], u[i, k])
                for power_index in range(7):
                    series[3 * i + k, power_index] = b[3 * i + k, power_index]
        clock[_TIME], clock[_TIME_COMPENSATION] = _two_sum(time, h + clock[_TIME_COMPENSATION])
        if clip and h == left:
            clock[_TIME], clock[_TIME_COMPENSATION] = limit, 0.0
        clock[_LAST], clock[_LONGEST] = h if which < 0 else 0.0, max(clock[_LONGEST], h)
        clock[_DISSIPATED] += dissipated
        counts[_STEPS] += 1
        counts[_SHORT_STEPS] = counts[_SHORT_STEPS] + 1 if h < 1e-4 * ideal_dt else 0
        taken += 1

        if colliders is not None and which >= 0:
            i, j = contacts[which, 0], contacts[which, 1]
            if colliders.merge and j >= 0:
                counts[_COLLISIONS] += 1
                return _MERGED, which
            bounced, dissipated, resting = _collide(x, v, compensation, work.a, colliders, i, j)
            counts[_COLLISIONS] += bounced and j >= 0
            clock[_DISSIPATED] += dissipated
            if resting:
                return _RESTING, which
        if counts[_SHORT_STEPS] > _MOST_SHORT_STEPS:
            return _CHATTERING, -1


@dataclass(frozen=True)
class RadauHistory:
    compensation: Floats  # the digits of position and velocity that their sums have no room for
    series: Floats  # the last step's acceleration, as a polynomial in its time
    last: float = 0.0
    longest: float = 0.0
    ceiling: float = 0.0
    time_compensation: float = 0.0
    short_steps: int = 0  # steps in a row that were cut very short


class GaussRadau(Integrator[RadauHistory]):
    history, prefix = RadauHistory, "radau."
    keys = Keys(
        "series last longest ceiling",
        carry="compensation",
        time_carry="time_compensation",
        strain="short_steps",
    )

    def blank(self, count: int) -> RadauHistory:
        return RadauHistory(np.zeros((2, count, 3)), np.zeros((3 * count, 7)))

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history, forces = state.system, state.history, state.system.forces
        x, v = state.position.copy(), state.velocity.copy()
        compensation, series = history.compensation.copy(), history.series.copy()
        lengths = history.last, history.longest, history.ceiling
        clock = np.array([state.time, history.time_compensation, *lengths, state.dissipated])
        counts = np.array([state.steps, state.collisions, history.short_steps], dtype=np.int64)
        contacts, colliders = system.all_contacts, system.colliders
        batch = _WORK_FOR_A_BATCH // (forces.few_body_cost + len(contacts)) + 1
        outcome, which = _integrate(
            *(x, v, compensation, series, clock, counts),
            *(forces.compiled, colliders if colliders.active else None, contacts),
            forces.discontinuity,
            (limit, clip, min(most, batch), colliders.wall_size),
        )
        time, time_compensation, last, longest, ceiling, dissipated = clock.tolist()
        steps, collisions, short_steps = counts.tolist()
        if outcome == _STALLED and steps == state.steps:
            raise StalledError
        if steps == state.steps:
            return None
        if outcome == _MERGED:
            bodies, (x1, v1) = system.bodies.merged(contacts[which : which + 1], system.dim, [x, v])
            fewer = System(bodies, system.parameters, system.dim)
            dissipated += system.energy(x, v) - fewer.energy(x1, v1)
            return State(fewer, Motion(x1, v1), time, steps, collisions, dissipated)
        history = RadauHistory(
            compensation, series, last, longest, ceiling, time_compensation, short_steps
        )
        left = {_RESTING: STEPS_AFTER_RESTING, _CHATTERING: _STEPS_AFTER_CHATTER}.get(outcome, 0)
        return State(system, Motion(x, v), time, steps, collisions, dissipated, left, history)
