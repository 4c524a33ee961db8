"""One step of velocity Verlet on the CPU, and the signs by which its length is judged."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.collisions.drift import fly
from jostle.sims.nbody.collisions.events import closing_kick
from jostle.sims.nbody.forces import particle_js
from jostle.sims.nbody.forces.external import half_step, outside_rate
from jostle.sims.nbody.integrators.step_control import Signs, crossing_time
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import Forces, Pull
from jostle.sims.nbody.vectors import norm, plus, row


class Step(NamedTuple):
    after: State
    pull: Pull
    pressed: float  # see `Flight`


@kernel
def _changes(
    v: Floats, before: Floats, after: Floats, h: float, anchored: bool
) -> tuple[float, float, float, float]:
    """The first four `Signs`, from the long-range accelerations `before` and `after` a step."""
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


def crossing(forces: Forces, x: Floats, v: Floats, a: Floats, time: float) -> float:
    return crossing_time(x, v, a, forces.solids.wall_size if forces.solids.walls else 0.0, time)


def signs(step: Step, before: Floats, h: float) -> Signs:
    """`before` is the long-range acceleration that the step began with."""
    after, pull, pressed = step
    forces, v = after.forces, after.velocity
    return Signs(
        *_changes(v, before, pull.long_range, h, bool(forces.bodies.fixed.any())),
        outside=outside_rate(v, pull.total, forces.outside) if forces.outside.active else 0.0,
        ringing=pull.ringing,
        crossing=crossing(forces, after.position, v, pull.total, after.time),
        pressed=pressed,
    )


@kernel
def _drift(x: Floats, v: Floats, a: Floats, h: float) -> Floats:
    """Return the new positions, and kick `v` in place."""
    moved = np.empty_like(x)
    for i in range(len(x)):
        for k in range(3):
            moved[i, k] = x[i, k] + h * (v[i, k] + h / 2 * a[i, k])
            v[i, k] += h * a[i, k]
    return moved


@kernel
def _kick(v: Floats, before: Floats, after: Floats, h: float) -> None:
    for i in range(len(v)):
        for k in range(3):
            v[i, k] += h / 2 * (after[i, k] - before[i, k])


def step(state: State, a: Floats, h: float) -> Step:
    forces, x, v = state.forces, state.position, state.velocity.copy()
    outside, lost, collisions, pressed = forces.outside_at(v), state.lost, state.collisions, 0.0
    if outside.active:
        lost += half_step(v, state.time, h, True, outside)
    corrected = forces.parameters.corrected
    if corrected:
        lost += particle_js.prepare(forces, v, a, h, state.steps)
    if forces.anything_touches:
        forces, x, v, a, hits, log, taken, pressed = fly(forces, x, v, a, h)
        collisions, lost = collisions + hits, lost + taken
    else:
        x, log = _drift(x, v, a, h), np.empty((0, 6))
    merged = forces is not state.forces
    adaptive = forces.parameters.dt is None
    pull = forces.pull(x, v, state.position if adaptive and not merged else None)
    if len(log):
        kick = np.zeros_like(v)
        closing_kick(pull.total - a, h, log, forces.solids, kick)
        v += kick
    else:
        _kick(v, a, pull.total, h)
    if pull.missed is not None:
        v += h * pull.missed
    if outside.active:
        lost += half_step(v, state.time + h, h, False, forces.outside_at(v))
    if corrected:
        lost += particle_js.cap(forces, v)
    if merged:
        before = state.forces.energy(state.position, state.velocity)
        lost = state.lost + before - forces.energy(x, v)
    after = State(forces, Motion(x, v), state.time + h, state.steps + 1, collisions, lost)
    return Step(after, pull, pressed)
