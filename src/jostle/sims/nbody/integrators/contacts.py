"""Carries bodies through a stretch in which some may touch, for methods that can't."""

from dataclasses import replace

import numpy as np

from jostle.core import pool
from jostle.core.simulation import rounding
from jostle.core.validation import Integers
from jostle.sims.nbody.integrators.integrator import few
from jostle.sims.nbody.integrators.leapfrog.adaptive import AdaptiveLeapfrog
from jostle.sims.nbody.integrators.radau.method import GaussRadau
from jostle.sims.nbody.state import State


def carry(state: State, time: float) -> State:
    """The state at `time`, by Gauss–Radau or the adaptive leapfrog, as one step with no history."""
    later = replace(state, history=None)
    while time - later.time > rounding(time):
        pool.check_cancelled()
        exact = few(later.system) and not later.leapfrog_steps_left
        method = GaussRadau() if exact else AdaptiveLeapfrog()
        if not isinstance(later.history, method.history):
            later = replace(later, history=method.start(later))
        later = method.advance(later, time, 1000, True) or later
    return replace(later, time=time, steps=state.steps + 1, leapfrog_steps_left=0, history=None)


def with_impacts(before: State, after: State, rows: Integers) -> State:
    """Those tracers take the step again, together with the leaders."""
    joint = carry(before.subset(np.union1d(before.system.leaders, rows)), after.time)
    theirs = np.isin(joint.bodies.ids, before.bodies.ids[rows])
    others = after.subset(np.flatnonzero(~np.isin(after.bodies.ids, before.bodies.ids[rows])))
    whole = others.joined(joint.subset(np.flatnonzero(theirs)))
    return replace(whole, collisions=max(joint.collisions, after.collisions))
