"""One shared step of `one_step`'s methods, for bodies on which Gauss–Radau would waste its steps.

Those are under drag far quicker than its motion, or in a large web of springs.
"""

from dataclasses import dataclass, replace

import numpy as np

from jostle.core.arrays import Floats1D, Floats3D, Integers2D
from jostle.core.compiled import as_flag, called_kernel, entry, lean_kernel
from jostle.core.formulas.time_scales import TURN
from jostle.core.storage import Keys
from jostle.core.validation import Floats
from jostle.numerics import one_step
from jostle.numerics.one_step import A0, CARRY, DV, DX, ERROR, OFFSET, PARTS, B, H, U, V, X
from jostle.numerics.vectors import norm, put, row, two_sum
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact.colliders import Colliders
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
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError
from jostle.sims.nbody.integrators.step_control import CEILING, UNLIMITED, least_step
from jostle.sims.nbody.state import Motion, State

_WORK_FOR_A_BATCH = 60_000  # bodies and pairs, times steps
_TOLERANCE = 1e-7, 1e-11  # of a step's estimate: in a web, and under drag
_WORTHWHILE = 20  # of Gauss–Radau's steps, to a contact or a switch
_TIME, _STEP, _DISSIPATED = range(3)


@called_kernel
def _pull_all(forces: Compiled, time: float, room: Floats, part: int) -> None:
    a = room[part]
    put(a, -1, (0.0, 0.0, 0.0))
    accelerate(forces, room[X, :-1], room[OFFSET, :-1], a[:-1])


@called_kernel
def _push_all(forces: Compiled, time: float, room: Floats) -> None:
    b = room[B]
    for i in range(len(b)):
        put(b, i, (0.0, 0.0, 0.0))
    b[-1, 0] = accelerate_moving(
        forces, room[X, :-1], room[OFFSET, :-1], room[U, :-1], time, b[:-1]
    )


_begin, _find_damping, _by_a_pair, _by_extrapolation = one_step.stepper(_pull_all, _push_all)


@lean_kernel
def _excess2(room: Floats, h: float, tolerance: float, stiff: bool, shared: bool) -> float:
    """The largest error over that allowed, squared. Each has its own scale, unless `shared`."""
    worst = most_error = most_allowed = 0.0
    for i in range(room.shape[1] - 1):
        size = norm(row(room[DV], i)) + (1.0 if stiff else 0.1) * norm(row(room[V], i))
        size += 0.0 if stiff else h * norm(row(room[A0], i))
        error = norm(row(room[ERROR], i))
        allowed = tolerance * size + 1e-16 * norm(row(room[X], i)) / h
        if not error < np.inf:
            return np.inf
        worst = max(worst, error / allowed if error else 0.0)
        most_error, most_allowed = max(most_error, error), max(most_allowed, allowed)
    return (most_error / most_allowed if shared and most_error else worst) ** 2


@entry
def steps(
    forces: Compiled,
    motion: Floats3D,
    clock: Floats1D,
    colliders: Colliders,
    contacts: Integers2D,
    bounds: tuple[float, bool, int, float, float],
) -> tuple[int, bool]:
    """Step in place. Returns how many times, and whether Gauss–Radau should now have the bodies.

    `motion` is as in its `Progress`. `bounds` end with its step, or 0, and the clock's origin.
    """
    (limit, clip, most, least, origin), count = bounds, motion.shape[1]
    room, found = np.zeros((PARTS, count + 1, 3)), np.zeros((count, RATES))
    x, v, carry, a0 = motion[0], motion[1], motion[2], room[A0, :-1]
    optional.settle(forces.optional, x, carry, v, origin, v[:0])
    for taken in range(most):
        time, wanted, damping = clock[_TIME], clock[_STEP], 0.0
        if time >= limit:
            return taken, False
        for i in range(count):
            put(room[X], i, row(x, i))
            put(room[V], i, row(v, i))
            put(room[CARRY], i, row(carry, i))
        _begin(forces, origin + time, room, forces.moving)
        rates(forces, x, carry, v, origin + time, a0, found)
        if forces.moving:
            _find_damping(forces, origin + time, room, count)
            damping = room[one_step.DAMPING].max()
        edge = TURN / max(quickest(found, SWITCH), quickest(found, JUMP))
        edge = min(edge, geometry.time_clear(x, v, a0, colliders, contacts) / 2)
        newton = long_range.rate(forces.newton, x, carry, v, a0)[0]
        longest = min(
            edge, 4 * TURN / max(quickest(found, SOFT), newton), CEILING * (least or np.inf)
        )
        if least and min(edge / _WORTHWHILE, wanted * 4, longest) < least:
            return taken, True
        while True:
            h = min(wanted, max(longest, least_step(wanted, time)))
            stiff = damping * h > one_step.STIFF
            h = h if stiff else min(h, 2.5 / quickest(found, HARD))
            if h > limit - time and not clip:
                return taken, False
            if time + h == time:
                return taken, True
            room[H] = h = min(h, limit - time)
            if forces.moving:
                _by_extrapolation(forces, origin + time, room, stiff)
            else:
                _by_a_pair(forces, origin + time, room, as_flag(False))
            excess2 = _excess2(room, h, _TOLERANCE[int(least > 0 or stiff)], stiff, least == 0)
            wanted = h * min(one_step.growth(excess2, stiff), 8.0)
            if excess2 <= 1:
                break
        for i in range(count):
            for k in range(3):
                x[i, k], carry[i, k] = two_sum(x[i, k], room[DX, i, k])
                v[i, k] += room[DV, i, k]
        clock[_TIME] = limit if h == limit - time else time + h
        clock[_STEP] = min(wanted, UNLIMITED)
        clock[_DISSIPATED] += room[DV, -1, 0]
    return most, False


@dataclass(frozen=True)
class ExtrapolationHistory:
    compensation: Floats
    dt: float = 0.0  # the next step
    least: float = 0.0  # the step of Gauss–Radau, if that has handed the scene over


class Extrapolation(Integrator[ExtrapolationHistory]):
    name, history, prefix = "extrapolation", ExtrapolationHistory, "extrapolation."
    keys = Keys("compensation dt least")

    def suits(self, state: State) -> bool:
        """Where there is a choice, Gauss–Radau must hand the bodies over."""
        return False

    def describe(self, state: State) -> str:
        return self.name if state.system.forces.moving else "Runge–Kutta–Nyström"

    def start(self, state: State) -> ExtrapolationHistory:
        x, v = state.position, state.velocity
        return ExtrapolationHistory(
            0 * x, 1e-4 * step_control.crossing_time(x, v, 0 * v, 0.0, state.time)
        )

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history = state.system, state.history
        motion = np.array([state.position, state.velocity, history.compensation])
        clock = np.array([state.time, history.dt, state.dissipated])
        most = min(
            most, _WORK_FOR_A_BATCH * (1 if history.least else 4) // system.forces.few_body_cost + 1
        )
        given = motion, clock, system.colliders, system.all_contacts
        taken, leaving = steps(
            system.forces.compiled, *given, (limit, clip, most, history.least, 0.0)
        )
        if leaving and not taken and not history.least:
            raise StalledError
        if not taken:
            return replace(state, history=None) if leaving else None
        time, dt, dissipated = clock.tolist()
        counts = time, state.steps + taken, state.collisions, dissipated
        history = ExtrapolationHistory(motion[2], dt, history.least)
        return State(system, Motion(motion[0], motion[1]), *counts, history=history)
