"""A binary tree of cells over bodies in Morton's order."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jostle.core import pool
from jostle.core.arrays import Floats2D, Indices2D, Integers1D
from jostle.core.compiled import entry, kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces.tree import morton

Links = Indices2D

# A row of `nodes` is a cell or a body, and fills one cache line. It begins with its centre.
RADIUS, STRENGTH, SENSITIVITY, BULK, CHILD = range(3, 8)
# A row of `links` is a cell. Its descendants run from START up to it, and its right child is last.
FIRST, END, LEFT, START, DEPTH = range(5)

# Beyond these lengths, a power in an expansion could overflow.
SMALLEST, LARGEST = 1e-32, 1e32
_CELLS_FOR_A_TASK = 1024
_NOWHERE = 1e150


@dataclass(frozen=True)
class Tree:
    """`nodes` holds the cells, children first; then a blank that pads lists; then the bodies."""

    nodes: Floats
    links: Links
    order: Integers  # the caller's index of each body
    branches: Integers  # rows of (start, end): runs of cells that depend on no other run
    trunk: Integers  # the cells above them

    @property
    def bodies(self) -> Floats:
        return self.nodes[len(self.links) + 1 :]

    def climb(self, visit: Callable[[Integers], None]) -> None:
        """Give `visit` all the cells, each after its children."""
        pool.run(lambda k: visit(np.arange(*self.branches[k])), len(self.branches))
        visit(self.trunk)


@entry
def _link(depths: morton.Depths, leaf: int, links: Links) -> int:
    """Join the buckets, deepest cut first, and return the number of cells."""
    waiting = [(-2, 0)]  # the depth of a cut, and the cell to its left
    count = first = 0
    for end in range(1, len(depths) + 1):
        depth = depths[end] if end < len(depths) else -1
        if depth < 0 and end < len(depths):
            continue
        links[count, FIRST], links[count, END] = first, end
        links[count, LEFT], links[count, START] = -1, count
        while waiting[-1][0] >= depth:
            left = waiting.pop()[1]
            if end - links[left, FIRST] <= leaf:
                count = left
            else:
                count += 1
                links[count, FIRST], links[count, LEFT] = links[left, FIRST], left
                links[count, START] = links[left, START]
            links[count, END] = end
        waiting.append((int(depth), count))
        count, first = count + 1, end
    links[count - 1, DEPTH] = 0
    for cell in range(count - 1, 0, -1):
        if links[cell, LEFT] >= 0:
            links[cell - 1, DEPTH] = links[links[cell, LEFT], DEPTH] = links[cell, DEPTH] + 1
    return count


@kernel
def _reach(nodes: Floats, cell: int, part: int) -> float:
    dx, dy = nodes[part, 0] - nodes[cell, 0], nodes[part, 1] - nodes[cell, 1]
    dz = nodes[part, 2] - nodes[cell, 2]
    return float(math.sqrt(dx * dx + dy * dy + dz * dz) + nodes[part, RADIUS])


@entry
def _measure(
    cells: Integers1D,
    links: Links,
    records: Floats2D,
    boxes: Floats2D,
    nodes: Floats2D,
    order: Integers1D,
) -> None:
    """Fill in the bodies, and give each cell a sphere about the middle of its box."""
    base = len(links) + 1
    for cell in cells:
        first, end, left = links[cell, FIRST], links[cell, END], links[cell, LEFT]
        if left < 0:
            morton.bound(records[first:end], boxes[cell])
        diagonal2 = radius = 0.0
        for k in range(3):
            if left >= 0:
                boxes[cell, k] = min(boxes[left, k], boxes[cell - 1, k])
                boxes[cell, k + 3] = max(boxes[left, k + 3], boxes[cell - 1, k + 3])
            nodes[cell, k] = (boxes[cell, k] + boxes[cell, k + 3]) / 2
            diagonal2 += (boxes[cell, k + 3] - boxes[cell, k]) ** 2
        if left >= 0:
            radius = max(_reach(nodes, cell, left), _reach(nodes, cell, cell - 1))
            radius = min(radius, math.sqrt(diagonal2) / 2)
        else:
            for i in range(first, end):
                for k in range(3):
                    nodes[base + i, k] = records[i, k]
                nodes[base + i, RADIUS] = 0
                nodes[base + i, BULK] = nodes[base + i, CHILD] = -1
                order[i] = records[i, 3]
                radius = max(radius, _reach(nodes, cell, base + i))
        nodes[cell, RADIUS], nodes[cell, CHILD] = radius, left
        # Of two nodes the bulkier is opened. A leaf opens into many, so it is the slower to.
        nodes[cell, BULK] = radius if left >= 0 else radius / 2


def build(position: Floats, scale: float, dim: int, leaf: int) -> Tree:
    """A tree over `scale` times the positions, with up to `leaf` bodies in a leaf."""
    records, depths = morton.sort(position, scale, dim, leaf)
    links = np.empty((2 * np.count_nonzero(depths >= 0) + 2, 5), np.int32)
    links = links[: _link(depths, leaf, links)].copy()
    count = len(links)

    trunk = np.flatnonzero(np.arange(count) - links[:, START] >= _CELLS_FOR_A_TASK)
    tops = np.setdiff1d(np.concatenate([[count - 1], trunk - 1, links[trunk, LEFT]]), trunk)
    branches = np.stack([links[tops, START], tops + 1], axis=1)
    room = np.empty(8 * (count + len(position) + 2))
    aligned = -room.ctypes.data % 64 // 8
    nodes = room[aligned : aligned - 8 or None].reshape(-1, 8)
    nodes[count] = _NOWHERE, 0, 0, 0, 0, 0, -1, -1

    tree = Tree(nodes, links, np.empty(len(position), np.int64), branches, trunk)
    boxes = np.empty((count, 6))
    tree.climb(lambda cells: _measure(cells, links, records, boxes, nodes, tree.order))
    return tree
