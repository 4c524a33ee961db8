"""What a viewer can do to a simulation by hand."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jostle.core.controls import Control
from jostle.core.errors import InputError, unknown
from jostle.core.scene import Scene
from jostle.core.tools import Gesture

if TYPE_CHECKING:
    from jostle.core.simulation import AnySimulation
    from jostle.core.stage import Stage


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    help: str
    key: str = ""  # as the browser names it


@dataclass(frozen=True)
class Fact:
    label: str
    value: float
    unit: str = ""


@dataclass(frozen=True)
class Facts:
    title: str
    rows: list[Fact]


@dataclass(frozen=True)
class Inspector:
    """What is selected: the properties that can be edited, and what follows from them."""

    title: str
    controls: list[Control]
    values: dict[str, bool | float | str | None]
    facts: list[Facts]
    actions: list[Action]


class Editor:
    """Its methods change a copy of the stage, which is kept only if they succeed.

    This one has no selection. It hands clicks and drags to the simulation.
    """

    includes = False  # whether a file's contents can be added to a running scene

    def pick(self, stage: Stage, point: int | None, adding: bool) -> None:
        """A click on the point with this id, or on nothing."""
        if point is not None:
            stage.display = stage.display.changed(stage.sim.pick(point))

    def use(self, stage: Stage, tool: str, gesture: Gesture) -> None:
        stage.sim.use(tool, gesture, stage.display, stage.view)

    def actions(self, stage: Stage) -> list[Action]:
        """Those that need no selection."""
        return []

    def act(self, stage: Stage, action: str) -> None:
        raise unknown("action", action, [])

    def inspect(self, stage: Stage) -> Inspector | None:
        return None

    def edit(self, stage: Stage, name: str, value: Any) -> None:
        """Change one of the inspector's values."""
        raise InputError("Nothing is selected.")

    def selected(self, stage: Stage) -> AnySimulation:
        """The selection, as a simulation of its own."""
        raise InputError("Nothing is selected.")

    def include(self, stage: Stage, other: AnySimulation) -> None:
        raise InputError(f"Nothing can be imported into a {type(stage.sim).__name__}.")

    def fit(self, stage: Stage) -> None:
        """Bring the view into line with a state that has been edited or returned to."""

    def dress(self, stage: Stage, scene: Scene) -> Scene:
        """Add what depends on the camera, the pointer or the selection."""
        return scene
