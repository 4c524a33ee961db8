"""The symplectic corrector (Wisdom, Holman and Touma 1996), from the map's variables to true ones.

Kicks at intervals of h answer a force of frequency θ / h too weakly, by 1/θ − cot(θ/2) / 2.
Opposite kicks at the times ± a h make that up, as far as their sines match its series.
"""

import math
from functools import cache

import numpy as np

from jostle.core.validation import Floats

_BERNOULLI = 1 / 6, 1 / 30, 1 / 42, 1 / 30, 5 / 66  # the sizes of B2, B4 and so on
_SPACING = 0.25  # of a step


@cache
def stages(pairs: int, inverse: bool) -> Floats:
    """Rows of times and of kicks, in steps. The order is 2 `pairs` + 1."""
    times, powers = _SPACING * np.arange(1, pairs + 1), np.arange(1, 2 * pairs, 2)
    sines = [2 * (-1) ** k * times**n / math.factorial(n) for k, n in enumerate(powers)]
    wanted = [-b / math.factorial(n + 1) for b, n in zip(_BERNOULLI, powers, strict=False)]
    half = np.array([times, np.linalg.solve(sines, wanted)])
    onward = np.hstack([-half[:, ::-1], half]) * [[1], [-0.5 if inverse else 0.5]]
    # There and back, so that what the kicks do to each other cancels.
    onward[1, -1] *= 2
    return np.hstack([onward, onward[:, -2::-1]])
