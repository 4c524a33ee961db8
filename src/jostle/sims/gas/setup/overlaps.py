"""Whether particles fit in their box and beside each other, and how to make them."""

import numpy as np

from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.validation import Flags, Floats
from jostle.sims.gas.engine import grid as grids
from jostle.sims.gas.engine.layout import LEVEL, Grid, Indices
from jostle.sims.gas.engine.neighbours import ROUNDING, Cells, first_overlap, push_apart
from jostle.sims.gas.parameters import GasParameters
from jostle.sims.gas.particles import Particles

_MOST_SWEEPS = 1500


def periodic_axes(parameters: GasParameters, dim: int) -> Flags:
    across, along = parameters.boundary == "periodic", parameters.boundary != "walls"
    return np.array([across, along, along and dim == 3])


def wrap(particles: Particles, periodic: Flags) -> None:
    for k in np.flatnonzero(periodic):
        laps, particles.motion[:, k] = np.divmod(particles.motion[:, k], particles.box[k])
        particles.images[:, k] += laps.astype(np.int32)


def lay_out(particles: Particles, reach: Floats, periodic: Flags) -> tuple[Grid, Indices]:
    """A grid for the particles, and their `links` with the cells filled in."""
    level = grids.levels_of(reach)
    shape = grids.plan(particles.motion, reach, level, particles.box)
    grid = grids.make(shape, reach, level, particles.box, periodic)
    links = np.zeros((len(particles), 8), dtype=np.int32)
    links[:, LEVEL] = level
    grids.place_all(grid, particles.motion, links)
    return grid, links


def listed(grid: Grid, links: Indices) -> Cells:
    heads, after = np.full(grid.first[-1], -1, np.int32), np.empty(len(links), np.int32)
    grids.enter_all(grid, links, heads, after)
    return grid, heads, after, np.empty(grids.most_found(grid, links[:, LEVEL]), np.int64)


def _bounds(particles: Particles, divider: bool, length: float, k: int) -> tuple[Floats, Floats]:
    """Where each centre may be along an axis that has walls."""
    low, high = particles.radius, (particles.box[k] if k else length) - particles.radius
    if k == 0 and divider:
        middle = particles.box[0] / 2
        left = particles.motion[:, 0] < middle
        return np.where(left, low, middle + low), np.where(left, middle - low, high)
    return low, high


def check_size(
    particles: Particles, reach: Floats, parameters: GasParameters, length: float
) -> None:
    periodic = periodic_axes(parameters, particles.dim)
    # Two particles must be able to meet in only one way round a periodic axis.
    widest = float(np.sort(reach)[-2:].sum())
    for k, side in enumerate(particles.box):
        if periodic[k] and side <= 2 * widest:
            raise InputError(f"A periodic side must be over {2 * widest:g} long; one is {side:g}.")
        low, high = _bounds(particles, parameters.divider, length, k)
        for i in np.flatnonzero((low >= high) & ~periodic[k])[:1]:
            raise InputError(
                f"Particle {i}, of radius {particles.radius[i]:g}, has no room to move."
            )


def check_places(
    particles: Particles, parameters: GasParameters, length: float, cells: Cells
) -> None:
    for k in np.flatnonzero(~cells[0].periodic[: particles.dim]).tolist():
        low, high = _bounds(particles, parameters.divider, length, k)
        x, slack = particles.motion[:, k], ROUNDING * particles.radius
        for i in np.flatnonzero((x < low - slack) | (x > high + slack))[:1]:
            raise InputError(
                f"Particle {i} is in or beyond a wall: its {'xyz'[k]} is {x[i]:g}, "
                f"and must be from {low[i]:g} to {high[i]:g}."
            )
    i, j = first_overlap(cells, particles.motion)
    if i >= 0:
        raise InputError(f"Particles {i} and {j} overlap. Gas.fill finds places that don't.")


def make_room(particles: Particles, parameters: GasParameters, length: float) -> None:
    """Nudge them until none overlaps another or a wall. The nudges count as no displacement."""
    periodic = periodic_axes(parameters, particles.dim)
    check_size(particles, particles.radius, parameters, length)
    walled = np.flatnonzero(~periodic[: particles.dim]).tolist()
    bounds = {k: _bounds(particles, parameters.divider, length, k) for k in walled}
    before = particles.position + particles.images[:, : particles.dim] * particles.box
    grid, links = lay_out(particles, particles.radius, periodic)
    for _ in range(_MOST_SWEEPS):
        pool.check_cancelled()
        wrap(particles, periodic)
        for k, (low, high) in bounds.items():
            x = particles.motion[:, k]
            # Reflected a little, so that those pushed into a wall don't end up in one line.
            x[:] = np.clip(x + 1.1 * (np.clip(x, low, high) - x), low, high)
        grids.place_all(grid, particles.motion, links)
        if push_apart(listed(grid, links), particles.motion) == 0:
            after = particles.position + particles.images[:, : particles.dim] * particles.box
            particles.origin = particles.origin + (after - before)
            return
    raise InputError("There is no room for all these particles without overlaps.")
