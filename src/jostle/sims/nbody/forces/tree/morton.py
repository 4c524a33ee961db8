"""A radix sort of bodies along the Z-order curve (Morton 1966), a few bits at a time.

Each crowded box is measured afresh before it is divided, so no key runs out of bits, however
far away one body is.
"""

from itertools import pairwise
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from jostle.core import pool
from jostle.core.arrays import Array, Floats1D, Floats2D, Indices1D, Integers1D, Integers2D
from jostle.core.compiled import entry
from jostle.core.validation import Floats, Integers

Depths = Indices1D
Keys = Annotated[NDArray[np.uint16], Array(np.uint16, 1)]

_MOST_BITS = 12
_BODIES_FOR_A_TASK = 32_768


def _spread_bits(dim: int) -> Keys:
    """Each number with its bits moved `dim` places apart."""
    numbers = np.arange(1 << (_MOST_BITS // dim))
    spread = sum((numbers >> bit & 1) << (dim * bit) for bit in range(_MOST_BITS // dim))
    return np.array(spread, dtype=np.uint16)


_SPREAD = {dim: _spread_bits(dim) for dim in (2, 3)}


@entry
def _fill(position: Floats2D, scale: float, first: int, records: Floats2D) -> None:
    for i in range(len(records)):
        for axis in range(3):
            records[i, axis] = position[first + i, axis] * scale
        records[i, 3] = first + i


@entry
def bound(records: Floats2D, box: Floats1D) -> None:
    """Set `box` to the low corner, then the high one."""
    x0 = x1 = records[0, 0]
    y0 = y1 = records[0, 1]
    z0 = z1 = records[0, 2]
    for i in range(len(records)):
        x, y, z = records[i, 0], records[i, 1], records[i, 2]
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    box[0], box[1], box[2], box[3], box[4], box[5] = x0, y0, z0, x1, y1, z1


@entry
def _count(
    records: Floats2D,
    box: Floats1D,
    dim: int,
    bits: int,
    spread: Keys,
    keys: Keys,
    counts: Integers1D,
) -> None:
    """Key each body by its place in the cube around `box`; if that is a point, by its turn."""
    side = max(box[3] - box[0], box[4] - box[1], box[5] - box[2])
    last = (1 << bits // dim) - 1
    scale = (last + 1) / side
    counts[:] = 0
    for i in range(len(records)):
        key = 0
        if scale < np.inf:
            for axis in range(dim):
                key = 2 * key + spread[min(int((records[i, axis] - box[axis]) * scale), last)]
        else:
            key = (i << bits) // len(records)
        keys[i] = key
        counts[key] += 1


@entry
def _scatter(records: Floats2D, keys: Keys, places: Integers1D, out: Floats2D) -> None:
    for i in range(len(records)):
        place = places[keys[i]]
        places[keys[i]] = place + 1
        for k in range(4):
            out[place, k] = records[i, k]


@entry
def _mark(ends: Integers1D, bits: int, depth: int, depths: Depths) -> None:
    """Note, at the start of each bucket, how deep the cut from the one before is."""
    start = previous = 0
    for key in range(len(ends)):
        if ends[key] > start:
            if start:
                differing, shared = key ^ previous, bits
                while differing:
                    differing, shared = differing >> 1, shared - 1
                depths[start] = depth + shared
            start, previous = ends[key], key


@entry
def _sort_boxes(
    records: Floats2D,
    keys: Keys,
    depths: Depths,
    boxes: Integers2D,
    dim: int,
    spread: Keys,
    leaf: int,
) -> None:
    """Divide each of `boxes` (first, end, depth) until no bucket has more than `leaf` bodies."""
    spare = np.empty(((boxes[:, 1] - boxes[:, 0]).max(), 4))
    box, room = np.empty(6), np.empty(1 << _MOST_BITS, np.int64)
    waiting = [(boxes[k, 0], boxes[k, 1], boxes[k, 2]) for k in range(len(boxes))]
    while waiting:
        first, end, depth = waiting.pop()
        bits = dim
        while leaf << bits < 2 * (end - first) and bits < _MOST_BITS:
            bits += dim
        mine, places = records[first:end], room[: 1 << bits]
        bound(mine, box)
        _count(mine, box, dim, bits, spread, keys[first:end], places)
        start = 0
        for key in range(len(places)):
            count, places[key] = places[key], start
            if count > leaf:
                waiting.append((first + start, first + start + count, depth + bits))
            start += count
        for i in range(len(mine)):
            for k in range(4):
                spare[i, k] = mine[i, k]
        _scatter(spare[: len(mine)], keys[first:end], places, mine)
        _mark(places, bits, depth, depths[first:end])


def runs(count: int) -> list[slice]:
    """`count` bodies, in runs that each make a brief task."""
    tasks = -(-count // _BODIES_FOR_A_TASK)
    return [slice(a, b) for a, b in pairwise(count * k // tasks for k in range(tasks + 1))]


def _divide(records: Floats, spare: Floats, keys: Keys, dim: int) -> Integers:
    """Sort one large box by its first bits, on all threads. Returns where each bucket ends."""
    parts = runs(len(records))
    boxes, counts = np.empty((len(parts), 6)), np.empty((len(parts), 1 << _MOST_BITS), np.int64)
    pool.run(lambda k: bound(records[parts[k]], boxes[k]), len(parts))
    box = np.concatenate([boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)])

    def count(k: int) -> None:
        part = parts[k]
        _count(records[part], box, dim, _MOST_BITS, _SPREAD[dim], keys[part], counts[k])
        spare[part] = records[part]

    pool.run(count, len(parts))
    ends: Integers = counts.sum(axis=0).cumsum()
    places = ends - counts[::-1].cumsum(axis=0)[::-1]
    pool.run(lambda k: _scatter(spare[parts[k]], keys[parts[k]], places[k], records), len(parts))
    return ends


def sort(position: Floats, scale: float, dim: int, leaf: int) -> tuple[Floats, Depths]:
    """Rows of (x, y, z, index) in Morton's order, and the depth of the cut before each.

    The depth is −1 within a bucket, which holds at most `leaf` bodies.
    """
    n = len(position)
    records, spare, keys = np.empty((n, 4)), np.empty((n, 4)), np.empty(n, np.uint16)
    depths = np.full(n, -1, np.int32)
    pool.each(lambda part: _fill(position, scale, part.start, records[part]), runs(n))

    boxes, small = np.array([[0, n, 0]]), []
    while len(boxes):
        sizes = boxes[:, 1] - boxes[:, 0]
        small.append(boxes[(sizes > leaf) & (sizes <= _BODIES_FOR_A_TASK)])
        buckets = [boxes[:0]]
        for first, end, depth in boxes[sizes > _BODIES_FOR_A_TASK]:
            ends = _divide(records[first:end], spare[first:end], keys[first:end], dim)
            _mark(ends, _MOST_BITS, depth, depths[first:end])
            starts, deeper = np.append(0, ends[:-1]), np.full(len(ends), depth + _MOST_BITS)
            buckets.append(np.stack([first + starts, first + ends, deeper], axis=1))
        boxes = np.concatenate(buckets)

    boxes = np.concatenate(small)
    if len(boxes):
        batch = np.cumsum(boxes[:, 1] - boxes[:, 0]) // (_BODIES_FOR_A_TASK // 4)
        tasks = np.split(boxes, np.flatnonzero(np.diff(batch)) + 1)
        pool.each(lambda t: _sort_boxes(records, keys, depths, t, dim, _SPREAD[dim], leaf), tasks)
    return records, depths
