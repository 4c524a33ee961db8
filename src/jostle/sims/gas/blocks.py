"""Error bars by block averaging (Flyvbjerg and Petersen 1989) and the jackknife."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jostle.core.validation import Floats

_MOST_BLOCKS = 32
LEAST_BLOCKS = 8
_UNSETTLED = 4.0  # standard errors


class Estimate(NamedTuple):
    value: float
    error: float
    start: float  # of the time that it is taken over
    end: float


def _inefficiency(blocks: Floats, sluggish: bool = False) -> float:
    """How many blocks are worth one that is independent, from the likeness of neighbours."""
    d = blocks - blocks.mean()
    likeness = float(d[1:] @ d[:-1] / (d @ d or 1))
    likeness += sluggish * (1 + 4 * likeness) / len(d)  # A short series understates it.
    likeness = min(max(likeness, 0.0), 0.85)
    return (1 + likeness) / (1 - likeness)


@dataclass(frozen=True)
class Blocks:
    """Running totals, noted at the ends of equal blocks of time.

    The blocks double in length as the run goes on, and so outgrow its correlations.
    """

    marks: Floats  # the first column is the time
    stride: int = 1
    waited: int = 0

    def with_sample(self, totals: Callable[[], ArrayLike]) -> "Blocks":
        """The totals are asked for only at a block's end."""
        if self.waited + 1 < self.stride:
            return Blocks(self.marks, self.stride, self.waited + 1)
        marks = np.vstack([self.marks, totals()])
        if len(marks) > _MOST_BLOCKS:
            return Blocks(marks[::2], 2 * self.stride)
        return Blocks(marks, self.stride)

    def later_half(self) -> "Blocks":
        """Without the time in which the gas may still have been settling."""
        return Blocks(self.marks[(len(self.marks) - 1) // 2 :])

    def settling(self, column: int) -> int:
        """How many of the first blocks, up to half, plainly differ from the rest (White 1997)."""
        rates = np.diff(self.marks[:, column])
        starts = range(min(len(rates) // 2, len(rates) - LEAST_BLOCKS) + 1)
        first = min(starts, key=lambda k: rates[k:].var() / (len(rates) - k), default=0)
        if first:
            rest, sums = rates[first:], np.cumsum(rates[:first] - rates[first:].mean())
            counts = np.arange(1, first + 1)
            by_chance = rest.var(ddof=1) * _inefficiency(rest) * counts * (1 + counts / len(rest))
            return first if (sums**2 > _UNSETTLED**2 * by_chance).any() else 0
        return 0

    def rate_error(self, column: int, sluggish: bool) -> float | None:
        """Of a total's mean rate, allowing for neighbouring blocks being alike.

        A `sluggish` one, as where drops merge, may wander for as long as the whole run lasts.
        """
        if len(self.marks) <= LEAST_BLOCKS:
            return None
        rates = np.diff(self.marks[:, column]) / np.diff(self.marks[:, 0])
        variance, count = rates.var(ddof=1) * _inefficiency(rates, sluggish), len(rates)
        if sluggish:
            slowest = np.cos(np.outer([1, 2], np.arange(count) + 0.5) * np.pi / count) @ rates
            variance = max(variance, (slowest**2).sum() / count)
        return float(np.sqrt(variance / count))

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
