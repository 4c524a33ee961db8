"""Neighbour search by cell lists, in a hierarchical grid (compare Ogarko and Luding 2012)."""

import math

import numpy as np

from jostle.core.arrays import Floats2D, Indices1D
from jostle.core.compiled import as_int, entry, lean_kernel
from jostle.core.validation import Flags, Floats
from jostle.sims.gas.engine.layout import Grid, Indices, Vector

_LEVEL_RATIO = 3.0
_SPACINGS_IN_A_CELL = 0.65
_SPARE = 8  # places in `found`, for writing ahead and for filling a last group of lanes


def levels_of(reach: Floats) -> Indices:
    raw = (np.log(reach / reach.min(initial=np.inf)) / math.log(_LEVEL_RATIO)).astype(np.int32)
    return (np.cumsum(np.bincount(raw) > 0, dtype=np.int32) - 1)[raw]


def empty(
    extent: Floats, reach: Floats, level: Indices, box: Floats, periodic: Flags, share: float = 1
) -> Grid:
    """For particles that span `extent`. A cell is at least this `share` of a pair's range."""
    dim, counts = len(box), np.bincount(level, minlength=1)
    shape, widest = np.ones((len(counts), 3), dtype=np.int64), np.zeros(len(counts))
    for k in np.flatnonzero(counts):
        widest[k] = reach[level == k].max()
        filled = np.minimum(extent + 2 * reach.max(), box).prod()
        side = max(2 * share * widest[k], _SPACINGS_IN_A_CELL * (filled / counts[k]) ** (1 / dim))
        while np.maximum(box // side, 1).prod() > 8 * counts[k] + 4096:
            side *= 1.2
        shape[k, :dim] = np.maximum(box // side, 1)
    first = np.append(0, np.cumsum(shape.prod(axis=1)))
    lists = (np.full(size, -1, np.int32) for size in (first[-1], len(level)))
    found = np.empty(len(level) + _SPARE, np.int32)
    inverse = shape / np.append(box, np.inf)[:3]
    return Grid(shape, inverse, first, widest, periodic, next(lists), next(lists), found)


@lean_kernel
def _along(grid: Grid, level: int, k: int, x: float) -> int:
    return min(max(int(x * grid.inverse[level, k]), 0), grid.shape[level, k] - 1)


@lean_kernel
def enter(grid: Grid, i: int, level: int, place: Vector) -> int:
    """Put it in the cell at `place`, and return that."""
    row = _along(grid, level, 2, place[2]) * grid.shape[level, 1] + _along(grid, level, 1, place[1])
    cell = grid.first[level] + row * grid.shape[level, 0] + _along(grid, level, 0, place[0])
    grid.after[i], grid.heads[cell] = grid.heads[cell], i
    return int(cell)


@lean_kernel
def leave(grid: Grid, i: int, cell: int) -> None:
    j = grid.heads[cell]
    if j == i:
        grid.heads[cell] = grid.after[i]
        return
    while grid.after[j] != i:
        j = grid.after[j]
    grid.after[j] = grid.after[i]


@entry
@lean_kernel
def enter_all(grid: Grid, motion: Floats2D, level: Indices1D) -> None:
    grid.heads[:] = -1
    for i in range(len(motion)):
        enter(grid, i, as_int(level[i]), (motion[i, 0], motion[i, 1], motion[i, 2]))


@lean_kernel
def _cells_along(grid: Grid, level: int, k: int, x: float, by: float) -> tuple[int, int]:
    """The first, and how many. Round a periodic axis, none comes twice."""
    count, inverse = grid.shape[level, k], grid.inverse[level, k]
    low, high = math.floor((x - by) * inverse), math.floor((x + by) * inverse)
    if not grid.periodic[k]:
        low, high = min(max(low, 0), count - 1), min(max(high, 0), count - 1)
    if high - low >= count - 1:
        return 0, count
    return low + count * ((low < 0) - (low >= count)), high - low + 1


@lean_kernel
def gather(grid: Grid, place: Vector, reach: float, stretch: float) -> int:
    """Fill `found` with all whose cells come within range of a place; return how many."""
    count, found = np.uint64(0), grid.found
    for level in range(len(grid.reach)):
        by = (reach + grid.reach[level]) * (stretch + 1e-6)
        nx, ny, nz = grid.shape[level, 0], grid.shape[level, 1], grid.shape[level, 2]
        x0, across = _cells_along(grid, level, 0, place[0], by)
        y0, rows = _cells_along(grid, level, 1, place[1], by)
        z0, layers = _cells_along(grid, level, 2, place[2], by)
        for z in range(z0, z0 + layers):
            for y in range(y0, y0 + rows):
                row = grid.first[level] + ((z - nz * (z >= nz)) * ny + y - ny * (y >= ny)) * nx
                for x in range(x0, x0 + across):
                    found[count] = j = grid.heads[np.uint64(row + x - nx * (x >= nx))]
                    count += np.uint64(j >= 0)
    # Each list is followed by writing first and counting after. Whether a cell holds anything
    # is a toss-up, and a branch on it would cost more than all the arithmetic.
    entry = np.uint64(0)
    while entry < count:
        found[count] = j = grid.after[np.uint32(found[entry])]
        count += np.uint64(j >= 0)
        entry += np.uint64(1)
    return as_int(count)
