"""Lays out the search for events: in spatial order, and with shells that suit the density."""

import math

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Integers1D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.engine import grid as grids
from jostle.sims.gas.engine import inner_walls, layout
from jostle.sims.gas.engine.layout import Queue, Search, Space, aligned
from jostle.sims.gas.engine.screen import AT_ONCE, BATCH, MARGIN
from jostle.sims.gas.theory import BALL

_IN_A_BLOCK = 16  # particles
_RANGE = {2: 1.5, 3: 1.35}  # of a list, in the spacings of the particles
_LEAST_SHELL = {2: 0.7, 3: 0.48}  # in radii
_CELL = 2 / 3  # of a list's range
_EVENTS_IN_A_LAYOUT = 150  # for each particle, which by then has other neighbours


@entry
@lean_kernel
def _morton_keys(position: Floats2D, inverse: Floats1D, bits: int, keys: Integers1D) -> None:
    """The bits of each cell's coordinates, interleaved (Morton 1966)."""
    dim = position.shape[1]
    for i in range(len(position)):
        keys[i] = 0
        for k in range(dim):
            cell = int(max(position[i, k], 0.0) * inverse[k])
            for bit in range(bits):
                keys[i] |= ((cell >> bit) & 1) << (dim * bit + k)


def _blocks(position: Floats, box: Floats, density: float) -> tuple[Integers, float]:
    """The particles in spatial order, and the density that they find in their blocks."""
    counts = np.clip(box * (density / _IN_A_BLOCK) ** (1 / len(box)), 1, 2**18).astype(np.int64)
    keys = np.empty(len(position), dtype=np.int64)
    _morton_keys(position, 2 * counts / box, int(2 * counts.max()).bit_length(), keys)
    order = np.argsort(keys)
    sizes = np.diff(np.flatnonzero(np.diff(keys[order] >> len(box), prepend=-1, append=-1)))
    return order, float((sizes * (sizes - 1)).sum() / len(position) * (counts / box).prod())


def _ordered(position: Floats, box: Floats) -> tuple[Integers, float]:
    """Blocks shrink until they resolve a drop or a sediment."""
    density = len(position) / box.prod()
    while True:
        order, local = _blocks(position, box, density)
        if local < 2 * density:
            return order, max(local, density)
        density = local


def lay_out(
    position: Floats, radius: Floats, reach: Floats, space: Space, now: float, tick: float
) -> Search:
    count, dim = position.shape
    box, periodic = np.array(space.box[:dim]), space.periodic
    (order, density), unit = _ordered(position, box), float(box.max())
    reach, usual = reach[order], float(np.median(reach[:: count // 1000 + 1]))
    shell = max(
        _RANGE[dim] * density ** (-1 / dim) / 2 - usual,
        _LEAST_SHELL[dim] * float(np.median(radius[:: count // 1000 + 1])),
        10 * MARGIN * unit,
    )

    # A neighbour's nearest periodic image must stay so while both are in their shells.
    sides, contact = box[periodic[:dim]], float(np.partition(reach, max(count - 2, 0))[-2:].sum())
    shortest = sides.min(initial=np.inf)
    images: Floats = np.empty((0, 3))
    shell, roomy = min(shell, shortest / 8.1), (shortest / 2 - contact) / 4.1 - 2 * MARGIN * unit
    if roomy > shell / 3:
        shell = min(shell, roomy)
    else:
        laps = np.indices((3, 3, 3)).reshape(3, -1).T.astype(float) - 1
        images = laps[laps.any(axis=1) & ~laps[:, ~periodic].any(axis=1)]

    # In a dense gas a particle turns back before it gets far, so a lead would be wasted.
    packing = BALL[dim] * usual**dim * density
    lead = (0.7 if any(space.g) else 0.9) * shell * max(1 - 2 * packing, 0)
    outer = reach + shell + MARGIN * unit
    level = grids.levels_of(outer)
    grid = grids.empty(np.ptp(position, axis=0), outer, level, box, periodic, _CELL)
    expected = BALL[dim] * (2 * (usual + shell)) ** dim * density
    room = min(4 * math.ceil((expected + (dim - 0.2) * math.sqrt(expected)) / 4), BATCH)

    # Far from its target, a track's squared distance rounds by more than the target's size shows.
    farthest = reach + reach.max() + 4 * shell
    blur = np.minimum(1e-6 * farthest**2 / reach, 1e-3 * farthest)
    slots, tracks, shells, neighbours, due, heads, after = aligned(
        ((count,), layout.SLOT),
        ((count + 1, 8), np.float32),
        ((count + 1, 4), np.float32),
        ((count, room), np.int32),
        ((count,), np.int64),
        (grid.heads.shape, np.int32),
        (grid.after.shape, np.int32),
    )
    slots.view(np.uint8)[:], tracks[:], shells[:], neighbours[:], heads[:] = (
        0,
        np.nan,
        np.nan,
        count,
        -1,
    )
    slots["particle"], slots["level"], slots["cell"] = order, level, -1
    tracks[:-1, 3], shells[:-1, 3] = (reach + blur) / unit + MARGIN, outer / unit
    grid, (soon, heap) = (
        grid._replace(heads=heads, after=after),
        np.empty((2, count + 8, 3), np.int64),
    )
    queue = Queue(due, soon, heap, np.empty(2 * count + 4, np.int32), np.empty(count + 1, np.int32))
    clock = np.zeros(1, layout.CLOCK)
    clock["width"] = tick / 50
    marks, keys = np.zeros(count, np.uint8), np.empty(count + BATCH, np.int32)
    tiles = inner_walls.tiles(space, reach.max() + 2.1 * shell)
    search = Search(
        slots,
        tracks,
        shells,
        neighbours,
        marks,
        keys,
        np.empty(8 * (AT_ONCE + 1), np.int32),
        np.empty(AT_ONCE, np.int32),
        grid,
        queue,
        tiles,
        clock,
        images,
        unit,
        shell,
        lead,
    )
    look_again(search, now)
    return search


def look_again(search: Search, now: float) -> None:
    """After the particles or the walls have been changed by anything but an event."""
    search.queue.due[:], search.slots["tie"] = np.float64(now).view(np.int64), -1
    search.slots["kind"] = np.where(search.slots["cell"] < 0, layout.NEW_SHELL, layout.LOOK_AGAIN)
    search.clock[["expires", "horizon", "next", "sorted", "heaped"]] = -1, -1, 0, 0, 0


def is_stale(search: Search) -> bool:
    return bool(
        search.clock["work"][0] > min(_EVENTS_IN_A_LAYOUT * (len(search.slots) + 500), 2**31)
    )
