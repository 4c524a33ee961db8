"""How much of the sky the rocks cover, and 1 − e^(−τ), as in the Beer–Lambert law."""

import numpy as np

from jostle.core.arrays import Flags2D, Floats1D, Floats2D
from jostle.core.compiled import entry
from jostle.core.validation import Flags
from jostle.sims.asteroids.dynamics import State, density, visible_share, widths
from jostle.sims.asteroids.parameters import AsteroidsParameters

_SIGHT_LINES = 128  # along each side of the screen


@entry
def _block(position: Floats2D, radius: Floats1D, blocked: Flags2D) -> None:
    lines = len(blocked)
    for k in range(len(radius)):
        scale = lines / position[k, 2]
        x, y = position[k, 0] * scale + (lines - 1) / 2, position[k, 1] * scale + (lines - 1) / 2
        r = radius[k] * scale
        for i in range(int(min(max(x - r + 1, 0.0), lines)), int(max(min(x + r + 1, lines), 0.0))):
            for j in range(
                int(min(max(y - r + 1, 0.0), lines)), int(max(min(y + r + 1, lines), 0.0))
            ):
                blocked[i, j] |= (i - x) ** 2 + (j - y) ** 2 < r * r


def covered(state: State, among: Flags | bool = True) -> float:
    """The share of a grid of lines of sight that end on a rock."""
    blocked = np.zeros((_SIGHT_LINES, _SIGHT_LINES), dtype=bool)
    _block(state.position, state.radius * among, blocked)
    return float(blocked.mean())


def expected(p: AsteroidsParameters, share: float = 1.0) -> float:
    """1 − e^(−τ), with τ the mean number of rocks on a line of sight, to a `share` of the depth."""
    distance = widths(p)[0]
    area = np.pi * (p.rock_size / 2 * visible_share(p, distance)) ** 2
    return float(-np.expm1(-density(p) * p.depth * np.mean(area * (distance < share * p.depth))))
