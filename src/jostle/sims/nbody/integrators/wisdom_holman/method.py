"""The Wisdom–Holman map (1991) at a fixed step. Only what is shown is corrected."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core import pool
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Flags, Floats, span
from jostle.sims.nbody.bodies import in_range
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators.contacts import carry, with_impacts
from jostle.sims.nbody.integrators.few_body.forces import NO_LAW
from jostle.sims.nbody.integrators.integrator import Integrator, on_the_direct_sum
from jostle.sims.nbody.integrators.step_control import whole_steps
from jostle.sims.nbody.integrators.wisdom_holman import corrector, planets, tracers
from jostle.sims.nbody.integrators.wisdom_holman.coordinates import Frame
from jostle.sims.nbody.state import Deferred, Motion, State
from jostle.sims.nbody.system import System

R = TypeVar("R")
_MOST_IN_PLANETS = 0.1  # of the central mass
_STEPS_IN_AN_ORBIT = 20
_MOST_FINELY_CORRECTED = 64  # planets; among more, encounters limit the accuracy anyway
_WORK_FOR_A_BATCH = 8_000_000  # pairs, times steps
_MOST_BEFORE_A_LOOK = 40
_TILE = 256
_FRAMES: WeakKeyDictionary[System, Frame] = WeakKeyDictionary()


@dataclass(frozen=True)
class MapHistory:
    planets: Floats  # (6, N): in the map's own variables
    tracers: Floats
    mapped: Flags  # False for a tracer that is near a planet, and in true variables
    zone: Floats
    centre: Floats  # the position and velocity of the centre of mass at `origin`
    dt: float = 0.0
    origin: float = 0.0  # see `whole_steps`
    count: int = 0


def _frame(system: System) -> Frame:
    if system not in _FRAMES:
        _FRAMES[system] = Frame(system)
    return _FRAMES[system]


def _corrected(frame: Frame, history: MapHistory, inverse: bool) -> Floats:
    motion, count = history.planets.copy(), len(history.zone)
    if count > 1:
        stages = corrector.stages(5 if count <= _MOST_FINELY_CORRECTED else 1, inverse)
        planets.correct(frame.planets(history.zone), motion, history.dt, stages)
    return motion


def _knots(frame: Frame, history: MapHistory, most: int) -> tuple[Floats, Floats, int, bool]:
    """The planets after up to `most` steps, their knots, and what `planets.steps` returns."""
    motion, count = history.planets.copy(), len(history.zone)
    knots = np.empty(((most + 1) * bool(len(history.mapped)), 9, count))
    given = history.dt, most, _WORK_FOR_A_BATCH, NO_LAW, knots
    taken, stuck = planets.steps(frame.planets(history.zone), motion, *given)
    return motion, knots[: taken + 1], taken, stuck


def _by_tiles(
    history: MapHistory, work: Callable[[slice, Floats, Flags], R]
) -> tuple[MapHistory, list[R]]:
    """`work` takes a slice, and that tile's own copies of `tracers` and `mapped`."""
    motion, mapped = np.empty_like(history.tracers), history.mapped.copy()

    def task(part: slice) -> R:
        tile = history.tracers[:, part].copy()
        result = work(part, tile, mapped[part])
        motion[:, part] = tile
        return result

    parts = [slice(first, first + _TILE) for first in range(0, len(mapped), _TILE)]
    return replace(history, tracers=motion, mapped=mapped), pool.each(task, parts) if parts else []


def _converted(frame: Frame, history: MapHistory, entering: bool) -> MapHistory:
    """With the tracers in the map's variables, or in true ones."""
    if not len(history.mapped):
        return history
    convert, knot = tracers.enter if entering else tracers.leave, _knots(frame, history, 0)[1][0]
    by = frame.masses(history.zone)
    return _by_tiles(history, lambda _, *tile: convert(by, knot, history.dt, *tile))[0]


def _entered(state: State, dt: float, zone: Floats) -> MapHistory:
    frame = _frame(state.system)
    own, following, centre = frame.from_inertial(state.position, state.velocity)
    true = MapHistory(
        own, following, np.ones(following.shape[1], bool), zone, centre, dt, state.time
    )
    return _converted(frame, replace(true, planets=_corrected(frame, true, True)), True)


def _shown(frame: Frame, history: MapHistory) -> Motion:
    own, following = _corrected(frame, history, False), _converted(frame, history, False).tracers
    return frame.to_inertial(own, following, history.centre, history.count * history.dt)


class WisdomHolman(Integrator[MapHistory]):
    name, history, prefix = "Wisdom–Holman", MapHistory, "wisdom_holman."
    keys = Keys("planets tracers mapped zone centre dt origin count")

    def refusal(self, system: System) -> str | None:
        b, p, colliders = system.bodies, system.parameters, system.colliders
        if reason := on_the_direct_sum(system):
            return reason
        if len(system.forces.active) > 1 or system.forces[LongRange].sources.k_e or colliders.walls:
            return "takes Newton's gravity alone: no other forces, links, outside fields or walls"
        if p.softening or p.falloff != "1/r²" or p.G <= 0 or (b.inertia != b.mass).any():
            return "needs Kepler's orbits: G above 0, 1/r², no softening, and inertia equal to mass"
        if not b.mass.any():
            return "needs a central mass"
        others = np.arange(len(b)) != np.argmax(b.mass)
        if b.fixed[others].any():
            return "can hold only the central body fixed"
        if np.count_nonzero(b.mass) > 2 and b.mass[others].sum() > _MOST_IN_PLANETS * b.mass.max():
            return "needs one dominant body, ten times as heavy as all the rest together"
        if colliders.bodies_touch and b.radius[system.tracers].any():
            return "can't let massless bodies hit each other: give them no radius, or let them pass"
        return None

    def unpack(self, arrays: Arrays, state: State) -> MapHistory:
        history = super().unpack(arrays, state)
        span(history.dt, "wisdom_holman.dt", allow_zero=False)
        return history

    def start(self, state: State) -> MapHistory:
        frame, x, v = _frame(state.system), state.position, state.velocity
        dt = state.system.parameters.dt or frame.shortest_period(x, v) / _STEPS_IN_AN_ORBIT
        dt = dt if math.isfinite(dt) else max(1.0, state.time / 1000)
        return _entered(state, dt, frame.zones(x, v, dt))

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        history, frame = state.history, _frame(state.system)
        if clip:
            short = replace(state, history=_entered(state, limit - state.time, history.zone))
            later = self.advance(short, limit, 1, False)
            return carry(state, limit) if later is None else replace(later, time=limit)
        count, following = len(history.zone), len(history.mapped)
        if following and frame.radius.any():  # An impact spoils the rest of its batch.
            most = min(most, _MOST_BEFORE_A_LOOK)
        batch = (
            _WORK_FOR_A_BATCH // (count * (count + 20) // 2 + following * (count + 6) // 8 + 20) + 1
        )
        if (
            most := whole_steps(history.origin, history.count, history.dt, limit, min(most, batch))
        ) <= 0:
            return None
        moved, knots, taken, _ = _knots(frame, history, most)
        if taken == 0:
            return carry(state, history.origin + (history.count + 1) * history.dt)
        failed, by = np.zeros(following, bool), frame.masses(history.zone)
        after, good = _by_tiles(
            history,
            lambda part, x, mapped: tracers.steps(by, knots, history.dt, x, mapped, failed[part]),
        )
        if taken > 1 and failed.any():
            return self.advance(state, limit, max(min(good), 1), False)
        after = replace(after, planets=moved, count=history.count + taken)
        motion = Deferred(partial(_shown, frame, after), in_range(moved, after.tracers))
        time = after.origin + after.count * after.dt
        later = replace(state, motion=motion, time=time, steps=state.steps + taken, history=after)
        return self._with_impacts(state, later, failed) if failed.any() else later

    def _with_impacts(self, before: State, after: State, failed: Flags) -> State:
        history, rows = after.history, before.system.tracers
        later = with_impacts(before, after, rows[failed])
        left = np.isin(before.bodies.ids[rows], later.bodies.ids)
        true = _frame(later.system).from_inertial(later.position, later.velocity)[1]
        motion = np.where(failed[left], true, history.tracers[:, left])
        kept = replace(history, tracers=np.ascontiguousarray(motion), mapped=history.mapped[left])
        return replace(later, history=kept)
