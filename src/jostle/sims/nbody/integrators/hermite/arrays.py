"""What the Hermite scheme keeps of each body, and its prediction to other times."""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import (
    Flags1D,
    FloatColumns,
    Floats1D,
    Floats2D,
    Indices2D,
    Integers1D,
    Integers2D,
)
from jostle.core.compiled import entry, lean_kernel, vector_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, column, minus, plus, two_sum
from jostle.sims.nbody.forces.links import LinkIndex
from jostle.sims.nbody.integrators.hermite import at


class Scene(NamedTuple):
    """Bodies are in this order: those that exert a force, other solid ones, and the rest."""

    strength: Floats1D  # G m
    charge: Floats1D  # −k_e q
    response: Floats2D  # (2, N): to each of those
    radius: Floats1D  # 0 where nothing can touch
    ordinary: Flags1D  # free, uncharged, with no spring, and with inertia equal to mass
    perturbed: Flags1D  # whether any force but those two may act on it
    reach: Floats1D  # of those forces, between pairs
    ranges: Floats1D  # of the short-range ones among them
    tied: Floats1D  # the length of all the rods that it is joined by
    links: LinkIndex  # the springs
    rows: Integers1D  # its number in the system
    voting: Flags1D  # whether its step has a say in the longest one
    lightness: Floats1D  # A heavy body counts as a neighbour from further away.
    sources: int
    solids: int
    softening2: float
    flat: bool
    eta: Floats1D  # its step, in the shortest time scale
    dt: float  # 0 where steps adapt
    widest: float  # of the sources' radii
    bodies_touch: bool  # see `Colliders`
    walls: Floats2D


class Arrays(NamedTuple):
    """`own` and `now` are in Fortran's order, so that a body's numbers lie together."""

    own: FloatColumns
    links: Integers2D
    neighbours: Indices2D  # (N, most), each row rising
    clock: Floats1D
    now: FloatColumns  # The rest is only room.
    wide: Floats2D  # X, the rows of `now`, STRENGTH and STEP, for vector loops
    next_times: Floats1D
    due: Integers1D
    found: Floats2D
    places: Integers1D  # −1 for each


@vector_kernel
def predict(own: Floats, i: int, time: float, now: Floats) -> None:
    t = time - own[at.SINCE, i]
    t2, t3, t4, t5 = t * 0.5, t * (1 / 3), t * 0.25, t * 0.2
    for k in range(3):
        v, a, j = own[at.V + k, i], own[at.A + k, i], own[at.JERK + k, i]
        s, c = own[at.SNAP + k, i], own[at.CRACKLE + k, i]
        now[at.OFFSET + k, i] = own[at.CARRY + k, i] + t * (
            v + t2 * (a + t3 * (j + t4 * (s + t5 * c)))
        )
        now[at.VELOCITY + k, i] = v + t * (a + t2 * (j + t3 * (s + t4 * c)))
        now[at.ACCELERATION + k, i] = a + t * (j + t2 * (s + t3 * c))
    now[at.STAMP, i] = time


@entry
@vector_kernel
def predict_all(arrays: Arrays, time: float, count: int) -> None:
    """The first `count`."""
    own, now, wide = arrays.own, arrays.now, arrays.wide
    for i in range(np.uint64(count)):
        predict(own, i, time, now)
        for k in range(3):
            wide[k, i] = own[at.X + k, i]
        for k in range(9):
            wide[3 + k, i] = now[k, i]
        wide[12, i], wide[13, i] = own[at.STRENGTH, i], own[at.STEP, i]


@lean_kernel
def predicted(own: Floats, i: int, time: float) -> tuple[Vec, Vec]:
    """Its offset from X, and its velocity."""
    t, offset, v = time - own[at.SINCE, i], column(own, at.CRACKLE, i), column(own, at.CRACKLE, i)
    for order in range(4, 0, -1):
        v = plus(column(own, at.CARRY + 3 * order, i), t / order, v)
        offset = plus(column(own, at.CARRY + 3 * order, i), t / (order + 1), offset)
    return plus(column(own, at.CARRY, i), t, offset), v


@entry
@lean_kernel
def relative(own: FloatColumns, now: FloatColumns, i: int, j: int) -> tuple[Vec, Vec]:
    """The predicted position and velocity of j, from i."""
    d = minus(column(own, at.X, j), column(own, at.X, i))
    d = plus(d, 1.0, minus(column(now, at.OFFSET, j), column(now, at.OFFSET, i)))
    return d, minus(column(now, at.VELOCITY, j), column(now, at.VELOCITY, i))


@lean_kernel
def standing(links: Integers, j: int) -> bool:
    """Whether it is seen by others: on its own, or as its group's centre of mass."""
    return bool((links[at.LEADER, j] < 0) | (links[at.LEADER, j] == j))


@lean_kernel
def nudge(own: Floats, i: int, dx: Vec, dv: Vec) -> None:
    for k in range(3):
        own[at.X + k, i], own[at.CARRY + k, i] = two_sum(
            own[at.X + k, i], own[at.CARRY + k, i] + dx[k]
        )
        own[at.V + k, i] += dv[k]
