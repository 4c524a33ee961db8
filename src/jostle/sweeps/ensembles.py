"""``jostle.ensemble``."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jostle.core.ensembles import ACCURACY, Task, checked_accuracy, point_of
from jostle.core.errors import InputError
from jostle.core.observables import Observable
from jostle.core.simulation import AnySimulation, Simulation
from jostle.core.validation import require_memory, span
from jostle.sweeps.results import Table
from jostle.sweeps.sharing import Sharing

if TYPE_CHECKING:
    import xarray

_KEPT = ("position", "velocity")


def _member(sim: AnySimulation, point: Mapping[str, Any]) -> AnySimulation:
    (member := sim.copy()).adjust({sim.by_id(k) if "." in k else k: v for k, v in point.items()})
    return member


def _columns(varied: Mapping[str, Any]) -> dict[str, Any]:
    columns = {}
    for name, values in varied.items():
        try:
            columns[name] = np.asarray(values)
        except ValueError:
            raise InputError(f"Each member's {name} must have the same shape.") from None
    columns = {name: column for name, column in columns.items() if column.ndim}
    if not columns:
        raise InputError("Give something to vary, with a value for each member, as in G=[1, 2].")
    if len({*map(len, columns.values())}) > 1 or not all(map(len, columns.values())):
        counts = " and ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise InputError(f"Each needs one value for each member, along its first axis; {counts}.")
    return columns


def ensemble(
    sim: AnySimulation,
    /,
    until: float,
    event: Observable | None = None,
    measure: Mapping[str, Observable] | None = None,
    **varied: Any,
) -> xarray.Dataset:
    """Copies of `sim`, each run to time `until` or to its `event`, over the dimension ``member``.

    Each of the `varied` has the member as its first axis: a body array such as ``position``, a
    parameter, a formula's constant, or a name such as ``"Mars.mass"``. A single value is the same
    for all. ``accuracy`` bounds the relative error of each step. A member that fails has NaN, and
    its cause in ``error``. `sim` is left as it is.
    """
    import xarray

    if not isinstance(sim, Simulation):
        raise InputError("An ensemble takes a simulation. Make one with jostle.preset or load.")
    taken = "accuracy" in sim.parameters.declared()  # by a formula's constant
    accuracy = ACCURACY if taken else checked_accuracy(varied.pop("accuracy", ACCURACY))
    columns, end = _columns(varied), span(until, "until")
    count = len(next(iter(columns.values())))
    for name in [name for name in varied if "." in name and name not in columns]:
        columns[name] = np.broadcast_to(varied[name], count)  # An orbit depends on the others.
    shared = {name: value for name, value in varied.items() if name not in columns}
    try:
        base = _member(sim, shared)
    except InputError:  # It may need a parameter that varies, as relativity needs c.
        first = {
            k: v
            for k, v in point_of(columns, 0).items()
            if k.isidentifier() and k not in sim.arrays
        }
        base = _member(sim, shared | first)
    if end < base.time:
        raise InputError(f"The time is already {base.time:g}; it can't go back to {end:g}.")
    kept = [k for k in _KEPT if k in base.arrays]
    each = sum(getattr(base, name).size for name in kept) + len(base.measurements)
    require_memory(8 * count * each, f"The results of {count:,} members")
    direct = {k for k in base.as_arrays(columns) if "." not in k or base.by_id(k) == k}
    task = Task(partial(_member, base), end, event, measure, accuracy, _KEPT, direct)
    # What would fail every member is refused at once: a name, a shape, or a formula.
    task.observers(base)
    try:
        task.make(point_of(columns, 0))
    except InputError as error:
        if error.unknown_name or "has shape" in str(error):
            raise

    functions = any(map(callable, [event, *(measure or {}).values()]))
    table = Table(count)
    sharing = Sharing(task, lambda k: {name: column[k] for name, column in columns.items()}, table)
    sharing.workers = 1 if functions else None  # A function may keep notes, or not be picklable.
    sharing.run(
        "Running the ensemble", bool(accuracy) and not callable(event) and base.runs_together, False
    )
    table.warn_of_failures("members", lambda k: f"member {k}")

    for name in (*kept, "time", "happened", *(measure or ())):
        shape = getattr(base, name).shape if name in kept else ()
        if name not in table.columns:
            table.columns[name] = np.full((count, *shape), np.nan)
    table.columns["happened"] = table.columns["happened"] == 1
    more = {name: base.arrays[name].dims for name in kept}
    data = xarray.Dataset(table.variables({"member": count}, more), attrs={"until": end})
    coordinates: dict[str, Any] = {
        k: (c.dim, c.values) for k, c in base.coordinates.items() if c.dim in data.dims
    }
    for name, column in columns.items():
        if column.ndim == 1 and name not in (*data, *data.dims):
            coordinates[name] = "member", column
    if "axis" in data.dims:
        coordinates["axis"] = [*"xyz"[: data.sizes["axis"]]]
    return data.assign_coords(coordinates)
