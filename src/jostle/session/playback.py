"""One viewer's experiment: a stage that can be edited, rewound and undone."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.errors import InputError, unknown
from jostle.core.events import Watch
from jostle.core.framing import View
from jostle.core.lesson import Lesson
from jostle.core.parameters import CONSTANTS, Parameters, Slider
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats
from jostle.files.recipes import differences
from jostle.session import protocol, starts, watching
from jostle.session.limits import OWN_MACHINE, Limits
from jostle.session.past import Snapshot, Timeline, Undos
from jostle.session.stopwatch import Stopwatch
from jostle.session.work import Work
from jostle.view import knobs
from jostle.view.controls import Control, describe, with_slider
from jostle.view.layers import Lines, Scene
from jostle.view.presenter import presenter_of
from jostle.view.presets import Notes
from jostle.view.stage import NO_THEORY, AnyStage, Clock
from jostle.view.tools import Gesture
from jostle.view.typing_in import Entry

_LONGEST_DRAG = 5000  # points
# What an undo brings back. The camera and the display settings stay as the viewer has them.
_UNDONE = """view trails baseline selection original start first own_start untouched work revision
    last_reading peaks _sliders reapplied _owed _run""".split()


def _steady(first: Slider | None, control: Control, sim: AnySimulation) -> Slider | None:
    """A constant's range is a guess, so it gives way to a value that is typed outside it."""
    if first and control.group == CONSTANTS.heading:
        value = getattr(sim.parameters, control.name) or first.low
        return (
            first
            if first.low - abs(first.low) / 99 <= value <= 1.01 * first.high
            else control.slider
        )
    return first or control.slider


class Playback(AnyStage):
    """`original` is what was opened, `start` what the viewer has made of that by hand, and `first`
    the state that this run began with: `start`, with the settings of that time."""

    def __init__(
        self,
        sim: AnySimulation,
        limits: Limits = OWN_MACHINE,
        clock: Clock = AnyStage.clock,
        document: protocol.Document | None = None,
    ) -> None:
        self._limits, self.clock, self.timeline = limits, clock, Timeline(limits.past)
        self.forget_undos()
        self.serials, self.revision, self._drags = itertools.count(1), 0, 0
        self.playing, self.work = True, Work(document or protocol.Document(""))
        self._open(sim)

    def _open(self, sim: AnySimulation) -> None:
        original = self._limits.admit(sim).copy()
        super().__init__(original)
        self.original = self.start = original
        self.own_start = False
        self.last_look: protocol.MoveCamera | None = None
        self.playing, self.rate = self.playing and not self.view.paused, self.view.rate
        self.lesson_step: int | None = None
        self.shows_theory = not (self.view.lesson and self.view.lesson.hide_theory)
        # A slider keeps its first range, or it would slip from under the hand.
        self._sliders = {
            control.name: control.slider for control in self.presenter.controls(original)
        }
        # Such parameters as the viewer has set, and those of them that `start` has yet to be given.
        self.reapplied = self._owed = frozenset[str]()
        self._begin(original)

    def _begin(self, first: AnySimulation) -> None:
        baseline = first.conserved()
        self.first, self.sim, self.baseline = first, first.copy(), baseline
        self.untouched = True  # whether only time has changed it since
        self._run, self.last_reading, self._steering = object(), 0, False
        self.stopwatch = Stopwatch()
        self.errand: float | str | None = None  # the time or the event that a lesson runs to
        self.peaks: dict[str, float] = {}  # of the gauges
        # During a drag: the stage that it began on, and its path.
        self.dragging: tuple[Playback, list[protocol.Point]] | None = None
        self.held = False  # whether that drag holds time still
        self.selection, self.timeline.snapshots = self.selection[:0], []
        self.presenter.fit(self)
        self.restart_trails()
        self.remember()

    @property
    def notes(self) -> Notes:
        notes = super().notes
        summary = self.view.lesson and self.view.lesson.summary
        title = self.work.document.title or notes.title
        return replace(notes, title=title, summary=summary or notes.summary)

    def scene(self) -> Scene:
        scene = super().scene()
        if self.shows_theory:
            return scene
        kept = [
            each for each in scene.layers if not isinstance(each, Lines) or each.style != "dashed"
        ]
        legends = [each for each in scene.legends if not each.theory]
        return replace(
            scene, layers=kept, legends=legends, caption=scene.caption.partition(NO_THEORY)[0]
        )

    @property
    def pace(self) -> float:
        """Simulated time for each second."""
        return self.rate * self.view.speed if self.playing and not self.held else 0.0

    def unsteered(self) -> AnySimulation:
        """A copy with no hand on the controls, since none will be there when it is returned to."""
        stage = starts.draft(self)
        if self._steering:
            self.presenter.steer(stage, 0, 0)
        return stage.sim

    def steer(self, right: float, up: float) -> None:
        self.presenter.steer(stage := starts.draft(self), right, up)
        self.sim, self.untouched, self._steering = stage.sim, False, bool(right or up)

    def stop_steering(self) -> None:
        self.sim, self._steering = self.unsteered(), False

    def _snapshot(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _UNDONE} | {"sim": self.unsteered()}

    @contextmanager
    def _undoable(self, subject: object = None, lasting: bool = False) -> Iterator[None]:
        everything, before, sim = vars(self).copy(), self._snapshot(), self.sim.copy()
        try:
            yield
        except BaseException:
            vars(self).update(everything)
            raise
        watched = (
            watching.differences(self.view, before["view"])
            or self.view.lesson != before["view"].lesson
        )
        if not self.sim.is_as(sim) or self.start is not before["start"] or watched:
            self.undos.note(before, self.timeline.snapshots[-1].size, subject, lasting)

    def forget_undos(self) -> None:
        self.undos: Undos[dict[str, Any]] = Undos(self._limits.past, self.clock)

    def undo(self, back: bool = True) -> None:
        state = self.undos.step(self._snapshot(), back)
        if state["original"] is not self.original:
            self.display = presenter_of(state["sim"]).display_model.of(state["view"].display)
        if state["_run"] is not self._run:
            self.timeline.snapshots = []
        vars(self).update(state, sim=state["sim"].copy(), mark=None, _steering=False)
        self.presenter.fit(self)
        self.remember()

    def open(self, sim: AnySimulation, work: Work | None = None) -> None:
        """Put another simulation in this one's place."""
        with self._undoable():
            self._open(sim)
            self.work, self.revision = work or self.work, next(self.serials)

    def jump_to(self, sim: AnySimulation) -> None:
        """Go on from another state of the same simulation, which may have been edited."""
        edited = sim.time == self.sim.time and sim.parameters == self.sim.parameters
        is_start = edited or sim.time == self.start.time
        self.edit(lambda stage: stage.sim.become(sim), what="" if is_start else None)

    def restore_defaults(self) -> None:
        self.open(self.original)

    def restarted(self) -> AnySimulation:
        """The viewer's start, with the parameters as they are now."""
        return starts.with_settings(self, self.start, self.unsteered(), self._owed)

    def reset(self) -> None:
        first = self.restarted()
        with self._undoable():
            self._begin(first)

    def _settings(self) -> list[Parameters]:
        setup = [self.sim.origin.setup] if self.sim.origin else []
        return [*setup, self.sim.parameters, self.display]

    def controls(self) -> list[Control]:
        origin = self.original.origin
        setup = describe(origin.setup, self.sim.units) if origin and self.sim.origin else []
        own = self.presenter.controls(self.sim)
        self._sliders = {c.name: _steady(self._sliders.get(c.name), c, self.sim) for c in own}
        own = [with_slider(c, self._sliders[c.name]) for c in own]
        turned = knobs.controls(self.view.lesson, self.sim)
        return [*turned, *setup, *self.presenter.display_controls(self), *own]

    def values(self) -> dict[str, Any]:
        return {
            k: v
            for part in reversed(self._settings())
            for k, v in part.model_dump(mode="json").items()
        } | knobs.values(self.view.lesson)

    def write(self, old: Entry | None, new: Entry | None) -> None:
        if (kind := next((each.kind for each in (new, old) if each), "")) in watching.KINDS:
            self.set(kind, watching.written(self.view, kind, old, new))
        else:
            self.edit(lambda stage: stage.presenter.write(stage, old, new), what=None)

    def advance_to(self, target: float, *rest: Any, **named: Any) -> bool:
        event = self.errand if isinstance(self.errand, str) else self.view.event
        if event != (self.watch.event if self.watch else ""):
            self.watch = Watch(event, self.sim) if event else None
        return super().advance_to(target, *rest, **named)

    def set_view(self, view: View) -> None:
        with self._undoable():
            self.view, self.revision = view, next(self.serials)

    def turn(self, lesson: Lesson, name: str | None = None) -> None:
        """Start again as the lesson's knobs say. `name` is the one that was turned."""
        knobs.assign(start := self.restarted(), lesson.start, knobs.values(lesson))
        fitted = self.presenter.default_view(start)  # The viewer can't move a locked camera.
        frame = {"center": fitted.center, "radius": fitted.radius} if self.view.locked else {}
        with self._undoable(name):
            self.view = self.view.model_copy(update={"lesson": lesson, **frame})
            self.start, self.revision = self._limits.admit(start), next(self.serials)
            self._owed, self.playing = frozenset(), False
            self._begin(start)

    def set(self, name: str, value: Any) -> None:
        origin, lesson = self.sim.origin, self.view.lesson
        if name in watching.KINDS:
            self.set_view(watching.changed(self, name, value))
        elif lesson and name in lesson.knobs:
            self.turn(knobs.turned(lesson, name, value), name)
        elif name in type(self.display).model_fields:
            display = self.display.changed({name: value})
            self.display = self.presenter.checked_display(self.sim, display)
            self.presenter.fit(self)
        elif not (origin and name in type(origin.setup).model_fields):
            self._set_parameter(name, value)
        elif (setup := origin.setup.changed({name: value})) != origin.setup:
            fresh = starts.rebuilt(self, self.restarted(), setup, self.reapplied)
            with self._undoable(name):
                kept = ("title", "lesson", *watching.KINDS)
                self.view = fresh.view.model_copy(update={k: getattr(self.view, k) for k in kept})
                self.start, self.display = self._limits.admit(fresh.sim), fresh.display
                self.revision, self._owed = next(self.serials), frozenset()
                self._begin(self.start)

    def _set_parameter(self, name: str, value: Any) -> None:
        self.edit(lambda stage: stage.presenter.change(stage, name, value), name, what=None)
        if name in self.sim.reapplied_parameters:  # It may act with no change of its value.
            self.reapplied, self._owed = self.reapplied | {name}, self._owed | {name}

    def edit(self, change: starts.Change, subject: object = None, what: str | None = "") -> None:
        """`what` names the edit for the presenter. With None, it leaves the start alone."""
        change(draft := starts.draft(self))
        self._adopt(draft, self._start_after(draft, what, change), subject)

    def _start_after(
        self, draft: AnyStage, what: str | None, change: starts.Change
    ) -> AnySimulation:
        if what is None or draft.sim.is_as(self.sim):
            return self.start
        if draft.sim.time == self.start.time == self.first.time:
            return draft.sim.copy()
        if what in self.presenter.passing:
            return self.start
        return starts.after_edit(self.start, self, draft.sim, what, change, self._owed)

    def _adopt(
        self, draft: AnyStage, start: AnySimulation, subject: object, lasting: bool = False
    ) -> None:
        edited = self._limits.admit(draft.sim)
        taken = {
            *watching.KINDS,
            *draft.display.declared(),
            *(edited.setup or Parameters()).declared(),
        }
        for name in taken.intersection(edited.parameters.model_extra or ()):
            raise InputError(f"{name} is already a setting here. Call the constant {name}0.")
        if edited.is_as(self.sim):
            self.display, self.selection, self.mark = draft.display, draft.selection, draft.mark
            return
        with self._undoable(subject, lasting):
            self.display, self.selection, self.mark = draft.display, draft.selection, draft.mark
            # What the edit itself added is no drift.
            before, after, baseline = self.sim.conserved(), edited.conserved(), self.baseline
            if not (before and baseline):
                self.baseline = after
            elif after:
                value = baseline.value + (after.value - before.value)
                self.baseline = replace(baseline, value=value, scale=max(before.scale, after.scale))
            if (old := self.tracks()) and (new := draft.tracks()):
                self.trails = self.trails.after_edit(old, new)
            self.untouched = self.sim.is_as(self.first) and edited.time == self.first.time
            if start is not self.start:
                self.start, self.own_start, self.peaks, self._owed = start, True, {}, frozenset()
            self.first = edited.copy() if self.untouched else self.first
            self.sim, self.revision = edited, next(self.serials)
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
        base, earlier = self.dragging or (starts.draft(self), [])
        path = [*earlier, *drag.path] if acts in ("hold", "looks") else drag.path
        del path[1:-_LONGEST_DRAG]
        self.dragging = None if drag.done else (base, path)
        self.held = acts == "hold" and not drag.done
        before, axes = base if acts == "hold" else self, np.array(drag.axes)
        pixel = drag.pixel * self.view.radius
        # Finer digits than a hundredth of a pixel are noise, which the inspector would show.
        digits = 2 - math.floor(math.log10(pixel))
        points = self.placed(path).round(digits), self.placed(drag.eye)
        gesture = Gesture(*points, axes, pixel, drag.grabbed, drag.adding, drag.done)

        def change(stage: AnyStage) -> None:
            stage.presenter.use(stage, drag.tool, gesture)

        change(draft := starts.draft(before))
        start = before._start_after(draft, None if self.held else drag.tool, change)
        self._adopt(draft, start, self._drags, lasting=True)

    def let_go(self) -> None:
        self.dragging, self.held = None, False

    def look(self, camera: protocol.MoveCamera) -> None:
        self.last_look = camera
        self.aspect, center = camera.aspect, tuple(self.placed(camera.target).tolist())
        moved = {"center": center, "radius": self.view.radius * camera.reach}
        if not self.view.flat:
            moved |= {"tilt": camera.tilt, "turn": camera.turn}
        self.camera = {} if self.view.locked else moved

    def as_seen(self, sim: AnySimulation | None = None, paced: bool = True) -> AnySimulation:
        """A copy of the simulation, whose view is what the viewer sees."""
        sim = sim.copy() if sim else self.unsteered()
        display = differences(self.display, self.presenter.display_model())
        fields: dict[str, Any] = dict(self.seen) | {"display": display}
        fields["title"] = self.work.document.title or self.view.title
        if paced:
            fields |= {"paused": not self.playing, "rate": self.rate}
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
        self.timeline.add(
            Snapshot(self.sim.copy(), self.trails, self.baseline, self.last_reading, self._steering)
        )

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
        self.last_reading, self._steering = past.last_reading, past.steering
        self.stop_steering()
        self.presenter.fit(self)
