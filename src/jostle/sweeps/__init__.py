"""Runs a grid of parameters, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from numbers import Integral
from typing import TYPE_CHECKING, Any

from jostle import files
from jostle.core import pool, progress
from jostle.core.errors import AmbiguousError, InputError, SimulationError, warn
from jostle.core.observables import Observable
from jostle.core.simulation import AnySimulation, Simulation
from jostle.core.validation import span
from jostle.sweeps import results, runners
from jostle.sweeps.journal import Journal
from jostle.sweeps.points import Outcome, Task, call_with, observers

if TYPE_CHECKING:
    import xarray

MOST_POINTS = 1_000_000
Source = str | os.PathLike[str] | AnySimulation | Callable[..., AnySimulation]


def _maker(source: Source) -> partial[AnySimulation]:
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


def _refuse_unknown_names(task: Task, first: Mapping[str, Any]) -> None:
    """A misspelt name, or a table with no units, would fail every point, and not just one."""
    try:
        sim = task.make({**task.fixed, **first})
    except InputError as error:
        if isinstance(error, AmbiguousError):
            raise
        if error.unknown_name in (*task.fixed, *first, *task.make.args[:1]):
            raise
    except Exception:
        return
    else:
        formulas = (
            {k: v for k, v in task.measure.items() if not callable(v)}
            if isinstance(task.measure, Mapping)
            else task.measure
        )
        observers(
            replace(task, event="" if callable(task.event) else task.event, measure=formulas), sim
        )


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
    grid, task = (
        _grid(vary, parameters),
        Task(_maker(source), parameters, span(until, "until"), event, measure),
    )
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    _refuse_unknown_names(task, points[0])
    journal = Journal(task, grid)
    outcomes: dict[int, Outcome] = journal.finished()
    waiting = {k: point for k, point in enumerate(points) if k not in outcomes}
    if scheduler is None:
        running = runners.here(task, waiting, int(workers or pool.threads()))
    else:
        running = runners.on_cluster(task, waiting, scheduler)
    with closing(running), progress.bar("Sweeping", len(waiting)) as bar:
        for k, outcome in running:
            outcomes[k] = outcome
            journal.add(k, outcome)
            bar.update()
    if len(outcomes) < len(points):
        raise SimulationError("The sweep stopped early. Run it again to go on.")

    in_order = [outcomes[k] for k in range(len(points))]
    if failed := [k for k, outcome in enumerate(in_order) if outcome.error]:
        where = ", ".join(f"{name}={value}" for name, value in points[failed[0]].items())
        warn(
            f"{len(failed)} of {len(points)} points failed. At {where}: {in_order[failed[0]].error}"
        )
    return results.dataset(grid, in_order, task.until), journal
