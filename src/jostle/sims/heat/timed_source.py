"""A source that changes with time. By Duhamel's principle its effect adds to the rest.

That effect starts from 0 and has its ends at 0. It is followed by Crank–Nicolson's steps, each of
which is checked against two of half its length.
"""

from __future__ import annotations

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.formulas.calculus import Derivative
from jostle.core.formulas.interpreter import Evaluator
from jostle.core.formulas.time_scales import TURN, time_scales
from jostle.core.validation import Floats
from jostle.sims.heat.engine.implicit import crank_nicolson
from jostle.sims.heat.medium import Medium

_TOLERANCE = 2e-8  # of a step, as a share of the effect's size
_LEAST_STEP = 1e-11  # of the time, or of the time to cross
_POINTS_ALONG = 800  # at least, for the cells' means


class TimedSource:
    def __init__(self, medium: Medium) -> None:
        self._medium, p, (nx, ny) = medium, medium.parameters, medium.capacity.shape
        source = p.expression(p.source or "0", "xyt")
        rates = [each.rate for each in time_scales([source], Derivative({"t": 1.0}))]
        self._value, self._rate = Evaluator([source]), Evaluator([source.graph.largest(rates)])
        count = 2 if medium.plate else min(max(_POINTS_ALONG // nx, 2), 16)
        nodes, weights = np.polynomial.legendre.leggauss(count)
        x, y = ((np.arange(n) + (nodes[:, None] + 1) / 2) * medium.cell for n in (nx, ny))
        self._weights = np.outer(weights, weights if medium.plate else [2]) / 4
        self._places = {"x": x[:, None, :, None], "y": y[None, :, None] if medium.plate else 0.0}

    def at(self, time: float) -> Floats:
        """Its mean over each cell."""
        means = np.tensordot(self._weights, self._value(self._places | {"t": time})[0], 2)
        if not np.isfinite(means).all():
            raise SimulationError(f"The source's formula has no finite value at time {time:.9g}.")
        return means

    def stepped(self, u: Floats, time: float, h: float, ends: Floats) -> tuple[Floats, float]:
        """Also the heat that has come in, over the volume of a cell."""
        medium, u, source = self._medium, u.copy(), self.at(time + h / 2)
        entered = crank_nicolson(u, (*medium.conductances, source), h, ends, 0.0)
        return u, entered + h * float(source.sum())

    def halves(self, effect: Floats, time: float, h: float) -> Floats:
        for start in (time, time + h / 2):
            effect = self.stepped(effect, start, h / 2, np.zeros((1, 4)))[0]
        return effect

    def step(
        self, effect: Floats, time: float, h: float, size: float
    ) -> tuple[Floats, float, float]:
        """After a step of at most `h`: the effect, that step, and the next one to try."""
        least, rate = _LEAST_STEP * time, float(self._rate(self._places | {"t": time}).max())
        least = max(
            least, _LEAST_STEP * min(self._medium.natural_time, 1 / rate if rate else np.inf)
        )
        wanted, h = h, max(min(h, TURN / rate if rate else h), least)
        while True:
            fine, coarse = (
                self.halves(effect, time, h),
                self.stepped(effect, time, h, np.zeros((1, 4)))[0],
            )
            error, allowed = abs(fine - coarse).max() / 3, _TOLERANCE * max(abs(fine).max(), size)
            factor = 0.8 * (allowed / error) ** (1 / 3) if error else 4.0
            if error <= allowed or h <= least:
                return fine, h, min(h * max(factor, 1.0 if h > least else 4.0), 4 * wanted)
            h = max(h * max(factor, 0.1), least)
