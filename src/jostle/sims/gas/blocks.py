"""Error bars by block averaging (Flyvbjerg and Petersen 1989) and the jackknife."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jostle.core.validation import Floats

_MOST_BLOCKS = 32
LEAST_BLOCKS = 8


class Estimate(NamedTuple):
    value: float
    error: float
    start: float  # of the time that it is taken over
    end: float


@dataclass(frozen=True)
class Blocks:
    """Running totals, noted at the ends of equal blocks of time.

    The blocks double in length as the run goes on, and so outgrow its correlations.
    """

    marks: Floats  # the first column is the time
    stride: int = 1
    waited: int = 0

    def with_sample(self, totals: Floats) -> "Blocks":
        if self.waited + 1 < self.stride:
            return Blocks(self.marks, self.stride, self.waited + 1)
        marks = np.vstack([self.marks, totals])
        if len(marks) > _MOST_BLOCKS:
            return Blocks(marks[::2], 2 * self.stride)
        return Blocks(marks, self.stride)

    def later_half(self) -> "Blocks":
        """Without the time in which the gas may still have been settling."""
        return Blocks(self.marks[(len(self.marks) - 1) // 2 :])

    def estimate(self, quantity: Callable[[Floats], float]) -> Estimate | None:
        """A `quantity` of the totals' growth, with the jackknife's standard error."""
        if len(self.marks) <= LEAST_BLOCKS:
            return None
        whole = self.marks[-1] - self.marks[0]
        with np.errstate(all="ignore"):
            value = quantity(whole)
            without = [quantity(whole - block) for block in np.diff(self.marks, axis=0)]
            error = float(np.sqrt((len(without) - 1) * np.var(without)))
        found = Estimate(float(value), error, float(self.marks[0, 0]), float(self.marks[-1, 0]))
        return found if np.isfinite(found).all() else None
