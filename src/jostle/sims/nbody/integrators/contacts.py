"""Carries a few bodies through a stretch in which some may touch, for methods that can't."""

import math
from dataclasses import replace
from typing import Any

from jostle.core import pool
from jostle.core.simulation import rounding
from jostle.sims.nbody.integrators.gragg import Extrapolation
from jostle.sims.nbody.integrators.integrator import Integrator, few
from jostle.sims.nbody.integrators.leapfrog.adaptive import AdaptiveLeapfrog
from jostle.sims.nbody.integrators.leapfrog.resting import Resting
from jostle.sims.nbody.integrators.radau.method import GaussRadau
from jostle.sims.nbody.state import State


def among_few(state: State) -> tuple[Integrator[Any], State]:
    """Gauss–Radau, or the method that it has handed them to; and a start for that."""
    exact = few(state.system) and not state.leapfrog_steps_left
    method: Integrator[Any] = GaussRadau() if exact else AdaptiveLeapfrog()
    for other in (Extrapolation(), Resting()):
        method = other if isinstance(state.history, other.history) else method
    started = isinstance(state.history, method.history)
    return method, state if started else replace(state, history=method.start(state))


class TooLongError(Exception):
    """A subsystem can't be taken so far at once."""


def carry(state: State, time: float, batches: float = math.inf) -> State:
    """The state at `time`, as one step with no history. It may take so many `batches` of steps."""
    later = replace(state, history=None)
    while time - later.time > rounding(time):
        pool.check_cancelled()
        if (batches := batches - 1) < 0:
            raise TooLongError
        method, later = among_few(later)
        later = method.advance(later, time, 1000, True) or later
    return replace(later, time=time, steps=state.steps + 1, leapfrog_steps_left=0, history=None)
