"""The adaptive integrator for few bodies: Gauss–Radau steps that end on each collision."""

import math
from dataclasses import replace

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.collisions import geometry
from jostle.sims.nbody.forces.external import add_outside, outside_rate
from jostle.sims.nbody.forces.few import accelerate, pair_rate, separation
from jostle.sims.nbody.integrators.radau_series import Work, predict, solve
from jostle.sims.nbody.integrators.step_control import CEILING, STALLED, StalledError, crossing_time
from jostle.sims.nbody.laws import TABLE
from jostle.sims.nbody.records import Pairs, Solids, Surroundings
from jostle.sims.nbody.state import Motion, RadauMemory, State
from jostle.sims.nbody.vectors import between, dot, norm, put, row, times

_STEP = 0.17  # of the shortest time scale; the error of the series is then below rounding
_GROWTH = 4.0
# The error in velocity, relative to the speeds, that a step across a jump in a force may make.
# A table has a slight corner at every entry, which a tighter bound would creep over.
_ROUGH, _ROUGH_TABLE = 1e-12, 1e-8
_LOWEST_BOUNCE = 1e-6  # of a contact's size; anything lower is a body coming to rest
_MOST_STRAIN = 400
_WORK_FOR_A_BATCH = 60_000  # bodies and pairs, times steps
_PROBATION_RESTING, _PROBATION_CHATTER = 8, 1000

_GOING, _MERGED, _RESTING, _CHATTERING, _STALLED = range(5)
_TIME, _TIME_CARRY, _LAST, _LONGEST, _CEILING, _LOST = range(6)
_STEPS, _COLLISIONS, _STRAIN = range(3)


@kernel
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@kernel
def _first_contact(
    x: Floats, v: Floats, carry: Floats, h: float, work: Work, solids: Solids, contacts: Integers
) -> tuple[float, int]:
    """The share of the step at which the first contact comes, and which it is."""
    a0, b, radius = work.a0, work.b, solids.radius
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
        p = separation(x, carry[0], i, j)
        distance = geometry.touching_distance(radius, solids.wall_size, i, j)
        if geometry.gap(j, p, distance)[0] > reach[i] + (reach[j] if j >= 0 else 0.0):
            continue
        put(path, 0, p)
        for power in range(1, 10):
            put(path, power, between(terms[power], i, j))
        t = geometry.first_touch(path, j, distance, solids.merge and j >= 0)
        if t < first:
            first, which = t, c
    return first, which


@kernel
def _collide(
    x: Floats, v: Floats, carry: Floats, a: Floats, solids: Solids, i: int, j: int
) -> tuple[bool, float, bool]:
    """Returns whether they bounced, the energy lost, and whether they now rest."""
    distance = geometry.touching_distance(solids.radius, solids.wall_size, i, j)
    _, normal, curvature = geometry.gap(j, separation(x, carry[0], i, j), distance)
    approach = -dot(normal, between(v, i, j))
    lost = geometry.bounce(v, solids, i, j, normal, max(approach, 0.0))
    rebound = dot(normal, between(v, i, j))
    press = geometry.pressing(normal, curvature, between(v, i, j), between(a, i, j))
    size = geometry.contact_size(solids.radius, solids.wall_size, i, j)
    return approach > 0, lost, approach <= 0 or rebound**2 < 2 * press * _LOWEST_BOUNCE * size


@kernel
def _too_rough(
    x: Floats, v: Floats, end: float, h: float, pairs: Pairs, outside: Surroundings, work: Work
) -> bool:
    """Whether a force jumped within the step: the series then misses the true end value."""
    a0, a, b = work.a0, work.a, work.b
    accelerate(x, work.dx, pairs, a)
    u = np.empty(v.shape)
    for i in range(len(x)):
        for k in range(3):
            u[i, k] = v[i, k] + work.u[i, k]
    add_outside(u, end, outside, a)
    miss = speed = 0.0
    for i in range(len(x)):
        speed = max(speed, norm(row(u, i)) + h * norm(row(a0, i)))
        for k in range(3):
            series = a0[i, k]
            for power in range(7):
                series += b[3 * i + k, power]
            miss = max(miss, abs(series - a[i, k]))
    for p in range(len(pairs.coupling)):
        binding = abs(pairs.coupling[p, 2]) + abs(pairs.coupling[p, 3])
        speed = max(speed, math.sqrt(binding * pairs.law.reach) / 100)
    return h * miss > (_ROUGH_TABLE if pairs.law.code == TABLE else _ROUGH) * speed


@kernel
def _integrate(
    x: Floats,
    v: Floats,
    carry: Floats,
    series: Floats,
    clock: Floats,
    counts: Integers,
    pairs: Pairs,
    outside: Surroundings,
    solids: Solids | None,
    contacts: Integers,
    rough: bool | None,
    work: Work,
    bounds: tuple[float, bool, int, float],
) -> tuple[int, int]:
    """Step in place. Returns why it stopped, and the contact concerned.

    `solids` is None when nothing can touch, and `rough` when no force can jump.
    """
    limit, clip, most, wall_size = bounds
    a0, dx, u, g, b = work.a0, work.dx, work.u, work.g, work.b
    offset, taken = carry[0], 0
    while True:
        time, last = clock[_TIME], clock[_LAST]
        accelerate(x, offset, pairs, a0)
        rate, power = pair_rate(x, offset, v, a0, pairs), 0.0
        if outside.active:
            rate = max(rate, outside_rate(v, a0, outside))
            power = add_outside(v, time, outside, a0)
        wish = _STEP / rate
        if rate == 0 or wall_size > 0:
            wish = min(wish, crossing_time(x, v, a0, wall_size, time))
        if clock[_CEILING] == 0:
            clock[_CEILING] = CEILING * wish
        wish = min(wish, clock[_CEILING])
        if not wish > STALLED * clock[_LONGEST]:
            return _STALLED, -1
        h = min(wish, _GROWTH * last) if rough is not None and last > 0 else wish
        left = (limit - time) - clock[_TIME_CARRY]
        # A step that would pass the limit is still tried where a contact may cut it short.
        if taken == most or time >= limit or (h > left and not clip and solids is None):
            return _GOING, -1

        h, which = min(h, left) if clip else h, -1
        predict(series, h / last if h < 2 * _GROWTH * last else 0.0, True, g)
        while True:
            lost = solve(x, v, carry, time, h, power, pairs, outside, work)
            share = 1.0
            if rough is not None and _too_rough(x, v, time + h, h, pairs, outside, work):
                share, which = 0.3, -1
            elif solids is not None and which < 0:
                share, which = _first_contact(x, v, carry, h, work, solids, contacts)
            if share >= 1:
                break
            h *= share
            predict(b, share if which >= 0 else 0.0, False, g)
        if h > left:
            return _GOING, -1

        for i in range(len(x)):
            for k in range(3):
                x[i, k], carry[0, i, k] = _two_sum(x[i, k], dx[i, k])
                v[i, k], carry[1, i, k] = _two_sum(v[i, k], u[i, k])
                for power_index in range(7):
                    series[3 * i + k, power_index] = b[3 * i + k, power_index]
        clock[_TIME], clock[_TIME_CARRY] = _two_sum(time, h + clock[_TIME_CARRY])
        if clip and h == left:
            clock[_TIME], clock[_TIME_CARRY] = limit, 0.0
        clock[_LAST], clock[_LONGEST] = h if which < 0 else 0.0, max(clock[_LONGEST], h)
        clock[_LOST] += lost
        counts[_STEPS] += 1
        counts[_STRAIN] = counts[_STRAIN] + 1 if h < 1e-4 * wish else 0
        taken += 1

        if solids is not None and which >= 0:
            i, j = contacts[which, 0], contacts[which, 1]
            if solids.merge and j >= 0:
                counts[_COLLISIONS] += 1
                return _MERGED, which
            bounced, lost, resting = _collide(x, v, carry, work.a, solids, i, j)
            counts[_COLLISIONS] += bounced and j >= 0
            clock[_LOST] += lost
            if resting:
                return _RESTING, which
        if counts[_STRAIN] > _MOST_STRAIN:
            return _CHATTERING, -1


def forward(state: State, limit: float, most: int, clip: bool) -> State | None:
    """A batch of steps up to `limit`. With `clip`, the last is shortened to end there."""
    forces = state.forces
    memory = state.memory or RadauMemory.blank(len(state.position))
    assert isinstance(memory, RadauMemory)
    x, v = state.position.copy(), state.velocity.copy()
    carry, series = memory.carry.copy(), memory.series.copy()
    lengths = memory.last, memory.longest, memory.ceiling
    clock = np.array([state.time, memory.time_carry, *lengths, state.lost])
    counts = np.array([state.steps, state.collisions, memory.strain], dtype=np.int64)
    pairs, contacts, solids = forces.pairs, forces.contacts, forces.solids
    batch = _WORK_FOR_A_BATCH // (len(x) + len(pairs.ends) + len(contacts) + 1) + 1
    outcome, which = _integrate(
        x,
        v,
        carry,
        series,
        clock,
        counts,
        pairs,
        forces.outside,
        solids if forces.anything_touches else None,
        contacts,
        len(forces.nucleons) > 0 or forces.outside.quadratic or None,
        Work.of(len(x)),
        (limit, clip, min(most, batch), solids.wall_size if solids.walls else 0.0),
    )
    time, time_carry, last, longest, ceiling, lost = clock.tolist()
    steps, collisions, strain = counts.tolist()
    if outcome == _STALLED and steps == state.steps:
        raise StalledError
    if steps == state.steps:
        return None
    memory = RadauMemory(carry, series, last, longest, ceiling, time_carry, strain)
    state = State(forces, Motion(x, v), time, steps, collisions, lost, memory=memory)
    if outcome == _MERGED:
        fewer, (x1, v1) = forces.merged(contacts[which : which + 1], [x, v])
        lost += forces.energy(x, v) - fewer.energy(x1, v1)
        return State(fewer, Motion(x1, v1), time, steps, collisions, lost)
    if outcome in (_RESTING, _CHATTERING):
        probation = _PROBATION_RESTING if outcome == _RESTING else _PROBATION_CHATTER
        return replace(state, probation=probation, memory=None)
    return state
