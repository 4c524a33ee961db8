"""Subsystems: bodies that are tied by something quick, and so step together apart from the rest.

Every term acts inside one, and the tide from outside. A pair that is barely perturbed follows
Kepler's solution, and all others Gauss–Radau. Every method for many bodies hands them over here.
"""

from typing import Any, NamedTuple

import numpy as np

from jostle.core.arrays import Flags1D, Floats1D
from jostle.core.compiled import as_flag, as_int, kernel, lean_kernel, or_none
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import between, norm, plus, put, row
from jostle.sims.nbody.contact import geometry, mergers
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.mergers import Mergers
from jostle.sims.nbody.forces import Compiled, among
from jostle.sims.nbody.forces.compiled import Subset, picked
from jostle.sims.nbody.forces.tide import Tide
from jostle.sims.nbody.integrators import gragg
from jostle.sims.nbody.integrators.radau import steps
from jostle.sims.nbody.integrators.radau.path import DEGREE, DISSIPATED, ORIGIN, Path
from jostle.sims.nbody.integrators.radau.regularised import follow_pair
from jostle.sims.nbody.integrators.radau.steps import Bounds, Kept, Progress
from jostle.sims.nbody.integrators.step_control import STALLED
from jostle.sims.nbody.system import System

DONE, RESTING, STUCK, TOO_LONG = range(4)


class Inside(NamedTuple):
    """What acts within subsystems, and how closely it is followed."""

    tables: Compiled
    colliders: Colliders
    ranges: Floats1D  # of the short-range forces
    rough: tuple[float, float]
    rods: Flags1D  # of the bodies that have any
    angle: float  # of a step
    weak: float  # the strongest perturbation that a pair may take by kicks

    @classmethod
    def of(cls, system: System, error: float) -> "Inside":
        """For a method with that relative error. It is this thread's own."""
        forces = system.forces
        rough = max(forces.discontinuity[0], error * 1e-3), forces.discontinuity[1]
        control = (
            rough,
            forces.constrained,
            min(TURN * (error / 1e-12) ** (1 / 18), 0.35),
            error**0.5,
        )
        return cls(forces.tables, system.colliders, forces.ranges, *control)


class Outcome(NamedTuple):
    code: int
    steps: int
    collisions: int
    dissipated: float


@kernel
def _pairs(into: Integers, solid: Colliders, guests: int) -> tuple[Integers, Integers]:
    """Those that haven't merged; and what can touch, of which the first `guests` must be one."""
    n, count, touching = len(into), 0, 0
    pairs = np.empty((n * (n - 1) // 2, 2), np.int64)
    contacts = np.empty((len(pairs) * solid.bodies_touch + n * len(solid.walls), 2), np.int64)
    for i in range(n):
        for j in range(i + 1, n):
            if into[i] != into[j]:
                pairs[count, 0], pairs[count, 1], count = i, j, count + 1
                apart = into[i] == i and into[j] == j and not (solid.fixed[i] and solid.fixed[j])
                if (
                    solid.bodies_touch
                    and i < guests
                    and apart
                    and solid.radius[i] + solid.radius[j]
                ):
                    contacts[touching, 0], contacts[touching, 1], touching = i, j, touching + 1
        for wall in range(len(solid.walls) if i < guests and not solid.fixed[i] else 0):
            contacts[touching, 0], contacts[touching, 1] = i, -1 - wall
            touching += 1
    return pairs[:count], contacts[:touching]


@lean_kernel
def _rejoin(motion: Floats, into: Integers) -> None:
    """Until a step of the field ends, what has been absorbed flies along with its survivor."""
    for i in range(len(into)):
        into[i] = into[into[i]]
        for part in range(4):
            put(motion[part], i, row(motion[part], into[i]))


@lean_kernel
def _slipped(motion: Floats, merged: Mergers, held: Floats, time: float, allowed: float) -> bool:
    """Whether a force on one part of a merged body, such as a spring, has drawn it away."""
    for i, j in enumerate(merged.into):
        slip = between(motion[1], i, j)
        slip = plus(slip, -time, between(held, i, j)) if len(held) else slip
        if norm(slip) > allowed * norm(between(merged.apart[1], i, j)) + 1e-13 * norm(
            row(motion[1], i)
        ):
            return True
    return False


@or_none
@kernel
def _overdamped(
    _: Any, forces: Compiled, now: Progress, solid: Colliders, contacts: Integers, limits: Bounds
) -> None:
    """Implicit steps, for as long as they pay. Only optional terms' tables bring this in."""
    clock = np.array([now.clock[0], now.clock[2], now.clock[5]])
    bounds = limits.limit, limits.clip, limits.most, now.clock[2], limits.origin
    now.counts[0] += gragg.steps(forces, now.motion, clock, solid, contacts, bounds)[0]
    now.clock[0], now.clock[1], now.clock[2], now.clock[5] = clock[0], 0.0, 0.0, clock[2]


@kernel
def evolve(
    inside: Inside,
    rows: Integers,
    guests: int,
    motion: Floats,
    merged: Mergers,
    outside: Tide,
    span: tuple[float, float, int],
) -> Outcome:
    """Move those bodies in place, from a time, for a duration, in at most so many steps.

    `motion` is as in `Progress`. The bodies after the first `guests` don't touch each other.
    """
    (start, duration, most), all_solid, n, yes = span, inside.colliders, len(rows), as_flag(True)
    radius, inertia = picked(all_solid.radius, rows), picked(all_solid.inertia, rows)
    solid = Colliders(radius, inertia, picked(all_solid.fixed, rows), *all_solid[3:])
    now = Progress(motion, np.zeros((3 * n, 7)), np.zeros(6), np.zeros(3, np.int64))
    path = Path(np.empty((0, ORIGIN + 1, n, 3)), np.empty((0, DISSIPATED + DEGREE)))
    kept = Kept(path.coefficients, motion[:0], path.spans, np.empty((0, 3), np.int64))
    outcome, which, gone = steps.MERGED, 0, np.full(n, -1)
    rods = not yes
    for i in range(n):
        rods |= inside.rods[rows[i]]
        if merged.into[i] != i:
            gone[i], gone[merged.into[i]] = gone[merged.into[i]], i
    while outcome in (steps.MERGED, steps.STIFF):
        _rejoin(motion, merged.into)
        pairs, contacts = _pairs(merged.into, solid, guests)
        forces = among(inside.tables, Subset(rows, pairs, yes, yes, yes), outside)
        if n == 2 and len(forces.newton.ends) and not (rods or now.counts[0]):
            near = min(inside.ranges[rows[0]], inside.ranges[rows[1]])
            near = max(solid.radius.sum() * solid.bodies_touch, near if near < np.inf else 0.0)
            if _within_walls(motion, solid, duration):
                bounds = 1.1 * near, inside.weak, 10 * most
                kicks, lost = follow_pair(forces, as_int(0), motion, start, duration, bounds)
                if kicks:
                    return Outcome(DONE, kicks // 10, 0, lost)
        given = 0.0, inside.angle, start, solid.wall_size, rods, not rods, 1.0, STALLED
        limits = Bounds(duration, yes, most - now.counts[0], *given)
        began = now.clock[0]
        outcome, which = steps.integrate(
            now, forces, solid, contacts, inside.rough, limits, path, kept
        )
        if outcome == steps.STIFF:
            _overdamped(forces.optional, forces, now, solid, contacts, limits)
        if _slipped(motion, merged, outside.held, now.clock[0] - began, inside.weak / 30):
            return Outcome(TOO_LONG, now.counts[0], 0, 0.0)
        if outcome == steps.MERGED:
            i, j = mergers.note(
                merged, motion[0], motion[1], solid, contacts[which, 0], contacts[which, 1], gone
            )
            solid.inertia[i] += solid.inertia[j]
    _rejoin(motion, merged.into)
    code = RESTING if outcome != steps.STUCK else STUCK
    if outcome == steps.GOING:
        code = DONE if now.clock[0] >= duration else TOO_LONG
    return Outcome(code, now.counts[0], now.counts[1], now.clock[5])


@lean_kernel
def _within_walls(motion: Floats, solid: Colliders, duration: float) -> bool:
    """Whether a pair surely stays so."""
    reach = 2 * duration * max(norm(row(motion[1], 0)), norm(row(motion[1], 1)))
    for i in range(2):
        if geometry.clear_of_walls(solid.walls, row(motion[0], i), solid.radius[i]) < reach:
            return False
    return True
