"""One viewer's experiment: a stage that can be edited, rewound and undone."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.errors import InputError, unknown, warn
from jostle.core.framing import View
from jostle.core.parameters import Parameters
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats
from jostle.files.recipes import differences
from jostle.session import protocol
from jostle.session.limits import OWN_MACHINE, Limits
from jostle.session.past import Snapshot, Timeline, Undos
from jostle.view.controls import Control, describe
from jostle.view.presenter import framing, presenter_of
from jostle.view.stage import AnyStage, Clock
from jostle.view.tools import Gesture

_LONGEST_DRAG = 5000  # points
# What an undo brings back. The camera and the display settings stay as the viewer has them.
_UNDONE = (
    "view",
    "trails",
    "baseline",
    "selection",
    "original",
    "start",
    "untouched",
    "_sliders",
    "_chosen",
)


class Playback(AnyStage):
    def __init__(
        self, sim: AnySimulation, limits: Limits = OWN_MACHINE, clock: Clock = AnyStage.clock
    ) -> None:
        self._limits, self.clock, self.timeline = limits, clock, Timeline(limits.past)
        self.undos: Undos[dict[str, Any]] = Undos(limits.past, clock)
        self._drags = 0
        self._open(sim)

    def _open(self, sim: AnySimulation) -> None:
        original = self._limits.admit(sim).copy()
        super().__init__(original)
        self.original = original
        # A slider keeps its first range, or it would slip from under the hand.
        self._sliders = {
            control.name: control.slider for control in self.presenter.controls(original)
        }
        self._chosen: frozenset[str] = frozenset()  # the parameters that the viewer has set
        self._begin(original)

    def _begin(self, start: AnySimulation) -> None:
        baseline = start.conserved()
        self.start, self.sim, self.baseline = start, start.copy(), baseline
        self.untouched = True  # whether only time has changed it since
        # During a drag: the stage that it began on, and its path.
        self.dragging: tuple[AnyStage, list[protocol.Point]] | None = None
        self.held = False  # whether that drag holds time still
        self.selection, self.timeline.snapshots = self.selection[:0], []
        self.presenter.fit(self)
        self.restart_trails()
        self.remember()

    def _snapshot(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _UNDONE} | {"sim": self.sim.copy()}

    @contextmanager
    def _undoable(self, subject: object = None, lasting: bool = False) -> Iterator[None]:
        before, everything = self._snapshot(), vars(self).copy()
        try:
            yield
        except BaseException:
            vars(self).update(everything)
            raise
        if not self.sim.is_as(before["sim"]):
            self.undos.note(before, self.timeline.snapshots[-1].size, subject, lasting)

    def undo(self, back: bool = True) -> None:
        state = self.undos.step(self._snapshot(), back)
        if state["original"] is not self.original:
            self.display = presenter_of(state["sim"]).display_model.of(state["view"].display)
        if state["start"] is not self.start:
            self.timeline.snapshots = []
        vars(self).update(state, sim=state["sim"].copy(), mark=None)
        self.presenter.fit(self)
        self.remember()

    def open(self, sim: AnySimulation) -> None:
        """Put another simulation in this one's place."""
        with self._undoable():
            self._open(sim)

    def jump_to(self, sim: AnySimulation) -> None:
        """Go on from another state of the same simulation."""
        self.edit(lambda stage: stage.sim.become(sim))

    def restore_defaults(self) -> None:
        self.open(self.original)

    def reset(self) -> None:
        """Back to the start, with the parameters as they are now."""
        start = self.start.copy()
        before = dict(start.parameters)
        start.set(**{name: value for name, value in self.sim.parameters if value != before[name]})
        with self._undoable():
            self._begin(start)

    def _settings(self) -> list[Parameters]:
        setup = [self.sim.origin.setup] if self.sim.origin else []
        return [*setup, self.sim.parameters, self.display]

    def controls(self) -> list[Control]:
        origin = self.original.origin
        setup = describe(origin.setup, self.sim.units) if origin else []
        own = [
            replace(c, slider=self._sliders.get(c.name, c.slider))
            for c in self.presenter.controls(self.sim)
        ]
        return [*setup, *self.presenter.display_controls(self), *own]

    def values(self) -> dict[str, Any]:
        return {
            k: v
            for part in reversed(self._settings())
            for k, v in part.model_dump(mode="json").items()
        }

    def changes(self) -> dict[str, Any]:
        """The settings that the viewer has changed, which `apply` takes."""
        origin, first = self.sim.origin, self.original.origin
        setup = differences(origin.setup, first.setup) if origin and first else {}
        display = differences(self.display, self.presenter.display_model.of(self.view.display))
        return setup | {k: v for k, v in self.sim.parameters if k in self._chosen} | display

    def apply(self, changes: Mapping[str, Any]) -> None:
        for name, value in changes.items():
            try:
                self.set(name, value)
            except InputError as error:  # A mail program may have added to the address.
                warn(f"A setting in the address was left out. {error}")
        if changes:
            self.reset()
        self.undos = Undos(self._limits.past, self.clock)

    def set(self, name: str, value: Any) -> None:
        origin = self.sim.origin
        if name in type(self.display).model_fields:
            display = self.display.changed({name: value})
            self.display = self.presenter.checked_display(self.sim, display)
            self.presenter.fit(self)
        elif origin and name in type(origin.setup).model_fields:
            chosen = {key: now for key, now in self.sim.parameters if key in self._chosen}
            values = {**dict(origin.setup), **chosen, name: value}
            start = self._limits.admit(origin.preset.create(type(self.sim), values))
            with self._undoable(name):
                self.view = framing(start)  # A new count may mean a new size.
                self._begin(start)
        else:
            self.edit(lambda stage: stage.sim.set(**{name: value}), name)
            self._chosen |= {name}

    def _draft(self, base: AnyStage | None = None) -> AnyStage:
        draft = copy.copy(base or self)
        draft.sim = draft.sim.copy()
        return draft

    def edit(self, change: Callable[[AnyStage], None], subject: object = None) -> None:
        draft = self._draft()
        change(draft)
        self._adopt(draft, subject)

    def _adopt(self, draft: AnyStage, subject: object, lasting: bool = False) -> None:
        edited = self._limits.admit(draft.sim)
        with self._undoable(subject, lasting):
            self.display, self.selection, self.mark = draft.display, draft.selection, draft.mark
            if edited.is_as(self.sim):
                return
            # What the edit itself added is no drift.
            before, after, baseline = self.sim.conserved(), edited.conserved(), self.baseline
            if not (before and baseline):
                self.baseline = after
            elif after:
                value = baseline.value + (after.value - before.value)
                self.baseline = replace(baseline, value=value, scale=max(before.scale, after.scale))
            if (old := self.tracks()) and (new := draft.tracks()):
                self.trails = self.trails.after_edit(old, new)
            self.sim, self.untouched = edited, False
            self.presenter.fit(self)
            self.remember()

    def placed(self, points: Any) -> Floats:
        """From the page's coordinates, which are in view radii."""
        if abs(np.array(points)).max() > 1e9:
            raise InputError("That point is too far outside the view.")
        return np.array(points) * self.view.radius + self.view.center

    def use(self, drag: protocol.UseTool) -> None:
        tools = {tool.name: tool for tool in self.presenter.tools}
        if drag.tool not in tools:
            raise unknown("tool", drag.tool, tools)
        acts = tools[drag.tool].acts
        self._drags += self.dragging is None
        base, earlier = self.dragging or (self._draft(), [])
        path = [*earlier, *drag.path] if acts in ("hold", "looks") else drag.path
        del path[1:-_LONGEST_DRAG]
        self.dragging = None if drag.done else (base, path)
        self.held = acts == "hold" and not drag.done
        draft, axes = self._draft(base if acts == "hold" else None), np.array(drag.axes)
        pixel = drag.pixel * self.view.radius
        # Finer digits than a hundredth of a pixel are noise, which the inspector would show.
        digits = 2 - math.floor(math.log10(pixel))
        points = self.placed(path).round(digits), self.placed(drag.eye)
        gesture = Gesture(*points, axes, pixel, drag.grabbed, drag.adding, drag.done)
        self.presenter.use(draft, drag.tool, gesture)
        self._adopt(draft, self._drags, lasting=True)

    def let_go(self) -> None:
        self.dragging, self.held = None, False

    def look(self, camera: protocol.MoveCamera) -> None:
        self.aspect, center = camera.aspect, tuple(self.placed(camera.target).tolist())
        moved = {"center": center, "radius": self.view.radius * camera.reach}
        if not self.view.flat:
            moved |= {"tilt": camera.tilt, "turn": camera.turn}
        self.camera = {} if self.view.locked else moved

    def as_seen(self) -> AnySimulation:
        """A copy of the simulation, whose view is what the viewer sees."""
        sim: AnySimulation = self.sim.copy()
        display = differences(self.display, self.presenter.display_model())
        fields: dict[str, Any] = dict(self.seen) | {"display": display}
        always = ("center", "radius", "speed", "trail", "display", "flat", "tilt")
        sim.view = View(
            **{k: v for k, v in fields.items() if k in always or v != getattr(View(), k)}
        )
        return sim

    def step(self) -> None:
        self.sim.step()
        self.sample_trails()
        self.remember()

    def remember(self) -> None:
        """Keep this moment for the scrubber."""
        self.timeline.add(Snapshot(self.sim.copy(), self.trails, self.baseline))

    @property
    def remembered(self) -> tuple[float, float]:
        kept = self.timeline.snapshots
        return kept[0].sim.time, max(kept[-1].sim.time, self.sim.time)

    def seek(self, when: float, onward: int = 0) -> None:
        """Go to the last remembered moment up to `when`, or so many moments `onward` from it."""
        if self.sim.time > self.timeline.snapshots[-1].sim.time:
            self.remember()
        past = self.timeline.at(when, onward)
        self.sim, self.trails, self.baseline = past.sim.copy(), past.trails, past.baseline
        self.presenter.fit(self)
