"""Hides the wait for memory in a large gas, whose events jump about at random."""

import numpy as np

from jostle.core.compiled import lean_kernel, prefetch
from jostle.sims.gas.engine.grid import cell_of
from jostle.sims.gas.engine.layout import COLLISION, KIND, LEVEL, PARTNER, EventArrays, Grid

LARGE = 25_000  # particles; beyond about this, they outgrow the processor's cache
_BRANCHES = 16


@lean_kernel
def _partner(gas: EventArrays, i: int) -> int:
    return int(gas.links[i, PARTNER]) if gas.links[i, KIND] >= COLLISION else i


@lean_kernel
def _fetch_neighbours(gas: EventArrays, grid: Grid, i: int) -> None:
    level = gas.links[i, LEVEL]
    along_y, along_z = grid.shape[level, 0], grid.shape[level, 0] * grid.shape[level, 1]
    cell, last = cell_of(grid, gas.links, i), len(gas.heads) - 1
    for z in range(2 - grid.dim, grid.dim - 1):
        for y in range(-1, 2):
            for x in range(-1, 2):
                j = max(gas.heads[min(max(cell + z * along_z + y * along_y + x, 0), last)], 0)
                prefetch(gas.motion, j)
                prefetch(gas.after, j)


@lean_kernel
def fetch_ahead(gas: EventArrays, grid: Grid, i: int, coming: tuple[int, int]) -> tuple[int, int]:
    """After i is rescheduled, start loading what the next few events will need.

    The new leader of i's branch of the tournament is among them. It and the two found before
    it, `coming`, each have their loads started one link further down the chain.
    """
    branch = len(gas.links) + i
    while branch >= 2 * _BRANCHES:
        branch >>= 1
    newest, (newer, older) = np.int64(gas.winner[branch]), coming
    if newest == newer:
        return coming
    prefetch(gas.links, newest)
    for k in (newer, _partner(gas, newer)):
        prefetch(gas.links, k)
        prefetch(gas.motion, k)
        prefetch(gas.traits, k)
        for height in range(5):
            prefetch(gas.due, (len(gas.links) + k) >> height)
            prefetch(gas.winner, (len(gas.links) + k) >> height)
    _fetch_neighbours(gas, grid, older)
    return int(newest), newer
