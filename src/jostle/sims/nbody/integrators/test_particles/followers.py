"""Takes the test particles through one span, and chooses the next."""

import math
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.contacts import TooLongError
from jostle.sims.nbody.integrators.radau.path import ORIGIN, Path
from jostle.sims.nbody.integrators.step_control import UNLIMITED
from jostle.sims.nbody.integrators.test_particles import steps
from jostle.sims.nbody.integrators.test_particles.active import chords
from jostle.sims.nbody.integrators.test_particles.division import Division
from jostle.sims.nbody.state import Motion, State

_TILE = 128, 512  # particles, at least and at most
_WORK_FOR_A_TASK = 100_000  # steps, times attractors
# What a span costs in steps of one particle under one attractor: at all, and for each particle.
_SPAN_AT_ALL, _SPAN_FOR_EACH = 6000, 1.0
_MOST_STEPS_IN_A_SPAN = 4096
MOST_ROUNDS = 50_000
MOST_QUICK = 8  # particles that may turn far in a span, where others could meet them


class Followers:
    """They move within the state's own arrays."""

    def __init__(
        self, division: Division, state: State, path: Path, compensation: Floats, ideal: Floats
    ) -> None:
        self.division, self.system = division, state.system
        core, rows, forces = division.active, division.particles, state.system.forces
        walls, radius, n = state.system.colliders, state.bodies.radius, len(rows)
        counts: tuple[Any, ...] = (
            ideal.copy(),
            np.full(n, UNLIMITED),
            np.zeros(n, np.int64),
            np.zeros(n * division.lossy),
        )
        motion = state.position, state.velocity, radius * walls.active
        self.own = steps.Particles(*motion, rows, compensation.copy(), *counts)
        s, (start, late, length) = forces[LongRange].sources, path.spans[:, :3].T
        solid = radius[core] - (0 if walls.bodies_touch else np.inf)
        bodies = s.G * state.bodies.mass[core], solid, division.reach, core
        law = s.falloff.softening**2, s.falloff.flat, state.time, walls.walls
        timeless = not (forces.timed or path.coefficients[:, 1:ORIGIN].any())
        given: tuple[Any, ...] = (start - state.time) + late, length.copy(), *bodies, *law, timeless
        self.by = steps.Attractors(path.coefficients, *given)
        self.cost = len(core) + 6 * division.perturbed + 1  # of a step, in attractors
        self.rounds = 0  # of steps, for the slowest tile
        self.tile = min(max(n // 8, _TILE[0]), _TILE[1])
        # Of a step's error estimate. It gives rounding for some, and eases for a crowd.
        pairs = n * (len(core) + 20 * division.perturbed)
        tolerance = max(1e-14 * max(pairs / 10_000, 1) ** 4, 1e-12 * division.perturbed)
        self.tolerance = min(tolerance, 1e-10)

    def follow(self, span: float, every: int = 1) -> None:
        """With no span, it only finds the `longest` steps, of `every` so many."""
        ideal, order = self.own.ideal, np.arange(0, len(self.own.rows), every, dtype=np.int64)
        if span and len(order) > self.tile and 3 * ideal.min() < np.median(ideal[::16]):
            # Those with like steps share a tile, or each tile would wait on its few quick ones.
            order = np.argsort(np.frexp(ideal * ideal)[1].astype(np.int16), kind="stable")
        tiles = [order[k : k + self.tile].astype(np.int64) for k in range(0, len(order), self.tile)]
        goal = span, self.tolerance, _WORK_FOR_A_TASK // (self.cost * self.tile) + 1

        def task(tile: Integers) -> bool:
            tables = self.system.forces.tables if self.division.perturbed else None
            return steps.follow(self.by, tables, self.own, tile, goal)

        while tiles:
            if (rounds := self.rounds + goal[2]) > MOST_ROUNDS:
                raise TooLongError
            self.rounds = rounds
            tiles = [t for t, done in zip(tiles, pool.each(task, tiles), strict=True) if not done]

    def next_span(self, state: State, most: float, every: int = 1) -> float:
        # One that skims a surface has no step, and will be left to Gauss–Radau.
        longest = self.own.longest[::every]
        longest = np.where(longest > 0, longest, UNLIMITED)
        count, ideal = len(self.own.rows), np.minimum(longest, self.own.ideal[::every])
        ideal = np.where(ideal > 0, ideal, UNLIMITED)[:: len(ideal) // 256 + 1]
        at_all = (_SPAN_AT_ALL / (count + _TILE[0]) + _SPAN_FOR_EACH) / self.cost
        span = step_control.cheapest_span(ideal, at_all, "any" if self.by.timeless else "halved")
        span = min(span, _MOST_STEPS_IN_A_SPAN * np.sort(ideal)[len(ideal) // 50], most or math.inf)
        if self.division.meeting:  # Their paths must be nearly straight, and near few others.
            sample = longest if self.division.solid else longest[:: len(longest) // 256 + 1]
            usual = np.partition(sample, rank := min(len(sample) // 50, MOST_QUICK))[rank]
            usual = (
                usual if len(self.by.rows) else min(usual, step_control.scene_crossing(state) / 8)
            )
            span = min(span, usual / 2 * min((2000 / count) ** (1 / 3), 1))
        return float(span) if span < UNLIMITED / 1e20 else step_control.scene_crossing(state)


def surveyed(division: Division, state: State, ideal: Floats, most: float) -> tuple[float, Floats]:
    """The next span, and each particle's longest step, from a look at where they now are."""
    rows, every = division.active, 1 if division.solid else len(ideal) // 256 + 1
    path = chords(
        [State(division.core, Motion(state.position[rows], state.velocity[rows]), state.time)]
    )
    followers = Followers(division, state, path, np.zeros((len(ideal), 2, 3)), ideal)
    followers.follow(0.0, every)
    return followers.next_span(state, most, every), followers.own.longest
