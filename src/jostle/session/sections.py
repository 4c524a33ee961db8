"""The points of a Poincaré section, as the run on screen makes them."""

import math
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from jostle.core.errors import InputError
from jostle.core.events import Watch
from jostle.core.observables import function_of
from jostle.session.rewinding import Rewindable
from jostle.view.charts import Curve, Plot, curve

_MOST = 2000  # of the latest


def _formulas(stage: Rewindable) -> tuple[str, ...]:
    """The event, the chart's two values, and the map's if it has them."""
    section, shown = stage.view.section, stage.view.map
    more = (shown.x.reads, shown.y.reads) if shown and shown.x.reads and shown.y.reads else ()
    return (section.event, section.x, section.y, *more) if section else ()


class Crossings:
    def __init__(self) -> None:
        self._subject: object = None
        self._points: list[tuple[float, ...]] = []  # each with its time first

    def _so_far(self, stage: Rewindable) -> list[tuple[float, ...]]:
        if self._subject != (stage.made.run, _formulas(stage)[:3]):
            return []
        return self._points[: bisect_right(self._points, (stage.sim.time, math.inf))][-_MOST:]

    def follow(self, stage: Rewindable, target: float, late: Callable[[], bool]) -> float:
        """On a copy of the run, toward that time. Returns how far it has come."""
        (event, *texts), probe = _formulas(stage), stage.sim.copy()
        self._points, self._subject = self._so_far(stage), (stage.made.run, _formulas(stage)[:3])
        try:
            watch = Watch(event, probe, stored=True)
        except InputError:  # It speaks of a constant that has gone.
            return target
        while not watch.advance_to(probe, target, late) and watch.happened:
            values = [math.nan] * 4
            for k, text in enumerate(texts):
                with suppress(InputError):
                    values[k] = function_of(text, probe, stored=True)(probe)
            self._points.append((probe.time, *values))
            if late():
                break
        return probe.time

    def _curve(self, stage: Rewindable, first: int) -> Curve:
        points = np.reshape(self._so_far(stage), (-1, 5))[:, first : first + 2]
        x, y = points[np.isfinite(points).all(axis=1)].T
        return curve("this run", x, y, "dots")

    def plot(self, stage: Rewindable) -> list[Plot]:
        if not (section := stage.view.section):
            return []
        return [Plot("Poincaré section", section.x, section.y, [self._curve(stage, 1)])]

    def on_the_map(self, stage: Rewindable) -> Curve | None:
        return self._curve(stage, 3) if len(_formulas(stage)) > 3 else None
