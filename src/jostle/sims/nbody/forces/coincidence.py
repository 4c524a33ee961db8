"""Finds bodies that stand at the very same point."""

import numpy as np

from jostle.core.arrays import Floats2D, Integers1D
from jostle.core.compiled import entry, prefetch

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 16


@entry
def shared_point(x: Floats2D, exerting: Integers1D, feeling: Integers1D) -> tuple[int, int]:
    """One of `exerting` and another of either kind at its point, or (−1, −1). By a hash table."""
    bits = 2
    while 1 << bits < 2 * len(exerting):
        bits += 1
    table, both = np.full((1 << bits, 1), -1, np.int32), np.concatenate((exerting, feeling))
    slots = np.empty(len(both) + _AHEAD, np.uint32)
    for k in range(len(both)):
        key = np.uint64(0)
        for axis in range(3):
            key = (
                key ^ key >> np.uint64(29) ^ np.float64(x[both[k], axis] + 0.0).view(np.uint64)
            ) * _MIXER
        slots[k] = (key ^ key >> np.uint64(29)) * _MIXER >> np.uint64(64 - bits)
    for k in range(len(both)):
        prefetch(table, slots[k + _AHEAD])
        i, slot = both[k], np.int64(slots[k])
        while table[slot, 0] >= 0 and table[slot, 0] != i:
            j = table[slot, 0]
            if x[i, 0] == x[j, 0] and x[i, 1] == x[j, 1] and x[i, 2] == x[j, 2]:
                return min(i, j), max(i, j)
            slot = (slot + 1) % len(table)
        if k < len(exerting):
            table[slot, 0] = i
    return -1, -1
