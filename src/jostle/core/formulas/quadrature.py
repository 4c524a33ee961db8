"""Means of a formula over cells, by Gauss's rule on pieces that `intervals` prove to be smooth."""

from typing import NamedTuple

import numpy as np

from jostle.core.compiled import called_kernel, kernel, lean_kernel
from jostle.core.formulas.interpreter import Program, run
from jostle.core.formulas.intervals import HIGH, LOW, ROUGH, enclose
from jostle.core.validation import Floats, Integers

_RULES = np.zeros((6, 2, 5))  # by their number of points: places from 0 to 1, and weights
for _count in range(1, 6):
    _RULES[_count, :, :_count] = (
        np.polynomial.legendre.leggauss(_count) + np.array([[1], [0]])
    ) / 2
_TILE = 8  # cells along each axis that are first tried together
_PIECES = 24, 40_000, 300_000  # of one cell, at least and at most; and of all
_ALONG_ONE_AXIS = 600
_FINEST = 1e-13  # of a cell
Box = tuple[float, float, float, float]  # from and to, along each axis


class _Sums(NamedTuple):
    """Points wait in the registers of `program` until those are full."""

    program: Program
    axes: int
    ease: float  # divides every roughness
    floor: float  # a range of values that is only rounding
    cells: Integers  # of each point; and last, how many are waiting
    weights: Floats
    out: Floats


@called_kernel
def _flush(sums: _Sums) -> None:
    run(sums.program.code, sums.program.registers, sums.cells[-1])
    for k in range(sums.cells[-1]):
        sums.out[sums.cells[k]] += sums.weights[k] * sums.program.registers[0, k]
    sums.cells[-1] = 0


@lean_kernel
def _points(rough: float) -> int:
    return 1 if rough == 0 else 2 if rough < 0.01 else 5 if 0.15 < rough < np.inf else 3


@called_kernel
def _add(sums: _Sums, cell: int, share: float, box: Box, rough: tuple[float, float]) -> None:
    m, n, registers = _points(rough[0]), _points(rough[1]), sums.program.registers
    if sums.cells[-1] + m * n > len(sums.weights):
        _flush(sums)
    for i in range(m):
        for j in range(n):
            k = sums.cells[-1]
            registers[sums.axes, k] = box[2] + _RULES[n, 0, j] * (box[3] - box[2])
            registers[1, k] = box[0] + _RULES[m, 0, i] * (box[1] - box[0])
            sums.cells[k], sums.cells[-1] = cell, k + 1
            sums.weights[k] = share * _RULES[m, 1, i] * _RULES[n, 1, j]


@called_kernel
def _roughness(sums: _Sums, ranges: Program, box: Box, whole: Box) -> tuple[float, float]:
    r = ranges.registers
    for k in range(sums.axes):
        low, high = box[2 * k], box[2 * k + 1]
        r[1 + k, LOW], r[1 + k, HIGH] = low, high
        # Products alone can make a polynomial of some degree.
        share = (high - low) / (whole[2 * k + 1] - whole[2 * k]) if low < high else 0.0
        r[1 + k, ROUGH + k] = min(4 * share, 1.0)
    enclose(ranges.code, r)
    if r[0, HIGH] - r[0, LOW] < max(1e-15 * abs(r[0, LOW]), sums.floor) < np.inf:
        return 0.0, 0.0
    return r[0, ROUGH] / sums.ease, r[0, ROUGH + 1] / sums.ease


@called_kernel
def _divide(
    sums: _Sums, ranges: Program, cell: int, whole: Box, queue: Floats, pieces: int
) -> None:
    """Halve the largest pieces first. A row of `queue` is a box and its share of the cell.

    Along a curved edge their number doubles each time, so that ends at so many `pieces`.
    """
    first, end = 0, 1
    while first < end:
        box, share = (
            (queue[first, 0], queue[first, 1], queue[first, 2], queue[first, 3]),
            queue[first, 4],
        )
        rough, first = _roughness(sums, ranges, box, whole), first + 1
        m = 1 + (rough[0] > 1 and box[1] - box[0] > _FINEST * (queue[0, 1] - queue[0, 0]))
        n = 1 + (rough[1] > 1 and box[3] - box[2] > _FINEST * (queue[0, 3] - queue[0, 2]))
        if m * n == 1 or end + m * n > (pieces if m * n == 4 else len(queue)):
            _add(sums, cell, share, box, rough)
            continue
        for i in range(m):
            for j in range(n):
                for k in range(2):
                    queue[end, k] = box[0] + (i + k) / m * (box[1] - box[0])
                    queue[end, 2 + k] = box[2] + (j + k) / n * (box[3] - box[2])
                queue[end, 4], end = share / (m * n), end + 1


@kernel
def grid_means(
    points: Program, ranges: Program, axes: int, x: Floats, y: Floats, quick: bool, out: Floats
) -> None:
    width, whole = points.registers.shape[1], (x[0, 0], x[-1, 1], y[0, 0], y[-1, 1])
    room = np.zeros(width + 1, np.int64), np.zeros(width), out.reshape(out.size)
    sums, largest = _Sums(points, axes, 1.0, 0.0, *room), 0.0
    for p in range(0, len(x), _TILE):
        for q in range(0, len(y), _TILE):
            middle = (x[p, 0] + x[p, 1]) / 2, (y[q, 0] + y[q, 1]) / 2
            _roughness(sums, ranges, (middle[0], middle[0], middle[1], middle[1]), whole)
            size = abs(ranges.registers[0, LOW])
            largest = size if largest < size < np.inf else largest
    sums = _Sums(points, axes, 3.0 if quick else 1.0, (1e-12 if quick else 1e-30) * largest, *room)
    effort = _PIECES[2] // 60 if quick else _PIECES[2]
    left, count = np.empty(out.size, np.int64), 0
    for p in range(0, len(x), _TILE):
        for q in range(0, len(y), _TILE):
            m, n = min(_TILE, len(x) - p), min(_TILE, len(y) - q)
            box = x[p, 0], x[p + m - 1, 1], y[q, 0], y[q + n - 1, 1]
            tile = _roughness(sums, ranges, box, whole)
            for i in range(p, p + m):
                for j in range(q, q + n):
                    box = x[i, 0], x[i, 1], y[j, 0], y[j, 1]
                    rough = tile[0] / m * (box[0] < box[1]), tile[1] / n * (box[2] < box[3])
                    if max(tile) > 1:
                        rough = _roughness(sums, ranges, box, whole)
                    if max(rough) > 1:
                        left[count], count = i * len(y) + j, count + 1
                    else:
                        _add(sums, i * len(y) + j, 1.0, box, rough)
    pieces = min(max(effort // max(count, 1), _PIECES[0]), _PIECES[1]) * (count > 0)
    queue = np.empty((pieces + min(_ALONG_ONE_AXIS, 10 * _PIECES[2] // max(count, 1)), 5))
    for cell in left[:count]:
        i, j = divmod(cell, len(y))
        queue[0, 0], queue[0, 1], queue[0, 2], queue[0, 3] = x[i, 0], x[i, 1], y[j, 0], y[j, 1]
        queue[0, 4] = 1.0
        _divide(sums, ranges, cell, whole, queue, pieces)
    _flush(sums)
