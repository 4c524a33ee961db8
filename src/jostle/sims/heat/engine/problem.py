"""The cells' equations with steady ends: C u′ = S + Σ conductance × (neighbour − u)."""

from typing import NamedTuple

import numpy as np

from jostle.core.validation import Floats


class Problem(NamedTuple):
    across: Floats  # (nx + 1, ny): the faces across x, as conductance over the cell size
    along: Floats  # (nx, ny + 1)
    capacity: Floats
    source: Floats
    start: Floats
    ends: Floats  # left, right, bottom, top

    def quickest_rate(self) -> float:
        """Of any one cell. No mode fades more than twice as fast."""
        links = self.across[1:] + self.across[:-1] + self.along[:, 1:] + self.along[:, :-1]
        return float((links / self.capacity).max())

    def supply(self) -> Floats:
        """What each cell would gain at a temperature of 0."""
        supply = self.source.copy()
        for side, end in enumerate(self.ends.tolist()):
            if end:
                edge = near(side, 1)
                supply[edge] += (self.across if side < 2 else self.along)[edge] * end
        return supply

    def step_at(self, side: int, depth: int) -> "Problem":
        """All at 0, but for that side at 1. Only so many cells from it are kept."""
        cells, faces = near(side, depth), near(side, depth + 1)
        across = self.across[faces if side < 2 else cells].copy()
        along = self.along[cells if side < 2 else faces].copy()
        if depth < self.start.shape[side // 2]:
            (across if side < 2 else along.T)[side % 2 - 1] = 0
        nothing = np.zeros_like(self.capacity[cells])
        return Problem(
            across, along, self.capacity[cells].copy(), nothing, nothing, np.eye(4)[side]
        )


def near(side: int, depth: int) -> tuple[slice, slice]:
    strip = slice(-depth, None) if side % 2 else slice(depth)
    return (strip, slice(None)) if side < 2 else (slice(None), strip)
