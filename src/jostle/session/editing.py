"""A stage that a viewer edits by hand, and whose start follows those edits."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.errors import InputError, unknown
from jostle.core.parameters import Parameters
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats
from jostle.session import protocol, starts, watching
from jostle.session.rewinding import Rewindable
from jostle.view.stage import AnyStage
from jostle.view.tools import Gesture

_LONGEST_DRAG = 5000  # points


class Editable(Rewindable):
    serials: Iterator[int]
    # During a drag: the stage that it began on, and its path.
    dragging: "tuple[Editable, list[protocol.Point]] | None" = None
    held = False  # whether that drag holds time still
    _drags = 0

    def revise(self, **changes: Any) -> None:
        """Note a change that its address, or its last save, would not bring back."""
        self.note(revision=next(self.serials), **changes)

    def jump_to(self, sim: AnySimulation) -> None:
        """Go on from another state of the same simulation, which may have been edited."""
        edited = sim.time == self.sim.time and sim.parameters == self.sim.parameters
        is_start = edited or sim.time == self.made.start.time
        self.edit(lambda stage: stage.sim.become(sim), what="" if is_start else None)

    def edit(self, change: starts.Change, subject: object = None, what: str | None = "") -> None:
        """`what` names the edit for the presenter. With None, it leaves the start alone."""
        change(draft := starts.draft(self))
        self._adopt(draft, self._start_after(draft, what, change), subject)

    def _start_after(
        self, draft: AnyStage, what: str | None, change: starts.Change
    ) -> AnySimulation:
        if what is None or draft.sim.is_as(self.sim):
            return self.made.start
        if draft.sim.time == self.made.start.time == self.made.first.time:
            return draft.sim.copy()
        if what in self.presenter.passing:
            return self.made.start
        return starts.after_edit(self.made.start, self, draft.sim, what, change, self.made.owed)

    def _adopt(
        self, draft: AnyStage, start: AnySimulation, subject: object, lasting: bool = False
    ) -> None:
        edited = self._limits.admit(draft.sim)
        taken = {
            *watching.OLDEST,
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
            before, after, baseline = self.sim.conserved(), edited.conserved(), self.made.baseline
            if not (before and baseline):
                baseline = after
            elif after:
                value = baseline.value + (after.value - before.value)
                baseline = replace(baseline, value=value, scale=max(before.scale, after.scale))
            if (old := self.tracks()) and (new := draft.tracks()):
                self.trails = self.trails.after_edit(old, new)
            first = self.made.first
            untouched = self.sim.is_as(first) and edited.time == first.time
            if start is not self.made.start:
                self.note(start=start, own_start=True, peaks={}, owed=frozenset())
            self.revise(
                baseline=baseline, untouched=untouched, first=edited.copy() if untouched else first
            )
            self.sim, self.view = edited, edited.view_after_edit(self.view, self.sim)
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
