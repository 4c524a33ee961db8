"""The leapfrog: at the user's fixed step, or at one that adapts to many bodies."""

import math
from dataclasses import replace

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.simulation import rounding
from jostle.core.validation import Floats
from jostle.sims.nbody import few
from jostle.sims.nbody.events import closing_kick
from jostle.sims.nbody.flight import fly
from jostle.sims.nbody.forces import Forces, Pull
from jostle.sims.nbody.pace import CEILING, STALLED, StalledError, crossing_time, in_range
from jostle.sims.nbody.state import LeapfrogMemory, State
from jostle.sims.nbody.surroundings import half_step, outside_rate
from jostle.sims.nbody.vectors import norm, plus, row

_GROWTH = 2.0
_REJECT = 2.0  # times the step that, in hindsight, was called for
_PROBATION = 8
_WORK_FOR_A_BATCH = 1_000_000  # bodies and pairs, times steps


@kernel
def _changes(
    v: Floats, before: Floats, after: Floats, h: float, anchored: bool
) -> tuple[float, float, float, float]:
    """How far the long-range accelerations changed in a step.

    Returns the largest angle that any orbit turned (on a circle, h |Δa| / v is its square),
    the largest change, the largest acceleration, and the highest speed in the group's frame.
    """
    n = len(v)
    drift = (0.0, 0.0, 0.0)
    for i in range(0 if anchored else n):
        drift = plus(drift, 1 / n, row(v, i))
    usual = 0.0
    for i in range(n):
        usual += (norm(plus(row(v, i), -1.0, drift)) + h * norm(row(after, i))) / n
    angle2 = change = peak = fastest = 0.0
    for i in range(n):
        speed, pull = norm(plus(row(v, i), -1.0, drift)), norm(row(after, i))
        jerk = norm(plus(row(after, i), -1.0, row(before, i)))
        if jerk > 0:
            angle2 = max(angle2, h * jerk / max(speed + h * pull, usual))
        change, peak, fastest = max(change, jerk), max(peak, pull), max(fastest, speed)
    return math.sqrt(angle2), change, peak, fastest


def _known_rate(forces: Forces, v: Floats, pull: Pull, fastest: float) -> float:
    """The quickest rate among the forces whose time scales are known beforehand."""
    rate = outside_rate(v, pull.total, forces.outside) if forces.outside.active else 0.0
    if len(forces.nucleons):
        rate = max(rate, pull.ringing / 2, 2 * fastest / forces.law.reach)
    return rate


def _longest_step(forces: Forces, x: Floats, v: Floats, a: Floats, time: float) -> float:
    walls = forces.solids.wall_size if forces.solids.walls else 0.0
    crowding = float(len(x)) ** (1 / forces.dim) if forces.anything_touches else 1.0
    return crossing_time(x, v, a, walls, time) / crowding


def begin(state: State) -> State:
    forces, x, v = state.forces, state.position, state.velocity
    pull, dt = forces.pull(x), forces.parameters.dt
    if dt is None:
        # Well short of any encounter; the step doubles from here until it meets its limit.
        angle = forces.parameters.step_angle
        dt = angle * _longest_step(forces, x, v, pull.total, state.time) / max(len(x), 1) ** 0.5
    memory = LeapfrogMemory(
        pull.total, pull.long_range, dt, ceiling=CEILING * dt, origin=state.time
    )
    return replace(state, memory=memory)


def _attempt(state: State, memory: LeapfrogMemory, h: float) -> tuple[State, Pull, float]:
    """One step of velocity Verlet. Also returns the new pull, and `Flight.pressed`."""
    forces, x, v, a = state.forces, state.position, state.velocity.copy(), memory.acceleration
    outside, lost, collisions, pressed = forces.outside, state.lost, state.collisions, 0.0
    if outside.active:
        lost += half_step(v, state.time, h, True, outside)
    if forces.anything_touches:
        forces, x, v, a, hits, log, taken, pressed = fly(forces, x, v, a, h)
        collisions, lost = collisions + hits, lost + taken
    else:
        x, v, log = x + h * (v + h / 2 * a), v + h * a, np.empty((0, 6))
    merged = forces is not state.forces
    adaptive = forces.parameters.dt is None
    pull = forces.pull(x, state.position if adaptive and not merged else None)
    if len(log):
        kick = np.zeros_like(v)
        closing_kick(pull.total - a, h, log, forces.solids, kick)
        v += kick
    else:
        v += h / 2 * (pull.total - a)
    if pull.missed is not None:
        v += h * pull.missed
    if outside.active:
        lost += half_step(v, state.time + h, h, False, forces.outside)
    if merged:
        before = state.forces.energy(state.position, state.velocity)
        lost = state.lost + before - forces.energy(x, v)
    return State(forces, x, v, state.time + h, state.steps + 1, collisions, lost), pull, pressed


def _adaptive_step(state: State, memory: LeapfrogMemory, h: float) -> State:
    target = state.forces.parameters.step_angle
    while True:
        if not h > STALLED * memory.longest or state.time + h == state.time:
            raise StalledError
        after, pull, pressed = _attempt(state, memory, h)
        forces = after.forces
        # A merger changes the pull on others at once, however short the step.
        before = memory.long_range if forces is state.forces else pull.long_range
        angle, change, peak, fastest = _changes(
            after.velocity, before, pull.long_range, h, bool(forces.bodies.fixed.any())
        )
        rate = max(angle / h, _known_rate(forces, after.velocity, pull, fastest), pressed**0.5 / 2)
        if h * rate <= _REJECT * target:
            break
        h = max(target / rate, h / 10) if math.isfinite(rate) else h / 10

    wish = _longest_step(forces, after.position, after.velocity, pull.total, after.time)
    if rate > 0:
        wish = min(wish, target / rate)
    # A fast body is hardly bent by a distant one, but must not leap past it.
    peak = max(peak, 0.9 * memory.peak)
    if change > 0 and peak > 0:
        wish = min(wish, h * max(min(10 * target, 0.5) * peak / change, 0.5))
    # Aiming at the next step's wish, not the last one's, makes the steps nearly symmetric in
    # time, so that the errors on the way into an encounter cancel on the way out.
    trend = min(max(wish / memory.wish, 0.8), 1.1) if memory.wish > 0 else 1.0
    eventful = forces is not state.forces or after.collisions - state.collisions > len(before) + 10
    dt = min(wish, h) if eventful else wish * trend
    dt, longest = min(dt, _GROWTH * h, memory.ceiling), max(memory.longest, h)
    memory = LeapfrogMemory(pull.total, pull.long_range, dt, wish, longest, memory.ceiling, peak)

    probation = _PROBATION if pressed > 0 else max(state.probation - 1, 0)
    if forces.few and probation == 0:
        return after
    return replace(after, probation=probation, memory=memory)


def _fixed_steps(state: State, memory: LeapfrogMemory, h: float, count: int) -> State:
    """Up to `count` steps of `h`: many in one call for few bodies with nothing to hit."""
    forces = state.forces
    if forces.few and not forces.anything_touches:
        x, v, a = state.position.copy(), state.velocity.copy(), memory.acceleration.copy()
        count = min(count, _WORK_FOR_A_BATCH // (len(x) + len(forces.pairs.ends) + 1) + 1)
        clock = (memory.origin, memory.count, h)
        lost = few.cruise(x, v, a, forces.pairs, forces.outside, clock, count, state.lost)
        if count > 1 and not in_range(x, v):
            return _fixed_steps(state, memory, h, count // 2)  # Keep every good step.
        after = replace(state, position=x, velocity=v, steps=state.steps + count, lost=lost)
    else:
        after, pull, _ = _attempt(state, memory, h)
        a, count = pull.total, 1
    done = memory.count + count
    memory = LeapfrogMemory(a, a, h, origin=memory.origin, count=done)
    return replace(after, time=memory.origin + done * h, memory=memory)


def forward(state: State, limit: float, most: int, clip: bool) -> State | None:
    """A batch of steps up to `limit`. With `clip`, the last is shortened to end there."""
    memory, dt = state.memory, state.forces.parameters.dt
    assert isinstance(memory, LeapfrogMemory)
    left = limit - state.time
    if dt is None:
        if memory.dt > left and not clip:
            return None
        return _adaptive_step(state, memory, min(memory.dt, left))
    if clip:
        side = replace(memory, origin=state.time, count=0)
        return replace(_fixed_steps(state, side, left, 1), time=limit)
    reach = (limit + rounding(limit) - memory.origin) / dt - memory.count
    count = math.floor(min(reach, most))
    return _fixed_steps(state, memory, dt, count) if count > 0 else None
