"""A drum's start from formulas, and what a formula can ask of a drum."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.formulas.syntax import components
from jostle.core.validation import Floats, place_within
from jostle.sims.drum.parameters import PLACES, STARTS
from jostle.sims.drum.state import Lattice


def field(lattice: Lattice, name: str) -> Floats:
    """(3, nx, ny): that parameter's formulas at the masses."""
    p, shape = lattice.parameters, lattice.free.shape
    x, y = (np.indices(shape) + 1) / (np.array(shape)[:, None, None] + 1)
    parts = ["0", "0", *components(getattr(p, name))][-3:]
    values = np.array(
        [p.function(part, *PLACES)(x, y, np.hypot(x - 0.5, y - 0.5)) for part in parts]
    )
    for i, j in np.argwhere(lattice.free & ~np.isfinite(values).all(axis=0))[:1]:
        raise InputError(f"{name} has no finite value at x = {x[i, j]:g}, y = {y[i, j]:g}.")
    return np.where(lattice.free, values, 0)


def _at(name: str, sim: Any, x: float, y: float | None = None) -> float:
    """Along z, of the nearest mass."""
    heights, shares = (
        getattr(sim.state, name)[2],
        (place_within(x, "x", 1), place_within(y, "y", 1, 0.5)),
    )
    i, j = (
        min(max(round(s * (n + 1)), 1), n) - 1 for s, n in zip(shares, heights.shape, strict=True)
    )
    return float(heights[i, j])


FUNCTIONS: dict[str, Callable[..., float]] = {name: partial(_at, name) for name in STARTS}
