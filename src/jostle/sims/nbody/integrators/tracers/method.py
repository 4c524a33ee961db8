"""Gauss–Radau for the bodies that matter to each other, and individual steps for the tracers.

The former are a run of their own, the same to the last bit however many tracers follow them.
One step is a span at whose end all the tracers meet.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from jostle.core import pool
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.contacts import with_impacts
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError, pair_by_pair
from jostle.sims.nbody.integrators.leapfrog.time_scales import passing_within
from jostle.sims.nbody.integrators.radau.method import (
    GaussRadau,
    before_step,
    look_ahead,
    within_step,
)
from jostle.sims.nbody.integrators.radau.path import ORIGIN, Path
from jostle.sims.nbody.integrators.tracers import steps as tracer_steps
from jostle.sims.nbody.integrators.tracers.steps import Attractors, Tracers
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

_TILE = 256
_WORK_FOR_A_TASK = 300  # rounds of steps, times attractors
_MOST_PATH = 20_000  # steps, times bodies
_SPAN_AT_ALL = 1000  # what a span costs, in steps of one tracer under one attractor
_MOST_STEPS_IN_A_SPAN = 4096
_BEND = 0.04
_CROWDED = 0.05  # Where more may touch, a bounce might well lead on to any of the others.
_LEADERS = Keys("position velocity time steps collisions dissipated")
_RADAU = GaussRadau()


@dataclass(frozen=True)
class TracerHistory:
    leaders: State | None  # at the last of their own steps
    compensation: Floats
    ideal: Floats
    span: float = 0.0  # the next
    longest: float = 0.0


def _widest(system: System) -> float:
    """The largest radius of a tracer, if tracers can hit each other."""
    return float(system.bodies.radius[system.tracers].max() * system.colliders.bodies_touch)


def _meeting(system: System, before: Floats, after: Floats) -> Integers:
    """The tracers that may have hit each other, if none has turned far between these places."""
    chord, radius = after - before, system.bodies.radius[system.tracers]
    ends = passing_within(before, chord, 2 * radius + _BEND * np.linalg.norm(chord, axis=1), 1.0)
    d, u = (np.subtract(*values[ends.T]) for values in (before, chord))
    speed2 = (u * u).sum(axis=1)
    when = np.clip(-(d * u).sum(axis=1) / np.maximum(speed2, 1e-300), 0, 1)
    # Only the tide bends one's path from the other's, so they stray by a share of their distance.
    stray, contact = _BEND * (np.linalg.norm(d, axis=1) + np.sqrt(speed2)), radius[ends].sum(axis=1)
    near = (contact > 0) & (np.linalg.norm(d + when[:, None] * u, axis=1) < contact + stray)
    found = np.unique(ends[near])
    return found if len(found) < _CROWDED * len(radius) + 8 else np.arange(len(radius))


def attractors(system: System, path: Path, origin: float) -> Attractors:
    """Their times count from `origin`."""
    leaders, walls = system.without_tracers, system.colliders
    s, (start, compensation, length) = leaders.forces[LongRange].sources, path.spans[:, :3].T
    radius = (leaders.bodies.radius + _widest(system)) * system.colliders.bodies_touch
    steps = path.coefficients, (start - origin) + compensation, length.copy()
    law = s.falloff.softening**2, s.falloff.flat, leaders.parameters.uniform("g")
    room = walls.wall_size - float(system.bodies.radius[system.tracers].max())
    return Attractors(*steps, s.G * leaders.bodies.mass, radius, *law, walls.walls, room)


def _tiles(own: Tracers) -> list[Tracers]:
    parts = [slice(first, first + _TILE) for first in range(0, len(own.ideal), _TILE)]
    return [Tracers(own.motion[:, part], own.ideal[part], own.ticks[part]) for part in parts]


def _tolerance(system: System) -> float:
    """Of a step's error estimate. It gives rounding for some tracers, and eases for a crowd."""
    pairs = len(system.tracers) * len(system.leaders)
    return min(1e-14 * max(pairs / 10_000, 1) ** 4, 1e-10)


def _next_span(state: State, own: Tracers, longest: float) -> float:
    system, rows = state.system, state.system.leaders
    still = Path(np.zeros((1, ORIGIN + 1, len(rows), 3)), np.array([[0.0, 0.0, 1.0]]))
    still.coefficients[0, [ORIGIN, 1]] = state.position[rows], state.velocity[rows]
    by = attractors(system, still, 0.0)
    count = len(own.ideal)
    ideal = tracer_steps.next_steps(by, own, np.arange(0, count, count // _TILE + 1))
    span = step_control.cheapest_span(ideal, _SPAN_AT_ALL / len(rows) / (count + _TILE))
    span = min(
        span, _MOST_STEPS_IN_A_SPAN * min(ideal.min(), own.ideal.min()), 4 * longest or math.inf
    )
    if _widest(system):
        span = min(span, tracer_steps.next_steps(by, own, np.arange(count)).min() / 2)
    return span if span < step_control.UNLIMITED / 2 else max(1.0, state.time / 1000)


class RadauWithTracers(Integrator[TracerHistory]):
    name, history, prefix = (
        "Gauss–Radau, and individual steps for tracers",
        TracerHistory,
        "tracers.",
    )
    keys = Keys("compensation ideal span longest")

    def refusal(self, system: System) -> str | None:
        return pair_by_pair(system.without_tracers)

    def start(self, state: State) -> TracerHistory:
        system, rows = state.system, state.system.leaders
        motion = Motion(state.position[rows], state.velocity[rows])
        leaders = replace(state, system=system.without_tracers, motion=motion, collisions=0)
        count = len(system.tracers)
        history = TracerHistory(
            None, np.zeros((2, count, 3)), np.full(count, step_control.UNLIMITED)
        )
        span = _next_span(state, self._tracers(state, history), 0.0)
        leaders = replace(leaders, history=_RADAU.start(leaders))
        return replace(history, leaders=leaders, span=span)

    def pack(self, history: TracerHistory) -> Arrays:
        assert history.leaders is not None
        radau = _RADAU.keys.pack(history.leaders.history, f"{self.prefix}radau.")
        return (
            super().pack(history) | _LEADERS.pack(history.leaders, f"{self.prefix}leaders.") | radau
        )

    def unpack(self, arrays: Arrays, state: State) -> TracerHistory:
        like = self.start(state)
        assert like.leaders is not None
        found = _LEADERS.unpack(arrays, like.leaders, f"{self.prefix}leaders.")
        radau = _RADAU.keys.unpack(arrays, like.leaders.history, f"{self.prefix}radau.")
        motion = Motion(found.pop("position"), found.pop("velocity"))
        leaders = replace(like.leaders, motion=motion, history=_RADAU.history(**radau), **found)
        return TracerHistory(leaders, **self.keys.unpack(arrays, like, self.prefix))

    def _tracers(self, state: State, history: TracerHistory) -> Tracers:
        rows = state.system.tracers
        motion = np.empty((4, len(rows), 3))
        state.position.take(rows, 0, motion[0], "clip")
        state.velocity.take(rows, 0, motion[1], "clip")
        motion[2:] = history.compensation
        return Tracers(motion, history.ideal.copy(), np.zeros(len(rows), np.int64))

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history, behind = state.system, state.history, state.history.leaders
        end = state.time + history.span
        if not history.span > step_control.STALLED * history.longest or end == state.time:
            raise StalledError
        wanted = (end - behind.time) / (behind.history.last or math.inf)
        room = int(min(2 * wanted + 64, _MOST_PATH / len(behind.bodies)))
        ahead = look_ahead(behind, room, end)
        end = min(end, ahead.last.time)
        if end > limit and not clip:
            return None
        end, leaders = min(end, limit), ahead.last
        shown = leaders
        if end < leaders.time:
            place = int(np.searchsorted(ahead.path.spans[:, 0], end, "right")) - 1
            leaders = before_step(behind.system, ahead, place)
            shown = within_step(leaders, ahead.path, place, end)

        own, by = self._tracers(state, history), attractors(system, ahead.path, state.time)
        given = 0.0, end - state.time, _tolerance(system), _WORK_FOR_A_TASK // len(by.radius) + 1
        tiles = _tiles(own) if end > state.time else []
        while tiles:
            done = pool.each(lambda tile: tracer_steps.follow(by, tile, *given), tiles)
            tiles = [tile for tile, arrived in zip(tiles, done, strict=True) if not arrived]
        if (own.ticks == tracer_steps.STUCK).any():  # Close in on the moment.
            shorter = replace(history, span=given[1] / 2, longest=history.longest or history.span)
            return self.advance(replace(state, history=shorter), limit, most, clip)

        x, v = state.position.copy(), state.velocity.copy()
        x[system.tracers], v[system.tracers] = own.motion[:2]
        collisions = state.collisions + leaders.collisions - behind.collisions
        counts = state.steps + 1, collisions, shown.dissipated, leaders.leapfrog_steps_left
        later = State(system, Motion(x, v), end, *counts)
        if merged := leaders.system is not behind.system:
            later = later.subset(system.tracers).joined(shown)
        else:
            x[system.leaders], v[system.leaders] = shown.position, shown.velocity
        touching = np.flatnonzero(own.ticks == tracer_steps.TOUCHING)
        if _widest(system):
            touching = np.union1d(
                touching, _meeting(system, state.position[system.tracers], own.motion[0])
            )
        if len(touching):
            later = with_impacts(state, later, system.tracers[touching])
            own.motion[2:, touching], own.ideal[touching] = 0, given[1]
            left = np.isin(system.bodies.ids[system.tracers], later.bodies.ids)
            own = Tracers(own.motion[:, left], own.ideal[left], own.ticks[left])
        if merged or (end == limit and clip) or not len(own.ideal):
            return later
        longest = max(history.longest, history.span)
        span = _next_span(later, own, longest)
        return replace(
            later, history=TracerHistory(leaders, own.motion[2:], own.ideal, span, longest)
        )
