"""Calls a caller's function at many points."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.validation import Floats, read_only

LARGEST = 1e100
_SPOT_CHECKS = 48


@dataclass
class Sampler:
    """It passes whole arrays, if that gives what single numbers do: `math.sin` and `if` refuse."""

    function: Callable[..., float]
    name: str
    variables: str = "xy"
    least: float = -np.inf
    takes_arrays: bool | None = None

    @property
    def formula(self) -> Any:
        """Its `Expression`, or None if it is a black box."""
        return (
            self.function
            if hasattr(self.function, "bounds") and hasattr(self.function, "node")
            else None
        )

    def one_by_one(self, *points: Floats) -> Floats:
        try:
            values = map(self.function, *(axis.data for axis in points))
            return np.fromiter(values, float, len(points[0]))
        except Exception as error:
            raise InputError(f"The function for {self.name} raised {error!r}.") from error

    def _at_once(self, *points: Floats) -> Floats | None:
        with suppress(Exception), np.errstate(all="ignore"):
            values = np.asarray(self.function(*map(read_only, points)))
            if values.shape != points[0].shape or values.dtype.kind not in "biuf":
                return None
            if self.takes_arrays is None:
                some = np.append(np.arange(0, len(values), len(values) // _SPOT_CHECKS), -1)
                singly = self.one_by_one(*(axis[some] for axis in points))
                if not np.allclose(values[some], singly, rtol=1e-12, atol=0):
                    return None
            return values.astype(float, copy=False)
        return None

    def __call__(self, *points: Floats) -> Floats:
        pool.check_cancelled()
        shaped = np.broadcast_arrays(*points) if len(points) > 1 else points
        flat, values = [axis.ravel() for axis in shaped], None
        if self.formula:
            values = np.asarray(self.function(*flat))
        elif self.takes_arrays is not False and len(flat[0]) >= 2 * _SPOT_CHECKS:
            values = self._at_once(*flat)
            self.takes_arrays = values is not None
        values = self.one_by_one(*flat) if values is None else values
        return self.checked(values, flat).reshape(shaped[0].shape)

    def checked(self, values: Floats, flat: Sequence[Floats]) -> Floats:
        low = max(self.least, -LARGEST)
        if len(values) and not (values.min() >= low and values.max() < LARGEST):
            k = np.argmin((values >= low) & (values < LARGEST))
            place = ", ".join(f"{v} = {x[k]:g}" for v, x in zip(self.variables, flat, strict=False))
            rule = f"{low:g} or more" if values[k] < self.least else "finite"
            if self.formula and values[k] == np.inf:
                raise InputError(
                    f"The formula for {self.name} is too steep near {place}; it must be finite."
                )
            raise InputError(
                f"The function for {self.name} is {values[k]:g} at {place}; it must be {rule}."
            )
        return values
