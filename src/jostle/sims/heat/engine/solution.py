"""The temperatures at any time after an edit, with no steps: the equations are linear."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from jostle.core.validation import Floats
from jostle.numerics import chebyshev
from jostle.sims.heat.engine import spectral, windows
from jostle.sims.heat.engine.problem import Problem, near
from jostle.sims.heat.engine.windows import RATIO, TIMES

_KEPT_CELLS = 20_000  # over all the windows that are kept, beyond the latest
_NO_TIME = 1e-200  # A step that short would overflow.
_FADED = 1e-3  # of a step
_FEW_CELLS = 256


class Varying(Protocol):
    def past(self, time: float, span: float, vivid: float) -> tuple[Floats, Floats, Floats]: ...


class Steady:
    """With the ends held as the problem has them."""

    def __init__(self, problem: Problem) -> None:
        # Rounding is then small against the range of temperatures, and not against their size.
        self.level = float(problem.start[0, 0])
        self.problem = problem._replace(
            start=problem.start - self.level, ends=problem.ends - self.level
        )
        self.still = not (self.problem.start.any() or self.problem.supply().any())
        plain = not self.still and spectral.applies(problem)
        self.waves = spectral.Waves(self.problem) if plain else None
        self.windows: dict[int, Floats] = {}

    def window(self, index: int) -> Floats:
        """Less the level."""
        if self.waves:
            return np.array([self.waves.at(time) for time in RATIO**index * TIMES])
        from jostle.sims.heat.engine import rational

        return rational.window(self.problem, RATIO**index)

    @cached_property
    def _interpolated(self) -> Callable[[Floats, float, float], Floats]:
        from jostle.sims.heat.engine.interpolation import interpolated  # It is a kernel.

        return interpolated

    def at(self, elapsed: float) -> Floats:
        if self.still or elapsed < _NO_TIME:
            return self.problem.start + self.level
        if self.waves:
            return self.waves.at(elapsed) + self.level
        index, kept = windows.index(elapsed), self.windows
        if index not in kept:
            room = _KEPT_CELLS // self.problem.start.size
            self.windows = kept = {k: kept[k] for k in kept if abs(k - index) <= room}
            self.windows = kept = kept | {index: self.window(index)}
        return self._interpolated(kept[index], elapsed / RATIO**index, self.level)


class _Window(NamedTuple):
    """Of a step's response, with the lags by which it has `_FADED` and is forgotten, if here."""

    temperatures: Floats
    vivid: float = math.inf
    memory: float = math.inf


class StepResponse:
    """To one side's going from 0 to 1. Early on, only the cells near that side are solved."""

    def __init__(self, problem: Problem, side: int, crossing_time: float, tolerance: float) -> None:
        self.problem, self.side, self.crossing_time = problem, side, crossing_time
        self.whole = problem.step_at(side, problem.start.shape[side // 2])
        self.rate = max(problem.quickest_rate(), 1 / crossing_time)
        self.cells = problem.start.shape[side // 2]
        self.first = windows.index(1 / self.rate)
        self.tolerance, self.windows = (
            max(tolerance / 100, 1e-12),
            dict[int, _Window](),
        )

    @cached_property
    def final(self) -> Floats:
        from jostle.sims.heat.engine import rational

        return rational.backward_euler(self.whole, 1e40 * self.crossing_time)

    @cached_property
    def early(self) -> Floats:
        from jostle.sims.heat.engine.convolution import early_response

        strip = (
            self.whole
            if self.cells < _FEW_CELLS
            else self.problem.step_at(self.side, len(TIMES) + 1)
        )
        return early_response(
            strip.across, strip.along, strip.capacity, strip.supply(), RATIO**self.first
        )

    def _window(self, index: int) -> _Window:
        from jostle.sims.heat.engine import rational

        depth, strip = 8 * math.sqrt(self.rate * RATIO ** (index + 1)) + 12, self.whole
        if depth < self.cells and strip.start.size > _FEW_CELLS:
            strip = self.problem.step_at(self.side, int(depth))
        plate = strip.start.shape[1] > 1
        window = Steady(strip).window(index) if plate else rational.window(strip, RATIO**index)
        if depth < self.cells or abs(window[-1] - self.final).max() > _FADED:
            return _Window(window)
        left, lags = abs(window - self.final).max(axis=(1, 2)), RATIO**index * TIMES
        vivid, memory = (
            lags[left < share].min(initial=math.inf) for share in (_FADED, self.tolerance)
        )
        return _Window(window, vivid, memory)

    def add(self, u: Floats, end: Varying, base: float, time: float, elapsed: float) -> None:
        """Add the effect of the end's departures from `base`."""
        from jostle.sims.heat.engine.convolution import moments

        tables, span, vivid, index = list[Floats](), elapsed, math.inf, self.first
        while RATIO**index < span:
            window = self.windows[index] = self.windows.get(index) or self._window(index)
            tables.append(window.temperatures)
            span, vivid, index = min(span, window.memory), min(vivid, window.vivid), index + 1
        sums = moments(end.past(time, span, vivid), base, RATIO**self.first, span, len(tables))
        weights = np.einsum("wk,kn->wn", sums[1:], chebyshev.analysis(len(TIMES), ends=True))
        for table, row in zip([self.early, *tables], [sums[0], *weights], strict=True):
            u[near(self.side, table.shape[1 + self.side // 2])] += np.einsum(
                "n,nxy->xy", row, table
            )


class Solution:
    """Each of the `varying` ends has its side, and the temperature that the problem gives it."""

    def __init__(
        self,
        problem: Problem,
        varying: Sequence[tuple[int, Varying, float]],
        crossing_time: float,
        tolerance: float,
    ) -> None:
        self.steady, self.varying = Steady(problem), varying
        self.responses = {
            side: StepResponse(problem, side, crossing_time, tolerance) for side, _, _ in varying
        }

    def at(self, time: float, elapsed: float) -> Floats:
        u = self.steady.at(elapsed)
        for side, end, base in self.varying:
            self.responses[side].add(u, end, base, time, elapsed)
        return u
