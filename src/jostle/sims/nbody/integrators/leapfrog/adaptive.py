"""The leapfrog with one shared step, which adapts to the quickest of the bodies.

The steps are kept nearly symmetric in time (compare Hut, Makino and McMillan 1995), so that the
errors on the way into an encounter cancel on the way out.
"""

import math
from dataclasses import replace

from jostle.core.validation import Floats
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.integrator import StalledError
from jostle.sims.nbody.integrators.leapfrog.fixed import FixedLeapfrog, LeapfrogHistory
from jostle.sims.nbody.integrators.step_control import (
    STALLED,
    STEPS_AFTER_RESTING,
    StepDiagnostics,
    crossing_time,
)
from jostle.sims.nbody.state import State
from jostle.sims.nbody.system import System

_GROWTH = 2.0
_REJECT = 2.0  # times the step that, in hindsight, was called for


def _rate(system: System, diagnostics: StepDiagnostics, h: float) -> float:
    """The quickest rate of turning, swinging or slowing."""
    cutoff = min(term.cutoff for term in system.forces.active)
    rates = (
        diagnostics.external_rate,
        diagnostics.contact_rate2**0.5 / 2,
        diagnostics.max_frequency / 2,
        2 * diagnostics.fastest / cutoff,
    )
    return float(max(diagnostics.angle / h, *rates))


def _crowding(system: System) -> float:
    return float(len(system.bodies) ** (1 / system.dim)) if system.colliders.active else 1.0


class AdaptiveLeapfrog(FixedLeapfrog):
    name, adaptive = "leapfrog, adaptive", True

    def _first_step(self, state: State, a: Floats) -> float:
        # Well short of any encounter; the step doubles from here until it meets its limit.
        system, x = state.system, state.position
        longest = crossing_time(x, state.velocity, a, system.colliders.wall_size, state.time)
        longest /= _crowding(system)
        return float(system.parameters.step_angle * longest / max(len(x), 1) ** 0.5)

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        history, target = state.history, state.system.parameters.step_angle
        if history.dt > limit - state.time and not clip:
            return None
        h = min(history.dt, limit - state.time)
        while True:
            if not h > STALLED * history.longest or state.time + h == state.time:
                raise StalledError
            after, kept, diagnostics = self._attempt(state, h)
            assert diagnostics is not None
            rate = _rate(after.system, diagnostics, h)
            if h * rate <= _REJECT * target:
                break
            h = max(target / rate, h / 10) if math.isfinite(rate) else h / 10

        ideal_dt = diagnostics.crossing / _crowding(after.system)
        if not after.system.colliders.wall_size:
            ideal_dt = max(ideal_dt, step_control.LEAST_CROSSING * history.longest)
        if rate > 0:
            ideal_dt = min(ideal_dt, target / rate)
        # A fast body is hardly bent by a distant one, but must not leap past it.
        peak = max(diagnostics.peak, 0.9 * history.peak)
        if diagnostics.change > 0 and peak > 0:
            ideal_dt = min(
                ideal_dt, h * max(min(10 * target, 0.5) * peak / diagnostics.change, 0.5)
            )
        # Aiming at the next step's ideal, not the last one's, is what makes them symmetric.
        trend = min(max(ideal_dt / history.ideal_dt, 0.8), 1.1) if history.ideal_dt > 0 else 1.0
        hits = after.collisions - state.collisions
        eventful = after.system is not state.system or hits > len(after.bodies) + 10
        dt = min(min(ideal_dt, h) if eventful else ideal_dt * trend, _GROWTH * h, history.ceiling)
        history = LeapfrogHistory(
            *kept, dt, ideal_dt, max(history.longest, h), history.ceiling, peak
        )
        left = (
            STEPS_AFTER_RESTING
            if diagnostics.contact_rate2 > 0
            else max(state.leapfrog_steps_left - 1, 0)
        )
        return replace(after, leapfrog_steps_left=left, history=history)
