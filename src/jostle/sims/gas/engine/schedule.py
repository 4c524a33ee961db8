"""The event queue: a tournament tree over the particles (Marín, Risso and Cordero 1993).

Unlike a calendar queue it has no bucket width to choose, so neither a gas at rest nor a
lattice full of simultaneous events slows it. Ties go to the left, so they are settled by index.
Times are held as their bits, which order the same way and compare faster.
"""

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Integers
from jostle.sims.gas.engine.layout import Indices


@lean_kernel
def as_bits(time: float) -> int:
    return int(np.float64(time).view(np.int64))


@lean_kernel
def first_time(due: Integers) -> float:
    return float(np.int64(due[1]).view(np.float64))


@lean_kernel
def reschedule(due: Integers, winner: Indices, i: int, time: float) -> None:
    one = np.uint64(1)
    node, best, bits = np.uint64(len(due) // 2 + i), np.int32(i), as_bits(time)
    due[node] = bits
    while node > one:
        rival_bits, rival = due[node ^ one], winner[node ^ one]
        beaten = rival_bits - np.int64(node & one) < bits
        bits, best = min(bits, rival_bits), (rival if beaten else best)
        node >>= one
        due[node], winner[node] = bits, best


@lean_kernel
def build_tournament(due: Integers, winner: Indices) -> None:
    """Fill the tree from its leaves."""
    count = len(due) // 2
    for i in range(count):
        winner[count + i] = i
    for node in range(count - 1, 0, -1):
        best = 2 * node + (due[2 * node + 1] < due[2 * node])
        due[node], winner[node] = due[best], winner[best]
