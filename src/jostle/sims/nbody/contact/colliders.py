"""The bodies and walls that can touch, in the plain form that kernels take."""

from typing import NamedTuple

import numpy as np

from jostle.core.validation import Flags, Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.parameters import NBodyParameters


class Colliders(NamedTuple):
    radius: Floats
    inertia: Floats
    fixed: Flags
    bodies_touch: bool
    restitution: float
    merge: bool
    walls: int  # how many: 0, 1 for the sphere, or a box's faces
    wall_size: float  # 0 where there are none
    wall_restitution: float

    @classmethod
    def of(cls, b: Bodies, p: NBodyParameters, dim: int) -> "Colliders":
        touch = p.on_contact != "pass" and len(b) > 1 and bool(b.radius.any())
        touch &= not p.soft_contact
        walls = {"sphere": 1, "box": 2 * dim}.get(p.boundary, 0)
        boundary = walls, p.boundary_size if walls else 0.0, p.boundary_restitution
        merge = p.on_contact == "merge"
        return cls(b.radius, b.inertia, b.fixed, touch, p.restitution, merge, *boundary)

    @property
    def active(self) -> bool:
        return self.bodies_touch or (self.walls > 0 and len(self.radius) > 0)

    def all_contacts(self, bodies: Bodies) -> Integers:
        """Among few bodies, all that can touch: pairs, and bodies with walls."""
        i, j = bodies.pairs_with(np.flatnonzero(self.radius * self.bodies_touch)).T
        pairs = np.stack([i, j], axis=1)[~(self.fixed[i] & self.fixed[j])]
        codes = [-1] if self.walls == 1 else range(-2, -2 - self.walls, -1)
        with_walls = [(body, code) for body in np.flatnonzero(~self.fixed) for code in codes]
        return np.vstack([pairs, np.array(with_walls, dtype=np.int64).reshape(-1, 2)])
