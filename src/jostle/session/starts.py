"""The start that a viewer has made, which Reset goes back to."""

import copy
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from jostle import files
from jostle.core.errors import InputError, warn, warnings_to
from jostle.core.simulation import AnySimulation
from jostle.files import lessons
from jostle.files.recipes import differences
from jostle.view import knobs
from jostle.view.presenter import framing
from jostle.view.stage import AnyStage

S = TypeVar("S", bound=AnyStage)
Change = Callable[[AnyStage], None]


def draft(stage: S, sim: AnySimulation | None = None) -> S:
    """A copy to change."""
    other = copy.copy(stage)
    other.sim = (sim or stage.sim).copy()
    return other


def with_settings(
    stage: AnyStage, start: AnySimulation, now: AnySimulation, owed: Iterable[str]
) -> AnySimulation:
    """The `owed` parameters are set even if their values are the same."""
    again, settings = draft(stage, start), differences(now.parameters, start.parameters)
    settings |= {name: getattr(now.parameters, name) for name in owed}
    try:
        again.sim.set(**settings)
    except InputError:  # A rewind may have taken the run back to before the start was made.
        for name, value in settings.items():
            try:
                stage.presenter.change(again, name, value)
            except InputError as error:
                warn(f"One of your settings doesn't suit the start, and was left out. {error}")
    return again.sim


def after_edit(
    start: AnySimulation,
    before: AnyStage,
    edited: AnySimulation,
    what: str,
    change: Change,
    owed: Iterable[str],
) -> AnySimulation:
    """`change`, named `what`, has been made in mid-run."""
    presenter = before.presenter
    with warnings_to(lambda text: None):
        if what in presenter.repeated:
            with suppress(InputError):
                change(again := draft(before, with_settings(before, start, before.sim, owed)))
                return again.sim
        return presenter.as_start(edited.copy(), with_settings(before, start, edited, owed))


def rebuilt(stage: AnyStage, own: AnySimulation, setup: Any, chosen: Iterable[str]) -> AnyStage:
    """The preset with another setup, and with all that the viewer did to make `own` of it."""
    origin = own.origin
    assert origin is not None
    fresh = draft(stage, origin.preset.create(dict(setup)))
    fresh.view, built = framing(fresh.sim), fresh.sim.parameters  # A new count may mean a new size.
    settings = differences(own.parameters, origin.built)
    if origin.edited or settings.keys() - {c.name for c in stage.presenter.controls(own)}:
        stage.presenter.carry_over(fresh, own, origin.preset.create(dict(origin.setup)))
    settings |= {name: getattr(own.parameters, name) for name in chosen}
    carried = {*differences(fresh.sim.parameters, built), *stage.presenter.carried}
    fresh.sim.set(**{name: value for name, value in settings.items() if name not in carried})
    return fresh


def attached_to(sim: AnySimulation) -> AnySimulation:
    """The start that was saved with a run, or else the run itself."""
    if content := sim.view.attached.get("start"):
        try:
            if type(start := files.receive({"start.npz": content}, {})) is type(sim):
                return start
        except InputError as error:
            warn(f"Reset goes back only to the moment that was saved. {error}")
    return sim


def for_a_class(sim: AnySimulation, link: str = "") -> AnySimulation:
    """The pupils' copy. A lesson begins at its start, wherever its teacher had got to."""
    if sim.view.lesson:
        view, start = sim.view.model_copy(update={"knobs": {}, "attached": {}}), attached_to(sim)
        sim = start.copy() if start.time else knobs.begin(start, view)
        sim.view = view
    return lessons.for_pupils(sim, link)
