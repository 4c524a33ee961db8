"""The forces and the energy of one set of bodies under one set of parameters."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody import direct, nuclear
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.laws import compile_law
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.surroundings import add_outside
from jostle.sims.nbody.system import Pairs, Solids, Surroundings

# Up to here, the high-order method costs about what the leapfrog would.
_MOST_FEW_PAIRS = 10_000
_MOST_FEW_BODIES = 2_000
# It takes dozens of steps to cross each jump of a nuclear law, and crowds cross many.
_MOST_FEW_NUCLEONS = 12


class Pull(NamedTuple):
    """The accelerations that depend on position alone."""

    total: Floats
    long_range: Floats
    ringing: float  # the highest angular frequency of the nuclear force
    missed: Floats | None  # see `nuclear.Sums`


class Forces:
    """Positions and velocities have three columns here; in 2D the last is zero."""

    def __init__(self, bodies: Bodies, parameters: NBodyParameters, dim: int) -> None:
        self.bodies, self.parameters, self.dim = bodies, parameters, dim
        p, free = parameters, ~bodies.fixed
        # Acceleration for each unit of force, and for each unit of gravitational field.
        movable = free & (bodies.inertia > 0)
        self.yielding = np.divide(1, bodies.inertia, out=np.zeros(len(bodies)), where=movable)
        self.falling = np.divide(bodies.weight, bodies.inertia, out=1.0 * free, where=movable)

        self.G = p.G if bodies.mass.any() else 0.0
        self.k_e = p.k_e if np.count_nonzero(bodies.charge) > 1 else 0.0
        self.falloff = direct.Falloff(p.softening, p.falloff == "1/r")
        self.single = p.precision == "single"
        self.massive = np.flatnonzero(self.G * bodies.mass)
        self.tracers = np.flatnonzero((bodies.mass == 0) & (self.G != 0))
        self.sources = np.flatnonzero((self.G * bodies.mass != 0) | (self.k_e * bodies.charge != 0))
        nucleons = np.flatnonzero(p.k_n * bodies.nuclear_charge)
        self.nucleons = nucleons if len(nucleons) > 1 else nucleons[:0]
        self.law = compile_law(p.nuclear_law, p.nuclear_range)

        response = bodies.charge * self.yielding
        electric = np.outer(response, p.E)
        alternating = p.E_frequency > 0 and bool(electric.any())
        self.uniform = np.outer(self.falling, p.g) + (0 if alternating else electric)
        gyration, friction = np.outer(response, p.B), p.drag * self.yielding
        self.outside = Surroundings(
            active=bool(alternating or gyration.any() or friction.any()),
            gyration=gyration,
            drive=electric * alternating,
            frequency=p.E_frequency * alternating,
            friction=friction,
            quadratic=p.drag_law == "quadratic" and p.drag > 0,
            inertia=bodies.inertia,
        )
        self.solids = Solids(
            radius=bodies.radius,
            inertia=bodies.inertia,
            fixed=bodies.fixed,
            restitution=p.restitution,
            merge=p.on_contact == "merge",
            walls={"none": 0, "sphere": 1, "box": 2 * dim}[p.boundary],
            wall_size=p.boundary_size,
            wall_restitution=p.boundary_restitution,
        )
        solid = np.count_nonzero(bodies.radius) if p.on_contact != "pass" else 0
        self.bodies_touch = bool(solid and len(bodies) > 1)
        self.anything_touches = self.bodies_touch or (self.solids.walls > 0 and len(bodies) > 0)
        self.few = (
            len(bodies) <= _MOST_FEW_BODIES
            and len(bodies) * max(len(self.sources), int(solid)) <= _MOST_FEW_PAIRS
            and len(self.nucleons) <= _MOST_FEW_NUCLEONS
        )

    def merged(self, pairs: Integers, motion: list[Floats]) -> tuple["Forces", list[Floats]]:
        bodies, motion = self.bodies.merged(pairs, self.dim, motion)
        return Forces(bodies, self.parameters, self.dim), motion

    def _pairs_with(self, members: Integers) -> tuple[Integers, Integers]:
        """Each pair that includes one of `members`, once."""
        member = np.isin(np.arange(len(self.bodies)), members)
        row, j = np.nonzero((members[:, None] < np.arange(len(member))) | ~member)
        return members[row], j

    @cached_property
    def pairs(self) -> Pairs:
        b = self.bodies
        i, j = self._pairs_with(np.union1d(self.sources, self.nucleons))
        electric = self.k_e * b.charge[i] * b.charge[j]
        binding = self.parameters.k_n * b.nuclear_charge[i] * b.nuclear_charge[j]
        coupling = np.stack(
            [
                self.G * b.mass[j] * self.falling[i] - electric * self.yielding[i],
                self.G * b.mass[i] * self.falling[j] - electric * self.yielding[j],
                binding * self.yielding[i],
                binding * self.yielding[j],
            ],
            axis=1,
        )
        acting = coupling.any(axis=1)
        softening, flat = self.falloff
        index = np.stack([i, j], axis=1)[acting]
        return Pairs(index, coupling[acting], softening**2, flat, self.law, self.uniform)

    @cached_property
    def contacts(self) -> Integers:
        """Among few bodies, all that can touch: pairs, and bodies with walls."""
        b, walls = self.bodies, self.solids.walls
        i, j = self._pairs_with(np.flatnonzero(b.radius * self.bodies_touch))
        pairs = np.stack([i, j], axis=1)[~(b.fixed[i] & b.fixed[j])]
        codes = [-1] if walls == 1 else range(-2, -2 - walls, -1)
        with_walls = [(body, code) for body in np.flatnonzero(~b.fixed) for code in codes]
        return np.vstack([pairs, np.array(with_walls, dtype=np.int64).reshape(-1, 2)])

    def long_range(self, x: Floats) -> Floats:
        b, chosen = self.bodies, self.sources
        a = np.zeros_like(x)
        if len(chosen) > 1:
            rows = slice(None) if len(chosen) == len(x) else chosen
            force = direct.pair_forces(
                x[rows, : self.dim],
                b.mass[rows],
                b.charge[rows],
                self.G,
                self.k_e,
                self.falloff,
                self.single,
            )
            a[rows] = force * self.yielding[rows, None]
        if len(self.tracers):
            sources, strength = x[self.massive], self.G * b.mass[self.massive]
            pull = direct.field(x[self.tracers], sources, strength, self.falloff, self.single)
            a[self.tracers] += pull * self.falling[self.tracers, None]
        return a

    def pull(self, x: Floats, before: Floats | None = None) -> Pull:
        long_range = self.long_range(x)
        total, chosen = long_range + self.uniform, self.nucleons
        if not len(chosen):
            return Pull(total, long_range, 0.0, None)
        charge = self.bodies.nuclear_charge[chosen]
        sums = nuclear.gather(
            x[chosen], charge, self.law, before=None if before is None else before[chosen]
        )
        response = self.parameters.k_n * charge * self.yielding[chosen]
        total[chosen] += response[:, None] * sums.field
        missed = np.zeros_like(x)
        missed[chosen] = response[:, None] * sums.missed
        return Pull(total, long_range, float((abs(response) * sums.stiffness).max()) ** 0.5, missed)

    def accelerations(self, x: Floats, v: Floats, time: float) -> Floats:
        a = self.pull(x).total
        if self.outside.active:
            add_outside(v, time, self.outside, a)
        return a

    def field(self, points: Floats, kind: str, x: Floats, time: float) -> Floats:
        b, p = self.bodies, self.parameters
        if kind == "nuclear":
            chosen = np.flatnonzero(b.nuclear_charge)
            sums = nuclear.gather(x[chosen], b.nuclear_charge[chosen], self.law, points=points)
            return p.k_n * sums.field
        strength = p.G * b.mass if kind == "gravity" else -p.k_e * b.charge
        uniform = (
            np.array(p.g) if kind == "gravity" else np.cos(p.E_frequency * time) * np.array(p.E)
        )
        chosen = np.flatnonzero(strength)
        field = direct.field(points, x[chosen], strength[chosen], self.falloff, self.single)
        field += uniform
        return field

    def kinetic(self, v: Floats) -> float:
        return float((self.bodies.inertia[:, None] * v * v).sum()) / 2

    def potential(self, x: Floats) -> float:
        b, chosen = self.bodies, self.sources
        energy = -float((b.inertia[:, None] * self.uniform * x).sum())
        if len(chosen) > 1:
            energy += direct.pair_energy(
                x[chosen], b.mass[chosen], b.charge[chosen], self.G, self.k_e, self.falloff
            )
        weighty = self.tracers[b.weight[self.tracers] > 0]
        if len(weighty):
            both = np.concatenate([weighty, self.massive])
            energy += direct.pair_energy(
                x[both], b.weight[both], b.charge[both], self.G, 0, self.falloff, len(weighty)
            )
        if len(self.nucleons):
            charge = b.nuclear_charge[self.nucleons]
            sums = nuclear.gather(x[self.nucleons], charge, self.law, with_energy=True)
            energy += self.parameters.k_n * float((charge * sums.energy).sum()) / 2
        return energy

    def energy(self, x: Floats, v: Floats) -> float:
        return self.kinetic(v) + self.potential(x)
