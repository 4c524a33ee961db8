"""One viewer's experiment: a simulation with its view, trails and recent past."""

import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jostle.core.charts import Conserved, TimeChart
from jostle.core.controls import Control, describe
from jostle.core.errors import InputError, unknown
from jostle.core.parameters import Parameters
from jostle.core.presets import Notes
from jostle.core.scene import Scene, TrailDisplay
from jostle.core.simulation import AnySimulation
from jostle.core.tools import Gesture
from jostle.core.trails import Trails
from jostle.lab import protocol

_MOST_REMEMBERED = 600
_MEMORY_FOR_THE_PAST = 300e6
_MOST_TRAIL_SAMPLES = 24  # within one frame
_LONGEST_DRAG = 5000  # points
_CHEAP_SAMPLE = 0.002  # seconds


@dataclass(frozen=True)
class _Past:
    sim: AnySimulation
    trails: Trails
    baseline: Conserved | None
    size: int


class Playback:
    def __init__(self, sim: AnySimulation) -> None:
        self._original = sim.copy()
        self.restore_defaults()

    def restore_defaults(self) -> None:
        self.view = self._original.framing()
        self.display = self._original.display_model.of(self.view.display)
        # A slider keeps its first range, or it would slip from under the hand.
        self._sliders = {control.name: control.slider for control in self._original.controls()}
        self._chosen: set[str] = set()  # the parameters that the viewer has set
        self._begin(self._original)

    def _begin(self, start: AnySimulation) -> None:
        baseline = start.conserved()
        self._start, self.sim, self._baseline = start, start.copy(), baseline
        self._trails = Trails(self.view.trail)
        self._past: list[_Past] = []
        self._sampling_is_cheap = True
        # While a tool holds time still: the state that the drag began on, and its path.
        self.held: tuple[AnySimulation, list[protocol.Point]] | None = None
        self._sample_trails()
        self.remember()

    def reset(self) -> None:
        """Back to the start, with the parameters as they are now."""
        start = self._start.copy()
        before = dict(start.parameters)
        start.set(**{name: value for name, value in self.sim.parameters if value != before[name]})
        self._begin(start)

    @property
    def has_trails(self) -> bool:
        return isinstance(self.display, TrailDisplay) and self.display.trails

    @property
    def notes(self) -> Notes:
        return self.sim.origin.preset.notes if self.sim.origin else self.sim.notes

    def charts(self) -> list[TimeChart]:
        own = self.sim.origin.preset.charts if self.sim.origin else ()
        label = self.sim.units.label
        return [replace(chart, y_label=label(chart.y_label)) for chart in (*own, *self.sim.charts)]

    def _settings(self) -> list[Parameters]:
        setup = [self.sim.origin.setup] if self.sim.origin else []
        return [*setup, self.sim.parameters, self.display]

    def controls(self) -> list[Control]:
        setup = (
            describe(self._original.origin.setup, self.sim.units) if self._original.origin else []
        )
        own = [replace(c, slider=self._sliders[c.name]) for c in self.sim.controls()]
        return [*setup, *self.sim.display_controls(self.display), *own]

    def values(self) -> dict[str, Any]:
        return {k: v for part in self._settings() for k, v in part.model_dump(mode="json").items()}

    def set(self, name: str, value: Any) -> None:
        origin = self.sim.origin
        if name in type(self.display).model_fields:
            self.display = self.display.changed({name: value})
        elif origin and name in type(origin.setup).model_fields:
            chosen = {key: now for key, now in self.sim.parameters if key in self._chosen}
            start = origin.preset.create(
                type(self.sim), {**dict(origin.setup), **chosen, name: value}
            )
            self.view = start.framing()  # A new count may mean a new size.
            self._begin(start)
        else:
            self.edit(lambda sim: sim.set(**{name: value}))
            self._chosen.add(name)

    def pick(self, point: int) -> None:
        self.display = self.display.changed(self.sim.pick(point))

    def use(self, name: str, path: list[protocol.Point], eye: protocol.Point, done: bool) -> None:
        tools = {tool.name: tool for tool in self.sim.tools}
        if name not in tools:
            raise unknown("tool", name, tools)
        base, earlier = self.held or (self.sim, [])
        holding = tools[name].acts == "hold"
        path = [*earlier, *path][-_LONGEST_DRAG:] if holding else path
        self.held = (base, path) if holding and not done else None
        points = np.array([*path, eye])
        if abs(points).max() > 1e9:
            raise InputError("That point is too far outside the view.")
        points = points * self.view.radius + self.view.center
        edited = (base if holding else self.sim).copy()
        edited.use(name, Gesture(points[:-1], points[-1]), self.display, self.view)
        self._adopt(edited)

    def edit(self, change: Callable[[AnySimulation], None]) -> None:
        edited = self.sim.copy()
        change(edited)
        self._adopt(edited)

    def _adopt(self, edited: AnySimulation) -> None:
        """Go on with an edited run. What the edit itself added is no drift."""
        before, after, baseline = self.sim.conserved(), edited.conserved(), self._baseline
        if not (before and baseline):
            self._baseline = after
        elif after:
            value = baseline.value + (after.value - before.value)
            self._baseline = replace(baseline, value=value, scale=max(before.scale, after.scale))
        self.sim = edited
        self.remember()

    def advance_to(self, target: float, seconds: float) -> bool:
        """Go as far toward `target` as fits in `seconds`, and say whether it was reached."""
        deadline = time.perf_counter() + seconds
        stride = max(self._trails.interval, (target - self.sim.time) / _MOST_TRAIL_SAMPLES)
        while self.sim.time < target:
            began = time.perf_counter()
            # Stopping between frames keeps a quick orbit's trail round.
            stop = self.sim.time + stride
            sampling = self.has_trails and self._sampling_is_cheap and stop > self.sim.time
            stop = min(stop, target) if sampling else target
            steps = self.sim.steps
            self.sim.advance_to(stop, pause=lambda: time.perf_counter() > deadline)
            each = (time.perf_counter() - began) / (self.sim.steps - steps + 1)
            self._sampling_is_cheap = each < _CHEAP_SAMPLE
            self._sample_trails()
            if time.perf_counter() > deadline:
                break
        return self.sim.time >= target

    def step(self) -> None:
        self.sim.step()
        self._sample_trails()
        self.remember()

    def _sample_trails(self) -> None:
        tracks = self.sim.tracks(self.display, self.view) if self.has_trails else None
        empty = Trails(self.view.trail)
        self._trails = empty if tracks is None else self._trails.sampled(tracks, self.sim.time)

    def remember(self) -> None:
        """Keep this moment for the scrubber. After a rewind, it replaces what came later."""
        size = sum(array.nbytes for array in self.sim.pack().values()) + self._trails.paths.nbytes
        past = [moment for moment in self._past if moment.sim.time < self.sim.time]
        past.append(_Past(self.sim.copy(), self._trails, self._baseline, size))
        self._past = past[-int(min(_MOST_REMEMBERED, _MEMORY_FOR_THE_PAST / size + 2)) :]

    def forget_future(self) -> None:
        self._past = [moment for moment in self._past if moment.sim.time <= self.sim.time]

    @property
    def remembered(self) -> tuple[float, float]:
        return self._past[0].sim.time, max(self._past[-1].sim.time, self.sim.time)

    def seek(self, when: float, moments: int = 0) -> None:
        """Go to the last remembered moment up to `when`, or so many `moments` on from it."""
        if self.sim.time > self._past[-1].sim.time:
            self.remember()
        index = bisect_right(self._past, when, key=lambda moment: moment.sim.time)
        past = self._past[min(max(index - 1 + moments, 0), len(self._past) - 1)]
        self.sim, self._trails, self._baseline = past.sim.copy(), past.trails, past.baseline

    def scene(self) -> Scene:
        sim = self.sim
        scene = sim.scene(self.display, self.view)
        under = sim.origin.preset.overlay(sim) if sim.origin else []
        if self.has_trails and (tracks := sim.tracks(self.display, self.view)) is not None:
            under = [*under, self._trails.layer(tracks, sim.time)]
        return replace(scene, layers=[*under, *scene.layers])

    def reading(self) -> protocol.Reading:
        sim, label = self.sim, self.sim.units.label
        values = sim.measure()
        values |= sim.probes(values) | (sim.origin.preset.probes(sim) if sim.origin else {})
        plots = [
            replace(plot, x_label=label(plot.x_label), y_label=label(plot.y_label))
            for plot in (*(sim.origin.preset.plots(sim) if sim.origin else []), *sim.plots())
        ]
        now, drift, values["expected"] = sim.conserved(), None, np.nan
        if now and self._baseline:
            values["expected"] = values[now.key] - (now.value - self._baseline.value)
            drift = now.drift_from(self._baseline)
        return protocol.Reading(
            sim.time,
            {**values},
            plots,
            sim.figures(),
            sim.gauges(self.display),
            drift,
            now.label if now else "",
        )
