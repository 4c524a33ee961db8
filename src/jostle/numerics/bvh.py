"""A bounding volume hierarchy of axis-aligned boxes (Ericson 2005), to find which overlap.

A balanced tree of bounding boxes has no cell size to choose, so one giant, one fast or one
distant body costs the others nothing.
"""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Integers1D, Integers2D
from jostle.core.compiled import entry, kernel
from jostle.core.validation import Floats, Integers

_LEAF = 8


class BoundingVolumes(NamedTuple):
    """Node k has children 2k + 1 and 2k + 2. A box is its low corner, then its high one."""

    order: Integers1D  # the boxes' indices, leaf by leaf
    boxes: Floats2D  # in that order
    bounds: Floats2D  # of each node
    spans: Integers2D  # each node's first and end place in `order`


@kernel
def _split(order: Integers, key: Floats, first: int, last: int, middle: int) -> None:
    """Hoare's selection: no key before `middle` exceeds any from there on."""
    while first < last:
        pivot = key[order[middle]]
        i, j = first, last
        while i <= j:
            while key[order[i]] < pivot:
                i += 1
            while key[order[j]] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            first = i
        if middle < i:
            last = j


@kernel
def _grow(boxes: Floats, centres: Floats, order: Integers, bounds: Floats, spans: Integers) -> None:
    for node in range(len(spans)):
        first, end = spans[node, 0], spans[node, 1]
        longest, widest = 0, -1.0
        for axis in range(3):
            low, high, least, most = np.inf, -np.inf, np.inf, -np.inf
            for place in range(first, end):
                i = order[place]
                low, high = min(low, boxes[i, axis]), max(high, boxes[i, axis + 3])
                least, most = min(least, centres[axis, i]), max(most, centres[axis, i])
            bounds[node, axis], bounds[node, axis + 3] = low, high
            if most - least > widest:
                longest, widest = axis, most - least
        left = 2 * node + 1
        if left < len(spans):
            middle = (first + end) // 2
            _split(order, centres[longest], first, end - 1, middle)
            spans[left, 0], spans[left, 1] = first, middle
            spans[left + 1, 0], spans[left + 1, 1] = middle, end


@entry
def build(boxes: Floats2D) -> BoundingVolumes:
    count, nodes = len(boxes), 1
    while (nodes + 1) // 2 * _LEAF < count:
        nodes = 2 * nodes + 1
    order, centres, ordered = np.empty(count, np.int64), np.empty((3, count)), np.empty((count, 6))
    bounds, spans = np.empty((nodes, 6)), np.empty((nodes, 2), np.int64)
    spans[0, 0], spans[0, 1] = 0, count
    for i in range(count):
        order[i] = i
        for axis in range(3):
            centres[axis, i] = boxes[i, axis] + boxes[i, axis + 3]
    _grow(boxes, centres, order, bounds, spans)
    for i in range(count):
        for k in range(6):
            ordered[i, k] = boxes[order[i], k]
    return BoundingVolumes(order, ordered, bounds, spans)


@kernel
def _overlap(a: Floats, i: int, b: Floats, j: int) -> bool:
    along_x = (a[i, 0] <= b[j, 3]) & (b[j, 0] <= a[i, 3])
    along_y = (a[i, 1] <= b[j, 4]) & (b[j, 1] <= a[i, 4])
    along_z = (a[i, 2] <= b[j, 5]) & (b[j, 2] <= a[i, 5])
    return bool(along_x & along_y & along_z)


@kernel
def overlapping(tree: BoundingVolumes, queries: Floats, i: int, found: Integers) -> int:
    """Fill `found` with the indices of the boxes that meet ``queries[i]``; return how many."""
    order, boxes, bounds, spans = tree
    count = node = 0
    while True:
        if _overlap(bounds, node, queries, i):
            if 2 * node + 1 < len(spans):
                node = 2 * node + 1
                continue
            for place in range(spans[node, 0], spans[node, 1]):
                found[count] = order[place]
                count += _overlap(boxes, place, queries, i)
        # Climb out of finished right branches, then cross to the next one.
        while node > 0 and node % 2 == 0:
            node = (node - 1) // 2
        if node == 0:
            return count
        node += 1
