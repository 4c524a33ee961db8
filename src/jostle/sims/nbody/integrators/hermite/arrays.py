"""What the Hermite scheme keeps of each body, and its prediction to other times."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core.compiled import lean_kernel, vector_kernel
from jostle.core.validation import Flags, Floats, Integers
from jostle.numerics.vectors import Vec, column, minus, plus, two_sum
from jostle.sims.nbody.forces.links import LinkIndex

# Rows of `own`, which has a column for each body. X + CARRY is its position at the time SINCE.
X, CARRY, V, A, JERK, SNAP, CRACKLE = range(0, 21, 3)
SINCE, STEP, STRENGTH, SIZE = range(21, 25)  # STRENGTH is G m, or a whole group's
# The share of A, JERK and SNAP that is from beyond its neighbours, as it was at FAR_SINCE.
FAR, FAR_SINCE, FAR_DUE, REACH2 = 25, 34, 35, 36
LOCAL_X, LOCAL_V = 37, 40  # a member of a subsystem, from their centre of mass
# The power that the surroundings take from it, with two derivatives, and all that they have taken.
# STRAIN counts its late steps that were as short as a switch may make them.
POWER, WORK, STRAIN, ROWS = 43, 46, 47, 48
# Rows of `links`: its group's leader, or −1; steps until it looks for one (−1 for now, or −2 − j
# if it is falling too deep toward j); how many neighbours it has; and which hurries it most, or −1.
LEADER, WAIT, COUNT, PARTNER = range(4)
# The time is ORIGIN + EPOCHS EPOCH + NOW. CONTACT is a span that the leapfrog must take.
ORIGIN, EPOCHS, EPOCH, NOW, CEILING, CONTACT = range(6)
# Rows of `now`, as predicted for the time STAMP. The position is X + OFFSET.
OFFSET, VELOCITY, ACCELERATION, STAMP = 0, 3, 6, 9
# A row of `found` begins with A, JERK and SNAP, for which the far share was extrapolated. If that
# has now been summed anew, then come what the extrapolation missed, and how long it had run.
MISSED, FAR_SPAN, RATE2, FAR_RATE2, ELAPSED, QUICKEST, EDGE, TAKEN = 9, *range(18, 25)
FOUND = TAKEN + 3  # EDGE is the time to a switch in a perturbation, and TAKEN is as POWER.
MOST_MEMBERS = 12  # of a subsystem


class Scene(NamedTuple):
    """Bodies are in this order: those that exert a force, other solid ones, and the rest."""

    strength: Floats  # G m
    charge: Floats  # −k_e q
    response: Floats  # (2, N): to each of those
    radius: Floats  # 0 where nothing can touch
    ordinary: Flags  # free, uncharged, with no spring, and with inertia equal to mass
    perturbed: Flags  # whether any force but those two may act on it
    reach: Floats  # of those forces, between pairs
    ranges: Floats  # of the short-range ones among them
    tied: Floats  # the length of all the rods that it is joined by
    links: LinkIndex  # the springs
    rows: Integers  # its number in the system
    voting: Flags  # whether its step has a say in the longest one
    lightness: Floats  # A heavy body counts as a neighbour from further away.
    sources: int
    solids: int
    softening2: float
    flat: bool
    eta: Floats  # its step, in the shortest time scale
    dt: float  # 0 where steps adapt
    widest: float  # of the sources' radii
    bodies_touch: bool  # see `Colliders`
    walls: int
    wall_size: float


class Arrays(NamedTuple):
    """`own` and `now` are in Fortran's order, so that a body's numbers lie together."""

    own: Floats
    links: Integers
    neighbours: NDArray[np.int32]  # (N, most), each row rising
    clock: Floats
    now: Floats  # The rest is only room.
    wide: Floats  # X, the rows of `now`, STRENGTH and STEP, for vector loops
    next_times: Floats
    due: Integers
    found: Floats
    places: Integers  # −1 for each


@vector_kernel
def predict(own: Floats, i: int, time: float, now: Floats) -> None:
    t = time - own[SINCE, i]
    t2, t3, t4, t5 = t * 0.5, t * (1 / 3), t * 0.25, t * 0.2
    for k in range(3):
        v, a, j, s, c = (
            own[V + k, i],
            own[A + k, i],
            own[JERK + k, i],
            own[SNAP + k, i],
            own[CRACKLE + k, i],
        )
        now[OFFSET + k, i] = own[CARRY + k, i] + t * (v + t2 * (a + t3 * (j + t4 * (s + t5 * c))))
        now[VELOCITY + k, i] = v + t * (a + t2 * (j + t3 * (s + t4 * c)))
        now[ACCELERATION + k, i] = a + t * (j + t2 * (s + t3 * c))
    now[STAMP, i] = time


@vector_kernel
def predict_all(arrays: Arrays, time: float, count: int) -> None:
    """The first `count`."""
    own, now, wide = arrays.own, arrays.now, arrays.wide
    for i in range(np.uint64(count)):
        predict(own, i, time, now)
        for k in range(3):
            wide[k, i] = own[X + k, i]
        for k in range(9):
            wide[3 + k, i] = now[k, i]
        wide[12, i], wide[13, i] = own[STRENGTH, i], own[STEP, i]


@lean_kernel
def predicted(own: Floats, i: int, time: float) -> tuple[Vec, Vec]:
    """Its offset from X, and its velocity."""
    t, offset, v = time - own[SINCE, i], column(own, CRACKLE, i), column(own, CRACKLE, i)
    for order in range(4, 0, -1):
        v = plus(column(own, CARRY + 3 * order, i), t / order, v)
        offset = plus(column(own, CARRY + 3 * order, i), t / (order + 1), offset)
    return plus(column(own, CARRY, i), t, offset), v


@lean_kernel
def relative(own: Floats, now: Floats, i: int, j: int) -> tuple[Vec, Vec]:
    """The predicted position and velocity of j, from i."""
    d = minus(column(own, X, j), column(own, X, i))
    d = plus(d, 1.0, minus(column(now, OFFSET, j), column(now, OFFSET, i)))
    return d, minus(column(now, VELOCITY, j), column(now, VELOCITY, i))


@lean_kernel
def standing(links: Integers, j: int) -> bool:
    """Whether it is seen by others: on its own, or as its group's centre of mass."""
    return bool((links[LEADER, j] < 0) | (links[LEADER, j] == j))


@lean_kernel
def nudge(own: Floats, i: int, dx: Vec, dv: Vec) -> None:
    for k in range(3):
        own[X + k, i], own[CARRY + k, i] = two_sum(own[X + k, i], own[CARRY + k, i] + dx[k])
        own[V + k, i] += dv[k]
