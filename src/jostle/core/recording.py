"""Measurements and state arrays, sampled over time."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from jostle.core.errors import InputError, unknown
from jostle.core.events import Watch
from jostle.core.observables import Measures, Observable
from jostle.core.progress import progress
from jostle.core.quantities import Measurement
from jostle.core.validation import Floats, Integers, require_memory, span

if TYPE_CHECKING:
    import xarray

    from jostle.core.simulation import AnySimulation


def sample_times(start: float, end: float, every: float, bytes_each: int) -> Floats:
    """From `start` to `end`, both included, `every` apart but for the last."""
    intervals = (end - start) / span(every, "every", allow_zero=False)
    require_memory((intervals + 2) * bytes_each, f"A sample every {every:g} for {end - start:g}")
    count = math.ceil(intervals * (1 - 1e-12))
    return np.append(start + every * np.arange(count), end)


class _Samples:
    """Rows of numbers by name. A row is appended whole, which is quicker than cell by cell."""

    def __init__(self) -> None:
        self._by_names: dict[tuple[str, ...], array[float]] = defaultdict(lambda: array("d"))

    def add(self, index: int, row: dict[str, float]) -> None:
        self._by_names[tuple(row)].fromlist([index, *row.values()])

    def columns(self, count: int) -> dict[str, Floats]:
        """NaN where a row lacked the name."""
        found: dict[str, Floats] = defaultdict(lambda: np.full(count, np.nan))
        for names, numbers in self._by_names.items():
            rows, *columns = np.frombuffer(numbers).reshape(-1, len(names) + 1).T
            for name, column in zip(names, columns, strict=True):
                found[name][rows.astype(int)] = column
        return found


def record(
    sim: AnySimulation,
    duration: float,
    every: float,
    names: Iterable[str],
    measure: Mapping[str, Observable] | None,
    event: Observable | None,
) -> xarray.Dataset:
    import xarray

    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in sim.arrays:
            raise unknown("array", name, sim.arrays)
    own, watch = Measures(measure, sim), None if event is None else Watch(event, sim)
    for name in own.given.keys() & names:
        raise InputError(f"{name} is both an array and a measurement. Give yours another name.")
    first: dict[str, NDArray[Any]] = {name: getattr(sim, name) for name in names}
    size = 8 * (2 * len(sim.measurements) + len(own.given) + sum(a.size for a in first.values()))
    times = sample_times(sim.time, sim.time + span(duration, "duration"), every, size)

    # Particles that have merged away read NaN; the others keep their rows by id.
    first_ids, labels = sim.ids, sim.coordinates if names else {}
    history = {name: np.full((len(times), *a.shape), np.nan) for name, a in first.items()}
    samples = _Samples()
    measured: dict[str, NDArray[Any]] = defaultdict(lambda: np.full(len(times), np.nan))
    with progress("Recording", sim, times[-1]) as on_batch:
        for index, time in enumerate(times.tolist()):
            if watch:
                watch.advance_to(sim, time, on_batch)
            else:
                sim.advance_to(time, pause=on_batch)
            on_batch()
            samples.add(index, sim.measure())
            for name, value in own(sim).items() if own.given else ():
                if isinstance(value, str) and measured[name].dtype != object:
                    measured[name] = measured[name].astype(object)
                measured[name][index] = value
            for name, kept in history.items():
                now = getattr(sim, name)
                if now.shape != first[name].shape and first_ids is not None:
                    kept[index, np.searchsorted(first_ids, cast(Integers, sim.ids))] = now
                else:
                    kept[index] = now
            if watch and watch.happened:
                times = np.append(times[:index], sim.time)
                break

    def units(dimension: str) -> dict[str, str]:
        return {"units": sim.units.label(dimension)} if dimension else {}

    variables: dict[str, Any] = {}
    for name, values in (samples.columns(len(times)) | measured).items():
        declared = sim.measurements.get(name, Measurement(name))
        variables[name] = (
            "time",
            values[: len(times)],
            {"long_name": declared.label, **units(declared.unit)},
        )
    for name, kept in history.items():
        variables[name] = (
            ("time", *sim.arrays[name].dims),
            kept[: len(times)],
            units(sim.arrays[name].unit),
        )
    coords = {name: (dim, values, units(unit)) for name, (dim, values, unit) in labels.items()}
    noted = {"happened": int(watch.happened)} if watch else {}
    return xarray.Dataset(variables, {"time": ("time", times, units("{time}")), **coords}, noted)
