"""The bodies and walls that can touch, in the plain form that kernels take."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Flags1D, Floats1D, Floats2D
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.parameters import NBodyParameters

# A row of `walls` has its kind and its size: a sphere's radius, a plane's distance, or a segment's
# thickness. Then comes a plane's inward normal, or a segment's start, direction and length.
KIND, SIZE, NORMAL, START, ALONG, LENGTH = 0, 1, 2, 2, 4, 6
SPHERE, PLANE, SEGMENT = range(3)
_SKIN = 1e-11  # of a segment's coordinates: enough for a point to be on one side of it


def _sizes(segments: Sequence[tuple[float, ...]]) -> list[float]:
    """The largest coordinate of those that each is joined to, so that no joint has a step."""
    joined, sizes = defaultdict(list), dict[tuple[float, ...], float]()
    for each in segments:
        joined[each[:2]].append(each[2:])
        joined[each[2:]].append(each[:2])
    for first in sorted(joined, key=lambda end: -max(map(abs, end))):
        ends = [first]
        while ends:
            if (end := ends.pop()) not in sizes:
                sizes[end] = max(map(abs, first))
                ends += joined[end]
    return [sizes[each[:2]] for each in segments]


def _walls(p: NBodyParameters, dim: int) -> Floats:
    rows = [[SPHERE, p.half_widths[0], 0, 0, 0, 0, 0]] * (p.boundary == "sphere")
    for axis in range(dim * (p.boundary == "box")):
        rows += [[PLANE, p.half_widths[axis], *sign * np.eye(3)[axis], 0, 0] for sign in (-1, 1)]
    for (x, y, *end), size in zip(p.inner_walls, _sizes(p.inner_walls), strict=True):
        length = math.dist((x, y), end)
        rows += [
            [SEGMENT, _SKIN * size, x, y, (end[0] - x) / length, (end[1] - y) / length, length]
        ]
    return np.array(rows, float).reshape(-1, LENGTH + 1)


class Colliders(NamedTuple):
    radius: Floats1D
    inertia: Floats1D
    fixed: Flags1D
    bodies_touch: bool
    restitution: float
    merge: bool
    walls: Floats2D  # In a contact, wall k stands as −1 − k.
    wall_size: float  # about half of their width; 0 where there are none
    wall_restitution: float
    friction: float
    static_friction: float

    @classmethod
    def of(cls, b: Bodies, p: NBodyParameters, dim: int) -> "Colliders":
        touch = p.on_contact != "pass" and len(b) > 1 and bool(b.radius.any())
        touch &= not p.soft_contact
        size = min(p.half_widths[:dim]) if p.boundary in ("box", "sphere") else 0.0
        if p.inner_walls and not size:
            size = float(np.ptp(np.reshape(p.inner_walls, (-1, 2)), axis=0).max()) / 2
        own = b.radius, b.inertia, b.fixed, touch, p.restitution, p.on_contact == "merge"
        return cls(*own, _walls(p, dim), size, p.boundary_restitution, *p.contact_friction)

    @property
    def active(self) -> bool:
        return self.bodies_touch or (len(self.walls) > 0 and len(self.radius) > 0)

    def all_contacts(self, bodies: Bodies) -> Integers:
        """Among few bodies, all that can touch: pairs, and bodies with walls."""
        i, j = bodies.pairs_with(np.flatnonzero(self.radius * self.bodies_touch)).T
        pairs = np.stack([i, j], axis=1)[~(self.fixed[i] & self.fixed[j])]
        with_walls = np.meshgrid(
            np.flatnonzero(~self.fixed), -1 - np.arange(len(self.walls)), indexing="ij"
        )
        return np.vstack([pairs, np.stack(with_walls, axis=-1).reshape(-1, 2)]).astype(np.int64)
