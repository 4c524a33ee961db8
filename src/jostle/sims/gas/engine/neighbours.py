"""Close pairs at one instant: overlaps, bonds, and the order ψ₆ (Nelson and Halperin 1979)."""

import math

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.engine.bonds import set_bond
from jostle.sims.gas.engine.grid import IMAGE_BITS, gather
from jostle.sims.gas.engine.impacts import minimum_image
from jostle.sims.gas.engine.layout import RADIUS, WELL, Grid, Indices

ROUNDING = 1e-7  # An overlap of this share of the distance of contact is none.
_CLEARANCE = 1.002
_FIRST_SHELL = 1.45  # in distances of contact

Cells = tuple[Grid, Indices, Indices, Integers]  # the grid, heads, after, and room for `gather`


@lean_kernel
def _around(cells: Cells, motion: Floats, i: int, stretch: float) -> int:
    grid, heads, after, found = cells
    start, still = (motion[i, 0], motion[i, 1], motion[i, 2]), (0.0, 0.0, 0.0)
    return gather(grid, heads, after, start, still, motion[i, RADIUS], stretch, found)


@lean_kernel
def _pair(
    cells: Cells, motion: Floats, i: int, entry: int
) -> tuple[int, float, float, float, float]:
    """The neighbour, the way to it, and that distance over the distance of contact."""
    grid, j = cells[0], cells[3][entry] >> IMAGE_BITS
    dx = minimum_image(motion, grid, i, j, 0)
    dy = minimum_image(motion, grid, i, j, 1)
    dz = minimum_image(motion, grid, i, j, 2)
    return (
        j,
        dx,
        dy,
        dz,
        math.sqrt(dx * dx + dy * dy + dz * dz) / (motion[i, RADIUS] + motion[j, RADIUS]),
    )


@lean_kernel
def first_overlap(cells: Cells, motion: Floats) -> tuple[int, int]:
    for i in range(len(motion)):
        for entry in range(_around(cells, motion, i, 1.0)):
            j, _, _, _, gap = _pair(cells, motion, i, entry)
            if j != i and gap < 1 - ROUNDING:
                return i, j
    return -1, -1


@lean_kernel
def push_apart(cells: Cells, motion: Floats) -> int:
    """Part each overlapping pair, the smaller moving further; return how many there were."""
    overlaps = 0
    for i in range(len(motion)):
        for entry in range(_around(cells, motion, i, 1.0)):
            j, dx, dy, dz, gap = _pair(cells, motion, i, entry)
            if j == i or gap >= 1 - ROUNDING / 2:
                continue
            overlaps += 1
            if gap == 0:
                dx, dy, gap = 1e-3 * motion[i, RADIUS], 7e-4 * motion[j, RADIUS], 1e-3
            # Going a little too far takes far fewer sweeps than going just far enough.
            push = (_CLEARANCE - gap + 0.7 * min(1 - gap, 0.2)) / gap
            share = 1 / (1 + (motion[i, RADIUS] / motion[j, RADIUS]) ** 2)
            for k, d in enumerate((dx, dy, dz)):
                motion[i, k] -= share * push * d
                motion[j, k] += (1 - share) * push * d
    return overlaps


@lean_kernel
def find_bonds(cells: Cells, motion: Floats, polarity: Floats, bonds: Indices) -> None:
    for i in range(len(motion)):
        if polarity[i] > 0:
            for entry in range(_around(cells, motion, i, WELL)):
                j, _, _, _, gap = _pair(cells, motion, i, entry)
                if j > i and polarity[j] > 0 and gap < WELL:
                    set_bond(motion, bonds, i, j, False)  # in case two images of it were found
                    set_bond(motion, bonds, i, j, True)


@lean_kernel
def sixfold_order(cells: Cells, motion: Floats, order: Floats) -> None:
    """For each disc, 1 amid a perfect hexagon of neighbours, and near 0 in disorder."""
    for i in range(len(motion)):
        total, count = 0j, 0
        for entry in range(_around(cells, motion, i, _FIRST_SHELL)):
            j, dx, dy, _, gap = _pair(cells, motion, i, entry)
            if j != i and gap < _FIRST_SHELL:
                square = complex(dx, dy) ** 2 / (dx * dx + dy * dy)
                total, count = total + square * square * square, count + 1
        order[i] = np.abs(total) / max(count, 6)
