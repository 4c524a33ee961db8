"""Verlet's (1967) neighbour lists, found on a grid of cells.

Each body's list is in rising order, so that a sum over it doesn't depend on when it was made.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core import pool
from jostle.core.arrays import Floats2D, Indices1D, Integers1D, Integers2D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats, Integers, require_memory
from jostle.numerics.vectors import Vec, dot, minus, nearest_image, row

Narrow = NDArray[np.int32]
_SKIN = 0.16  # of the cutoff
_FOR_A_TASK = 2048
_BYTES_FOR_A_PAIR = 16


class Neighbours(NamedTuple):
    """Those of body i that come after it are ``later[starts[i] : starts[i + 1]]``."""

    starts: Integers1D
    later: Indices1D
    x: Floats2D  # where the bodies stood
    skin: float

    def hold_for(self, x: Floats) -> bool:
        return _farthest_move2(x, self.x) < (self.skin / 2) ** 2


class _Grid(NamedTuple):
    """It repeats without end, so a body that is far away only shares a cell with strangers."""

    cells: Integers2D  # (N, 3)
    shape: Integers1D
    starts: Integers1D
    order: Integers1D  # of the bodies, by cell and then by index
    x: Floats2D  # in that order


@entry
def _farthest_move2(x: Floats2D, before: Floats2D) -> float:
    most = 0.0
    for i in range(len(x)):
        d = minus(row(x, i), row(before, i))
        most = max(most, dot(d, d))
    return most


@entry
def _earlier(
    x: Floats2D, grid: _Grid, rows: Integers1D, bounds: tuple[float, float, int], counts: Integers1D
) -> Narrow:
    """For each of `rows` in turn, the bodies before it that are within reach."""
    (reach2, period, searched), (nx, ny, nz) = bounds, grid.shape
    found, total = np.empty(32 * len(rows), np.int32), 0
    for j in rows:
        before, here, last = total, row(x, j), min(j, searched)
        for a in range(-int(nx > 1), 1 + (nx > 1)):
            for b in range(-int(ny > 1), 1 + (ny > 1)):
                line = (grid.cells[j, 0] + a) % nx * ny + (grid.cells[j, 1] + b) % ny
                for c in range(-int(nz > 1), 1 + (nz > 1)):
                    cell = line * nz + (grid.cells[j, 2] + c) % nz
                    begin, end = grid.starts[cell], grid.starts[cell + 1]
                    if total + end - begin >= len(found):
                        found = np.concatenate(
                            (found, np.empty(len(found) + end - begin, np.int32))
                        )
                    total = _within(grid, (begin, end, last), here, (reach2, period), found, total)
        counts[j] = total - before
    return found[:total]


@lean_kernel
def _within(
    grid: _Grid,
    span: tuple[int, int, int],
    here: Vec,
    law: tuple[float, float],
    found: Narrow,
    total: int,
) -> int:
    for k in range(np.uint64(span[0]), np.uint64(span[1])):
        i = grid.order[k]
        if i >= span[2]:
            break
        d = nearest_image(minus(row(grid.x, k), here), law[1])
        found[np.uint64(total)] = i
        total += dot(d, d) < law[0]
    return total


@entry
def _transposed(earlier: Indices1D, counts: Integers1D) -> tuple[Integers, Narrow]:
    starts, later = np.zeros(len(counts) + 2, np.int64), np.empty(len(earlier), np.int32)
    for i in earlier:
        starts[np.uint32(i + 2)] += 1
    for i in range(len(counts)):
        starts[i + 2] += starts[i + 1]
    place = 0
    for j in range(len(counts)):
        for i in earlier[place : place + counts[j]]:
            later[np.uint64(starts[np.uint32(i + 1)])] = j
            starts[np.uint32(i + 1)] += 1
        place += counts[j]
    return starts[:-1], later


def _grid(x: Floats, reach: float, period: float) -> _Grid:
    low, high = np.percentile(x[:: len(x) // 1024 + 1], [1, 99], axis=0)
    wanted = np.where(x.any(axis=0), (period or high - low + 3 * reach) // reach, 1)
    shape = np.clip(np.nan_to_num(wanted), 1, 8 * len(x)).astype(np.int64)
    while shape.prod(dtype=float) > 8 * len(x) + 27:
        shape[np.argmax(shape)] //= 2
    shape[shape < 3] = 1
    cells = (np.floor(x / (period / shape if period else reach)) % shape).astype(np.int64) % shape
    keys = (cells[:, 0] * shape[1] + cells[:, 1]) * shape[2] + cells[:, 2]
    order, counts = np.argsort(keys, kind="stable"), np.bincount(keys, minlength=shape.prod())
    near = min(3.0 ** np.count_nonzero(shape > 1) / 6, len(counts)) * (counts @ counts - len(x)) / 2
    require_memory(float(near) * _BYTES_FOR_A_PAIR, "A list of so many pairs within the cutoff")
    return _Grid(cells, shape, np.append(0, np.cumsum(counts)), order, x[order])


def neighbours(x: Floats, cutoff: float, period: float, probes: int = 0) -> Neighbours:
    """With `probes`, only so many of the first have lists, and those hold only the rest."""
    skin = 0.0 if probes else _SKIN * cutoff
    grid, counts = _grid(x, cutoff + skin, period), np.zeros(len(x), np.int64)
    bounds = (cutoff + skin) ** 2, period, probes or len(x)
    parts = [np.arange(k, min(k + _FOR_A_TASK, len(x))) for k in range(probes, len(x), _FOR_A_TASK)]
    earlier = pool.each(lambda rows: _earlier(x, grid, rows, bounds, counts), parts)
    return Neighbours(*_transposed(np.concatenate(earlier), counts), x, skin)
