"""Runs a grid of parameters, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import prod
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from jostle import files
from jostle.core.ensembles import Columns, Task, checked_accuracy, point_of
from jostle.core.errors import AmbiguousError, InputError, warnings_to
from jostle.core.formulas.constants import number
from jostle.core.observables import Observable
from jostle.core.simulation import AnySimulation, Simulation
from jostle.core.validation import Integers, span
from jostle.sweeps import results
from jostle.sweeps.journal import Journal
from jostle.sweeps.points import Maker, call_with, is_a_part
from jostle.sweeps.sharing import Sharing

if TYPE_CHECKING:
    import xarray

MOST_POINTS = 1_000_000
_LEAST_TOGETHER = 32  # Fewer gain little, and keep the very bits of single runs.
Source = str | os.PathLike[str] | AnySimulation | Callable[..., AnySimulation]


def _source(source: Source) -> partial[AnySimulation]:
    if isinstance(source, Simulation):
        return partial(files.receive, {"simulation.npz": files.encoded(".npz", source.save)})
    if isinstance(source, str | os.PathLike):
        return files.portable(os.fspath(source))
    if callable(source):
        return partial(call_with, source)
    raise InputError("The source must be a preset's name, a file, a simulation or a function.")


def _grid(vary: Mapping[str, Iterable[Any]], fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not isinstance(vary, Mapping) or not vary:
        raise InputError('vary gives the values of each parameter, as in {"G": [1, 2]}.')
    grid = {}
    for name, values in vary.items():
        if name in fixed:
            raise InputError(f"{name} is both varied and set.")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The values of {name} must be a list; got {values!r}.")
        grid[name] = results.plain_values(name, values, MOST_POINTS)
    if (count := prod(map(len, grid.values()))) > MOST_POINTS:
        raise InputError(f"That grid has {count:,} points; the most is {MOST_POINTS:,}.")
    return grid


def _first(maker: Maker, point: Mapping[str, Any]) -> AnySimulation | None:
    """A misspelt name, or a table with no units, would fail every point, and not just one."""
    try:
        return maker(point)
    except InputError as error:
        parts = [part for name in (*maker.fixed, *point) for part in (name, *name.rsplit(".", 1))]
        if isinstance(error, AmbiguousError) or error.unknown_name in (
            *parts,
            *maker.source.args[:1],
        ):
            raise
    except Exception:
        pass
    return None


def _with_accuracy(task: Task, maker: Maker, point: Mapping[str, Any]) -> tuple[Task, Maker]:
    """The name is the source's own, if that takes it."""
    if "accuracy" not in maker.fixed:
        return task, maker
    with suppress(Exception), warnings_to(lambda text: None):
        maker(point)
        return task, maker
    rest = dict(maker.fixed)
    accuracy, maker = checked_accuracy(rest.pop("accuracy")), replace(maker, fixed=rest)
    return replace(task, make=maker, accuracy=accuracy), maker


def sweep(
    source: Source,
    vary: Mapping[str, Iterable[Any]],
    until: float,
    scheduler: str | None = None,
    *,
    workers: int | None = None,
    event: Observable | None = None,
    measure: Mapping[str, Observable] | None = None,
    **parameters: Any,
) -> xarray.Dataset:
    """The measurements at time `until`, with a dimension for each parameter in `vary`.

    `source` is a preset's name, a file, a simulation, or a function from the parameters to one.
    Other `parameters` are the same at every point. `scheduler` is a Dask scheduler's address;
    without it, `workers` processes here share the points. A point that fails has NaN for its
    measurements and its cause in ``error``. After an interruption, the same call goes on.

    With an `event`, each run stops there, and ``time`` and ``happened`` say when and whether.
    `measure` adds quantities of your own by name, each a formula or a function of the simulation.
    Many points of a small scene of bodies run as an `ensemble`, which takes its ``accuracy``.
    """
    data, journal = journaled(source, vary, until, (scheduler, workers), parameters, event, measure)
    journal.discard()
    return data


def journaled(
    source: Source,
    vary: Mapping[str, Iterable[Any]],
    until: float,
    cluster: tuple[str | None, int | None],
    parameters: Mapping[str, Any],
    event: Observable | None = None,
    measure: Mapping[str, Observable] | None = None,
) -> tuple[xarray.Dataset, Journal]:
    """As `sweep`. Discard the journal once the results are safe."""
    scheduler, workers = cluster
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise InputError(f"workers must be a whole number from 1; got {workers!r}.")
    # An orbit depends on the masses, so all of the bodies' values are given to each point at once.
    shown, parts = _grid(vary, parameters), [*filter(is_a_part, parameters)]
    grid = shown | {name: [number(name, parameters[name])] for name in parts}
    maker = Maker(_source(source), {k: v for k, v in parameters.items() if k not in parts})
    arrays, shape = {k: np.fromiter(v, object) for k, v in grid.items()}, [*map(len, grid.values())]

    def columns(points: Integers) -> Columns:
        places = np.unravel_index(points, shape)
        return {k: array[each] for (k, array), each in zip(arrays.items(), places, strict=True)}

    def point(k: int) -> dict[str, Any]:
        return point_of(columns(np.array([k])), 0)

    task, count = Task(maker, span(until, "until"), event, measure), prod(shape)
    task, maker = _with_accuracy(task, maker, point(0))
    sim = _first(maker, point(0))
    together = count >= _LEAST_TOGETHER and bool(task.accuracy) and not callable(event)
    for k in (count - 1, count // 2) if together and not (sim and sim.runs_together) else ():
        with warnings_to(lambda text: None):
            sim = sim if sim and sim.runs_together else _first(maker, point(k)) or sim
    if sim:
        replace(task, event="" if callable(event) else event).observers(sim)
    if together := together and sim is not None and sim.runs_together:
        task = replace(task, direct=maker.direct(sim, grid))

    journal, table = Journal(maker, task, grid), results.Table(count)
    for each in journal.finished():
        table.add(*each)
    sharing = Sharing(task, columns, table, journal.add, scheduler, workers and int(workers))
    sharing.run("Sweeping", together, isolated=not together)
    table.warn_of_failures("points", lambda k: ", ".join(f"{n}={v}" for n, v in point(k).items()))
    for name in (measure or {}).keys() - table.columns.keys():
        table.columns[name] = np.full(count, np.nan)
    return results.dataset(shown, table, task.until), journal
