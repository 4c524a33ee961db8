"""The near field: direct summation over bodies that are too close for an expansion."""

import numpy as np
from numpy.typing import NDArray

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry, lean_kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.direct import Reals
from jostle.sims.nbody.forces.pair_law import pair_energy, pair_force
from jostle.sims.nbody.forces.tree.cells import END, FIRST, STRENGTH, Links

Nodes = NDArray[np.uint32]

TILE = 1024
_PADDING = 8  # A vector loop's leftovers would run one at a time.
# A row of results: the potential, the field, and the square of the field's likely error.
POTENTIAL, ERROR_SQUARED = 0, 4
# A law: ε², 1 for a flat world, the expansions' unit of length, 1 if a flat world's logarithms
# are wanted, and what is added to r² so that bodies at one point give no NaN.
SOFTENING2, FLAT, UNIT, LOGS, LEAST = range(5)


@pair_kernel
def _particle_to_particle(
    tile: Reals, count: int, at: Reals, flat: bool, logs: bool, out: Floats
) -> None:
    """`at` is the point, ε² and 0, in the tile's own precision."""
    x, y, z, q = tile[0], tile[1], tile[2], tile[3]
    xi, yi, zi, eps2, zero = at[0], at[1], at[2], at[3], at[4]
    phi = sx = sy = sz = zero
    if flat:
        for j in range(np.uint64(count)):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            w = pair_force(q[j], eps2 + dx * dx + dy * dy + dz * dz, True)
            sx, sy, sz = sx + w * dx, sy + w * dy, sz + w * dz
        for j in range(np.uint64(count if logs else 0)):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            phi -= pair_energy(q[j], eps2 + dx * dx + dy * dy + dz * dz, True)
    else:
        for j in range(np.uint64(count)):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            r2 = eps2 + dx * dx + dy * dy + dz * dz
            w = pair_force(q[j], r2, False)
            phi, sx, sy, sz = phi + w * r2, sx + w * dx, sy + w * dy, sz + w * dz
    out[0] += phi
    out[1] += sx
    out[2] += sy
    out[3] += sz


@lean_kernel
def span_of(links: Links, node: int) -> tuple[int, int]:
    """The bodies of a cell, or the one that a node is."""
    if node < len(links):
        return np.int64(links[node, FIRST]), np.int64(links[node, END])  # type: ignore[return-value]
    return node - len(links) - 1, node - len(links)


@lean_kernel
def add_near(
    target: int, near: Nodes, nodes: Floats, links: Links, law: Floats, tile: Reals, out: Floats
) -> None:
    """Add the pull of the `near` nodes' bodies on those of `target`.

    They are packed into `tile` as seen from the target, where single precision loses the least.
    """
    base, (first, end), at = len(links) + 1, span_of(links, target), tile[4]
    at[3], at[4] = law[SOFTENING2] + law[LEAST], 0
    done = j = stop = 0
    while done < len(near) or j < stop:
        count, own_first, own_end, own_place = 0, 0, 0, 0
        while count < TILE and (done < len(near) or j < stop):
            if j == stop:
                j, stop = span_of(links, np.int64(near[done]))  # type: ignore[arg-type]
                done += 1
            taken = min(stop - j, TILE - count)
            if j < end and first < j + taken:
                own_first, own_end, own_place = j, j + taken, count - j
            for k in range(taken):
                row = nodes[np.uint64(base + j + k)]
                for axis in range(3):
                    tile[axis, np.uint64(count + k)] = row[axis] - nodes[target, axis]
                tile[3, np.uint64(count + k)] = row[STRENGTH]
            j, count = j + taken, count + taken
        while count % _PADDING:
            tile[0, count], tile[1, count], tile[2, count], tile[3, count] = 1, 1, 1, 0
            count += 1
        for i in range(first, end):
            for axis in range(3):
                at[axis] = nodes[base + i, axis] - nodes[target, axis]
            # A body has no potential energy with itself.
            own = own_place + i if own_first <= i < own_end else TILE
            strength, tile[3, own] = tile[3, own], 0
            _particle_to_particle(tile, count, at, law[FLAT] > 0, law[LOGS] > 0, out[i])
            tile[3, own] = strength


@entry
@pair_kernel
def exact_field(points: Floats2D, bodies: Floats2D, q: Floats1D, eps2: float, flat: bool) -> Floats:
    """The field of `bodies`, with strengths `q`, at a few points."""
    tile, at, out = np.empty((4, TILE)), np.zeros(5), np.zeros((len(points), 4))
    at[3] = eps2
    for first in range(0, len(q), TILE):
        count = min(TILE, len(q) - first)
        for j in range(count):
            for axis in range(3):
                tile[axis, j] = bodies[first + j, axis]
            tile[3, j] = q[first + j]
        for i in range(len(points)):
            at[0], at[1], at[2] = points[i, 0], points[i, 1], points[i, 2]
            _particle_to_particle(tile, count, at, flat, False, out[i])
    return out[:, 1:].copy()
