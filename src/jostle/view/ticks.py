"""Round numbers for scales."""

import math


def round_step(most: float) -> float:
    """The largest of 1, 2, 5, 10, 20, … that is at most `most`."""
    decade = 10.0 ** math.floor(math.log10(most))
    return decade * next((step for step in (5, 2) if step * decade <= most), 1)
