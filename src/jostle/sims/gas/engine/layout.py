"""The arrays that the gas's kernels work on. Vectors have three components; in 2D the last is 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core.validation import Flags, Floats, Integers

Indices = NDArray[np.int32]

# Columns of `motion`, which is all that a look at a neighbour needs, in one cache line.
X, SINCE, V, RADIUS = 0, 3, 4, 7
# Columns of `traits`.
MASS, COLOR = 0, 1
# Columns of `links`: the pending event, the particle's count of deflections, and its cell.
KIND, PARTNER, SEEN, COUNT, CELL, LEVEL = 0, 1, 2, 3, 4, 7
# Kinds of event. The partner of a crossing or a wall is 2 × axis, plus 1 for the upper side.
LOOK_AGAIN, CROSSING, WALL, DIVIDER, COLLISION, CAPTURE, ESCAPE = range(7)
# Entries of `tally`. WALL_IMPULSE is for a unit of their area.
KINETIC, KINETIC_SINCE, KINETIC_SUM, VIRIAL, WALL_IMPULSE, WORK, HEAT = range(7)
WALL_HEAT, WALL_DRAG, TALLIES = 7, 9, 11  # each for the left wall, then the right
# Entries of `counters`.
COLLISIONS, DRAWS = range(2)

WELL = 1.5  # the reach of a bond, over the distance of contact


class Grid(NamedTuple):
    """Cell lists, in a level for each range of sizes, so that a giant sets only its own cells."""

    shape: Integers  # (levels, 3)
    size: Floats  # of a cell
    inverse: Floats
    first: Integers  # each level's first cell, and then the total
    reach: Floats  # the most that any of a level's particles adds to a pair's range
    horizon: Floats  # how far one of them may go on one look at its neighbours
    box: Floats
    periodic: Flags
    shifts: Floats  # (27, 3): to each periodic image
    dim: int


class Walls(NamedTuple):
    """Those across x. The right one is the piston."""

    length: float  # at the time `since`
    since: float
    speed: float
    divider: float  # its x, or -1
    left_temperature: float  # -1 for a mirror
    right_temperature: float
    slide: float  # the right wall's velocity along y; the left's is the opposite


class EventArrays(NamedTuple):
    """All that events change. A particle's position is as of its own last event."""

    motion: Floats
    traits: Floats
    images: Indices  # how many times it has gone round each periodic axis
    bonds: Indices  # its partners, among -1s; a bond is listed by the smaller of the two
    links: Indices
    after: Indices  # the next particle in its cell
    heads: Indices  # the first particle in each cell
    due: Integers  # a tournament tree, whose second half is each particle's next event
    winner: Indices
    tally: Floats
    counters: Integers

    def copy(self) -> "EventArrays":
        """In one block, which can have huge pages, with each array starting on a cache line."""
        room = np.empty(sum(array.nbytes + 64 for array in self), dtype=np.uint8)
        copies: list[Any] = []
        start = -room.ctypes.data % 64
        for array in self:
            copies.append(room[start : start + array.nbytes].view(array.dtype).reshape(array.shape))
            copies[-1][...] = array
            start += -(-array.nbytes // 64) * 64
        return EventArrays(*copies)
