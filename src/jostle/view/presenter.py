"""A simulation's scene, tools, charts and inspector, kept apart from its physics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from jostle.core.errors import InputError, unknown, warn
from jostle.core.framing import View
from jostle.core.parameters import Parameters
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats
from jostle.view.charts import Figure, Gauges, Plot, TimeChart
from jostle.view.controls import Control, Setting, describe
from jostle.view.inspector import Action, Fact, Inspector
from jostle.view.layers import Scene, Tracks
from jostle.view.presets import Notes
from jostle.view.tools import Gesture, Tool
from jostle.view.typing_in import Entry, Form, set_with_new_constants

if TYPE_CHECKING:
    from jostle.view.stage import Stage

_MOST_FEATURED = 6
Sim = TypeVar("Sim", bound=AnySimulation)


class Presenter(ABC, Generic[Sim]):
    """One instance serves every viewer, so it keeps nothing: a viewer's choices are on the stage.

    The methods from `pick` on are given a copy of the stage to change, which is kept only if they
    return. The others change nothing. docs/extending.md has the whole contract.
    """

    notes: ClassVar[Notes]  # by default, from its docstring
    gallery_order: ClassVar[int] = 100
    display_model: ClassVar[type[Parameters]] = Parameters  # a viewer's choices; `stage.display`
    charts: ClassVar[tuple[TimeChart, ...]] = ()
    tools: ClassVar[tuple[Tool, ...]] = ()
    audible: ClassVar[bool] = False  # whether it has a `sound`
    steerable: ClassVar[bool] = False  # whether the arrow keys and a held finger `steer` it
    wanders: ClassVar[bool] = False  # whether its `position`s may leave the first view
    includes: ClassVar[bool] = False  # whether it can `include` a file's contents
    carried: ClassVar[tuple[str, ...]] = ()  # parameters that are left to `carry_over`
    addressed: ClassVar[tuple[str, ...]] = ()  # parameters with no control that go in its address
    # An edit in mid-run makes a new start, by `as_start`, but for these tools, actions and values.
    repeated: ClassVar[frozenset[str]] = frozenset()  # are done to the start as well
    passing: ClassVar[frozenset[str]] = frozenset()  # leave the start alone

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "notes" not in vars(cls) and (cls.__doc__ or not hasattr(cls, "notes")):
            cls.notes = Notes.of(cls)

    @abstractmethod
    def default_view(self, sim: Sim) -> View:
        """A framing and a pace that suit the present state."""

    def view_of_a_run(self, moments: Sequence[Sim]) -> View:
        """For a film, if `wanders`: one that takes in all of these, the first being its start."""
        return self.default_view(moments[0])

    @abstractmethod
    def scene(self, stage: Stage[Sim]) -> Scene: ...

    def add_overlays(self, stage: Stage[Sim], scene: Scene) -> Scene:
        """Add what goes under or over the whole, trails and theory too."""
        return scene

    def tracks(self, stage: Stage[Sim]) -> Tracks | None:
        """The points that leave trails, where the display extends `TrailDisplay`."""
        return None

    def controls(self, sim: Sim) -> list[Control]:
        return describe(sim.parameters, sim.units)

    def forms(self, sim: Sim) -> list[Form]:
        """What can be typed in, beside measurements and an event."""
        return []

    def entries(self, sim: Sim) -> list[Entry]:
        return []

    def examples(self, sim: Sim) -> tuple[str, str]:
        """Of a measurement's formula, and of an event's."""
        return f"2*{next(iter(sim.measurements))}", "t > 10"

    def date(self, sim: Sim) -> str:
        """For the clock, where it has a calendar."""
        return ""

    def display_controls(self, stage: Stage[Sim]) -> list[Control]:
        return describe(stage.display, stage.sim.units)

    def checked_display(self, sim: Sim, display: Any) -> Any:
        """Refuses display settings that don't suit this state."""
        return display

    def view_for_a_table(self, sim: Sim) -> View:
        """Its view, for when it is rebuilt from its `table` or `arguments`, which have no ids."""
        return sim.view

    def probes(self, sim: Sim, measured: dict[str, float]) -> dict[str, float]:
        """What its `charts` need beyond the measurements."""
        return {}

    def withdrawn(self, sim: Sim) -> dict[str, str]:
        """By the titles of its charts and plots, why their theory doesn't hold."""
        return {}

    def idle(self, sim: Sim) -> set[str]:
        """The parameters that have no effect on this state, and so upset no preset's theory."""
        return set()

    def map_color(self, sim: Sim) -> str:
        """The formula that its first map shows, if it is small enough to have one."""
        return ""

    def map_settings(self, sim: Sim) -> list[Setting]:
        """What a map may vary beside its controls, as `Simulation.adjust` takes them."""
        return []

    def present_values(self, sim: Sim) -> dict[str, float]:
        """For the controls of parameters that the run has left behind."""
        return {}

    def plots(self, sim: Sim) -> list[Plot]:
        return []

    def figures(self, sim: Sim) -> list[Figure]:
        return []

    def gauges(self, stage: Stage[Sim]) -> list[Gauges]:
        return []

    def sound(self, sim: Sim) -> Floats:
        """Samples from -1 to 1, at 44,100 a second."""
        raise InputError(f"{type(sim).__name__} makes no sound.")

    def actions(self, stage: Stage[Sim]) -> list[Action]:
        """Those that need no selection."""
        return []

    def inspect(self, stage: Stage[Sim]) -> Inspector | None:
        return None

    def selected(self, stage: Stage[Sim]) -> Sim:
        """The selection, as a simulation of its own."""
        raise InputError("Nothing is selected.")

    def pick(self, stage: Stage[Sim], point: int | None, adding: bool) -> None:
        """A click on the point with this id, or on nothing."""

    def change(self, stage: Stage[Sim], name: str, value: Any) -> None:
        """Set a parameter."""
        set_with_new_constants(stage.sim, {name: value})

    def describe(self, sim: Sim) -> str:
        """A sentence on what the scene shows, for a screen reader."""
        return ""

    def instruments(self, stage: Stage[Sim]) -> list[Fact]:
        """What a tool such as a ruler reads, for the notebook. NaN while it isn't in use."""
        return []

    def write(self, stage: Stage[Sim], old: Entry | None, new: Entry | None) -> None:
        """Add, change or remove an entry of one of its `forms`."""

    def use(self, stage: Stage[Sim], tool: str, gesture: Gesture) -> None:
        """Apply one of the `tools`."""

    def choose(self, stage: Stage[Sim], tile: int) -> None:
        """A click on a tile of its `gauges`."""
        raise InputError(f"{type(stage.sim).__name__} has nothing to choose.")

    def steer(self, stage: Stage[Sim], right: float, up: float) -> None:
        """Each from -1 to 1."""
        raise InputError(f"{type(stage.sim).__name__} can't be steered.")

    def act(self, stage: Stage[Sim], action: str) -> None:
        raise unknown("action", action, [each.name for each in self.actions(stage)])

    def edit(self, stage: Stage[Sim], name: str, value: Any) -> None:
        """Change one of the inspector's values."""
        raise InputError("Nothing is selected.")

    def include(self, stage: Stage[Sim], other: Any) -> None:
        raise InputError(f"Nothing can be imported into a {type(stage.sim).__name__}.")

    def as_start(self, edited: Sim, start: Sim) -> Sim:
        """A state that was edited in mid-run, as a start. It may change the old `start`."""
        return edited

    def carry_over(self, stage: Stage[Sim], own: Sim, built: Sim) -> None:
        """Do to the stage, a preset's new start, what made `own` of the one `built` before."""
        if own.origin and own.origin.edited:
            warn("The new start is without your edits. Undo brings them back.")

    def fit(self, stage: Stage[Sim]) -> None:
        """Bring the view into line with a state that has been edited or returned to."""


@singledispatch
def presenter_of(sim: Any) -> Presenter[Any]:
    """The one that a `Plugin` pairs with its class, or with a base of that."""
    raise InputError(f"{type(sim).__name__} has no presenter to show it. Give it a Plugin.")


def _featured(sim: AnySimulation, usual: Sequence[str]) -> tuple[str, ...]:
    """Of someone's own scene: its constants, and the settings that it has switched on."""
    p, idle = sim.parameters, presenter_of(sim).idle(sim)
    numbers = [c.name for c in describe(p, sim.units) if c.kind in ("number", "vector")]
    plain = sim.parameters_model.of(p.model_dump(include={"units"}))
    own = [name for name in numbers if getattr(p, name) != getattr(plain, name, None)]
    on = [*(p.model_extra or ()), *(name for name in own if getattr(p, name) and name not in idle)]
    rest = [name for name in usual if name not in p.declared() or not on]
    return (*dict.fromkeys(on[:_MOST_FEATURED] + rest),)


def framing(sim: AnySimulation) -> View:
    """The view to open with."""
    chosen = {name: getattr(sim.view, name) for name in sim.view.model_fields_set}
    usual = presenter_of(sim).default_view(sim)
    if not (sim.origin or "featured" in chosen) and (sim.view.title or sim.parameters.model_extra):
        chosen["featured"] = _featured(sim, usual.featured)
    return usual.model_copy(update=chosen)
