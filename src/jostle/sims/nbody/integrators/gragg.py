"""Extrapolation with control of the error, for a whole scene whose steps Gauss–Radau would waste.

That is one under drag far quicker than its motion, or a large web of springs.
"""

from dataclasses import dataclass, replace

import numpy as np

from jostle.core.compiled import as_int, kernel, lean_kernel
from jostle.core.formulas.time_scales import TURN
from jostle.core.storage import Keys
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import norm, put, row, two_sum
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.forces import accelerate, accelerate_moving, long_range, quickest, rates
from jostle.sims.nbody.forces.compiled import HARD, JUMP, RATES, SOFT, SWITCH, Compiled
from jostle.sims.nbody.integrators import extrapolation, step_control
from jostle.sims.nbody.integrators.extrapolation import (
    A0,
    CARRY,
    DAMPING,
    DV,
    DX,
    ERROR,
    OFFSET,
    PARTS,
    STIFF,
    A,
    B,
    U,
    V,
    X,
)
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError
from jostle.sims.nbody.integrators.step_control import CEILING, UNLIMITED, least_step
from jostle.sims.nbody.state import Motion, State

_WORK_FOR_A_BATCH = 60_000  # bodies and pairs, times steps
_TOLERANCE = 1e-7, 1e-11  # of a step's estimate: in a web, and under drag
_WORTHWHILE = 20  # of Gauss–Radau's steps, to a contact or a switch
_TIME, _STEP, _DISSIPATED = range(3)


@lean_kernel
def _pull_all(forces: Compiled, time: float, room: Floats) -> None:
    room[A, -1, 0] = 0.0
    accelerate(forces, room[X, :-1], room[OFFSET, :-1], room[A, :-1])


@lean_kernel
def _push_all(forces: Compiled, time: float, room: Floats) -> None:
    b = room[B]
    for i in range(len(b)):
        put(b, i, (0.0, 0.0, 0.0))
    b[-1, 0] = accelerate_moving(
        forces, room[X, :-1], room[OFFSET, :-1], room[U, :-1], time, b[:-1]
    )


_begin, _find_damping, _step = extrapolation.stepper(_pull_all, _push_all)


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


@kernel
def _steps(
    room: Floats,
    clock: Floats,
    forces: Compiled,
    colliders: Colliders,
    contacts: Integers,
    bounds: tuple[float, bool, int, float],
) -> tuple[int, bool]:
    """Step in place. Returns how many times, and whether it should now give the scene back."""
    (limit, clip, most, least), count = bounds, room.shape[1] - 1
    x, carry, v, a0 = room[X, :-1], room[CARRY, :-1], room[V, :-1], room[A0, :-1]
    found, flat = np.zeros((count, RATES)), room.reshape((PARTS, room[0].size))
    for taken in range(most):
        time, wanted, damping = clock[_TIME], clock[_STEP], 0.0
        if time >= limit:
            return taken, False
        _begin(forces, time, room, forces.moving)
        rates(forces, x, carry, v, time, a0, found)
        if forces.moving:
            _find_damping(forces, time, room, count, as_int(1))
            damping = flat[DAMPING].max()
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
            stiff = damping * h > STIFF
            h = h if stiff else min(h, 2.5 / quickest(found, HARD))
            if h > limit - time and not clip:
                return taken, False
            if time + h == time:
                return taken, True
            h = min(h, limit - time)
            _step(forces, time, h, room, forces.moving, stiff)
            excess2 = _excess2(room, h, _TOLERANCE[int(least > 0)], stiff, least == 0)
            wanted = h * min(max(extrapolation.growth(excess2, stiff), 0.1), 8.0)
            if excess2 <= 1:
                break
        for i in range(3 * count):
            flat[X, i], flat[CARRY, i] = two_sum(flat[X, i], flat[DX, i])
            flat[V, i] += flat[DV, i]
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

    def start(self, state: State) -> ExtrapolationHistory:
        x, v = state.position, state.velocity
        return ExtrapolationHistory(0 * x, step_control.crossing_time(x, v, 0 * v, 0.0, state.time))

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history = state.system, state.history
        room = np.zeros((PARTS, len(state.bodies) + 1, 3))
        room[X, :-1], room[V, :-1] = state.position, state.velocity
        room[CARRY, :-1] = history.compensation
        clock = np.array([state.time, history.dt, state.dissipated])
        most = min(
            most, _WORK_FOR_A_BATCH * (1 if history.least else 4) // system.forces.few_body_cost + 1
        )
        given = system.forces.compiled, system.colliders, system.all_contacts
        taken, leaving = _steps(room, clock, *given, (limit, clip, most, history.least))
        if leaving and not taken and not history.least:
            raise StalledError
        if not taken:
            return replace(state, history=None) if leaving else None
        time, dt, dissipated = clock.tolist()
        history = ExtrapolationHistory(room[CARRY, :-1].copy(), dt, history.least)
        motion = Motion(room[X, :-1].copy(), room[V, :-1].copy())
        return State(
            system, motion, time, state.steps + taken, state.collisions, dissipated, 0, history
        )
