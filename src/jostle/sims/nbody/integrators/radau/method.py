"""Gauss–Radau for few bodies: of order 15, and accurate to rounding.

Near a time that is asked for, steps are taken ahead and kept, so that a loop of short advances
only evaluates their polynomials.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core.simulation import rounding
from jostle.core.storage import Keys
from jostle.core.validation import Floats
from jostle.sims.nbody.contact import geometry, mergers
from jostle.sims.nbody.contact.mergers import Mergers
from jostle.sims.nbody.forces.rods import Rods
from jostle.sims.nbody.integrators.gragg import ExtrapolationHistory
from jostle.sims.nbody.integrators.impulses import strike
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError, few, pair_by_pair
from jostle.sims.nbody.integrators.radau import steps
from jostle.sims.nbody.integrators.radau.path import DISSIPATED, Path, motion_at
from jostle.sims.nbody.integrators.radau.steps import Bounds, Kept, Progress
from jostle.sims.nbody.integrators.rod_impacts import share_bounces
from jostle.sims.nbody.integrators.step_control import STALLED, STEPS_AFTER_RESTING
from jostle.sims.nbody.integrators.time_scales import overdamping
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

_WORK_FOR_A_BATCH = 60_000  # bodies and pairs, times steps
_WORK_AHEAD = 400
_OVERDAMPED = 300
_FIRST = 1e-6  # A formula gives no warning where its parts are stationary, as at the origin.
_LEAPFROG_STEPS = {steps.RESTING: STEPS_AFTER_RESTING, steps.CHATTERING: 1000}


class Ahead(NamedTuple):
    """Steps that have been worked out before the run has taken them."""

    path: Path
    kept: Kept  # before each
    spans: list[list[float]]  # of each: its start, that sum's compensation, and its length
    last: State  # after them all


@dataclass
class RadauHistory:
    compensation: Floats  # the digits of position and velocity that their sums have no room for
    series: Floats  # the last step's acceleration, as a polynomial in its time
    last: float = 0.0
    longest: float = 0.0
    ceiling: float = 0.0
    time_compensation: float = 0.0
    short_steps: int = 0  # steps in a row that were cut very short
    ahead: tuple[Ahead, int] | None = None  # a cache: the coming steps, from this place on


def _state(
    system: System, motion: Floats, series: Floats, *numbers: NDArray[Any], left: int = 0
) -> State:
    time, time_compensation, last, longest, ceiling, dissipated = numbers[0].tolist()
    count, collisions, short_steps = numbers[1].tolist()
    history = RadauHistory(
        motion[2:], series, last, longest, ceiling, time_compensation, short_steps
    )
    moved = Motion(motion[0], motion[1])
    return State(system, moved, time, count, collisions, dissipated, left, history)


def _take(
    state: State, limit: float, most: int, keep: bool, clip: bool = False, stalled: float = 0.0
) -> tuple[State | None, Path, Kept]:
    """Up to `most` steps; with `clip`, to end on the limit, which is short of any contact.

    Given the share of its longest step at which it has `stalled`, it watches for stiff drag too.
    """
    system, history, forces = state.system, state.history, state.system.forces
    lengths = history.last, history.longest, history.ceiling
    now = Progress(
        np.array([state.position, state.velocity, *history.compensation]),
        history.series.copy(),
        np.array([state.time, history.time_compensation, *lengths, state.dissipated]),
        np.array([state.steps, state.collisions, history.short_steps], dtype=np.int64),
    )
    path = Path.empty(most * keep, len(system.bodies))
    kept = Kept._make(np.empty((most * keep, *part.shape), part.dtype) for part in now)
    contacts, colliders = system.all_contacts[: 0 if clip else None], system.colliders
    plain = not (colliders.active or forces.optional or forces.discontinuity[0] < math.inf)
    watchful = stalled > 0 and not (forces.rigid or system.parameters.integrator == "radau")
    given = _dt(system), system.radau_angle, 0.0, colliders.wall_size, forces.rigid, watchful
    outcome, which = steps.integrate(
        *(now, forces.compiled, None if plain else colliders, contacts, forces.discontinuity),
        *(
            Bounds(limit, clip, most, *given, _FIRST if stalled else 1.0, stalled or STALLED),
            path,
            kept,
        ),
    )
    later = _state(system, *now, left=_LEAPFROG_STEPS.get(outcome, 0))
    if later.steps == state.steps:
        if outcome == steps.STUCK:
            raise StalledError
        return None, path, kept
    if outcome == steps.MERGED:
        x, v = later.position.copy(), later.velocity.copy()
        merged = Mergers.none(len(system.bodies))
        i, j = contacts[which].tolist()
        mergers.note(merged, x, v, colliders, i, j, np.full(len(x), -1, np.int64))
        later = replace(later, motion=Motion(x, v)).after_mergers(merged)
    elif outcome == steps.STIFF:
        own = later.history
        later = replace(
            later, history=ExtrapolationHistory(own.compensation[0], own.last, own.last)
        )
    return _bounced(later, which) if outcome == steps.STRUCK else later, path, kept


def _bounced(state: State, which: int) -> State:
    """Where rods join the bodies."""
    system, (x, v), rods = state.system, (state.position, state.velocity), state.system.forces[Rods]
    after, a = v.copy(), system.forces.accelerations(x, v, state.time)
    touching = system.colliders, system.all_contacts
    hits, _, resting = steps.collide(x, after, np.zeros_like(x), a, *touching, which)
    if system.colliders.static_friction:
        strike(x, after := v.copy(), *touching, which, rods.table())
    else:
        share_bounces(
            (x, v, 0 * a), (x.copy(), after), *touching, system.all_contacts[:0], rods.table(), 0.0
        )
    lost = state.dissipated + state.bodies.kinetic_energy(v) - state.bodies.kinetic_energy(after)
    counts = state.steps, state.collisions + hits, lost, STEPS_AFTER_RESTING * resting
    return State(system, Motion(x, after), state.time, *counts)


def _begins_at_rest(state: State) -> bool:
    system, x, v = state.system, state.position, state.velocity
    if state.history.longest or not system.colliders.active or _dt(system):
        return False
    steady = system.forces.evaluate(x, v).total
    a = system.forces.completed(x, v, state.time, steady)[0]
    a = a * (abs(a) > 1e-9 * abs(steady).max())  # What rods leave of it may be rounding.
    return geometry.any_rests(x, v, a, system.colliders, system.all_contacts)


def _dt(system: System) -> float:
    p = system.parameters
    return p.dt if p.dt and p.integrator == "radau" else 0.0


def look_ahead(state: State, most: int, until: float = math.inf, stalled: float = 0.0) -> Ahead:
    """Up to `most` steps, as far as the first that passes `until` or ends on a contact."""
    last, path, kept = _take(state, until, most, True, stalled=stalled)
    assert last is not None
    path = Path._make(part[: last.steps - state.steps] for part in path)
    return Ahead(path, kept, path.spans[:, :DISSIPATED].tolist(), last)


def before_step(system: System, ahead: Ahead, place: int) -> State:
    return _state(system, *(part[place] for part in ahead.kept))


def within_step(state: State, path: Path, place: int, time: float) -> State:
    """The side step from `state`, which is before that step."""
    motion = np.empty((2, len(state.position), 3))
    dissipated = motion_at(*path, place, time, motion)
    if math.isnan(dissipated):
        later = _take(state, time, 1000, False, clip=True)[0]
        return replace(later or state, time=time, history=None)
    counts = state.steps + 1, state.collisions, dissipated
    return State(state.system, Motion(motion[0], motion[1]), time, *counts)


class GaussRadau(Integrator[RadauHistory]):
    name, history, prefix = "Gauss–Radau", RadauHistory, "radau."
    keys = Keys(
        "series last longest ceiling",
        carry="compensation",
        time_carry="time_compensation",
        strain="short_steps",
    )
    stalled = STALLED

    def refusal(self, system: System) -> str | None:
        return pair_by_pair(system)

    def suits(self, state: State) -> bool:
        """Many, only if it will soon hand them to the implicit method."""
        return few(state.system) or float(np.median(overdamping(state))) > _OVERDAMPED

    def start(self, state: State) -> RadauHistory:
        count = len(state.bodies)
        return RadauHistory(np.zeros((2, count, 3)), np.zeros((3 * count, 7)))

    def first_step(self, state: State) -> float:
        try:
            return (
                float(look_ahead(replace(state, history=self.start(state)), 1).spans[0][2])
                or math.inf
            )
        except StalledError:
            return math.inf

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history = state.system, state.history
        end = limit + rounding(limit) if _dt(system) else limit
        if state.time >= limit:
            return None
        if history.ahead is None:
            if _begins_at_rest(state):
                return replace(state, history=None, leapfrog_steps_left=STEPS_AFTER_RESTING)
            cost = system.forces.few_body_cost + len(system.all_contacts)
            near = _WORK_AHEAD // cost + 1
            if limit - state.time > 2 * near * (history.last or history.longest):
                batch = min(most, _WORK_FOR_A_BATCH // cost + 1)
                if later := _take(state, end, batch, False, stalled=self.stalled)[0]:
                    return later
            history.ahead = look_ahead(state, near, stalled=self.stalled), 0
        ahead, first = history.ahead
        place = first
        for start, compensation, h in ahead.spans[first : first + min(most, len(ahead.spans))]:
            if start >= end or h > (end - start) - compensation:
                break
            place += 1
        if place == len(ahead.spans):
            # A history of its own, or each state would keep all the later ones alive.
            return replace(ahead.last, history=copy(ahead.last.history))
        if place > first:
            later = before_step(system, ahead, place)
            later.history.ahead = ahead, place
            return later
        return within_step(state, ahead.path, place, limit) if clip else None
