"""The pair correlation g(r): how many neighbours lie at a distance, over how many chance gives."""

from numbers import Integral

import numpy as np

from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.validation import Floats, require_memory, span
from jostle.sims.gas.engine.neighbours import count_pairs
from jostle.sims.gas.setup.overlaps import cells_of
from jostle.sims.gas.state import State
from jostle.sims.gas.theory import BALL

_PAIRS_IN_A_CALL = 2e6  # so that Ctrl-C is heard


def pair_correlation(state: State, reach: float, bins: int) -> tuple[Floats, Floats]:
    reach, count, dim = span(reach, "reach", allow_zero=False), len(state), state.dim
    if not isinstance(bins, Integral) or bins < 1:
        raise InputError(f"bins must be a whole number from 1; got {bins!r}.")
    if count < 2:
        raise InputError("A pair correlation needs two particles or more.")
    require_memory(50 * bins, f"{bins:,} bins")
    periodic = np.array(state.world.periodic)
    room = state.box - 2 * state.radius.mean() * ~periodic  # for the centres
    if reach > (most := (room * np.where(periodic, 0.5, 0.9)).min()):
        raise InputError(f"reach can't be {reach:g}: this box has room for at most {most:.6g}.")

    motion, pairs = state.particles().motion, np.zeros(bins)
    cells = cells_of(motion, np.full(count, reach / 2), state.world.space, share=0.5)
    x, y, z = [*np.where(periodic, np.inf, room).tolist(), np.inf][:3]
    size = int(_PAIRS_IN_A_CALL / (1 + count * (2 * reach) ** dim / room.prod())) + 1
    for first in range(0, count, size):
        pool.check_cancelled()
        count_pairs(cells, motion, (x, y, z), reach, first, min(first + size, count), pairs)
    edges = np.linspace(0, reach, bins + 1)
    by_chance = count * (count - 1) / 2 * BALL[dim] * np.diff(edges**dim) / room.prod()
    return (edges[1:] + edges[:-1]) / 2, pairs / by_chance
