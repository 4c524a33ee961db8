"""Outcomes as a dataset, a file and a plot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jostle.core.ensembles import Outcome
from jostle.core.errors import InputError, unknown, warn
from jostle.core.validation import Integers
from jostle.files.atomic import replacing
from jostle.files.table import write_columns

if TYPE_CHECKING:
    import xarray

    from jostle.render.look import Look

SUFFIXES = (".csv", ".tsv", ".nc")


def plain_values(name: str, values: Iterable[Any], most: int) -> list[Any]:
    plain = [
        v.tolist() if isinstance(v, np.generic | np.ndarray) else v
        for v in islice(values, most + 1)
    ]
    if not plain:
        raise InputError(f"{name} has no values.")
    if len(set(_coordinate(plain))) < len(plain):
        raise InputError(f"{name} has the same value twice.")
    return plain


def _coordinate(values: list[Any]) -> list[Any]:
    return values if all(isinstance(value, Real) for value in values) else list(map(str, values))


class Table:
    """Outcomes as they come, in a column for each quantity."""

    def __init__(self, count: int) -> None:
        self.columns: dict[str, Any] = {}
        self._labels: dict[str, list[str]] = {}
        self._errors, self._done = np.full(count, "", object), np.zeros(count, bool)
        self.left = count

    def waiting(self) -> Integers:
        return np.flatnonzero(~self._done)

    def add(self, members: Any, outcome: Outcome) -> None:
        self._labels |= outcome.labels
        for name, value in outcome.values.items():
            if name not in self.columns:
                shape = len(self._done), *np.shape(value)[np.ndim(members) :]
                self.columns[name] = np.full(shape, np.nan)
            if isinstance(value, str) and self.columns[name].dtype != object:
                self.columns[name] = self.columns[name].astype(object)
            self.columns[name][members] = value
        self._errors[members], self._done[members] = outcome.error, True
        self.left -= np.size(members)

    def warn_of_failures(self, what: str, where: Callable[[int], str]) -> None:
        if len(failed := np.flatnonzero(self._errors)):
            first = f"At {where(int(failed[0]))}: {self._errors[failed[0]]}"
            warn(f"{len(failed)} of {len(self._done)} {what} failed. {first}")

    def variables(self, sizes: Mapping[str, int], more: Mapping[str, Any] = {}) -> dict[str, Any]:
        """For xarray. An array has `more` dimensions."""
        found: dict[str, Any] = {}
        for name, column in self.columns.items():
            label, unit = self._labels.get(name, (name, ""))
            values = (
                np.where(column == column, column, "").astype(str)
                if column.dtype == object
                else column
            )
            found[f"measured_{name}" if name in sizes else name] = (
                [*sizes, *more.get(name, ())],
                values.reshape(*sizes.values(), *column.shape[1:]),
                {"long_name": label} | ({"units": unit} if unit else {}),
            )
        return found | {"error": ([*sizes], self._errors.reshape(*sizes.values()))}


def dataset(grid: Mapping[str, list[Any]], table: Table, until: float) -> xarray.Dataset:
    import xarray

    variables = table.variables({name: len(values) for name, values in grid.items()})
    coordinates = {name: _coordinate(values) for name, values in grid.items()}
    return xarray.Dataset(variables, coordinates, {"time": until})


def write(data: xarray.Dataset, path: Path) -> None:
    if path.suffix.lower() == ".nc":
        # NetCDF 3 has no integers of 64 bits.
        wide = {
            k: c.astype(float)
            for k, c in data.coords.items()
            if c.dtype.kind == "i" and abs(c).max() >= 2**31
        }
        with replacing(path) as file:
            file.write(data.assign_coords(wide).to_netcdf(engine="scipy"))
        return
    error = data["error"]
    names = [*map(str, error.dims), *map(str, data.data_vars)]
    write_columns(
        {k: data[k].broadcast_like(error).transpose(*error.dims).values.ravel() for k in names},
        path,
    )


def _title(values: xarray.DataArray) -> str:
    return f"{values.long_name} ({values.attrs.get('units', '')})".removesuffix(" ()")


def plot(data: xarray.Dataset, wanted: list[str], look: Look) -> bytes:
    """A map over two numbers. Else against the first parameter, with a line for each of the others.

    Both show the mean over the seeds.
    """
    from jostle.render.plots import Series, charts, maps

    measured = [str(name) for name in data.data_vars if data[name].dtype.kind == "f"]
    for name in wanted:
        if name not in measured:
            raise unknown("measurement", name, measured)
    across, *others = [str(dim) for dim in data["error"].dims if dim != "seed"] or ["seed"]
    wanted = wanted or [name for name in measured if len(np.unique(data[name])) > 1] or measured
    axes = [data[dim] for dim in (across, *others)]
    if len(axes) == 2 and all(each.dtype.kind in "iuf" and each.size > 1 for each in axes):
        means = (
            data[wanted].mean({"seed"} & {*data.dims}, keep_attrs=True).sortby([across, *others])
        )
        shown = {
            _title(means[name]): means[name].transpose(across, *others).values for name in wanted
        }
        return maps(shown, {dim: means[dim].values for dim in (across, *others)}, look)
    panels: dict[str, list[Series]] = {}
    for name in wanted:
        values = (
            data[name]
            if "seed" in data.dims and across != "seed"
            else data[name].expand_dims("run")
        )
        runs = values.transpose(*others, across, ...).values
        lines = panels.setdefault(_title(values), [])
        for index in np.ndindex(runs.shape[:-2]):
            each = np.ma.masked_invalid(runs[index])
            spread = each.std(axis=1) / np.sqrt(np.maximum(each.count(axis=1) - 1, 1))
            label = ", ".join(
                f"{dim} = {data[dim].values[k]}" for dim, k in zip(others, index, strict=True)
            )
            error = spread.filled(0) if each.shape[1] > 1 else None
            lines.append(
                Series(data[across].values, each.mean(axis=1).filled(np.nan), error, label)
            )
    return charts(panels, across, look)
