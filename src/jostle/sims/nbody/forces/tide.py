"""What a subsystem feels of the bodies outside it."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Floats3D
from jostle.core.compiled import called_kernel, lean_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import Vec, add, dot, minus, plus, row, separation, times
from jostle.sims.nbody.forces.pair_law import pair_force


class Tide(NamedTuple):
    """Polynomials have a row for each power of the time since `origin`."""

    weights: Floats1D  # of the members in their centre of mass; empty if nothing is outside
    held: Floats2D  # (N, 3): a steady acceleration for each, if it has any rows
    frame: Floats2D  # the acceleration of the path that a field method has given their centre
    counted: Floats2D  # the part of that which the members' own terms will give again
    tensor: Floats2D  # the gradient of the pull of all but the perturbers
    perturbers: Floats3D  # (M, 5, 3): the cubic path of each from the centre, and then its G m
    reaction: Floats3D  # (M, 2, 3): sums of the members' tide on each, and of its moment in time
    origin: float
    strength: float  # G m of the members
    softening2: float


@lean_kernel
def polynomial(c: Floats, t: float) -> Vec:
    total = (0.0, 0.0, 0.0)
    for power in range(len(c) - 1, -1, -1):
        total = plus(row(c, power), t, total)
    return total


@lean_kernel
def _centre(own: Tide, x: Floats, offset: Floats) -> Vec:
    """From the first member."""
    centre = (0.0, 0.0, 0.0)
    for i in range(1, len(own.weights)):
        centre = plus(centre, own.weights[i], separation(x, offset, i, 0))
    return centre


@lean_kernel
def _field(own: Tide, d: Vec) -> Vec:
    return times(pair_force(1.0, dot(d, d) + own.softening2, None), d)


@called_kernel
def accelerate(own: Tide, x: Floats, offset: Floats, t: float, a: Floats) -> None:
    centre, t = _centre(own, x, offset), t - own.origin
    common = minus(polynomial(own.frame, t), polynomial(own.counted, t))
    for i in range(len(own.weights)):
        d, T = minus(separation(x, offset, i, 0), centre), own.tensor
        add(a, i, 1.0, common)
        add(a, i, 1.0, (dot(row(T, 0), d), dot(row(T, 1), d), dot(row(T, 2), d)))
    for i in range(len(own.held)):
        add(a, i, 1.0, row(own.held, i))
    for p in range(len(own.perturbers)):
        there = polynomial(own.perturbers[p, :4], t)
        whole = _field(own, there)
        for i in range(len(own.weights)):
            d = minus(there, minus(separation(x, offset, i, 0), centre))
            add(a, i, own.perturbers[p, 4, 0], minus(_field(own, d), whole))


@called_kernel
def react(own: Tide, x: Floats, offset: Floats, t: float, h: float) -> None:
    """Note how far the members' spread turns the perturbers, in a time `h` about `t`."""
    centre, t = _centre(own, x, offset), t - own.origin
    for p in range(len(own.perturbers)):
        there = polynomial(own.perturbers[p, :4], t)
        pull = _field(own, there)
        for i in range(len(own.weights)):
            d = minus(there, minus(separation(x, offset, i, 0), centre))
            pull = plus(pull, -own.weights[i], _field(own, d))
        add(own.reaction[p], 0, h * own.strength, pull)
        add(own.reaction[p], 1, h * own.strength * t, pull)


_NO_ROWS, _NO_PATHS = np.empty((0, 3)), np.empty((0, 0, 3))
NOTHING_OUTSIDE = Tide(
    np.empty(0), _NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_PATHS, _NO_PATHS, 0.0, 0.0, 0.0
)


@lean_kernel
def add_gradient(tensor: Floats, strength: float, d: Vec, softening2: float) -> None:
    """That of the pull of a body at d."""
    inverse2 = 1 / (dot(d, d) + softening2)
    w = strength * inverse2 * math.sqrt(inverse2)
    for k in range(3):
        add(tensor, k, 3 * w * inverse2 * d[k], d)
        tensor[k, k] -= w
