"""One set of bodies under one set of parameters: what stays the same from step to step."""

from functools import cached_property

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.forces import Forces
from jostle.sims.nbody.parameters import NBodyParameters


class System:
    def __init__(self, bodies: Bodies, parameters: NBodyParameters, dim: int) -> None:
        self.bodies, self.parameters, self.dim = bodies, parameters, dim
        self.forces = Forces.of(bodies, parameters, dim)
        self.colliders = Colliders.of(bodies, parameters, dim)

    @cached_property
    def all_contacts(self) -> Integers:
        return self.colliders.all_contacts(self.bodies)

    @cached_property
    def tracers(self) -> Integers:
        """The bodies that only fall, and can do nothing to any other."""
        return np.flatnonzero((self.bodies.inertia == 0) & ~self.bodies.fixed)

    @cached_property
    def leaders(self) -> Integers:
        """All but the tracers."""
        return np.flatnonzero((self.bodies.inertia != 0) | self.bodies.fixed)

    @cached_property
    def without_tracers(self) -> "System":
        return self.subset(self.leaders)

    def subset(self, rows: Integers) -> "System":
        return System(self.bodies.subset(rows), self.parameters, self.dim)

    def energy(self, x: Floats, v: Floats, time: float) -> float:
        return self.bodies.kinetic_energy(v) + self.forces.whole_energy(x, v, time)
