"""The forces and the energy of one set of bodies under one set of parameters."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces import nuclear, particle_js
from jostle.sims.nbody.forces.external import add_outside
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.gpu.adapter import adapter_for
from jostle.sims.nbody.laws import compile_law
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.records import Pairs, Solids, Surroundings

if TYPE_CHECKING:
    from jostle.sims.nbody.gpu.engine import Gpu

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


def _outer(each: Floats, vector: tuple[float, float, float]) -> Floats:
    # Untouched zeros take no memory.
    return np.outer(each, vector) if any(vector) else np.zeros((len(each), 3))


class Forces:
    """Positions and velocities have three columns here; in 2D the last is zero."""

    def __init__(self, bodies: Bodies, parameters: NBodyParameters, dim: int) -> None:
        self.bodies, self.parameters, self.dim = bodies, parameters, dim
        p, free = parameters, ~bodies.fixed
        # Acceleration for each unit of force, and for each unit of gravitational field.
        movable = free & (bodies.inertia > 0)
        self.yielding = np.divide(1, bodies.inertia, out=np.zeros(len(bodies)), where=movable)
        self.falling = np.divide(bodies.weight, bodies.inertia, out=1.0 * free, where=movable)

        self.long_range = LongRange(bodies, parameters, dim, self.falling, self.yielding)
        nucleons = np.flatnonzero(p.k_n * bodies.nuclear_charge)
        self.nucleons = nucleons if len(nucleons) > 1 else nucleons[:0]
        self.law = compile_law(p.nuclear_law, p.nuclear_range)

        response = bodies.charge * self.yielding
        alternating = p.E_frequency > 0 and any(p.E) and bool(response.any())
        steady = (0.0, 0.0, 0.0) if alternating else p.E
        self.in_a_field = any(p.g) or any(steady)
        self.uniform, gyration = _outer(self.falling, p.g), _outer(response, p.B)
        if any(steady):
            self.uniform += np.outer(response, steady)
        friction = p.drag * self.yielding if p.drag else np.zeros(len(bodies))
        self.outside = Surroundings(
            active=bool(alternating or gyration.any() or friction.any()),
            gyration=gyration,
            drive=_outer(response, p.E if alternating else (0.0, 0.0, 0.0)),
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
            p.method != "tree"
            and p.device != "gpu"
            and not p.corrected
            and len(bodies) <= _MOST_FEW_BODIES
            and len(bodies) * max(len(self.long_range.sources), int(solid)) <= _MOST_FEW_PAIRS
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
        b, far = self.bodies, self.long_range
        i, j = self._pairs_with(np.union1d(far.sources, self.nucleons))
        electric = far.k_e * b.charge[i] * b.charge[j]
        binding = self.parameters.k_n * b.nuclear_charge[i] * b.nuclear_charge[j]
        coupling = np.stack(
            [
                far.G * b.mass[j] * self.falling[i] - electric * self.yielding[i],
                far.G * b.mass[i] * self.falling[j] - electric * self.yielding[j],
                binding * self.yielding[i],
                binding * self.yielding[j],
            ],
            axis=1,
        )
        acting = coupling.any(axis=1)
        softening, flat = far.falloff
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

    @cached_property
    def gpu(self) -> "Gpu | None":
        """The device's copy of the bodies, if they run on one."""
        adapter = adapter_for(self.parameters, self.long_range, len(self.nucleons))
        if adapter is None:
            return None
        from jostle.sims.nbody.gpu.engine import Gpu

        return Gpu(adapter, self)

    def pull(self, x: Floats, v: Floats, before: Floats | None = None) -> Pull:
        """`before` is where the bodies stood a step ago. Only corrections depend on `v`."""
        if self.parameters.corrected:
            total = particle_js.accelerations(self, x, v)
            return Pull(total, total, 0.0, None)
        if self.gpu:
            return self.gpu.pull(x, before)
        long_range = self.long_range.accelerations(x)
        total, chosen = long_range, self.nucleons
        if self.in_a_field or len(chosen):
            total = long_range + self.uniform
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
        a = self.pull(x, v).total
        if self.outside.active:
            add_outside(v, time, self.outside_at(v), a)
        return a

    def outside_at(self, v: Floats) -> Surroundings:
        return particle_js.outside(self, v) if self.parameters.lorentz else self.outside

    def field(self, points: Floats, kind: str, x: Floats, time: float) -> Floats:
        if kind == "nuclear":
            return self.parameters.k_n * self._nuclear_sums(points, x, False).field
        strength, uniform = self.charges_and_field(kind, time)
        field = self.long_range.field(points, x, strength)
        field += uniform
        return field

    def potential_at(self, points: Floats, kind: str, x: Floats, time: float) -> Floats:
        """The energy of a unit mass, charge or nuclear charge. `field` is minus its gradient."""
        if kind == "nuclear":
            return self.parameters.k_n * self._nuclear_sums(points, x, True).energy
        strength, uniform = self.charges_and_field(kind, time)
        potential = self.long_range.potential_at(points, x, strength)
        potential -= (points * uniform).sum(axis=1)
        return potential

    def _nuclear_sums(self, points: Floats, x: Floats, with_energy: bool) -> nuclear.Sums:
        charge = self.bodies.nuclear_charge
        some = np.flatnonzero(charge)
        return nuclear.gather(
            x[some], charge[some], self.law, points=points, with_energy=with_energy
        )

    def charges_and_field(self, kind: str, time: float) -> tuple[Floats, Floats]:
        b, p = self.bodies, self.parameters
        if kind == "gravity":
            return p.G * b.mass, np.array(p.g)
        return -p.k_e * b.charge, np.cos(p.E_frequency * time) * np.array(p.E)

    def kinetic(self, v: Floats) -> float:
        return float((self.bodies.inertia[:, None] * v * v).sum()) / 2

    def potential(self, x: Floats) -> float:
        b, corrected = self.bodies, self.parameters.corrected
        energy = particle_js.energy(self, x) if corrected else self.long_range.energy(x)
        if self.in_a_field:
            energy -= float((b.inertia[:, None] * self.uniform * x).sum())
        if len(self.nucleons) and not corrected:
            charge = b.nuclear_charge[self.nucleons]
            sums = nuclear.gather(x[self.nucleons], charge, self.law, with_energy=True)
            energy += self.parameters.k_n * float((charge * sums.energy).sum()) / 2
        return energy

    def energy(self, x: Floats, v: Floats) -> float:
        return self.kinetic(v) + self.potential(x)
