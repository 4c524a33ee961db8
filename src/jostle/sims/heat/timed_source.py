"""A source that changes with time. By Duhamel's principle its effect adds to the rest.

That effect starts from 0 and has its ends at 0. It is followed by Crank–Nicolson's steps, each of
which is checked against two of half its length.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.formulas.calculus import Derivative
from jostle.core.formulas.expression import Expression
from jostle.core.formulas.graph import Node, reached
from jostle.core.formulas.interpreter import Evaluator
from jostle.core.formulas.separation import separated
from jostle.core.formulas.time_scales import TURN, time_scales
from jostle.core.validation import Floats
from jostle.sims.heat.engine.implicit import crank_nicolson
from jostle.sims.heat.medium import Medium

_TOLERANCE = 2e-8  # of a step, as a share of the effect's size
_LEAST_STEP = 1e-11  # of the time, or of the time to cross
_FAINT = 1e-3  # of the effect that it will soon have: no error need be small against less


def _rates(parts: list[Node], cell: float) -> list[Node]:
    """Of all their changes in time; and of the edges that cross cells, where those are."""
    rates, crossings, graph = list[Node](), list[Node](), parts[0].graph
    for rate, node, kind in time_scales(parts, Derivative({"t": 1.0}), every_branch=True):
        if kind == "switch" and node.inputs > {"t"}:  # A mean changes only gradually as one does.
            u = node.arguments[0] - sum(node.arguments[1:])
            dx, dy, dt = (Derivative({name: 1.0})(u) for name in "xyt")
            across = cell * (dx * dx + dy * dy) ** 0.5
            near = graph.of(1) if node.operation == "floor" else abs(u) < across
            crossings.append(near.where(abs(dt) / across, 0))
            rate = graph.apply("minimum", rate, abs(dt) / across)
        rates.append(rate)
    return [graph.largest(rates), graph.largest(crossings)]


def _pulses(source: Node) -> list[Node]:
    """The exp(b(t)) in each exp(a(x) + b(t)), which may be too narrow to show at any centre."""
    return [
        source.graph.apply("exp", factor * f)
        for node in reached([source])
        if node.operation == "exp" and node.inputs > {"t"}
        for factor, f in separated(node.arguments[0], lambda each: each.inputs <= {"t"}).items()
        if not factor.inputs
    ]


class TimedSource:
    """Most are a sum of shapes, each times a function of the time. Those are averaged once."""

    def __init__(self, medium: Medium) -> None:
        self._medium, p, shape = medium, medium.parameters, medium.capacity.shape
        self._whole = p.function(p.source or "0", *"xyt")
        terms = separated(source := self._whole.node, lambda node: node.inputs <= {"t"})
        x, y = ((np.arange(n)[:, None] + np.array([0, 1])) * medium.cell for n in shape)
        self._cells = x, y
        still = {factor: f for factor, f in terms.items() if "t" not in factor.inputs}
        shapes = [Expression(factor, "xy").means(x, y) for factor in still]
        self._shapes = np.reshape(shapes, (len(still), medium.capacity.size))
        in_time = [source.graph.of(0), *still.values(), *_pulses(source)]
        self._strengths = Evaluator([*still.values(), _rates(in_time, 0)[0]], 1)
        rest = sum((f * g for f, g in terms.items() if f not in still), source.graph.of(0))
        self._rest = None if rest.value == 0 else Expression(rest, "xyt")
        self._rates = Evaluator(_rates([rest], medium.cell))
        self.at = lru_cache(4)(self._at)
        self._centres = {"x": x.mean(axis=1)[:, None], "y": y.mean(axis=1)}

    def _at(self, time: float) -> Floats:
        """Its mean over each cell."""
        strengths = self._strengths({"t": time or 1e-30})[:-1]  # exp(−1/t)/t has only a limit.
        acting = strengths != 0  # A shape needn't be finite while it is off.
        means = np.einsum("k,kc->c", strengths[acting], self._shapes[acting])
        means = means.reshape(self._medium.capacity.shape)
        if self._rest:
            means += self._rest.means(*self._cells, time, quick=True)
        if not np.isfinite(means).all():
            raise SimulationError(f"The source's formula has no finite value at time {time:.9g}.")
        return means

    def stepped(
        self, u: Floats, time: float, h: float, ends: Floats, source: Floats | None = None
    ) -> tuple[Floats, float]:
        """Also the heat that has come in, over the volume of a cell."""
        medium, u = self._medium, u.copy()
        source = self.at(time + h / 2) if source is None else source
        entered = crank_nicolson(u, (*medium.conductances, source), h, ends, 0.0)
        return u, entered + h * float(source.sum())

    def halves(self, effect: Floats, time: float, h: float) -> Floats:
        for start in (time, time + h / 2):
            effect = self.stepped(effect, start, h / 2, np.zeros((1, 4)))[0]
        return effect

    def _strongest(self, start: float, end: float) -> float:
        """A bound on the rate of warming, where there is one."""
        x, y = self._cells
        bounds = self._whole.bounds([0, 0, start], [x[-1, 1], y[-1, 1], end])[:2]
        most = float(abs(bounds).max()) / self._medium.capacity.max()
        return most if most < np.inf else 0.0

    def step(
        self, effect: Floats, time: float, h: float, size: float
    ) -> tuple[Floats, float, float]:
        """After a step of at most `h`: the effect, that step, and the next one to try."""
        medium, rate, crossing = self._medium, float(self._strengths({"t": time})[-1]), 0.0
        if self._rest:
            local, crossing = self._rates(self._centres | {"t": time}).max(axis=(1, 2)).tolist()
            rate = max(rate, local)
        brief = min(medium.natural_time, 1 / rate if rate else np.inf)
        least = _LEAST_STEP * max(time, brief)
        wanted, h = h, max(min(h, TURN / rate if rate else h), least)
        if crossing and medium.plate:  # The means about a curved edge are too noisy to do better.
            least = max(least, min(h, 0.02 / crossing))
        size = max(size, _FAINT * brief * self._strongest(time, time + 10 * brief))
        while True:
            # From the source at its very ends, so that no change there goes unseen.
            source = (self.at(time) + self.at(time + h)) / 2
            coarse = self.stepped(effect, time, h, np.zeros((1, 4)), source)[0]
            fine = self.halves(effect, time, h)
            error, allowed = abs(fine - coarse).max() / 6, _TOLERANCE * max(abs(fine).max(), size)
            factor = 0.8 * (allowed / error) ** (1 / 3) if 1e3 * error > allowed else 8.0
            if error <= allowed or h <= least:
                return fine, h, min(h * max(factor, 1.0 if h > least else 4.0), 4 * wanted)
            h = max(h * max(factor, 0.1), least)
