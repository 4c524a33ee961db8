"""Pieces that several presets are built from."""

from collections.abc import Callable

import numpy as np

from jostle.core import colors
from jostle.core.validation import Floats, require_memory
from jostle.sims.nbody.bodies import BYTES_FOR_A_BODY
from jostle.sims.nbody.model import NBody
from jostle.view.layers import Lines


def generator(seed: int, count: int) -> np.random.Generator:
    """The source of a random start for `count` bodies, if they fit in memory."""
    require_memory(count * BYTES_FOR_A_BODY, f"{count:,} bodies")
    return np.random.default_rng(seed)


def intact(count: int, dim: int | None = None) -> Callable[[NBody], bool]:
    """For a theory that speaks of the first `count` bodies, perhaps in so many dimensions."""
    return lambda sim: sim.ids[:count].tolist() == [*range(count)] and dim in (None, sim.dim)


def theory_lines(lines: Floats, opacity: float = 0.75, color: Floats = colors.GREY) -> Lines:
    return Lines(lines, np.tile(color, (len(lines), 1)), "dashed", 1.2, opacity)
