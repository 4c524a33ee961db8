"""The dual tree walk (Dehnen 2002): each pair of nodes is expanded, opened, or summed directly.

Both directions of a pair meet the same fate, so momentum is kept. Each is worked out by its own
target, so threads share nothing and the result doesn't depend on their number.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.arrays import (
    Array,
    Floats1D,
    Floats2D,
    Integers1D,
    Integers2D,
    Reals1D,
    Reals2D,
    Singles2D,
)
from jostle.core.compiled import LANES, MOST_LANES, entry, lean_kernel, unrolled
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.pair_law import pair_energy
from jostle.sims.nbody.forces.tree import expansions
from jostle.sims.nbody.forces.tree.cells import (
    BULK,
    CHILD,
    DEPTH,
    END,
    FIRST,
    LARGEST,
    LEFT,
    RADIUS,
    SENSITIVITY,
    SMALLEST,
    START,
    STRENGTH,
    Links,
    Tree,
)
from jostle.sims.nbody.forces.tree.near import (
    ERROR_SQUARED,
    FLAT,
    LOGS,
    POTENTIAL,
    SOFTENING2,
    TILE,
    UNIT,
    Nodes,
    add_near,
)
from jostle.sims.nbody.forces.tree.sources import Shape, is_used

_multipole_to_local = unrolled(expansions.multipole_to_local)
_multipole_to_particle = unrolled(expansions.multipole_to_particle)
_particle_to_local = unrolled(expansions.particle_to_local)
_local_to_local = unrolled(expansions.local_to_local)
_local_to_particle = unrolled(expansions.local_to_particle)

_SLACK = 256  # places in a list that one step may fill: more than a leaf has bodies
_FIRST_ROOM = 16_384
_QUEUE, _CELLS, _BODIES, _NEAR, _KEPT = range(5)
# After a cell's locals: the squared error so far, and the potential that a unit charge gave itself.
_ERROR_SQUARED, _OWN = -2, -1


class WalkArrays(NamedTuple):
    shape: Shape
    nodes: Floats2D
    links: Links
    moments: Reals2D
    law: Floats1D
    allowance: float  # what one pair of nodes may add to the sum of squared relative errors
    out: Floats2D


class Workspace(NamedTuple):
    """One task's working room."""

    # _KEPT is a stack: for each cell on the way down, what its children must meet
    lists: Annotated[Nodes, Array(np.uint32, 2)]
    tops: Integers2D  # where that stack ends, at each depth
    locals: Floats2D  # at each depth
    radial: Reals1D
    degrees: Integers1D  # of each local
    lanes: Reals1D
    tile: Singles2D | Floats2D


@lean_kernel
def _interaction_lists(
    job: WalkArrays, target: int, lists: Nodes, start: int, top: int
) -> tuple[int, int, int, int, float]:
    """Open the kept nodes from `start` to `top` as far as `target` needs.

    Returns the lengths of the lists of far cells, far bodies, near nodes and kept ones (−1 if
    there is no room), and the square of the likely error in the field of the far ones. The
    distance to the nearest of those becomes the law's unit.
    """
    shape, nodes, links, _, law, allowance, _ = job
    queue, cells, bodies = lists[_QUEUE], lists[_CELLS], lists[_BODIES]
    near, kept = lists[_NEAR], lists[_KEPT]
    me, eps2, flat, base = nodes[target], law[SOFTENING2], law[FLAT] > 0, len(links) + 1
    x, y, z, radius, bulk, terminal = me[0], me[1], me[2], me[RADIUS], me[BULK], me[CHILD] < 0
    strength2, sensitivity = me[STRENGTH] ** 2, me[SENSITIVITY]
    count, room = top - start, len(queue) - _SLACK - top
    for k in range(count):
        queue[k] = kept[start + k]
    done = far_cells = far_bodies = nearby = 0
    error_squared = closest = 0.0
    while done < count:
        if count > room:
            return 0, 0, 0, -1, 0.0
        node = np.int64(queue[np.uint64(done)])
        done += 1
        other = nodes[np.uint64(node)]
        pull2 = other[STRENGTH] ** 2
        if pull2 == 0:
            continue
        dx, dy, dz = other[0] - x, other[1] - y, other[2] - z
        R2 = dx * dx + dy * dy + dz * dz + eps2
        gap, inverse2 = math.sqrt(R2) - (radius + other[RADIUS]), 1 / R2
        opening2 = (radius * radius + other[RADIUS] ** 2) * inverse2
        error2 = (1.0 if flat else inverse2) / (gap * gap)
        for _ in range(len(shape[1])):
            error2 *= opening2
        harm = error2 * (sensitivity * pull2 + other[SENSITIVITY] * strength2)
        far = (gap > 0) & (harm < allowance) & (1e10 * SMALLEST**2 < R2) & (R2 < LARGEST**2)
        far &= (node < base) | (target < base)
        error_squared += error2 * pull2 if far else 0.0
        closest = max(closest, inverse2 if far else 0.0)
        child = np.int64(other[CHILD])
        exact = ~far & terminal & (child < 0)
        bulkier = (other[BULK] > bulk) | ((other[BULK] == bulk) & (node > target))
        opened = ~far & ~exact & bulkier

        # Write to every list and advance one: a branch here would be a coin toss.
        cells[np.uint64(far_cells)] = bodies[np.uint64(far_bodies)] = node
        near[np.uint64(nearby)] = kept[np.uint64(top)] = node
        far_cells += far & (node < base)
        far_bodies += far & (node >= base)
        nearby += exact
        top += ~far & ~exact & ~bulkier
        queue[np.uint64(count)], queue[np.uint64(count + 1)] = child, node - 1
        count += 2 * (opened & (child >= 0))
        if opened & (child < 0):
            for i in range(links[node, FIRST], links[node, END]):
                queue[count] = base + i
                count += 1
        if (node == target) & ~far & ~exact:
            kept[top - 1], kept[top] = child, node - 1
            top += 1
    for lane in range(LANES):
        cells[far_cells + lane] = bodies[far_bodies + lane] = base - 1
    law[UNIT] = 1 / math.sqrt(closest) if closest else 1.0
    return far_cells, far_bodies, nearby, top, error_squared


@lean_kernel
def _add_logs(job: WalkArrays, target: int, far: Nodes, out: Floats) -> None:
    """The potential of net charges in a flat world, which forces can do without."""
    _, nodes, links, moments, law, _, _ = job
    for node in far:
        R2 = law[SOFTENING2]
        for axis in range(3):
            R2 += (nodes[node, axis] - nodes[target, axis]) ** 2
        charge = moments[node, 0] if node < len(links) else nodes[node, STRENGTH]
        out[POTENTIAL] -= pair_energy(charge, R2, True)


@lean_kernel
def _add_lanes(work: Workspace, law: Floats, count: int, out: Floats) -> None:
    scale, degree = 1.0 if law[FLAT] else 1 / law[UNIT], 0
    for k in range(count):
        if work.degrees[k] > degree:
            scale, degree = scale / law[UNIT], degree + 1
        total = 0.0
        for lane in range(np.uint64(k * LANES), np.uint64((k + 1) * LANES)):
            total += work.lanes[lane]
            work.lanes[lane] = 0
        out[k] += scale * total


@lean_kernel
def _finish_leaf(
    job: WalkArrays, leaf: int, local: Floats, work: Workspace, start: int, top: int
) -> bool:
    """Hand its expansion to each body, and let them meet the kept nodes one by one."""
    shape, nodes, links, M, law, _, out = job
    lists, base = work.lists, len(links) + 1
    for i in range(links[leaf, FIRST], links[leaf, END]):
        body = base + i
        _local_to_particle(shape, out[i], (nodes[body], nodes[leaf], local))
        out[i, ERROR_SQUARED] = local[_ERROR_SQUARED]
        out[i, POTENTIAL] -= nodes[body, STRENGTH] * local[_OWN]
        if top == start or nodes[body, SENSITIVITY] == 0:
            continue
        cells, _, nearby, kept, error_squared = _interaction_lists(job, body, lists, start, top)
        if kept < 0:
            return False
        for k in range(0, cells, LANES):
            chosen = lists[_CELLS, k:]
            _multipole_to_particle(
                shape, work.lanes, (nodes[body], law, work.radial, (nodes, chosen), (M, chosen))
            )
        _add_lanes(work, law, 1 + len(shape[0]), out[i])
        _add_logs(job, body, lists[_CELLS, : cells if law[LOGS] else 0], out[i])
        add_near(body, lists[_NEAR, :nearby], nodes, links, law, work.tile, out)
        out[i, ERROR_SQUARED] += error_squared
    return True


@entry(only=lambda job, work, **_: is_used(job) and work.tile.dtype >= job.moments.dtype)
@lean_kernel
def _descend(job: WalkArrays, root: int, parent: int, last: int, work: Workspace) -> bool:
    """Visit the cells from `root` down to number `last`. Says whether the lists had room."""
    shape, nodes, links, M, law, _, out = job
    lists, tops, L, radial, _, lanes, tile = work
    cell = root
    while cell >= last:
        if nodes[cell, SENSITIVITY] == 0:
            cell = links[cell, START] - 1
            continue
        level = links[cell, DEPTH] - links[root, DEPTH] + 1
        start, top, local = tops[level - 1, 0], tops[level - 1, 1], L[level]
        cells, bodies, nearby, kept, error_squared = _interaction_lists(
            job, cell, lists, start, top
        )
        if kept < 0:
            return False
        tops[level, 0], tops[level, 1], tops[level, 2] = top, kept, cell
        local[:] = 0
        local[_ERROR_SQUARED] = L[level - 1, _ERROR_SQUARED] + error_squared
        local[_OWN] = L[level - 1, _OWN]
        for k in range(cells if law[SOFTENING2] else 0):
            if lists[_CELLS, k] == cell:  # Softening lets a small cell act on itself.
                local[_OWN] = -pair_energy(1.0, law[SOFTENING2], law[FLAT] > 0)
        above = parent if level == 1 else tops[level - 1, 2]
        _local_to_local(shape, local, (nodes[cell], nodes[above], L[level - 1]))
        for k in range(0, cells, LANES):
            chosen = lists[_CELLS, k:]
            _multipole_to_local(
                shape, lanes, (nodes[cell], law, radial, (nodes, chosen), (M, chosen))
            )
        for k in range(0, bodies, LANES):
            _particle_to_local(
                shape, lanes, (nodes[cell], law, radial, (nodes, lists[_BODIES, k:]))
            )
        _add_lanes(work, law, len(local) - 2, local)
        if law[LOGS]:
            _add_logs(job, cell, lists[_CELLS, :cells], local)
            _add_logs(job, cell, lists[_BODIES, :bodies], local)

        if links[cell, LEFT] < 0:
            out[links[cell, FIRST] : links[cell, END]] = 0
            add_near(cell, lists[_NEAR, :nearby], nodes, links, law, tile, out)
            if not _finish_leaf(job, cell, local, work, top, kept):
                return False
        cell -= 1
    return True


class _Subtree(NamedTuple):
    cell: int
    parent: int
    kept: Nodes
    local: Floats


def walk(tree: Tree, job: WalkArrays, real: Any, bodies_for_a_task: int) -> None:
    """Fill `job.out` for each body that is sensitive. `real` is the type of near pairs' sums."""
    links = tree.links
    dim, order = map(len, job.shape)
    degrees = np.sum(expansions.terms(dim, order), axis=1)
    radial = np.array(expansions.radial_factors(order, job.law[FLAT] > 0), job.moments.dtype)
    size, levels = len(degrees), int(links[:, DEPTH].max()) + 2

    def visit(task: _Subtree, whole: bool) -> list[_Subtree]:
        cell, room = task.cell, max(_FIRST_ROOM, 4 * len(task.kept))
        while True:
            work = Workspace(
                np.empty((5, room), np.uint32),
                np.empty((levels, 3), np.int64),
                np.empty((levels, size + 2)),
                radial,
                degrees,
                np.zeros(size * MOST_LANES, radial.dtype),
                np.zeros((5, TILE + 8), real),
            )
            work.lists[_KEPT, : len(task.kept)] = task.kept
            work.tops[0], work.locals[0] = (0, len(task.kept), 0), task.local
            last = int(links[cell, START]) if whole else cell
            if _descend(job._replace(law=job.law.copy()), cell, task.parent, last, work):
                break
            room *= 4
        if whole:
            return []
        kept, local = work.lists[_KEPT, slice(*work.tops[1, :2])].copy(), work.locals[1].copy()
        return [_Subtree(child, cell, kept, local) for child in (int(links[cell, LEFT]), cell - 1)]

    def bodies(task: _Subtree) -> int:
        return int(links[task.cell, END] - links[task.cell, FIRST])

    root = len(links) - 1
    wave = [_Subtree(root, root, np.array([root], np.uint32), np.zeros(size + 2))]
    small: list[_Subtree] = []
    while wave := [task for task in wave if tree.nodes[task.cell, SENSITIVITY] > 0]:
        small += [task for task in wave if bodies(task) <= bodies_for_a_task]
        large = [task for task in wave if bodies(task) > bodies_for_a_task]
        wave = [child for pair in pool.each(lambda t: visit(t, False), large) for child in pair]
    pool.each(lambda task: visit(task, True), sorted(small, key=bodies, reverse=True))
