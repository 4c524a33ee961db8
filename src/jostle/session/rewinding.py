"""A stage that can go back: to before an edit, or to an earlier moment."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from jostle.core.framing import View
from jostle.core.parameters import Slider
from jostle.core.quantities import Conserved
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Integers
from jostle.session import starts, watching
from jostle.session.limits import Limits
from jostle.session.past import Snapshot, Timeline, Undos
from jostle.session.work import Work
from jostle.view.presenter import presenter_of
from jostle.view.stage import AnyStage
from jostle.view.trails import Trails


@dataclass(frozen=True)
class Made:
    """What a viewer has made of an experiment, beyond what any stage has."""

    work: Work
    original: AnySimulation  # as it was opened
    start: AnySimulation  # what the viewer has made of that by hand
    first: AnySimulation  # what this run began with: `start`, with the settings of that time
    revision: int = 0
    own_start: bool = False
    untouched: bool = True  # whether only time has changed the run since `first`
    run: object = None  # another at each new beginning
    baseline: Conserved | None = None
    last_reading: int = 0
    peaks: Mapping[str, float] = field(default_factory=dict)  # of the gauges
    # A slider keeps its first range, or it would slip from under the hand.
    sliders: Mapping[str, Slider | None] = field(default_factory=dict)
    # Parameters that act even with no change of value: those set, and those that `start` lacks.
    reapplied: frozenset[str] = frozenset()
    owed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Checkpoint:
    """All that an undo brings back. The camera and the display stay as the viewer has them."""

    sim: AnySimulation
    view: View
    trails: Trails
    selection: Integers
    made: Made


class Rewindable(AnyStage):
    made: Made
    timeline: Timeline
    _limits: Limits
    _steering = False

    def note(self, **changes: Any) -> None:
        self.made = replace(self.made, **changes)

    def unsteered(self) -> AnySimulation:
        """A copy with no hand on the controls, since none will be there when it is returned to."""
        stage = starts.draft(self)
        if self._steering:
            self.presenter.steer(stage, 0, 0)
        return stage.sim

    def steer(self, right: float, up: float) -> None:
        self.presenter.steer(stage := starts.draft(self), right, up)
        self.sim, self._steering = stage.sim, bool(right or up)
        self.note(untouched=False)

    def stop_steering(self) -> None:
        self.sim, self._steering = self.unsteered(), False

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.unsteered(), self.view, self.trails, self.selection, self.made)

    @contextmanager
    def _undoable(self, subject: object = None, lasting: bool = False) -> Iterator[None]:
        everything, before, sim = vars(self).copy(), self._checkpoint(), self.sim.copy()
        try:
            yield
        except BaseException:
            vars(self).update(everything)
            raise
        watched = watching.differences(self.view, before.view)
        rewritten = watched or self.view.lesson != before.view.lesson
        if not self.sim.is_as(sim) or self.made.start is not before.made.start or rewritten:
            self.undos.note(before, self.timeline.snapshots[-1].size, subject, lasting)

    def forget_undos(self) -> None:
        self.undos: Undos[Checkpoint] = Undos(self._limits.past, self.clock)

    def undo(self, back: bool = True) -> None:
        kept = self.undos.step(self._checkpoint(), back)
        if kept.made.original is not self.made.original:
            self.display = presenter_of(kept.sim).display_model.of(kept.view.display)
        if kept.made.run is not self.made.run:
            self.timeline.snapshots = []
        self.sim, self.view, self.trails = kept.sim.copy(), kept.view, kept.trails
        self.selection, self.made, self.mark, self._steering = (
            kept.selection,
            kept.made,
            None,
            False,
        )
        self.presenter.fit(self)
        self.remember()

    def step(self) -> None:
        self.sim.step()
        self.sample_trails()
        self.remember()

    def remember(self) -> None:
        """Keep this moment for the scrubber."""
        self.timeline.add(
            Snapshot(
                self.sim.copy(),
                self.trails,
                self.made.baseline,
                self.made.last_reading,
                self._steering,
            )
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
        self.sim, self.trails, self._steering = past.sim.copy(), past.trails, past.steering
        self.note(baseline=past.baseline, last_reading=past.last_reading)
        self.stop_steering()
        self.presenter.fit(self)
