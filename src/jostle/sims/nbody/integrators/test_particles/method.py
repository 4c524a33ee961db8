"""Gauss–Radau for the few bodies that act on others, and individual steps for the test particles.

The former are a run of their own, the same to the last bit however many tracers follow them. One
step is a span at whose end all meet. Particles that meet each other or a surface within it are
subsystems. If they have a slight gravity, it is a kick at each end (Fujii and others 2007).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import direct
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.term import NO_PAIRS
from jostle.sims.nbody.integrators import encounters, step_control
from jostle.sims.nbody.integrators.contacts import TooLongError
from jostle.sims.nbody.integrators.integrator import (
    Integrator,
    StalledError,
    pack_history,
    pair_by_pair,
    with_history,
)
from jostle.sims.nbody.integrators.leapfrog.fixed import FixedLeapfrog
from jostle.sims.nbody.integrators.partition import (
    MOST_STEPS,
    CrowdedError,
    Drifts,
    Partition,
)
from jostle.sims.nbody.integrators.radau.method import GaussRadau, RadauHistory
from jostle.sims.nbody.integrators.radau.path import Path
from jostle.sims.nbody.integrators.test_particles import active
from jostle.sims.nbody.integrators.test_particles import steps as particle_steps
from jostle.sims.nbody.integrators.test_particles.division import ERROR, Division, divided
from jostle.sims.nbody.integrators.test_particles.steps import Attractors, Particles
from jostle.sims.nbody.integrators.time_scales import passing_within
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

_TILE = 256
_WORK_FOR_A_TASK = 300  # rounds of steps, times attractors
_SPAN_AT_ALL = 1000  # what a span costs, in steps of one particle under one attractor
_MOST_STEPS_IN_A_SPAN = 4096
_BEND = 0.04  # how far two may stray from straight paths in a span, over their relative travel
_ACTIVE = Keys("position velocity time steps collisions dissipated leapfrog_steps_left")
_THEIR_METHODS: list[Integrator[Any]] = [GaussRadau(), FixedLeapfrog()]


@dataclass(frozen=True)
class ParticleHistory:
    active: State | None  # at the last of their own steps
    compensation: Floats
    ideal: Floats
    pulls: Floats | None  # on every body, from the particles' gravity if they have any
    span: float = 0.0  # the next
    longest: float = 0.0
    booked: float = 0.0  # of the energy that the active bodies have dissipated


def _division(system: System) -> Division:
    found = divided(system)
    assert found is not None
    return found


class _Followers:
    """The particles of one span, or `every` so many of them, and what they follow."""

    def __init__(self, state: State, history: ParticleHistory, path: Path, every: int = 1) -> None:
        self.system = system = state.system
        core, rows = _division(system).active, _division(system).particles[::every].copy()
        walls, radius, forces = system.colliders, system.bodies.radius, system.forces
        motion = np.empty((len(rows), 4, 3))
        motion[:, 0], motion[:, 1] = state.position.take(rows, 0), state.velocity.take(rows, 0)
        motion[:, 2:] = history.compensation[::every]
        counts = history.ideal[::every].copy(), np.zeros(len(rows), np.int64), np.zeros(len(rows))
        self.own = Particles(motion, *counts, rows, radius[rows] * walls.active)
        s, (start, compensation, length) = forces[LongRange].sources, path.spans[:, :3].T
        reach, self.perturbed, self.axes = _division(system).perturbation
        times = (start - state.time) + compensation, length.copy()
        solid = radius[core] - (0 if walls.bodies_touch else np.inf)
        bodies = s.G * system.bodies.mass[core], solid, reach, core
        law = s.falloff.softening**2, s.falloff.flat, state.time, walls.walls, walls.wall_size
        given: tuple[Any, ...] = path.coefficients, *times, *bodies, *law
        self.by = Attractors(*given)

    @cached_property
    def _tolerance(self) -> float:
        """Of a step's error estimate. It gives rounding for some, and eases for a crowd."""
        pairs = len(self.own.rows) * (len(self.by.rows) + 20 * self.perturbed)
        return min(max(1e-14 * max(pairs / 10_000, 1) ** 4, 1e-12 * self.perturbed), 1e-10)

    def _follow(self, own: Particles, span: float, most: int) -> bool:
        tables = self.system.forces.tables if self.perturbed else None
        return particle_steps.follow(self.by, tables, own, span, self._tolerance, self.axes, most)

    def follow(self, span: float) -> None:
        own, order = self.own, None
        if 16 * own.ideal.min() < np.median(own.ideal[::16]) and len(own.rows) > _TILE:
            # Those with like steps share a tile, or each tile would wait on its few quick ones.
            order = np.argsort(own.ideal, kind="stable")
            own = Particles._make(each.take(order, 0) for each in own)
        parts = [slice(first, first + _TILE) for first in range(0, len(own.rows), _TILE)]
        tiles = [Particles._make(each[part] for each in own) for part in parts]
        most = _WORK_FOR_A_TASK // (len(self.by.rows) + 4 * self.perturbed + 1) + 1
        while tiles:
            done = pool.each(lambda tile: self._follow(tile, span, most), tiles)
            tiles = [tile for tile, arrived in zip(tiles, done, strict=True) if not arrived]
        for whole, moved in zip(self.own[:4], own[:4], strict=True) if own is not self.own else ():
            whole[order] = moved

    def longest_steps(self) -> Floats:
        """That their surroundings allow, whatever their error."""
        own = self.own._replace(ideal=np.full(len(self.own.rows), step_control.UNLIMITED))
        self._follow(own, 0.0, 0)
        # One that skims a surface has none, and will be left to Gauss–Radau.
        return np.where(own.ideal > 0, own.ideal, step_control.UNLIMITED)


def _next_span(state: State, history: ParticleHistory, last: float) -> float:
    system, division = state.system, _division(state.system)
    rows, count = division.active, len(division.particles)
    still = State(division.core, Motion(state.position[rows], state.velocity[rows]), state.time)
    solid = system.colliders.bodies_touch and bool(system.bodies.radius[division.particles].any())
    followers = _Followers(
        state, history, active.chords([still]), 1 if solid else count // _TILE + 1
    )
    longest = followers.longest_steps()
    ideal = np.minimum(longest, followers.own.ideal)
    span = step_control.cheapest_span(ideal, _SPAN_AT_ALL / max(len(rows), 1) / (count + _TILE))
    span = min(span, _MOST_STEPS_IN_A_SPAN * np.sort(ideal)[len(ideal) // 50], 4 * last or math.inf)
    if solid or _meet(system):  # Their paths must be nearly straight, and near few others.
        usual = longest.min() if solid else np.sort(longest)[len(longest) // 50]
        span = min(span, usual / 2 * min((2000 / count) ** (1 / 3), 1))
    if span < step_control.UNLIMITED / 1e20:
        return float(span)
    x, v = state.position, state.velocity
    return step_control.crossing_time(x, v, 0 * v, system.colliders.wall_size, state.time)


def _meet(system: System) -> bool:
    """Whether the particles can do anything to each other, but by contact."""
    division = _division(system)
    ranges = system.forces.ranges * system.bodies.inertia
    return division.swarm is not None or bool(ranges[division.particles].any())


def _ties(state: State, h: float) -> encounters.Encounters:
    """Among the particles. One that does much to an active body is tied to itself."""
    system, x, v, division = state.system, state.position, state.velocity, _division(state.system)
    solid = system.colliders.bodies_touch and system.bodies.radius[division.particles].any()
    if not (solid or _meet(system)):
        return encounters.Encounters(NO_PAIRS, NO_PAIRS)
    tied, kicked = encounters.find(system, division.particles, x, v, h, _BEND)
    strength = np.zeros(len(x))
    strength[division.particles] = abs(system.parameters.G * system.bodies.mass[division.particles])
    power = 2 if system.parameters.falloff == "1/r" else 3
    reach = (2 * strength * (10 * h / system.parameters.step_angle) ** 2) ** (1 / power)
    reach[division.active] = (
        system.forces.ranges[division.active] * system.forces.ranges[strength > 0].any()
    )
    ends = passing_within(x, v, reach, h, _BEND / 4)
    following = np.isin(ends, division.particles)
    ends = np.where(following, ends, ends[:, ::-1])[
        following.any(axis=1) & (strength[ends].any(axis=1))
    ]
    if len(np.unique(ends)) > len(division.particles) / 4 + 16 and h > 0:
        raise TooLongError
    return encounters.Encounters(np.vstack([tied, ends]), kicked)


def _pulls(parts: Partition, x: Floats) -> Floats:
    """From the particles' gravity, but for a subsystem's on itself and on the active bodies."""
    system, a = parts.system, np.zeros_like(x)
    division, s = _division(system), system.forces[LongRange].sources
    assert division.swarm is not None
    rows = division.particles
    free = np.setdiff1d(division.particles, parts.bodies, assume_unique=True)
    a[rows] = division.swarm.forces[LongRange].solver.accelerations(parts.centred(x)[rows])
    field = direct.field(
        x[division.active], x[free], s.G * system.bodies.mass[free], s.falloff, False
    )
    a[division.active] = field * system.bodies.gravity_response[division.active, None]
    return a


def _same(one: System, other: System) -> bool:
    return all(map(np.array_equal, one.bodies.arrays().values(), other.bodies.arrays().values()))


def _restarted(core: State, motion: Motion, time: float) -> State:
    own = core.history
    if isinstance(own, RadauHistory):
        own = replace(GaussRadau().start(core), longest=own.longest, ceiling=own.ceiling)
    return replace(core, motion=motion, time=time, history=own)


class TestParticles(Integrator[ParticleHistory]):
    name, history, prefix = "Gauss–Radau", ParticleHistory, "particles."
    keys = Keys("compensation ideal pulls span longest booked")

    def refusal(self, system: System) -> str | None:
        return pair_by_pair(_division(system).core)

    def suits(self, state: State) -> bool:
        return _division(state.system).is_slow(state)

    def describe(self, state: State) -> str:
        division = _division(state.system)
        kind = "test particles" if state.bodies.inertia[division.particles].any() else "tracers"
        whole = f"{self.name}, and " * bool(len(division.active)) + f"individual steps for {kind}"
        return whole + ", with kicks for their own gravity" * (division.swarm is not None)

    def hidden(self, state: State) -> float:
        return float(state.history.span)

    def blank(self, state: State) -> ParticleHistory:
        rows, particles, core, swarm, *_ = _division(state.system)
        own = State(core, Motion(state.position[rows], state.velocity[rows]), state.time)
        count = len(particles)
        steps = np.zeros((count, 2, 3)), np.full(count, step_control.UNLIMITED)
        return ParticleHistory(own, *steps, state.position if swarm else None)

    def start(self, state: State) -> ParticleHistory:
        history = self.blank(state)
        assert history.active is not None
        step = GaussRadau().first_step(history.active) if len(history.active.bodies) else math.inf
        history = replace(history, span=_next_span(state, history, step))
        if history.pulls is None:
            return history
        return replace(history, pulls=_pulls(Partition(state.system, NO_PAIRS), state.position))

    def pack(self, history: ParticleHistory) -> Arrays:
        assert history.active is not None
        prefix = f"{self.prefix}active."
        theirs = pack_history(history.active.history, _THEIR_METHODS, prefix)
        return super().pack(history) | _ACTIVE.pack(history.active, prefix) | theirs

    def unpack(self, arrays: Arrays, state: State) -> ParticleHistory | None:
        if divided(state.system) is None:
            return None
        like, prefix = self.blank(state), f"{self.prefix}active."
        assert like.active is not None
        found = _ACTIVE.unpack(arrays, like.active, prefix)
        own = replace(
            like.active, motion=Motion(found.pop("position"), found.pop("velocity")), **found
        )
        own = with_history(own, arrays, _THEIR_METHODS, prefix)
        return replace(like, active=own, **self.keys.unpack(arrays, like, self.prefix))

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        history, span = state.history, state.history.span
        if state.time + span > limit and not clip:
            return None
        while True:
            end = min(state.time + span, limit)
            if not span > step_control.STALLED * history.longest or end == state.time:
                raise StalledError
            try:
                return self._span(state, end, end == limit and clip)
            except TooLongError:  # which closes in on a singularity too
                span = (end - state.time) / 4
            except CrowdedError:
                if (span := (end - state.time) / 4) < max(history.longest, history.span) / 300:
                    return replace(
                        state, leapfrog_steps_left=step_control.STEPS_IN_A_CROWD, history=None
                    )

    def _span(self, state: State, end: float, last: bool) -> State:
        system, history = state.system, state.history
        time, behind = state.time, state.history.active
        core, rows, _, swarm, _, light = _division(system)
        x, v, wanted = state.position.copy(), state.velocity.copy(), end - time
        tied, kicked = _ties(state, wanted)
        parts = Partition(system, tied)
        parts.as_points(parts.guest)
        a, dissipated = history.pulls, state.dissipated
        if swarm is not None:
            a = parts.centred(a)
            v[core] += wanted / 2 * a[core]
            behind = _restarted(
                replace(behind, dissipated=history.booked), Motion(x[core], v[core]), time
            )
        path, inner, shown = active.lead(behind, end)
        if not (h := shown.time - time) > 0:  # They were at a contact, and have dealt with it.
            if shown.system is not behind.system:
                return replace(
                    state.subset(np.setdiff1d(np.arange(len(x)), core)).joined(shown),
                    collisions=state.collisions + 1,
                    dissipated=dissipated + shown.dissipated - history.booked,
                )
            return replace(
                state,
                collisions=state.collisions + inner.collisions - behind.collisions,
                history=replace(history, active=inner),
            )
        if swarm is not None:
            v[rows] += h / 2 * a[rows]
        kicked = kicked[parts.apart(kicked)] if len(kicked) else kicked
        dissipated += encounters.kick_pairs(system, kicked, x, v, time, np.full(len(x), h / 2))

        followers = _Followers(replace(state, motion=Motion(x, v)), history, path)
        own = followers.own
        own.ticks[np.searchsorted(rows, parts.bodies)] = particle_steps.LEFT
        followers.follow(h)
        left = own.ticks == particle_steps.LEFT
        guests = Partition(
            system,
            np.vstack([tied, rows[left, None].repeat(2, axis=1)]),
            core[: len(core) * left.any()],
        )
        drifts = Drifts(guests, x, v, ERROR)
        x[rows], v[rows] = own.motion[:, 0], own.motion[:, 1]
        dissipated += float(own.dissipated[~left].sum()) + shown.dissipated - history.booked
        if whole := shown.system is behind.system:
            x[core], v[core] = shown.position, shown.velocity
        if disturbed := bool(left.any()):
            disturbed = _as_guests(drifts, x, v, time, h)
            own.motion[left, 2:], own.ideal[left] = 0, h
        if whole and swarm is not None:
            a = _pulls(parts, x)
            v[core] += (h - wanted / 2) * a[core]
            v[rows] += h / 2 * a[rows]
        if whole and (swarm is not None or disturbed):
            inner = _restarted(
                replace(shown, history=inner.history), Motion(x[core], v[core]), shown.time
            )
        dissipated += encounters.kick_pairs(
            system, kicked, x, v, shown.time, np.full(len(x), h / 2)
        )

        collisions = state.collisions + inner.collisions - behind.collisions
        later = State(system, Motion(x, v), shown.time, state.steps + 1, collisions, dissipated)
        if not whole:
            if drifts.own.merged.apart.any():
                raise TooLongError
            return (
                drifts.finished(later).subset(np.setdiff1d(np.arange(len(x)), core)).joined(shown)
            )
        later, left = drifts.finished(later), np.ones(len(rows), bool)
        if later.system is not system:  # The active bodies' run goes on, if they are as they were.
            new, left = divided(later.system), np.isin(system.bodies.ids[rows], later.bodies.ids)
            if (
                swarm
                or not new
                or len(new.particles) < left.sum()
                or not _same(new.core, inner.system)
            ):
                return later
            inner = replace(inner, system=new.core)
        if (last and shown.time == end) or not (light or self.suits(later)):
            return later
        kept = own.motion[:, 2:], own.ideal
        kept = kept if later.system is system else (kept[0][left], kept[1][left])
        history = ParticleHistory(inner, *kept, a, 0.0, max(history.longest, h), shown.dissipated)
        # Longer spans would only make a time between them slower to reach.
        busy = (
            drifts.most_steps > MOST_STEPS / 8
            or h < wanted
            or len(parts.bodies) > len(rows) / 8 + 8
        )
        return replace(
            later,
            history=replace(
                history, span=_next_span(later, history, max(h, wanted / 4) / (4 if busy else 1))
            ),
        )


def _as_guests(drifts: Drifts, x: Floats, v: Floats, time: float, h: float) -> bool:
    """Each subsystem takes the span beside its own copy of the active bodies, and what it changes
    in that copy is added to them. Says whether there was anything.
    """
    parts, motion = drifts.parts, drifts.own.motion
    drifts.drift(np.arange(len(parts.starts) - 1), time, h, x[:0])
    x[parts.rows[parts.guest]], v[parts.rows[parts.guest]] = motion[:, parts.guest]
    if not len(parts.hosts):
        return False
    drifts.dissipated -= (parts.count + 1) * drifts.outcomes[-1, 3]
    copies = motion[:, ~parts.guest].reshape(2, parts.count + 1, len(parts.hosts), 3)
    heavy = np.bincount(parts.labels, parts.system.bodies.inertia[parts.bodies]) > 0
    dx, dv = (copies[:, :-1] - copies[:, -1:])[:, heavy].sum(axis=1)
    x[parts.hosts] += dx
    v[parts.hosts] += dv
    return bool(heavy.any())
