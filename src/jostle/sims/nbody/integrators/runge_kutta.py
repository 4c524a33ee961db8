"""Euler's method and the classical Runge–Kutta (Kutta 1901), to show what they do to an orbit."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry
from jostle.core.storage import Keys
from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import in_range
from jostle.sims.nbody.forces import (
    Compiled,
    accelerate,
    accelerate_moving,
    long_range,
    optional,
    quickest,
    rates,
)
from jostle.sims.nbody.forces.compiled import HARD, JUMP, RATES, SOFT, SWITCH
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError, pair_by_pair
from jostle.sims.nbody.integrators.leapfrog import verlet
from jostle.sims.nbody.integrators.step_control import (
    CEILING,
    GINGERLY,
    STALLED,
    crossing_time,
    least_step,
    whole_steps,
)
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

_WORK_FOR_A_BATCH = 250_000  # bodies and pairs, times steps
_TIME, _DISSIPATED, _LONGEST, _CEILING = range(4)


@entry
def _steps(
    x: Floats2D,
    v: Floats2D,
    clock: Floats1D,
    forces: Compiled,
    tableau: Floats2D,
    fixed: tuple[float, int, float],
    bounds: tuple[float, bool, int, float, float],
) -> int:
    """Step in place, and return how many times, or −1 if the step has shrunk to nothing.

    Each stage starts from the one before, so the rows of `tableau` are its nodes and weights.
    """
    (origin, count, dt), (limit, clip, most, angle, wall_size) = fixed, bounds
    room = np.zeros((7, len(x), 3))  # Unpacked, its parts would not count as contiguous.
    a, dx, u, mean_u, mean_a, still = room[0], room[1], room[2], room[3], room[4], room[5]
    found = np.zeros((len(x), RATES))
    for taken in range(most):
        time, h, power = clock[_TIME], dt, 0.0
        optional.settle(forces.optional, x, still, v, time, room[6])
        for stage in range(tableau.shape[1]):
            reach, weight = h * tableau[0, stage], tableau[1, stage]
            for i in range(len(x)):
                for k in range(3):
                    dx[i, k], u[i, k] = reach * u[i, k], v[i, k] + reach * a[i, k]
            accelerate(forces, x, dx, a)
            if stage == 0 and dt == 0:
                h = min(
                    angle / long_range.rate(forces.newton, x, dx, v, a)[0],
                    crossing_time(x, v, a, wall_size, time),
                )
            if forces.moving:
                power += weight * accelerate_moving(forces, x, dx, u, time + reach, a)
            if stage == 0 and dt == 0:
                typed = rates(forces, x, dx, v, time, a, found)
                soft = max(quickest(found, SOFT), quickest(found, SWITCH))
                h = min(h, angle / quickest(found, HARD))
                clock[_CEILING] = clock[_CEILING] or CEILING * h
                least = 1e3 * least_step(clock[_LONGEST], time)
                h = min(h, max(angle / soft, least), max(angle / quickest(found, JUMP), 1e-4 * h))
                h = min(h, clock[_CEILING]) * (GINGERLY if typed and not clock[_LONGEST] else 1.0)
                if not h > STALLED * clock[_LONGEST]:
                    return taken or -1
                if (h > limit - time and not clip) or time >= limit:
                    return taken
                h = min(h, limit - time)
            for i in range(len(x)):
                for k in range(3):
                    mean_u[i, k] += weight * u[i, k]
                    mean_a[i, k] += weight * a[i, k]
        for i in range(len(x)):
            for k in range(3):
                x[i, k], v[i, k] = x[i, k] + h * mean_u[i, k], v[i, k] + h * mean_a[i, k]
                mean_u[i, k] = mean_a[i, k] = 0.0
        clock[_TIME] = origin + (count + taken + 1) * dt if dt else time + h
        clock[_DISSIPATED] += h * power
        clock[_LONGEST] = max(clock[_LONGEST], h)
    return most


@dataclass(frozen=True)
class RungeKuttaHistory:
    origin: float = 0.0  # see `whole_steps`
    count: int = 0
    longest: float = 0.0
    ceiling: float = 0.0


class RungeKutta(Integrator[RungeKuttaHistory]):
    name, history, prefix = "Runge–Kutta (RK4)", RungeKuttaHistory, "runge_kutta."
    keys = Keys("origin count longest ceiling")
    tableau: ClassVar[Floats] = np.array([[0, 1 / 2, 1 / 2, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]])

    def refusal(self, system: System) -> str | None:
        return pair_by_pair(system)

    def start(self, state: State) -> RungeKuttaHistory:
        return RungeKuttaHistory(state.time)

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history, p = state.system, state.history, state.system.parameters
        origin, count, dt = history.origin, history.count, p.dt or 0.0
        batch = 1 if system.colliders.active else _WORK_FOR_A_BATCH // system.forces.few_body_cost
        most = min(most, max(batch, 1))
        if dt and clip:
            origin, count, dt, most = state.time, 0, limit - state.time, 1
        elif dt:
            most = max(whole_steps(origin, count, dt, limit, most), 0)
        x, v = state.position.copy(), state.velocity.copy()
        clock = np.array([state.time, state.dissipated, history.longest, history.ceiling])
        bounds = limit, clip, most, p.step_angle, system.colliders.wall_size
        taken = _steps(
            x, v, clock, system.forces.compiled, self.tableau, (origin, count, dt), bounds
        )
        if taken < 0:
            raise StalledError
        if taken > 1 and not in_range(x, v):
            return self.advance(state, limit, taken // 2, clip)  # Keep every good step.
        if taken == 0:
            return None
        time, dissipated, longest, ceiling = clock.tolist()
        later = State(system, Motion(x, v), time, state.steps + taken, state.collisions, dissipated)
        if system.colliders.active:  # A step in which something touches is the leapfrog's.
            a = system.forces.evaluate(state.position, state.velocity).total
            trial = verlet.step(state, a, time - state.time)
            later = replace(trial.after, time=time) if trial.touched else later
        return replace(later, history=RungeKuttaHistory(origin, count + taken, longest, ceiling))


class Euler(RungeKutta):
    name, tableau = "Euler", np.array([[0.0], [1.0]])
