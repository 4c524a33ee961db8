"""Divides a scene into the few bodies that act on others, and the many that only follow them."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.solver import dominant
from jostle.sims.nbody.integrators.integrator import few
from jostle.sims.nbody.integrators.radau.method import GaussRadau
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

MOST_IN_STEP = 16  # So few test particles are quicker to take along with the rest.
ERROR = 1e-11  # the weakest share of a pull that counts
_MOST_HEAVY = 64
_LIGHT = 1e-6  # the particles' mass together, over that of the heaviest body
_SLOW = 1e-2, 1e-5  # their own rate over that of the few: if they are so light, and if not
_KNOWN: WeakKeyDictionary[System, "Division | None"] = WeakKeyDictionary()


class Division(NamedTuple):
    active: Integers
    particles: Integers
    core: System  # of the active bodies alone
    swarm: System | None  # of the particles, if they have any gravity
    # How far the active bodies' other forces reach them; whether they feel any force but gravity;
    # and their rows: the axes, and one more if there is a power to follow.
    perturbation: tuple[Floats, bool, int]

    light: bool  # whether all their mass together barely moves the active bodies

    def is_slow(self, state: State) -> bool:
        """Whether the particles' own gravity is slow against what the active bodies do."""
        if self.swarm is None:
            return True
        x, v, p, mass = state.position, state.velocity, self.core.parameters, state.bodies.mass

        def tides(on: Integers, rows: Integers, most: int = 2048) -> Floats:
            some = rows[:: len(rows) // most + 1]
            r2 = ((x[on, None] - x[some]) ** 2).sum(axis=2)
            each = abs(p.G * mass[some]) / np.where(r2 > 0, r2 + p.softening**2, np.inf) ** 1.5
            return np.asarray(each.sum(axis=1) * len(rows) / len(some))

        own = State(self.core, Motion(x[self.active], v[self.active]), state.time)
        probes = self.particles[:: len(self.particles) // 32 + 1]
        tide = float(np.median(tides(probes, self.particles)))
        if not self.light:  # Then a single one that is near the active bodies can move them.
            tide = max(tide, tides(self.active, self.particles, len(x) + 1).max())
        rate = TURN / GaussRadau().first_step(own)
        rate2 = max(rate**2, float(np.median(tides(probes, self.active))))
        return tide < _SLOW[not self.light] ** 2 * rate2


def _divide(system: System) -> Division | None:
    b, p, forces = system.bodies, system.parameters, system.forces
    gravity = abs(forces[LongRange].sources.G * b.mass)
    acting = (forces[LongRange].sources.k_e * b.charge != 0) | (b.fixed & (gravity + b.radius > 0))
    acting[forces.ends] = True
    solid = (b.inertia > 0) | b.fixed
    close = solid & ((forces.ranges > 0) | (b.radius * system.colliders.bodies_touch > 0))
    if close.sum() <= _MOST_HEAVY or not gravity.any():
        acting |= close
    if np.count_nonzero(acting | (gravity > 0)) <= 100:
        acting |= gravity > 0
    else:
        order = np.argsort(-gravity, kind="stable")
        rest = np.cumsum(gravity[order][::-1])[::-1]
        heavy = np.count_nonzero(rest > _LIGHT * gravity.max())
        acting[order[: heavy * (heavy <= _MOST_HEAVY)]] = acting[dominant(gravity)] = True
    active, particles = np.flatnonzero(acting), np.flatnonzero(~acting & ~b.fixed)
    endless = (forces.ranges[particles] == np.inf) & solid[particles]
    if len(particles) <= MOST_IN_STEP or endless.any() or (p.period and forces.ranges.any()):
        return None
    if len(active) == 0 and gravity.any():
        return None
    core = System(
        b.subset(active), p.model_copy(update={"method": "auto", "device": "cpu"}), system.dim
    )
    if not (few(core) or p.integrator == "radau"):
        return None
    swarm = system.subset(particles) if gravity[particles].any() else None
    # Particles with no short-range force of their own feel none.
    reach = forces.reach(ERROR)[active] * (p.relativity or forces.ranges[particles].any())
    perturbed = bool(reach.any() or forces.moved[particles].any())
    axes = 3 + bool(perturbed and forces.moving and solid[particles].any())
    light = bool(gravity[particles].sum() <= _LIGHT * gravity.max(initial=0))
    rows = active.astype(np.int64), particles.astype(np.int64)
    return Division(*rows, core, swarm, (reach, perturbed, axes), light)


def divided(system: System) -> Division | None:
    if system not in _KNOWN:
        _KNOWN[system] = _divide(system)
    return _KNOWN[system]
