"""The leapfrog: at the user's fixed step, or at one that adapts to many bodies."""

import math
from dataclasses import replace
from typing import NamedTuple

from jostle.core.simulation import rounding
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import few
from jostle.sims.nbody.integrators import verlet
from jostle.sims.nbody.integrators.step_control import CEILING, STALLED, Signs, StalledError
from jostle.sims.nbody.state import LeapfrogMemory, Motion, State, in_range
from jostle.sims.nbody.system import Forces

_GROWTH = 2.0
_REJECT = 2.0  # times the step that, in hindsight, was called for
_PROBATION = 8
_WORK_FOR_A_BATCH = 1_000_000  # bodies and pairs, times steps


_Kept = tuple[Floats | None, Floats | None]


class _Trial(NamedTuple):
    after: State
    pull: _Kept  # as `LeapfrogMemory` begins
    signs: Signs | None  # which a fixed step does without


def _attempt(state: State, memory: LeapfrogMemory, h: float) -> _Trial:
    forces = state.forces
    # The GPU leaves a step with a merger or a resting contact to the CPU.
    if forces.gpu and memory.acceleration is None and (done := forces.gpu.step(state, h)):
        return _Trial(done[0], (None, None), done[1])
    a, before = memory.acceleration, memory.long_range
    if a is None or before is None:
        a, before, _, _ = forces.pull(state.position, state.velocity)
    step = verlet.step(state, a, h)
    after, (total, long_range, _, _), pressed = step
    merged = after.forces is not forces
    # A merger changes the pull on others at once, however short the step.
    before = long_range if merged else before
    signs = verlet.signs(step, before, h) if forces.parameters.dt is None else None
    returning = after.forces.gpu and not (merged or pressed)
    return _Trial(after, (None, None) if returning else (total, long_range), signs)


def _rate(forces: Forces, signs: Signs, h: float) -> float:
    """The quickest rate of turning, ringing or slowing."""
    rate = max(signs.angle / h, signs.outside, signs.pressed**0.5 / 2)
    if len(forces.nucleons):
        rate = max(rate, signs.ringing / 2, 2 * signs.fastest / forces.law.reach)
    return rate


def _crowding(forces: Forces) -> float:
    return float(len(forces.bodies) ** (1 / forces.dim)) if forces.anything_touches else 1.0


def begin(state: State) -> State:
    forces, x, v = state.forces, state.position, state.velocity
    pull, dt = forces.pull(x, v), forces.parameters.dt
    if dt is None:
        # Well short of any encounter; the step doubles from here until it meets its limit.
        longest = verlet.crossing(forces, x, v, pull.total, state.time) / _crowding(forces)
        dt = forces.parameters.step_angle * longest / max(len(x), 1) ** 0.5
    kept: _Kept = (None, None) if forces.gpu else (pull.total, pull.long_range)
    return replace(state, memory=LeapfrogMemory(*kept, dt, ceiling=CEILING * dt, origin=state.time))


def _adaptive_step(state: State, memory: LeapfrogMemory, h: float) -> State:
    target = state.forces.parameters.step_angle
    while True:
        if not h > STALLED * memory.longest or state.time + h == state.time:
            raise StalledError
        after, pull, signs = _attempt(state, memory, h)
        assert signs is not None
        forces = after.forces
        rate = _rate(forces, signs, h)
        if h * rate <= _REJECT * target:
            break
        h = max(target / rate, h / 10) if math.isfinite(rate) else h / 10

    wish = signs.crossing / _crowding(forces)
    if rate > 0:
        wish = min(wish, target / rate)
    # A fast body is hardly bent by a distant one, but must not leap past it.
    peak = max(signs.peak, 0.9 * memory.peak)
    if signs.change > 0 and peak > 0:
        wish = min(wish, h * max(min(10 * target, 0.5) * peak / signs.change, 0.5))
    # Aiming at the next step's wish, not the last one's, makes the steps nearly symmetric in
    # time, so that the errors on the way into an encounter cancel on the way out.
    trend = min(max(wish / memory.wish, 0.8), 1.1) if memory.wish > 0 else 1.0
    hits = after.collisions - state.collisions
    eventful = forces is not state.forces or hits > len(forces.bodies) + 10
    dt = min(wish, h) if eventful else wish * trend
    dt, longest = min(dt, _GROWTH * h, memory.ceiling), max(memory.longest, h)
    memory = LeapfrogMemory(*pull, dt, wish, longest, memory.ceiling, peak)

    probation = _PROBATION if signs.pressed > 0 else max(state.probation - 1, 0)
    if forces.few and probation == 0:
        return after
    return replace(after, probation=probation, memory=memory)


def _fixed_steps(state: State, memory: LeapfrogMemory, h: float, count: int) -> State:
    """Up to `count` steps of `h`: many in one call for few bodies with nothing to hit."""
    forces = state.forces
    a = memory.acceleration
    if forces.few and not forces.anything_touches and a is not None:
        x, v, a = state.position.copy(), state.velocity.copy(), a.copy()
        count = min(count, _WORK_FOR_A_BATCH // (len(x) + len(forces.pairs.ends) + 1) + 1)
        clock = (memory.origin, memory.count, h)
        lost = few.cruise(x, v, a, forces.pairs, forces.outside, clock, count, state.lost)
        if count > 1 and not in_range(x, v):
            return _fixed_steps(state, memory, h, count // 2)  # Keep every good step.
        after = replace(state, motion=Motion(x, v), steps=state.steps + count, lost=lost)
    else:
        after, (a, _), _ = _attempt(state, memory, h)
        count = 1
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
