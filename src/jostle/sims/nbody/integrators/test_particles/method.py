"""Gauss–Radau for the few bodies that act on others, and individual steps for the test particles.

The former are a run of their own, the same to the last bit however many tracers follow them. One
step is a span at whose end all meet. Particles that meet each other or a surface within it are
subsystems. If they have a slight pull, it is a kick at each end (Fujii and others 2007).
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces.term import NO_PAIRS
from jostle.sims.nbody.integrators import encounters, step_control
from jostle.sims.nbody.integrators.contacts import TooLongError
from jostle.sims.nbody.integrators.gragg import Extrapolation
from jostle.sims.nbody.integrators.integrator import (
    Integrator,
    StalledError,
    pack_history,
    pair_by_pair,
    with_history,
)
from jostle.sims.nbody.integrators.leapfrog.fixed import FixedLeapfrog
from jostle.sims.nbody.integrators.leapfrog.resting import Resting
from jostle.sims.nbody.integrators.partition import (
    MOST_STEPS,
    CrowdedError,
    Drifts,
    Partition,
)
from jostle.sims.nbody.integrators.radau.method import GaussRadau, RadauHistory
from jostle.sims.nbody.integrators.test_particles import active, swarm
from jostle.sims.nbody.integrators.test_particles import steps as particle_steps
from jostle.sims.nbody.integrators.test_particles.division import ERROR, Division, divided
from jostle.sims.nbody.integrators.test_particles.followers import MOST_ROUNDS, Followers, surveyed
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

_BETWEEN_LOOKS = 8  # spans, at whether a swarm that isn't light is still slow
_ACTIVE = Keys("position velocity time steps collisions dissipated leapfrog_steps_left")
_THEIR_METHODS: list[Integrator[Any]] = [GaussRadau(), FixedLeapfrog(), Extrapolation(), Resting()]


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
    found = divided(system, 2)
    assert found is not None
    return found


def _same(one: System, other: System) -> bool:
    return all(map(np.array_equal, one.bodies.arrays().values(), other.bodies.arrays().values()))


def _restarted(core: State, motion: Motion, time: float) -> State:
    own = core.history
    if isinstance(own, RadauHistory):
        own = replace(GaussRadau().start(core), longest=own.longest, ceiling=own.ceiling)
    if isinstance(own, Resting.history):
        own = replace(own, still_for=0, dt=min(own.dt, own.ideal_dt or own.dt))
    return replace(core, motion=motion, time=time, history=own)


class TestParticles(Integrator[ParticleHistory]):
    name, history, prefix = "Gauss–Radau", ParticleHistory, "particles."
    keys = Keys("compensation ideal pulls span longest booked")

    def refusal(self, system: System) -> str | None:
        return pair_by_pair(_division(system).core)

    def suits(self, state: State) -> bool:
        division = _division(state.system)
        span, unknown = 0.0, np.full(len(division.particles), step_control.UNLIMITED)
        if not (len(division.active) or division.certain):
            span = surveyed(division, state, unknown, math.inf)[0]
        return swarm.is_slow(division, state, span)

    def describe(self, state: State) -> str:
        division = _division(state.system)
        kind = "test particles" if state.bodies.inertia[division.particles].any() else "tracers"
        whole = f"{self.name}, and " * bool(len(division.active)) + f"individual steps for {kind}"
        return whole + ", with kicks for their own pull" * (division.swarm is not None)

    def hidden(self, state: State) -> float:
        return float(state.history.span)

    def blank(self, state: State) -> ParticleHistory:
        rows, particles, core, pulling, *_ = _division(state.system)
        own = State(core, Motion(state.position[rows], state.velocity[rows]), state.time)
        count = len(particles)
        steps = np.zeros((count, 2, 3)), np.full(count, step_control.UNLIMITED)
        return ParticleHistory(own, *steps, state.position if pulling else None)

    def start(self, state: State) -> ParticleHistory:
        history, division = self.blank(state), _division(state.system)
        if division.swarm:
            parts = Partition(state.system, NO_PAIRS)
            history = replace(history, pulls=swarm.pulls(division, parts, state.position))
        assert history.active is not None
        step = GaussRadau().first_step(history.active) if len(division.active) else math.inf
        span, ideal = surveyed(division, state, history.ideal, 4 * step)
        if state.system.forces.optional and state.system.forces.moved.any():
            ideal = np.minimum(ideal, 1e-4 * span)  # At the origin, a formula may give no warning.
        return replace(history, span=span, ideal=ideal)

    def pack(self, history: ParticleHistory) -> Arrays:
        assert history.active is not None
        prefix = f"{self.prefix}active."
        theirs = pack_history(history.active.history, _THEIR_METHODS, prefix)
        return super().pack(history) | _ACTIVE.pack(history.active, prefix) | theirs

    def unpack(self, arrays: Arrays, state: State) -> ParticleHistory | None:
        if divided(state.system, 2) is None:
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
        end, longest = min(state.time + span, limit), max(history.longest, span)
        if not span > step_control.STALLED * longest or end == state.time:
            raise StalledError
        try:
            return self._span(state, end, end == limit and clip)
        except (TooLongError, CrowdedError) as error:  # The former closes in on a singularity too.
            span = (end - state.time) / 4
            if isinstance(error, CrowdedError) and span < longest / 300:
                return replace(
                    state, leapfrog_steps_left=step_control.STEPS_IN_A_CROWD, history=None
                )
            return replace(state, history=replace(history, span=span, longest=longest))

    def _span(self, state: State, end: float, last: bool) -> State:
        system, history, time = state.system, state.history, state.time
        core, rows, _, pulling, *_ = division = _division(system)
        x, v = state.position.copy(), state.velocity.copy()
        wanted, behind = end - time, history.active
        tied, kicked = swarm.ties(division, state, wanted, history.ideal)
        parts, a = Partition(system, tied), history.pulls
        if pulling:
            parts.as_points(parts.guest)
            a = parts.centred(a)
            v[core] += wanted / 2 * a[core]
            behind = replace(behind, dissipated=history.booked)
            behind = _restarted(behind, Motion(x[core], v[core]), time)
        path, inner, shown = active.lead(behind, end)
        whole, h = shown.system is behind.system, shown.time - time
        collisions = state.collisions + inner.collisions - behind.collisions
        dissipated = state.dissipated + shown.dissipated - history.booked
        if not h > 0 and whole:  # They were at a contact, and have dealt with it.
            return replace(state, collisions=collisions, history=replace(history, active=inner))
        if not h > 0:
            return _rejoined(
                replace(state, collisions=collisions, dissipated=dissipated), core, shown
            )

        if pulling:
            v[rows] += h / 2 * a[rows]
        kicked = kicked[parts.apart(kicked)] if len(kicked) else kicked
        halves = np.full(len(x), h / 2)
        dissipated += encounters.kick_pairs(system, kicked, x, v, time, halves)
        moving = replace(state, motion=Motion(x, v))
        followers = Followers(division, moving, path, history.compensation, history.ideal)
        own, start = followers.own, (x.copy(), v.copy()) if pulling or len(kicked) else None
        own.ticks[np.searchsorted(rows, parts.bodies)] = particle_steps.LEFT
        followers.follow(h)
        left = np.flatnonzero(own.ticks == particle_steps.LEFT)
        ends = np.vstack([tied, rows[left, None].repeat(2, axis=1)])
        guests = Partition(system, ends, core[: len(core) * bool(len(left))])
        drifts = Drifts(guests, *(start or (state.position, state.velocity)), ERROR)
        if whole:
            x[core], v[core] = shown.position, shown.velocity
        disturbed = len(left) and _as_guests(drifts, x, v, time, h)
        own.compensation[left], own.ideal[left] = 0, h
        if division.lossy:
            dissipated += float(np.delete(own.dissipated, left).sum())
        if whole and pulling:
            a = swarm.pulls(division, parts, x)
            v[core] += (h - wanted / 2) * a[core]
            v[rows] += h / 2 * a[rows]
        if whole and (pulling or disturbed):
            inner = replace(shown, history=inner.history)
            inner = _restarted(inner, Motion(x[core], v[core]), shown.time)
        dissipated += encounters.kick_pairs(system, kicked, x, v, shown.time, halves)

        later = State(system, Motion(x, v), shown.time, state.steps + 1, collisions, dissipated)
        if not whole and drifts.own.merged.apart.any():
            raise TooLongError
        later, compensation, ideal = drifts.finished(later), own.compensation, own.ideal
        if not whole or (last and shown.time == end):
            return later if whole else _rejoined(later, core, shown)
        if later.system is not system:  # The active bodies' run goes on, if they are as they were.
            new, stay = divided(later.system, 2), np.isin(system.bodies.ids[rows], later.bodies.ids)
            if pulling or not (
                new and len(new.particles) >= stay.sum() and _same(new.core, inner.system)
            ):
                return later
            inner, compensation = replace(inner, system=new.core), compensation[stay]
            ideal = ideal[stay]
        # Longer spans would only make a time between them slower to reach.
        busy = drifts.most_steps > MOST_STEPS / 8 or len(parts.bodies) > len(rows) / 8 + 8
        busy |= followers.rounds > MOST_ROUNDS / 8
        most = max(h, wanted / 4) * (1 if busy or h < wanted else 4)
        if division.solid:
            span, ideal = surveyed(_division(later.system), later, ideal, most)
        else:
            span = followers.next_span(later, most)
        looking = not division.light and (later.steps % _BETWEEN_LOOKS == 0 or span > 2 * h)
        if looking and not swarm.is_slow(_division(later.system), later, span):
            return later
        counts = span, max(history.longest, h), shown.dissipated
        return replace(later, history=ParticleHistory(inner, compensation, ideal, a, *counts))


class InStep(GaussRadau):
    """With a few tracers taken along, until several pass so deep at once that they must part."""

    stalled = 1e-9

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        try:
            return super().advance(state, limit, most, clip)
        except StalledError:
            # A span that ended in the depths would round their energies there.
            begun = replace(TestParticles().start(state), span=state.history.longest / 100)
            return replace(state, history=begun)


def _rejoined(state: State, core: Integers, merged: State) -> State:
    """With what is left of the active bodies, after a merger among them."""
    return state.subset(np.setdiff1d(np.arange(len(state.bodies)), core)).joined(merged)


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
