"""The upward pass: one kind of charge's multipoles, and a first guess at its field."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.arrays import Floats1D, Floats2D, Integers1D, Reals2D, Singles2D
from jostle.core.compiled import entry, pair_kernel, unrolled
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.forces.tree import expansions
from jostle.sims.nbody.forces.tree.cells import (
    END,
    FIRST,
    LEFT,
    RADIUS,
    SENSITIVITY,
    SMALLEST,
    START,
    STRENGTH,
    Links,
    Tree,
)
from jostle.sims.nbody.forces.tree.near import FLAT, SOFTENING2

# A lumpy cell's omitted moments are those of chance, which a smooth cell's fall far short of.
_CHANCE = 16.0
_GROUP = 256  # bodies that share a guess
_particle_to_multipole = unrolled(expansions.particle_to_multipole)
_multipole_to_multipole = unrolled(expansions.multipole_to_multipole)

# The dimension and the order, as the lengths of tuples, so that a kernel is compiled for each.
_Highest = tuple[int, int, int, int, int, int, int, int]
_Order = tuple[int, int, int, int] | tuple[int, int, int, int, int, int] | _Highest
Shape = tuple[tuple[int, int] | tuple[int, int, int], _Order]


def is_used(sources: Any, **_: Any) -> bool:
    """Only the highest order has moments in double precision."""
    return sources.moments.dtype == np.float32 or len(sources.shape[1]) == 8


class Multipoles(NamedTuple):
    shape: Shape
    strength: Floats1D  # of each body, in the tree's order
    moments: Reals2D  # M_n / radius^|n| of each cell, and of the blank
    # The one charge at a cell's edge that would have moments as large as its own. Where charges
    # cancel it is far above the net charge, and far below the sum of their sizes.
    power: Floats1D


@cache
def _norms(dim: int, order: int) -> Floats:
    """Row k: the weights with which the squares of a unit charge's moments add up to r^2k."""
    powers = expansions.terms(dim, order - 1)
    weights = [math.prod(map(math.factorial, (*n, sum(n)))) for n in powers]
    return np.where(np.arange(order)[:, None] == np.sum(powers, axis=1), weights, 0.0)


@entry(only=is_used)
def _expand(
    cells: Integers1D,
    nodes: Floats2D,
    links: Links,
    sources: Multipoles,
    work: tuple[Floats2D, Floats2D, Floats1D],
) -> None:
    (shape, strength, moments, power), (M, norms, squares) = sources, work
    base = len(links) + 1
    for cell in cells:
        left = links[cell, LEFT]
        if left < 0:
            for i in range(links[cell, FIRST], links[cell, END]):
                nodes[base + i, STRENGTH] = strength[i]
                _particle_to_multipole(shape, M[cell], (nodes[cell], nodes[base + i]))
                squares[cell] += strength[i] ** 2
        else:
            for child in (np.int64(left), cell - 1):
                _multipole_to_multipole(shape, M[cell], (nodes[cell], nodes[child], M[child]))
                squares[cell] += squares[child]
        largest, scale, n = 0.0, 1.0, 0
        for k in range(len(norms)):
            total = 0.0
            while n < M.shape[1] and norms[k, n] > 0:
                moments[cell, n] = M[cell, n] * scale
                total += norms[k, n] * (M[cell, n] * scale) ** 2
                n += 1
            largest = max(largest, total)
            scale = scale / nodes[cell, RADIUS] if nodes[cell, RADIUS] > SMALLEST else 0.0
        power[cell] = math.sqrt(largest + _CHANCE * squares[cell])


def expand(tree: Tree, strength: Floats, dim: int, order: int, real: Any) -> Multipoles:
    norms, count = _norms(dim, order), len(tree.links)
    size = count + 1, norms.shape[1]
    shape: Any = (0,) * dim, (0,) * order
    sources = Multipoles(shape, strength, np.zeros(size, real), np.empty(count))
    work = np.zeros(size), norms, np.zeros(count)
    tree.climb(lambda cells: _expand(cells, tree.nodes, tree.links, sources, work))
    return sources


@entry
@pair_kernel
def _guess(
    groups: Integers1D, nodes: Floats2D, links: Links, M: Singles2D, law: Floats1D, out: Floats2D
) -> None:
    for group in groups:
        x, y, z, own = nodes[group, 0], nodes[group, 1], nodes[group, 2], nodes[group, RADIUS]
        gx = gy = gz = 0.0
        cell = len(links) - 1
        while cell >= 0:
            dx, dy, dz = nodes[cell, 0] - x, nodes[cell, 1] - y, nodes[cell, 2] - z
            r2, radius = dx * dx + dy * dy + dz * dz + law[SOFTENING2], nodes[cell, RADIUS]
            if r2 < 2 * radius * radius and radius > own / 2 and links[cell, LEFT] >= 0:
                cell -= 1
                continue
            w = pair_force(M[cell, 0], r2 + (own * own / 4 + LEAST_R2), law[FLAT] > 0)
            gx, gy, gz = gx + w * dx, gy + w * dy, gz + w * dz
            cell = links[cell, START] - 1
        for i in range(links[group, FIRST], links[group, END]):
            out[i, 1], out[i, 2], out[i, 3] = gx, gy, gz


def guess_field(tree: Tree, sources: Multipoles, law: Floats, out: Floats) -> None:
    """Give each group of bodies the field of blurred net charges: the right size, roughly."""
    links = tree.links
    small = links[:, END] - links[:, FIRST] <= _GROUP
    large = np.flatnonzero(~small)
    below = np.concatenate([[len(links) - 1], large - 1, links[large, LEFT]])
    groups = below[small[below]]
    fixed = tree.nodes, links, sources.moments, law, out
    pool.each(lambda some: _guess(some, *fixed), np.array_split(groups, len(groups) // 256 + 1))


@entry(only=is_used)
def load(
    cells: Integers1D,
    nodes: Floats2D,
    links: Links,
    sources: Multipoles,
    response: Floats1D,
    size: Floats1D,
) -> None:
    """Give the nodes their strength, and the sum over their bodies of (response / |a|)²."""
    base = len(links) + 1
    for cell in cells:
        left, total = links[cell, LEFT], 0.0
        if left < 0:
            for i in range(links[cell, FIRST], links[cell, END]):
                nodes[base + i, STRENGTH] = sources.strength[i]
                nodes[base + i, SENSITIVITY] = (response[i] / size[i]) ** 2
                total += nodes[base + i, SENSITIVITY]
        else:
            total = nodes[left, SENSITIVITY] + nodes[cell - 1, SENSITIVITY]
        nodes[cell, STRENGTH], nodes[cell, SENSITIVITY] = sources.power[cell], total
