"""One instant of a rod or a plate. Arrays are (along x, along y); a rod has one row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.heat.parameters import SIDES, HeatParameters

HISTORY_BINS, HISTORY_ROWS = 200, 120


def downsampled(history: Floats, now: float) -> Floats:
    """When it has grown long: the first row in each equal span of time, and the last of all."""
    if len(history) <= 2 * HISTORY_ROWS:
        return history
    firsts = np.unique(history[:-1, 0] * HISTORY_ROWS // now, return_index=True)[1]
    return history[np.append(firsts, -1)]


def rebinned(values: Floats, count: int, axis: int = 0) -> Floats:
    """The means over `count` equal bins, which keep the integral."""
    old = values.shape[axis]
    if old == count:
        return values
    if old % count == 0:
        shape = (*values.shape[:axis], count, -1, *values.shape[axis + 1 :])
        return values.reshape(shape).mean(axis=axis + 1)
    # In units of 1 / (old × count), where every edge is a whole number.
    edges = np.sort(np.append(np.arange(old + 1) * count, np.arange(count) * old), kind="stable")
    edges = edges[np.diff(edges, prepend=-1) > 0]
    pieces = np.moveaxis(values, axis, -1)[..., edges[:-1] // count] * (np.diff(edges) / old)
    firsts = np.searchsorted(edges, np.arange(count) * old)
    return np.moveaxis(np.add.reduceat(pieces, firsts, axis=-1), -1, axis)


@dataclass(frozen=True)
class Medium:
    """All that stays the same from one edit to the next."""

    parameters: HeatParameters
    conductivity: Floats  # times the diffusivity, it is k
    capacity: Floats
    source: Floats
    plate: bool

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

    def conductances(self, axis: int) -> Floats:
        """Of the faces across an axis, as (line, face): the flux for each degree of difference."""
        p, k = self.parameters, np.moveaxis(self.conductivity, axis, 1)
        with np.errstate(divide="ignore"):
            half = self.cell / (2 * p.diffusivity * k)
        # A held temperature is at the very end, half a cell from the first centre.
        resistance = np.pad(half, ((0, 0), (1, 0))) + np.pad(half, ((0, 0), (0, 1)))
        for face, side in zip((0, -1), SIDES[2 * axis : 2 * axis + 2], strict=True):
            transfer = getattr(p, f"{side}_transfer") or np.inf
            resistance[:, face] += np.inf if getattr(p, side) == "insulated" else 1 / transfer
        return np.ascontiguousarray(1 / resistance)

    @cached_property
    def faces(self) -> tuple[Floats, Floats]:
        """Along x and y: the conductances over the cell size. A rod has no lines along y."""
        return self.conductances(0) / self.cell, self.conductances(
            1
        ) / self.cell if self.plate else np.empty((0, 2))

    @cached_property
    def schedules(self) -> list[Floats]:
        """For each side: its times and its temperatures."""
        ends = [getattr(self.parameters, side) for side in SIDES]
        rows = [
            end if isinstance(end, tuple) else [(0, 0 if end == "insulated" else end)]
            for end in ends
        ]
        return [np.array(table, dtype=float).T.copy() for table in rows]

    def ends(self, times: Floats) -> Floats:
        """The temperatures at the four sides, a row for each of the `times`."""
        p = self.parameters
        values = np.stack([np.interp(times, t, u) for t, u in self.schedules], axis=1)
        values[:, 0] += p.swing * np.sin(2 * np.pi * times / p.period)
        return values

    def next_corner(self, time: float) -> float:
        """When a schedule next changes its slope."""
        later = [t[np.searchsorted(t, time, "right") :][:1] for t, _ in self.schedules]
        return float(np.concatenate([*later, [np.inf]]).min())


@dataclass(frozen=True)
class State:
    medium: Medium
    u: Floats
    first: Floats  # `u` at the last edit
    history: Floats  # rows of a time and then a coarse profile, for the space-time map
    time: float = 0.0
    began: float = 0.0
    earlier: float = 0.0  # the heat that was supplied before the last edit
    entered: float = 0.0  # by the ends since then, over the volume of a cell
    dt: float = 0.0  # the next adaptive step, or 0 before the first
    steps: int = 0
    count: int = 0  # steps since `began`

    @property
    def heat(self) -> float:
        return float((self.medium.capacity * self.u).sum()) * self.medium.cell_volume

    @property
    def supplied(self) -> float:
        """The heat that has come in by the ends and the sources."""
        made = float(self.medium.source.sum()) * (self.time - self.began)
        return self.earlier + (self.entered + made) * self.medium.cell_volume

    @property
    def flux(self) -> Floats:
        """Rightward, through each face of a rod."""
        left, right = self.medium.ends(np.array([self.time]))[0, :2]
        drops = -np.diff(self.u[:, 0], prepend=left, append=right)
        return drops * self.medium.faces[0][0] * self.medium.cell

    def snapshot(self) -> Floats:
        """A row for `history`."""
        return np.append(self.time, rebinned(self.u.mean(axis=1), HISTORY_BINS))
