"""A rod or a plate, and its ends. Arrays are (along x, along y); a rod has one row."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jostle.core.errors import InputError
from jostle.core.formulas.syntax import parse
from jostle.core.validation import Floats
from jostle.sims.heat.ends import Function, Schedule, Swing
from jostle.sims.heat.engine.problem import Problem
from jostle.sims.heat.parameters import SIDES, HeatParameters


def rebinned(values: Floats, count: int, axis: int = 0) -> Floats:
    """The means over `count` equal bins, which keep the integral."""
    old = values.shape[axis]
    if old == count:
        return values
    if old % count == 0:
        shape = (*values.shape[:axis], count, -1, *values.shape[axis + 1 :])
        return values.reshape(shape).mean(axis=axis + 1)
    # In units of 1 / (old × count), where every edge is a whole number.
    starts = np.arange(count, dtype=np.int64) * old  # A browser's own integers would overflow.
    edges = np.sort(np.append(np.arange(old + 1, dtype=np.int64) * count, starts), kind="stable")
    edges = edges[np.diff(edges, prepend=-1) > 0]
    pieces = np.moveaxis(values, axis, -1)[..., edges[:-1] // count] * (np.diff(edges) / old)
    firsts = np.searchsorted(edges, starts)
    return np.moveaxis(np.add.reduceat(pieces, firsts, axis=-1), -1, axis)


def in_series(halves: Floats) -> Floats:
    """Each cell's one conductivity."""
    with np.errstate(divide="ignore"):
        mean = 1 / (1 / halves).mean(axis=(0, 1))
    return np.where(np.ptp(halves, axis=(0, 1)) == 0, halves[0, 0], mean)


@dataclass(frozen=True)
class Medium:
    """All that stays the same from one edit to the next."""

    parameters: HeatParameters
    conductivity: Floats  # times the diffusivity, it is k
    capacity: Floats
    source: Floats
    plate: bool
    # (axis, 2, nx, ny): the conductivity from each centre to its lower and its upper face, where
    # a function has told more than one value for each cell.
    halves: Floats | None = None
    began: float = 0.0  # the time of that edit

    @property
    def cell(self) -> float:
        return self.parameters.length / len(self.capacity)

    @property
    def cell_volume(self) -> float:
        return self.cell**2 if self.plate else self.cell

    @cached_property
    def natural_time(self) -> float:
        """About how long heat takes to cross it."""
        p = self.parameters
        spread = p.diffusivity * self.conductivity.mean() / self.capacity.mean()
        return float(p.length**2 / spread) if spread else 1.0

    def _halves(self, axis: int) -> Floats:
        whole = np.broadcast_to(self.conductivity, (2, *self.conductivity.shape))
        return whole if self.halves is None else self.halves[axis]

    def _faces(self, axis: int) -> Floats:
        p, (nx, ny) = self.parameters, self.capacity.shape
        faces = np.zeros((nx + 1 - axis, ny + axis))
        if axis and not self.plate:
            return faces
        # A held temperature is at the very end, half a cell from the first centre.
        resistance, scale = np.moveaxis(faces, axis, 0), self.cell**2 / 2
        with np.errstate(divide="ignore"):
            lower, upper = np.moveaxis(self._halves(axis), axis + 1, 1)
            np.divide(1, lower, out=resistance[:-1])
            resistance[1:] += 1 / upper
            faces *= np.divide(scale, p.diffusivity)
            for face, side in zip((0, -1), SIDES[2 * axis : 2 * axis + 2], strict=True):
                contact = self.cell / (getattr(p, f"{side}_transfer") or np.inf)
                resistance[face] += np.inf if getattr(p, side) == "insulated" else contact
        return np.reciprocal(faces, out=faces)

    @cached_property
    def faces(self) -> tuple[Floats, Floats]:
        """Across x and across y: the flux for each degree of difference, over the cell size."""
        return self._faces(0), self._faces(1)

    @cached_property
    def insulated(self) -> bool:
        return not (self.faces[0][[0, -1]].any() or self.faces[1][:, [0, -1]].any())

    @cached_property
    def total_source(self) -> float:
        return float(self.source.sum())

    @cached_property
    def varying(self) -> list[tuple[int, Schedule | Swing | Function]]:
        """What changes with time, and at which side."""
        p, found = self.parameters, list[tuple[int, Schedule | Swing | Function]]()
        for side, name in enumerate(SIDES):
            if isinstance(end := getattr(p, name), tuple):
                found.append((side, Schedule(np.array(end))))
            elif callable(end) or (isinstance(end, str) and "t" in parse(end).names):
                times = self.began, self.natural_time / p.cells**2, self.natural_time
                function = end if callable(end) else p.function(end, "t")
                found.append((side, Function(function, name, times, p.tolerance)))
        return found + [(0, Swing(p.swing, p.period))] * (p.swing != 0)

    @cached_property
    def _steady_ends(self) -> list[float]:
        p, values = self.parameters, []
        for side in SIDES:
            if isinstance(end := getattr(p, side), str) and end != "insulated":
                end = p.expression(end, "t").value or 0.0
            if isinstance(end, float) and not math.isfinite(end):
                raise InputError(f"The {side} end's formula is {end}; it must be finite.")
            values.append(end if isinstance(end, float) else 0.0)
        return values

    def ends(self, times: Floats) -> Floats:
        """The temperatures at the four sides, a row for each of the `times`."""
        values = np.tile(self._steady_ends, (len(times), 1))
        for side, end in self.varying:
            values[:, side] += end.at(times)
        return values

    @cached_property
    def conductances(self) -> tuple[Floats, Floats, Floats]:
        """With the inverse capacities, as `crank_nicolson` takes them."""
        across, along = self.faces
        return across.T.copy(), along[: len(self.capacity) * self.plate], 1 / self.capacity

    def problem(self, start: Floats) -> Problem:
        """With the ends as they were at the last edit."""
        ends = self.ends(np.array([self.began]))[0]
        return Problem(*self.faces, self.capacity, self.source, start, ends)

    def with_conductivity(self, conductivity: Floats) -> Medium:
        """Cells that keep theirs keep their halves too."""
        if self.halves is None:
            return replace(self, conductivity=conductivity)
        halves = np.where(conductivity == self.conductivity, self.halves, conductivity)
        return replace(self, conductivity=conductivity, halves=halves)

    def regridded(self, shape: tuple[int, int], u: Floats) -> tuple[Medium, Floats]:
        """On other cells, with the same heat, and the same resistance across each layer."""
        held, c, s = (
            np.ascontiguousarray(rebinned(rebinned(field, shape[0]), shape[1], 1))
            for field in (self.capacity * u, self.capacity, self.source)
        )
        halves = np.empty((1 + self.plate, 2, *shape))
        for axis, new in enumerate(halves):
            # As (cell along this axis, half, cell across it).
            old = np.moveaxis(self._halves(axis), axis + 1, 0)
            with np.errstate(divide="ignore"):
                series = 1 / rebinned(1 / old.reshape(-1, old.shape[2]), 2 * shape[axis])
            parallel = rebinned(series, shape[1 - axis], 1).reshape(shape[axis], 2, -1)
            new[:] = np.moveaxis(parallel, 0, axis + 1)
        # A plate's height is a whole number of cells, so it may change a little.
        stretch = (u.shape[1] / len(u)) / (shape[1] / shape[0]) if self.plate else 1.0
        k, capacity = (
            new
            if np.ptp(old)
            else np.full(shape, old[0, 0])  # One material stays so, to the last bit.
            for old, new in (
                (self.conductivity, in_series(halves)),
                (self.capacity * stretch, c * stretch),
            )
        )
        p = self.parameters.model_copy(update={"cells": shape[0]})
        plain = self.halves is None and np.ptp(self.conductivity) == 0
        medium = Medium(
            p, k, capacity, s * stretch, self.plate, None if plain else halves, self.began
        )
        return medium, held / c
