"""One step of the leapfrog in its velocity Verlet form (Swope and others 1982), on the CPU.

Forces that depend on velocity are split off, into a half kick at each end of the step.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats
from jostle.numerics.graphs import connected
from jostle.sims.nbody.contact.drift import Drift, drift_with_collisions
from jostle.sims.nbody.contact.events import closing_kick
from jostle.sims.nbody.contact.impact import FIRST, SECOND
from jostle.sims.nbody.forces import HalfStep
from jostle.sims.nbody.forces.rods import Rods
from jostle.sims.nbody.forces.term import Contribution
from jostle.sims.nbody.state import Motion, State


class Step(NamedTuple):
    after: State
    forces: Contribution
    contact_rate2: float  # see `Drift`
    touched: bool


@lean_kernel
def drift(x: Floats, v: Floats, a: Floats, h: float, moved: Floats) -> None:
    """Fly for `h` with the accelerations held, from `x` to `moved`."""
    for i in range(len(x)):
        for k in range(3):
            moved[i, k] = x[i, k] + h * (v[i, k] + h / 2 * a[i, k])
            v[i, k] += h * a[i, k]


@lean_kernel
def kick(v: Floats, before: Floats, after: Floats, h: float) -> None:
    """Allow for the change in the accelerations over that drift."""
    for i in range(len(v)):
        for k in range(3):
            v[i, k] += h / 2 * (after[i, k] - before[i, k])


def _with_rods(state: State, v: Floats, free: Drift, h: float) -> Drift:
    """What the contacts of a drift from velocities `v` come to, where rods join the bodies."""
    rods, x, bodies = state.system.forces[Rods], state.position, state.bodies
    if not (len(free.log) or free.contact_rate2):
        return free
    chord, end = v + h / 2 * free.a, v + h * free.a
    touching = free.log[:, [FIRST, SECOND]].astype(np.int64)
    ends = np.vstack([rods.ends, touching[touching[:, 1] >= 0]])
    groups = connected(len(x), ends[~bodies.fixed[ends].any(axis=1)])
    gains = rods.gains(x, end, free.v - end, groups)
    end += gains * rods.held(x, free.v - end)
    chord += gains * rods.held(x, (free.x - x) / h - chord)
    lost = free.dissipated * (float(gains.max()) - 1)
    moved = x + h * rods.held(x, chord, h)
    return free._replace(x=moved, v=end, dissipated=free.dissipated + lost, log=free.log[:0])


def _drift(state: State, v: Floats, a: Floats, h: float) -> Drift:
    system = state.system
    free = drift_with_collisions(
        system.bodies, system.colliders, system.dim, state.position, v, a, h
    )
    rods = free.bodies is state.bodies and system.forces[Rods].active
    return _with_rods(state, v, free, h) if rods else free


def _pressed(state: State, v: Floats, a: Floats, h: float) -> Drift:
    """A drift with a typed force's opening kick spread over it, so that a body can come to rest.

    Where nothing touches it is the same drift. Where something does, the force's work differs.
    """
    if not any(term.moving for term in state.system.forces.optional):
        return _drift(state, v, a, h)
    kicked = v - state.velocity
    end = _drift(state, state.velocity, a + 2 / h * kicked, h)
    detour = state.velocity + end.v - 2 / h * (end.x - state.position)
    work = float((state.bodies.inertia[:, None] * kicked * detour).sum())
    return end._replace(v=end.v - kicked, a=a, dissipated=end.dissipated + work)


def step(state: State, a: Floats, h: float, adaptive: bool = False) -> Step:
    """A fixed step is the textbook's. An `adaptive` one allows for forces that jump."""
    system, v, counted = state.system, state.velocity.copy(), list[int]()
    dissipated = state.dissipated + system.forces.half_kick(
        v, HalfStep(True, state.time, h, state.steps, state.position, a, counted)
    )
    if system.colliders.active:
        flight = _drift if system.forces.rigid or system.colliders.merge else _pressed
        bodies, x, v, a, hits, log, taken, contact_rate2, mergers = flight(state, v, a, h)
        system = system if bodies is state.bodies else system.with_bodies(bodies)
        dissipated += taken
    else:
        x, hits, log, contact_rate2 = np.empty_like(v), 0, np.empty(0), 0.0
        drift(state.position, v, a, h, x)
    merged, time = system is not state.system, state.time + h
    forces = system.forces.evaluate(x, v, state.position if adaptive and not merged else None)
    if len(log):
        change = np.zeros_like(v)
        closing_kick(forces.total - a, h, log, system.colliders, change)
        v += change
    else:
        kick(v, a, forces.total, h)
    if forces.jump_correction is not None:
        v += h * forces.jump_correction
    dissipated += system.forces.half_kick(
        v, HalfStep(False, time, h, state.steps, x, forces.total, counted)
    )
    counts = state.steps + 1, state.collisions + hits + sum(counted), dissipated
    after = State(system, Motion(x, v), time, *counts)
    if merged:
        place = np.searchsorted(system.bodies.ids, state.bodies.ids[mergers.into])
        whole = replace(after, system=state.system, motion=Motion(x[place], v[place]))
        after = whole.after_mergers(mergers, system)
    return Step(after, forces, contact_rate2, bool(len(log) or hits or contact_rate2))
