"""One viewer's experiment: what is open, how it plays, and its settings."""

import itertools
import math
from dataclasses import replace
from typing import Any

from jostle.core.events import Watch
from jostle.core.framing import View
from jostle.core.parameters import CONSTANTS, Parameters, Slider
from jostle.core.simulation import AnySimulation
from jostle.files import lessons
from jostle.files.notebooks import Notebook
from jostle.files.recipes import differences
from jostle.session import protocol, starts, watching
from jostle.session.editing import Editable
from jostle.session.limits import OWN_MACHINE, Limits
from jostle.session.past import Timeline
from jostle.session.rewinding import Made
from jostle.session.sections import Crossings
from jostle.session.stopwatch import Stopwatch
from jostle.session.work import Work
from jostle.view import knobs
from jostle.view.controls import Control, describe, with_slider
from jostle.view.layers import Lines, Scene
from jostle.view.presets import Notes
from jostle.view.stage import NO_THEORY, AnyStage, Clock
from jostle.view.typing_in import Entry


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


class Playback(Editable):
    def __init__(
        self,
        sim: AnySimulation,
        limits: Limits = OWN_MACHINE,
        clock: Clock = AnyStage.clock,
        document: protocol.Document | None = None,
    ) -> None:
        self._limits, self.clock, self.timeline = limits, clock, Timeline(limits.past)
        self.forget_undos()
        self.crossings = Crossings()
        self.serials, self.playing, self.notebook_so_far = itertools.count(1), True, ""
        self._open(sim, Work(document or protocol.Document("")))

    def _open(self, sim: AnySimulation, work: Work) -> None:
        original = self._limits.admit(sim).copy()
        super().__init__(original)
        sliders = {control.name: control.slider for control in self.presenter.controls(original)}
        self.made = Made(work, original, starts.attached_to(original), original, sliders=sliders)
        self.view = self.view.model_copy(update={"attached": {}})
        self.notebook: Notebook | None = None  # as the page last sent it
        self.last_look: protocol.MoveCamera | None = None
        self.playing, self.rate = self.playing and not self.view.paused, self.view.rate
        self.lesson_step: int | None = None
        self.shows_theory = not (self.view.lesson and self.view.lesson.hide_theory)
        self._begin(original)

    def _begin(self, first: AnySimulation) -> None:
        baseline = first.conserved()
        self.note(first=first, baseline=baseline, untouched=True, run=object())
        self.note(last_reading=0, peaks={})
        self.sim, self._steering, self.stopwatch = first.copy(), False, Stopwatch()
        self.errand: float | str | None = None  # the time or the event that a lesson runs to
        self.let_go()
        self.selection, self.timeline.snapshots = self.selection[:0], []
        self.presenter.fit(self)
        self.restart_trails()
        self.remember()

    @property
    def notes(self) -> Notes:
        notes = super().notes
        return replace(notes, title=self.made.work.document.title or notes.title)

    @property
    def identity(self) -> str:
        """Of its lesson, if it has one."""
        (sim := self.sim.copy()).view = self.view
        return lessons.identity(sim)

    @property
    def personal(self) -> bool:
        """Whether the pupil's unknowns shape the start."""
        return knobs.in_play(self.view, self.made.start)

    def scene(self) -> Scene:
        scene = super().scene()
        if self.personal:  # A colour bar's end may be the unknown itself.
            scene = replace(scene, legends=[each for each in scene.legends if each.high is None])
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

    def open(self, sim: AnySimulation, work: Work | None = None) -> None:
        """Put another simulation in this one's place."""
        with self._undoable():
            self._open(sim, work or self.made.work)
            self.revise()

    def restore_defaults(self) -> None:
        self.open(self.made.original)

    def restarted(self) -> AnySimulation:
        """The viewer's start, with the parameters as they are now."""
        return starts.with_settings(self, self.made.start, self.unsteered(), self.made.owed)

    def reset(self) -> None:
        first = self.restarted()
        with self._undoable():
            self._begin(first)

    def _settings(self) -> list[Parameters]:
        setup = [self.sim.origin.setup] if self.sim.origin else []
        return [*setup, self.sim.parameters, self.display]

    def controls(self) -> list[Control]:
        origin = self.made.original.origin
        setup = describe(origin.setup, self.sim.units) if origin and self.sim.origin else []
        own = self.presenter.controls(self.sim)
        sliders = {c.name: _steady(self.made.sliders.get(c.name), c, self.sim) for c in own}
        self.note(sliders=sliders)
        own = [with_slider(c, sliders[c.name]) for c in own]
        turned = knobs.controls(self.view.lesson, self.sim)
        hidden = {name.partition("[")[0] for name in knobs.secret(self.view.lesson, self.sim)}
        own = [c for c in own if c.name not in hidden]
        return [*turned, *setup, *self.presenter.display_controls(self), *own]

    def values(self) -> dict[str, Any]:
        return {
            k: v
            for part in reversed(self._settings())
            for k, v in part.model_dump(mode="json").items()
        } | knobs.shown(self.view)

    def write(self, old: Entry | None, new: Entry | None) -> None:
        if (kind := next((each.kind for each in (new, old) if each), "")) in watching.KINDS:
            self.set(kind, watching.written(self.view, kind, old, new))
        else:
            self.edit(lambda stage: stage.presenter.write(stage, old, new), what=None)

    def advance_to(
        self, target: float, seconds: float = math.inf, *rest: Any, **named: Any
    ) -> bool:
        event = self.errand if isinstance(self.errand, str) else self.view.event
        if event != (self.watch.event if self.watch else ""):
            self.watch = Watch(event, self.sim, stored=True) if event else None
        if self.view.section:
            deadline = self.clock() + seconds / 2
            reached = self.crossings.follow(self, target, lambda: self.clock() > deadline)
            return super().advance_to(reached, seconds, *rest, **named) and reached == target
        return super().advance_to(target, seconds, *rest, **named)

    @property
    def mappable(self) -> bool:
        lesson = self.view.lesson
        kept_back = self.personal or (lesson and lesson.controls is not None and not self.view.map)
        return not kept_back and bool(self.presenter.map_color(self.made.start))

    def begin_at(self, start: AnySimulation, by_hand: bool, event: str) -> None:
        """Make that the start, and play it, as far as any `event`."""
        with self._undoable():
            self.revise(start=start, own_start=self.made.own_start or by_hand, owed=frozenset())
            self._begin(start)
        self.playing, self.errand = True, event or None

    def set_view(self, view: View) -> None:
        with self._undoable():
            self.view = view
            self.revise()

    def turn(self, view: View, name: str | None = None) -> None:
        """Start again as that view's lesson says. `name` is the knob that was turned."""
        start = knobs.begin(self.restarted(), view)
        fitted = self.presenter.default_view(start)  # The viewer can't move a locked camera.
        frame = {"center": fitted.center, "radius": fitted.radius} if self.view.locked else {}
        with self._undoable(name):
            self.view = view.model_copy(update=frame)
            self.revise(start=self._limits.admit(start), owed=frozenset())
            self.playing = False
            self._begin(start)

    def name_pupil(self, name: str) -> None:
        self.view, revision = self.view.model_copy(update={"pupil": name}), self.made.revision
        if self.personal:
            self.turn(self.view)
            self.note(revision=revision)
        self.forget_undos()  # They would bring another's unknowns back.

    def set(self, name: str, value: Any) -> None:
        origin, lesson = self.sim.origin, self.view.lesson
        if watching.is_meant(name, value):
            self.set_view(watching.changed(self, name, value))
        elif lesson and name in lesson.knobs:
            self.turn(knobs.turned(self.view, name, value), name)
        elif name in type(self.display).model_fields:
            display = self.display.changed({name: value})
            self.display = self.presenter.checked_display(self.sim, display)
            self.presenter.fit(self)
        elif not (origin and name in type(origin.setup).model_fields):
            self._set_parameter(name, value)
        elif (setup := origin.setup.changed({name: value})) != origin.setup:
            fresh = starts.rebuilt(self, self.restarted(), setup, self.made.reapplied)
            with self._undoable(name):
                kept = ("title", "summary", "lesson", "knobs", "pupil", *watching.KINDS)
                self.view = fresh.view.model_copy(update={k: getattr(self.view, k) for k in kept})
                self.revise(start=self._limits.admit(fresh.sim), owed=frozenset())
                self.display = fresh.display
                self._begin(self.made.start)

    def _set_parameter(self, name: str, value: Any) -> None:
        self.edit(lambda stage: stage.presenter.change(stage, name, value), name, what=None)
        if name in self.sim.reapplied_parameters:  # It may act with no change of its value.
            self.note(reapplied=self.made.reapplied | {name}, owed=self.made.owed | {name})

    def look(self, camera: protocol.MoveCamera) -> None:
        self.last_look = camera
        self.aspect, center = camera.aspect, tuple(self.placed(camera.target).tolist())
        moved = {"center": center, "radius": self.view.radius * camera.reach}
        if not self.view.flat:
            moved |= {"tilt": camera.tilt, "turn": camera.turn}
        self.camera = {} if self.view.locked else moved

    def as_seen(self, sim: AnySimulation | None = None, paced: bool = True) -> AnySimulation:
        """A copy of the simulation, whose view is what the viewer sees.

        A pupil's unknowns never leave the lab, so it is then the start that anyone would have.
        """
        sim, seen = (
            sim.copy() if sim else self.unsteered(),
            self.seen.model_copy(update={"pupil": ""}),
        )
        if self.personal:
            sim = knobs.begin(self.restarted(), seen)
        display = differences(self.display, self.presenter.display_model())
        fields: dict[str, Any] = dict(seen) | {"display": display}
        fields["title"] = self.made.work.document.title or self.view.title
        if seen.lesson:  # Its title may change, and its identity must not.
            fields["lesson"] = seen.lesson.model_copy(update={"id": self.identity})
        if paced:
            fields |= {"paused": not self.playing, "rate": self.rate}
        always = ("center", "radius", "speed", "trail", "display", "flat", "tilt")
        sim.view = View(
            **{k: v for k, v in fields.items() if k in always or v != getattr(View(), k)}
        )
        return sim
