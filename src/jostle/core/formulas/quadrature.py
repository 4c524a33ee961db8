"""Means of a formula over cells, by Gauss's rule on pieces that `intervals` prove to be smooth."""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D
from jostle.core.compiled import called_kernel, entry, lean_kernel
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
_FINEST, _SPECK = 1e-13, 1e-10  # of a cell
_DOUBT = 0.01, 8.0  # of what is known in a cell, in a thorough search and in a quick one
_SLACK = 1e-5, 1e-2  # and on a line across it
# A row of a queue is a box, its share of the cell or 0 once it is split, its roughness and range.
_SHARE, _ROUGH, _LOW, _HIGH, _WIDTH = 4, 5, 7, 8, 9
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


@lean_kernel
def _finest(low: float, high: float) -> float:
    return max(_FINEST * (high - low), 4e-15 * abs(high))


@lean_kernel
def _box(piece: Floats) -> Box:
    return piece[0], piece[1], piece[2], piece[3]


@called_kernel
def _divide(
    sums: _Sums, ranges: Program, whole: Box, cell: Box, queue: Floats, pieces: int, slack: float
) -> int:
    """Halve the largest pieces first. Returns how many rows of `queue` that fills.

    Along a slanting edge their number doubles each time, so that ends at so many `pieces`.
    """
    queue[0, 0], queue[0, 1], queue[0, 2], queue[0, 3] = cell
    first, end, level, known, queue[0, _SHARE] = 0, 1, np.nan, 0.0, 1.0
    while first < end:
        own, first = queue[first], first + 1
        box, share = _box(own), own[_SHARE]
        own[_ROUGH], own[_ROUGH + 1] = _roughness(sums, ranges, box, whole)
        own[_LOW], own[_HIGH] = ranges.registers[0, LOW], ranges.registers[0, HIGH]
        m = 1 + (own[_ROUGH] > 1 and box[1] - box[0] > _finest(cell[0], cell[1]))
        n = 1 + (own[_ROUGH + 1] > 1 and box[3] - box[2] > _finest(cell[2], cell[3]))
        if m * n == 1:
            level = level if level == level else own[_LOW]
            known += share * abs(own[_LOW] - level)
            continue
        full = end + m * n > (pieces if m * n == 4 else len(queue))
        if full or share * (own[_HIGH] - own[_LOW]) < slack * known < np.inf:
            continue
        own[_SHARE] = 0.0
        for i in range(m):
            for j in range(n):
                for k in range(2):
                    queue[end, k] = box[0] + (i + k) / m * (box[1] - box[0])
                    queue[end, 2 + k] = box[2] + (j + k) / n * (box[3] - box[2])
                queue[end, _SHARE], end = share / (m * n), end + 1
    return end


@lean_kernel
def _is_slanted(piece: Floats) -> bool:
    return bool(piece[_SHARE] > _SPECK**2 and min(piece[_ROUGH], piece[_ROUGH + 1]) > 1)


@called_kernel
def _across_a_layer(pieces: Floats, doubt: float) -> int:
    """If their points may miss a thin layer, the axis that best crosses it. Else −1."""
    low, high, unknown, x, y = np.inf, -np.inf, 0.0, (np.inf, -np.inf), (np.inf, -np.inf)
    for place in range(len(pieces)):
        own = pieces[place]
        if _is_slanted(own):
            low, high, unknown = min(low, own[_LOW]), max(high, own[_HIGH]), unknown + own[_SHARE]
            x, y = (min(x[0], own[0]), max(x[1], own[1])), (min(y[0], own[2]), max(y[1], own[3]))
    above = below = 0.0
    for place in range(len(pieces)):
        own = pieces[place]
        if own[_SHARE] and not _is_slanted(own):
            above += own[_SHARE] * max(own[_LOW] - low, 0.0)
            below += own[_SHARE] * max(high - own[_HIGH], 0.0)
    if not 0 < unknown < 0.7 or unknown * (high - low) <= doubt * min(above, below) < np.inf:
        return -1
    return int(x[1] - x[0] >= y[1] - y[0])


@called_kernel
def _add_pieces(sums: _Sums, cell: int, share: float, pieces: Floats) -> None:
    """A pole is left out, unless the specks beside it show that its integral is infinite."""
    pole, in_specks, in_all = False, 0.0, 0.0
    for place in range(len(pieces)):
        own = pieces[place]
        speck, size = own[_SHARE] < _SPECK, own[_SHARE] * max(own[_LOW], -own[_HIGH], 0.0)
        if size < np.inf:
            in_specks, in_all = in_specks + size * speck, in_all + size
        if own[_SHARE] and speck and not own[_HIGH] - own[_LOW] < np.inf:
            pole = True
        elif own[_SHARE]:
            _add(sums, cell, share * own[_SHARE], _box(own), (own[_ROUGH], own[_ROUGH + 1]))
    if pole and in_specks > 0.01 * in_all:
        sums.out[cell] = np.inf


@called_kernel
def _add_rough(
    sums: _Sums,
    ranges: Program,
    cell: tuple[int, Box],
    whole: Box,
    room: tuple[Floats, Floats, int],
    quick: int,
) -> None:
    """Where a thin layer slants, Gauss's rule picks lines across it, and those are halved."""
    queue, line, most = room
    pieces = queue[: _divide(sums, ranges, whole, cell[1], queue, most, 0.0)]
    axis = _across_a_layer(pieces, _DOUBT[quick])
    slanted = 0
    for place in range(len(pieces)):
        slanted += _is_slanted(pieces[place])
    if axis >= 0 and slanted > most // 8:  # Each line costs as much as many pieces.
        pieces = queue[: _divide(sums, ranges, whole, cell[1], queue, max(most // 16, 5), 0.0)]
    for place in range(len(pieces)):
        own = pieces[place]
        if axis >= 0 and _is_slanted(own):
            for k in range(3):
                x, y = (
                    own[0] + _RULES[3, 0, k] * (own[1] - own[0]),
                    own[2] + _RULES[3, 0, k] * (own[3] - own[2]),
                )
                box = (x, x, own[2], own[3]) if axis else (own[0], own[1], y, y)
                parts = line[: _divide(sums, ranges, whole, box, line, most, _SLACK[quick])]
                _add_pieces(sums, cell[0], own[_SHARE] * _RULES[3, 1, k], parts)
            own[_SHARE] = 0.0
    _add_pieces(sums, cell[0], 1.0, pieces)


@entry
def grid_means(
    points: Program,
    ranges: Program,
    axes: int,
    x: Floats2D,
    y: Floats2D,
    quick: bool,
    out: Floats2D,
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
    along = min(_ALONG_ONE_AXIS, 10 * _PIECES[2] // max(count, 1))
    queues = np.empty((pieces + along, _WIDTH)), np.empty((along + 1, _WIDTH)), pieces
    for cell in left[:count]:
        i, j = divmod(cell, len(y))
        box = x[i, 0], x[i, 1], y[j, 0], y[j, 1]
        _add_rough(sums, ranges, (cell, box), whole, queues, int(quick))
    _flush(sums)
