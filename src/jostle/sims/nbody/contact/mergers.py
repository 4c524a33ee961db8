"""What a step remembers of its mergers, so that the energy that they took can be booked."""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Floats3D, Integers1D
from jostle.core.compiled import entry
from jostle.numerics.vectors import add, between
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.geometry import shares


class Mergers(NamedTuple):
    into: Integers1D  # for each body, the one that it is now a part of, or itself
    apart: Floats3D  # (2, N, 3): its position and velocity from their centre's, as they touched

    @classmethod
    def none(cls, count: int) -> "Mergers":
        return cls(np.arange(count, dtype=np.int64), np.zeros((2, count, 3)))


@entry
def note(
    own: Mergers, x: Floats2D, v: Floats2D, colliders: Colliders, i: int, j: int, gone: Integers1D
) -> tuple[int, int]:
    """Put two at their centre. Returns the one that stays (fixed, or heavier), and the other.

    `gone` is room for a list, for each body, of those that it has absorbed.
    """
    second = colliders.fixed[j] or (
        not colliders.fixed[i] and colliders.inertia[j] > colliders.inertia[i]
    )
    keep, other = (j, i) if second else (i, j)
    share = shares(colliders, keep, other)[0]
    for part, array in enumerate((x, v)):
        d = between(array, other, keep)
        add(array, keep, share, d)
        for k, by in ((keep, -share), (other, 1 - share)):
            while k >= 0:
                add(own.apart[part], k, by, d)
                k = gone[k]
    last = keep
    while gone[last] >= 0:
        last = gone[last]
    gone[last], own.into[other] = other, keep
    return keep, other
