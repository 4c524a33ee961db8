"""A caller's temperatures and materials, as arrays over the cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats, numeric, per_particle, require_memory
from jostle.sims.heat.parameters import LARGEST

BYTES_FOR_A_CELL = 200
_LEAST = {"conductivity": 0.0, "capacity": 1e-30}


def check_size(shape: tuple[int, ...]) -> None:
    count = np.prod(shape, dtype=float)
    require_memory(count * BYTES_FOR_A_CELL, f"{count:,.0f} cells")


def field(value: Any, name: str, shape: tuple[int, ...], cell: float) -> Floats:
    """From a number, an array of `shape`, or a function of the centres: of x, or of x and y."""
    if callable(value):
        centres = (np.indices(shape) + 0.5) * cell
        try:
            # One point at a time, so that math.sin and `if` serve as well as NumPy does.
            value = np.vectorize(value, otypes=[float])(*centres)
        except Exception as error:
            raise InputError(f"The function for {name} raised {error!r}.") from error
    if numeric(value, name).shape not in (shape, ()):
        raise InputError(
            f"{name} has shape {np.shape(value)}; it must be {shape}, or one value for all."
        )
    array = per_particle(value, name, shape, least=_LEAST.get(name, -np.inf))
    if abs(array).max() >= LARGEST:
        raise InputError(f"{name} must stay below {LARGEST:g} in size.")
    return array.reshape(shape[0], -1)


def from_columns(table: Mapping[str, Any]) -> tuple[dict[str, Floats], float]:
    """The fields and the length, from rows for the cells' centres or for points of a profile."""
    places = [np.unique(table[axis], return_inverse=True) for axis in ("x", "y") if axis in table]
    x, shape = places[0][0], tuple(len(values) for values, _ in places)
    index = np.ravel_multi_index([inverse for _, inverse in places], shape)
    if len(x) < 2 or not len(index) == len(np.unique(index)) == np.prod(shape):
        raise InputError(
            "A heat table needs two or more places, with one row for each, and no gaps in a plate."
        )
    fields = {
        name: values[np.argsort(index)].reshape(shape)
        for name, values in table.items()
        if name not in ("x", "y")
    }
    cell = np.ptp(x) / (len(x) - 1)
    if all(
        np.allclose(values, (np.arange(len(values)) + 0.5) * cell, rtol=0, atol=1e-3 * cell)
        for values, _ in places
    ):
        return fields, float(f"{cell * len(x):.12g}")
    if len(shape) == 2:
        raise InputError("A plate's x and y must be the centres of square cells that start at 0.")
    count = max(len(x), 200)
    centres = x[0] + (np.arange(count) + 0.5) * np.ptp(x) / count
    return {name: np.interp(centres, x, values) for name, values in fields.items()}, float(
        np.ptp(x)
    )
