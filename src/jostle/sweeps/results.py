"""A sweep's outcomes as a dataset, a file and a plot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jostle.core.errors import InputError, unknown
from jostle.files.atomic import replacing
from jostle.files.table import write_columns
from jostle.sweeps.points import Outcome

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


def dataset(grid: Mapping[str, list[Any]], outcomes: list[Outcome], until: float) -> xarray.Dataset:
    import xarray

    shape = [len(values) for values in grid.values()]
    labels = {name: label for outcome in outcomes for name, label in outcome.labels.items()}
    variables: dict[str, Any] = {}
    for name, (label, unit) in labels.items():
        blank = "" if any(isinstance(each.values.get(name), str) for each in outcomes) else np.nan
        values = np.reshape([outcome.values.get(name, blank) for outcome in outcomes], shape)
        described = {"long_name": label} | ({"units": unit} if unit else {})
        variables[f"measured_{name}" if name in grid else name] = (list(grid), values, described)
    variables["error"] = (list(grid), np.reshape([outcome.error for outcome in outcomes], shape))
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


def plot(data: xarray.Dataset, wanted: list[str], look: Look) -> bytes:
    """Against the first parameter, a line for each of the others, with the mean over the seeds."""
    from jostle.render.plots import Series, charts

    measured = [str(name) for name in data.data_vars if data[name].dtype.kind == "f"]
    for name in wanted:
        if name not in measured:
            raise unknown("measurement", name, measured)
    across, *others = [str(dim) for dim in data["error"].dims if dim != "seed"] or ["seed"]
    panels: dict[str, list[Series]] = {}
    for name in wanted or [name for name in measured if len(np.unique(data[name])) > 1] or measured:
        values = (
            data[name]
            if "seed" in data.dims and across != "seed"
            else data[name].expand_dims("run")
        )
        runs = values.transpose(*others, across, ...).values
        lines = panels.setdefault(
            f"{values.long_name} ({values.attrs.get('units', '')})".removesuffix(" ()"), []
        )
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
