"""Keeps a page's map in step with its experiment, and fills it in between frames."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import ValidationError

from jostle.core.ensembles import point_of
from jostle.core.errors import InputError, reason_of, unknown
from jostle.core.framing import Map, MapAxis
from jostle.core.parameters import Slider
from jostle.session import protocol, starts
from jostle.session.limits import Limits
from jostle.session.map_runs import MapRuns
from jostle.session.playback import Playback
from jostle.view import colormaps
from jostle.view.charts import Curve
from jostle.view.controls import Setting
from jostle.view.stage import NO_THEORY, Clock

_TURN, _BETWEEN_NEWS = 0.015, 0.12  # seconds
_MOST_IN_A_TURN, _MOST_IN_A_MESSAGE = 100, 20_000
_IN_THE_FORM = {"x": "Across", "y": "Up", "until": "Run for"}
_SECONDS_OF_PLAY = 2, 20  # that a first map's runs last: longer for an event, or for chaos


def settings(playback: Playback) -> list[Setting]:
    start, found = playback.restarted(), []
    values = {**dict(start.parameters), **dict(start.setup or ())}
    idle = playback.presenter.idle(start) - dict(start.setup or ()).keys()
    for c in playback.controls():
        value, label = values.get(c.name), f"{c.label} ({c.unit})".removesuffix(" ()")
        parts = [(c.name, label, value)] if c.kind == "number" else []
        if c.kind == "vector" and isinstance(value, tuple):
            parts = [
                (f"{c.name}[{k}]", f"{c.label} {axis}", value[k])
                for k, axis in ((p.index, p.label) for p in c.parts)
            ]
        for name, words, own in parts if c.name not in idle and c.group != "Numerics" else ():
            if isinstance(own, float):
                found.append(Setting(name, words, own, c.slider or Slider(own - 1, own + 1)))
    return found + playback.presenter.map_settings(start)


def _suggested(playback: Playback) -> Map:
    offered, featured = settings(playback), playback.view.featured
    last = [each for each in offered if "." in each.name and each.name[-2:] in ("vx", "vy")][-2:]
    chosen = [
        each
        for each in offered
        if each.name in featured and each.name in dict(playback.sim.setup or ())
    ]
    x, y = (
        MapAxis(
            name=each.name,
            low=float(f"{each.usual.low:.4g}"),
            high=float(f"{each.usual.high:.4g}"),
            log=each.usual.scale == "log",
        )
        for each in (chosen[:2] if len(chosen) > 1 else last or offered[-2:])
    )
    event, color = playback.view.event, playback.presenter.map_color(playback.restarted())
    until = float(f"{_SECONDS_OF_PLAY[bool(event) or color == 'megno'] * playback.view.speed:.2g}")
    return Map(x=x, y=y, until=until, event=event, color="time" if event else color)


def _alike(one: MapRuns, other: MapRuns) -> bool:
    """Whether they differ only in the two settings that they vary, as after a click."""
    for cell in (one.size**2 // 2, one.size**2 // 3):
        try:
            a, b = (each.start(point_of(one.columns(np.array([cell])), 0)) for each in (one, other))
        except InputError:
            continue
        ours, theirs = a.table(), b.table()
        if (a.parameters, a.time, ours.keys()) != (b.parameters, b.time, theirs.keys()):
            return False
        return all(
            v.shape == theirs[k].shape
            and (
                np.allclose(v, theirs[k], 0, 1e-12 * abs(v).max())
                if v.dtype.kind == "f"
                else (v == theirs[k]).all()
            )
            for k, v in ours.items()
        )
    return one.base.is_as(other.base)


class Mapper:
    def __init__(self, limits: Limits, clock: Clock) -> None:
        self._limits, self._clock = limits, clock
        self._runs: MapRuns | None = None
        self._work: Iterator[object] | None = None
        self._seen: tuple[Any, ...] = ()
        self._closed: Map | None = None
        self._serial = self._cells = self._dots = self._count = 0  # The last three have been sent.
        self._spent = self._next_news = 0.0
        self._told: protocol.Mapping | None = None

    @property
    def busy(self) -> bool:
        runs = self._runs
        return bool(
            runs
            and (self._work or (self._cells, self._dots) != (len(runs.finished), len(runs.dots)))
        )

    def _new_runs(self, playback: Playback, shown: Map) -> MapRuns:
        known = [each.name for each in settings(playback)]
        for axis in (shown.x, shown.y):
            if axis.name not in known:
                raise unknown("setting for a map", axis.name, known)
        if shown.x.name == shown.y.name:
            raise InputError("A map needs two different settings.")
        (runs := MapRuns(playback, shown, self._limits.map_size)).check()
        return runs

    def show(self, playback: Playback, command: protocol.ShowMap) -> None:
        if not command.shown:
            self._closed, given = playback.view.map, None
        elif not playback.mappable:
            raise InputError("Only a small scene of bodies has a map.")
        else:
            given = command.map or dict(
                self._closed or playback.made.original.view.map or _suggested(playback)
            )
        try:
            view = playback.view.model_copy(update={"map": given and Map.model_validate(given)})
        except ValidationError as error:
            problem = error.errors()[0]
            where = _IN_THE_FORM.get(str(problem["loc"][0]), "The map")
            raise InputError(f"{where}: {reason_of(problem)}.") from None
        try:
            if view.map:
                self._new_runs(playback, view.map)
        except InputError:
            if command.map:
                raise
            view = view.model_copy(update={"map": _suggested(playback)})
        playback.set_view(view)

    def open(self, playback: Playback, command: protocol.OpenCell) -> None:
        if (runs := self._runs) and command.map == self._serial and command.cell < runs.size**2:
            point = point_of(runs.columns(np.array([command.cell])), 0)
            by_hand = any("." in name for name in point)
            playback.begin_at(runs.start(point), by_hand, runs.shown.event)

    def _theory(self, playback: Playback, shown: Map) -> tuple[list[Curve], str]:
        stage, own = starts.draft(playback, playback.restarted()), playback.made.original.origin
        if not (own and stage.preset and playback.shows_theory):
            return [], ""
        usual = own.preset.create({}).view.map
        if not usual or (usual.x.name, usual.y.name) != (shown.x.name, shown.y.name):
            return [], ""
        if reason := stage.withdrawn("Map"):
            return [], f"{NO_THEORY} {reason}"
        return stage.preset.map_theory(stage.sim, shown), ""

    def follow(self, playback: Playback, anew: bool) -> list[protocol.Message]:
        """After any commands. A page that has come `anew` is told all again."""
        view, made = playback.view, playback.made
        seen = view.map, view.section, made.start, playback.sim.parameters, playback.shows_theory
        if seen == self._seen and not anew:
            return []
        self._seen, shown, runs, note = seen, view.map if playback.mappable else None, None, ""
        try:
            runs = self._new_runs(playback, shown) if shown else None
        except InputError as error:
            note = str(error)
        old = self._runs
        if not (runs and old and old.question == runs.question and _alike(old, runs)):
            self._runs, self._work, self._spent, anew = (
                runs,
                runs.work() if runs else None,
                0.0,
                True,
            )
        if anew:
            self._serial, self._cells, self._dots, self._count = self._serial + 1, 0, 0, 0
        curves, withdrawn = self._theory(playback, shown) if shown else ([], "")
        colors = (255 * colormaps.GLOWING).round().astype(int).ravel().tolist() if shown else []
        offered = settings(playback) if shown else []
        told = protocol.Mapping(
            "mapping",
            self._serial,
            shown,
            runs.size if runs else 0,
            offered,
            curves,
            note or withdrawn,
            colors,
        )
        before, self._told = self._told, told
        return [told] if shown or (before and before.map) else []

    def work(self) -> list[protocol.Message]:
        if not (self.busy and (runs := self._runs)):
            return []
        began, work = self._clock(), self._work
        self._work = None  # Should it fail, it is over.
        for _ in range(_MOST_IN_A_TURN if work else 0):
            if work is None or next(work, self) is self or self._spent > self._limits.map_seconds:
                work = None
            if work is None or self._clock() > began + _TURN:
                break
        self._work, self._spent = work, self._spent + self._clock() - began
        if work and self._count and self._clock() < self._next_news:
            return []
        new, dots = [np.empty(0, int)], np.vstack([np.empty((0, 2)), *runs.dots[self._dots :]])
        while self._cells < len(runs.finished) and sum(map(len, new)) < _MOST_IN_A_MESSAGE:
            new.append(runs.finished[self._cells])
            self._cells += 1
        cells, self._dots = np.concatenate(new), len(runs.dots)
        if work and not (len(cells) or len(dots)):
            return []
        self._count, self._next_news = self._count + len(cells), self._clock() + _BETWEEN_NEWS
        found = cells.tolist(), runs.values[cells].tolist(), runs.times[cells].tolist()
        return [
            protocol.Mapped(
                "mapped", self._serial, *found, dots.ravel().tolist(), self.busy, runs.fault
            )
        ]
