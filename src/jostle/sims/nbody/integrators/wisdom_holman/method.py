"""The Wisdom–Holman map (1991) at a fixed step. Only what is shown is corrected."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core import pool
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Flags, Floats, span
from jostle.sims.nbody.bodies import in_range
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators import plan
from jostle.sims.nbody.integrators.integrator import (
    Integrator,
    on_the_direct_sum,
    pack_history,
    with_history,
)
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
_LEAST_DETOUR, _CLEAR, _MOST_DETOUR = 8, 64, 2048  # steps of the map
_UNNAMED: WeakKeyDictionary[System, tuple[System, plan.Methods]] = WeakKeyDictionary()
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


def _knots(frame: Frame, history: MapHistory, most: int) -> tuple[Floats, Floats, int]:
    """The planets after up to `most` steps, their knots, and how many they took."""
    motion, count = history.planets.copy(), len(history.zone)
    knots = np.empty(((most + 1) * bool(len(history.mapped)), 9, count))
    taken = planets.steps(frame.planets(history.zone), motion, history.dt, most, knots)
    return motion, knots[: taken + 1], taken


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
        if (
            system.forces[LongRange].sources.k_e
            or colliders.wall_size
            or p.period
            or system.forces.rigid
        ):
            return "needs free orbits about a central mass: no Coulomb's force, rods or walls"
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

    def unpack(self, arrays: Arrays, state: State) -> MapHistory | None:
        history = MapHistory(
            **self.keys.unpack(
                arrays, _entered(state, 1.0, _frame(state.system).strength[:-1]), self.prefix
            )
        )
        span(history.dt, "wisdom_holman.dt", allow_zero=False)
        # One that was saved amid a close encounter has variables of a map that split its force.
        shown = _shown(_frame(state.system), history).position
        return history if np.allclose(shown, state.position, 0, 1e-9 * abs(shown).max()) else None

    def start(self, state: State) -> MapHistory:
        frame, x, v = _frame(state.system), state.position, state.velocity
        dt = state.system.parameters.dt or frame.shortest_period(x, v) / _STEPS_IN_AN_ORBIT
        dt = dt if math.isfinite(dt) else max(1.0, state.time / 1000)
        return _entered(state, dt, frame.zones(x, v, dt))

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        history, frame = state.history, _frame(state.system)
        if state.system.forces.perturbing:
            return _detour(state, history.dt)
        if clip:
            short = replace(state, history=_entered(state, limit - state.time, history.zone))
            later = self.advance(short, limit, 1, False) or _detour(state, history.dt)
            return later if later.steps == state.steps else replace(later, time=limit)
        count, following = len(history.zone), len(history.mapped)
        if following and frame.radius.any():  # An impact spoils the rest of its batch.
            most = min(most, _MOST_BEFORE_A_LOOK)
        batch = (
            _WORK_FOR_A_BATCH // (count * (count + 20) // 2 + following * (count + 6) // 8 + 20) + 1
        )
        most = whole_steps(history.origin, history.count, history.dt, limit, min(most, batch))
        if most <= 0:
            return None
        moved, knots, taken = _knots(frame, history, most)
        failed, by = np.zeros(following, bool), frame.masses(history.zone)
        after, good = _by_tiles(
            history,
            lambda part, x, mapped: tracers.steps(by, knots, history.dt, x, mapped, failed[part]),
        )
        if not min(good, default=taken):
            return _detour(state, history.dt)
        if failed.any():
            return self.advance(state, limit, min(good), False)
        after = replace(after, planets=moved, count=history.count + taken)
        motion = Deferred(partial(_shown, frame, after), in_range(moved, after.tracers))
        time = after.origin + after.count * after.dt
        return replace(state, motion=motion, time=time, steps=state.steps + taken, history=after)


@dataclass(frozen=True)
class DetourHistory:
    own: Any  # that of the method which has the scene
    until: float = 0.0
    length: float = 0.0


def _detour(state: State, dt: float) -> State:
    motion = Motion(state.position, state.velocity)
    return replace(
        state,
        motion=motion,
        history=DetourHistory(None, state.time + _LEAST_DETOUR * dt, _LEAST_DETOUR * dt),
    )


def _unnamed(state: State) -> tuple[Integrator[Any], State]:
    """The same state with no method named, and the one that then takes it."""
    system = state.system
    if system not in _UNNAMED:
        plain = System(
            system.bodies,
            system.parameters.model_copy(update={"integrator": "auto", "dt": None}),
            system.dim,
        )
        plain.radau_angle *= 2.2  # which still leaves it far more accurate than the map
        _UNNAMED[system] = plain, plan.automatic(plain)
    state = replace(state, system=_UNNAMED[system][0], history=state.history.own)
    return plan.choose_among(_UNNAMED[system][1], state), state


class Detour(Integrator[DetourHistory]):
    """The plan's own methods have the scene until the map can take some steps again."""

    name, history, prefix = "Wisdom–Holman", DetourHistory, "detour."
    keys = Keys("until length")

    def describe(self, state: State) -> str:
        method, own = _unnamed(state)
        return f"{self.name}, handed over to {method.describe(own)}"

    def hidden(self, state: State) -> float:
        method, own = _unnamed(state)
        return (
            method.hidden(own) if isinstance(own.history, method.history) else state.history.length
        )

    def start(self, state: State) -> DetourHistory:
        return DetourHistory(None)

    def pack(self, history: DetourHistory) -> Arrays:
        return super().pack(history) | pack_history(history.own, plan.SERIALISERS, self.prefix)

    def unpack(self, arrays: Arrays, state: State) -> DetourHistory:
        own = _unnamed(replace(state, history=self.start(state)))[1]
        own = with_history(own, arrays, plan.SERIALISERS, self.prefix)
        return DetourHistory(
            own.history, **self.keys.unpack(arrays, self.start(state), self.prefix)
        )

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        (method, own), history, system = _unnamed(state), state.history, state.system
        if state.time >= history.until and not (clip or state.leapfrog_steps_left):
            if not (system.forces.perturbing or WisdomHolman().refusal(system)):
                entered = WisdomHolman().start(state)
                if _knots(_frame(system), entered, _CLEAR)[2] == _CLEAR:
                    return replace(state, history=entered)
            length = 2 * history.length
            length = min(length, _MOST_DETOUR * WisdomHolman().start(state).dt)
            return replace(
                state, history=replace(history, until=state.time + length, length=length)
            )
        if not isinstance(own.history, method.history):
            return replace(state, history=replace(history, own=method.start(own)))
        if clip:
            later = method.advance(own, limit, most, True)
        else:  # The step that passes `until` is the last.
            later = method.advance(own, min(limit, history.until), most, False)
            later = later or method.advance(own, limit, 1, False)
        if later is None:
            return None
        merged = later.system is not own.system
        return replace(
            later,
            system=system.with_bodies(later.bodies) if merged else system,
            history=replace(history, own=None if merged else later.history),
        )
