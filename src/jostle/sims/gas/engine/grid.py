"""Neighbour search by cell lists, in a hierarchical grid (compare Ogarko and Luding 2012)."""

import math
from itertools import product

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Flags, Floats, Integers
from jostle.sims.gas.engine.layout import CELL, LEVEL, Grid, Indices

_LEVEL_RATIO = 3.0
_SPACINGS_IN_A_CELL = 0.65
IMAGE_BITS = 5  # A neighbour is found as (its index << IMAGE_BITS) + which image of it.
IMAGE_MASK = (1 << IMAGE_BITS) - 1


def levels_of(reach: Floats) -> Indices:
    raw = (np.log(reach / reach.min(initial=np.inf)) / math.log(_LEVEL_RATIO)).astype(np.int32)
    return (np.cumsum(np.bincount(raw) > 0, dtype=np.int32) - 1)[raw]


def most_cells(count: int) -> int:
    return 8 * count + 4096


def plan(position: Floats, reach: Floats, level: Indices, box: Floats) -> Integers:
    """How many cells each level has along each axis: about one for each of its particles."""
    dim = len(box)
    shape = np.ones((level.max(initial=0) + 1, 3), dtype=np.int64)
    if len(position):
        filled = np.minimum(np.ptp(position[:, :dim], axis=0) + 2 * reach.max(), box).prod()
        for k, count in enumerate(np.bincount(level)):
            spacing = _SPACINGS_IN_A_CELL * (filled / count) ** (1 / dim)
            side = max(2 * reach[level == k].max(), spacing)
            while np.maximum(box // side, 1).prod() > most_cells(count):
                side *= 1.2
            shape[k, :dim] = np.maximum(box // side, 1)
    return shape


def make(shape: Integers, reach: Floats, level: Indices, box: Floats, periodic: Flags) -> Grid:
    dim = len(box)
    sides = np.append(box, box.min())[:3]
    size = sides / shape
    widest = np.array([reach[level == k].max(initial=0) for k in range(len(shape))])
    # A particle in large cells looks only as far ahead as the smallest cells are wide.
    side = size[:, :dim].min(axis=1)
    return Grid(
        shape=shape,
        size=size,
        inverse=1 / size,
        first=np.append(0, np.cumsum(shape.prod(axis=1))),
        reach=widest,
        horizon=np.where(side > 1.5 * side.min(), side.min(), np.inf),
        box=sides,
        periodic=periodic,
        shifts=np.array([image[::-1] for image in product((-1, 0, 1), repeat=3)]) * sides,
        dim=dim,
    )


def most_found(grid: Grid, level: Indices) -> int:
    """Room enough for `gather` to find every particle, in as many images as it can meet."""
    across = 3 * (grid.reach + grid.reach.max())[:, None] + grid.size.max(axis=0) + 2 * grid.size
    images = np.where(grid.periodic, np.minimum(across // grid.box + 1, 3), 1).prod(axis=1)
    return int(np.bincount(level, minlength=len(images)) @ images) + 1


@lean_kernel
def cell_of(grid: Grid, links: Indices, i: int) -> int:
    level = links[i, LEVEL]
    row = links[i, CELL + 2] * grid.shape[level, 1] + links[i, CELL + 1]
    return int(grid.first[level] + row * grid.shape[level, 0] + links[i, CELL])


@lean_kernel
def enter(grid: Grid, links: Indices, heads: Indices, after: Indices, i: int) -> None:
    cell = cell_of(grid, links, i)
    after[i], heads[cell] = heads[cell], i


@lean_kernel
def leave(grid: Grid, links: Indices, heads: Indices, after: Indices, i: int) -> None:
    cell = cell_of(grid, links, i)
    j = heads[cell]
    if j == i:
        heads[cell] = after[i]
        return
    while after[j] != i:
        j = after[j]
    after[j] = after[i]


@lean_kernel
def place_all(grid: Grid, motion: Floats, links: Indices) -> None:
    for i in range(len(motion)):
        level = links[i, LEVEL]
        for k in range(3):
            cell = int(motion[i, k] * grid.inverse[level, k])
            links[i, CELL + k] = min(max(cell, 0), grid.shape[level, k] - 1)


@lean_kernel
def enter_all(grid: Grid, links: Indices, heads: Indices, after: Indices) -> None:
    for i in range(len(links)):
        enter(grid, links, heads, after, i)


@lean_kernel
def _cells_along(
    grid: Grid, level: int, k: int, x: float, move: float, by: float
) -> tuple[int, int]:
    count, inverse = grid.shape[level, k], grid.inverse[level, k]
    # Counted from one box below, so that truncating rounds down.
    low = int(max((x + min(move, 0.0) - by) * inverse + count, 0.0)) - count
    high = int(min((x + max(move, 0.0) + by) * inverse + count, 3.0 * count - 1)) - count
    if grid.periodic[k]:
        return low, high + 1
    return min(max(low, 0), count - 1), min(max(high, 0), count - 1) + 1


@lean_kernel
def _wrapped(cell: int, count: int) -> tuple[int, int]:
    """The cell within the box, and 0, 1 or 2 for the image below, the box, or the image above."""
    image = 1 + (cell >= count) - (cell < 0)
    return cell + (1 - image) * count, image


@lean_kernel
def gather(
    grid: Grid,
    heads: Indices,
    after: Indices,
    start: tuple[float, float, float],
    move: tuple[float, float, float],
    reach: float,
    stretch: float,
    found: Integers,
) -> int:
    """Fill `found` with all whose cells come within range of a path; return how many."""
    count = 0
    for level in range(len(grid.reach)):
        by = (reach + grid.reach[level]) * (stretch + 1e-7)
        nx, ny, nz = grid.shape[level, 0], grid.shape[level, 1], grid.shape[level, 2]
        x0, x1 = _cells_along(grid, level, 0, start[0], move[0], by)
        y0, y1 = _cells_along(grid, level, 1, start[1], move[1], by)
        z0, z1 = _cells_along(grid, level, 2, start[2], move[2], by) if grid.dim == 3 else (0, 1)
        for z in range(z0, z1):
            cz, iz = _wrapped(z, nz)
            for y in range(y0, y1):
                cy, iy = _wrapped(y, ny)
                row = grid.first[level] + (cz * ny + cy) * nx
                for x in range(x0, x1):
                    cx, ix = _wrapped(x, nx)
                    j = heads[np.uint64(row + cx)]
                    found[np.uint64(count)] = (j << IMAGE_BITS) + 9 * iz + 3 * iy + ix
                    count += j >= 0
    # Each list is followed by writing first and counting after. Whether a cell holds anything
    # is a toss-up, and a branch on it would cost more than all the arithmetic.
    entry = 0
    while entry < count:
        code = found[np.uint64(entry)]
        j = after[np.uint64(code >> IMAGE_BITS)]
        found[np.uint64(count)] = (j << IMAGE_BITS) + (code & IMAGE_MASK)
        count += j >= 0
        entry += 1
    return count
