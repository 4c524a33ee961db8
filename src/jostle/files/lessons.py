"""The lessons that come with jostle, and the check that any lesson suits its scene."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jostle.core.errors import InputError, unknown
from jostle.core.events import Watch
from jostle.core.lesson import Lesson
from jostle.core.observables import Typed
from jostle.view import knobs
from jostle.view.columns import columns, given_to_formulas
from jostle.view.controls import describe
from jostle.view.stage import AnyStage

Place = tuple[str | int, ...]  # keys, from the top of a scene file

_FOLDER = Path(__file__).parents[1] / "lessons"
_ORDER = "kepler orbit coulomb friction pendulum cyclotron boyle diffusion overtones cooling olbers"
BUILT_IN = {f"lessons/{name}": _FOLDER / f"{name}.toml" for name in _ORDER.split()}


def _among(what: str, name: str, known: Iterable[str]) -> None:
    if name not in (names := list(known)):
        raise unknown(what, name, names)


def _set(stage: AnyStage, lesson: Lesson, name: str, value: Any) -> None:
    sim = stage.sim
    if name in lesson.knobs:
        knobs.turned(lesson, name, value)
    elif part := next((p for p in (stage.display, sim.setup) if p and name in p.declared()), None):
        part.changed({name: value})
    else:
        sim.copy().set(**{name: value})


def _unused(name: str, taken: Iterable[str]) -> None:
    if name in taken or not name.isidentifier():
        raise InputError(f"A knob can't be called {name!r}. Choose one word that isn't in use.")


def checks(stage: AnyStage, lesson: Lesson) -> Iterator[tuple[Place, Callable[[], object]]]:
    """Each raises an `InputError` if that part of the stage's lesson is at fault."""
    sim, presenter, preset = stage.sim, stage.presenter, stage.preset
    settings = [*presenter.controls(sim), *presenter.display_controls(stage)]
    settings += describe(sim.setup, sim.units) if sim.setup else []
    names, keys = [each.name for each in settings], [each.key for each in columns(stage)]
    titles = [each.title for each in (*presenter.charts, *(preset.charts if preset else ()))]
    if lesson.charts:
        plots: tuple[Any, ...] = (
            *presenter.plots(sim),
            *presenter.gauges(stage),
            *(preset.plots(sim) if preset else ()),
        )
        titles += [*stage.view.measure, *(each.title for each in plots)]
    formula = partial(Typed, sim=sim, given=given_to_formulas(stage))

    for name in lesson.knobs:
        taken = [*names, *sim.parameters.declared(), *sim.measurements, *stage.view.measure]
        yield ("knobs", name), partial(_unused, name, [*taken, "t", "time", "stopwatch"])
    for name, text in lesson.start.items():
        yield ("start", name), partial(knobs.assign, sim.copy(), {name: text}, knobs.values(lesson))
    lists: Mapping[str, tuple[str, list[str]]] = {
        "controls": ("control", [*lesson.knobs, *names]),
        "tools": ("tool", [tool.name for tool in presenter.tools]),
        "charts": ("chart", titles),
        "columns": ("column", keys),
    }
    for part, (what, known) in lists.items():
        yield from (((part,), partial(_among, what, n, known)) for n in getattr(lesson, part) or ())
    for part in ("labels", "theory"):
        yield from (((part, n), partial(_among, "column", n, keys)) for n in getattr(lesson, part))
    yield from ((("theory", name), partial(formula, text)) for name, text in lesson.theory.items())
    for k, step in enumerate(lesson.steps):
        for name, value in step.set.items():
            yield ("steps", k, "set", name), partial(_set, stage, lesson, name, value)
        if isinstance(step.run, str):
            yield ("steps", k, "run"), partial(Watch, step.run, sim)
        if step.goal:
            yield ("steps", k, "goal"), partial(formula, step.goal)
        for axis, name in step.plot or ():
            yield ("steps", k, "plot", axis), partial(_among, "column", name, keys)
