"""One instant of a gas."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.gas.blocks import Blocks
from jostle.sims.gas.engine import layout
from jostle.sims.gas.engine.layout import (
    COLOR,
    MASS,
    RADIUS,
    SINCE,
    EventArrays,
    Grid,
    Indices,
    V,
    Walls,
)
from jostle.sims.gas.parameters import GasParameters
from jostle.sims.gas.particles import Particles, kinetic_energy
from jostle.sims.gas.theory import BALL, Fluid


@dataclass(frozen=True)
class World:
    """What stays the same from one edit to the next."""

    parameters: GasParameters
    grid: Grid
    species: Indices
    names: tuple[str, ...]
    polarity: Floats | None  # each particle's, scaled so that a product is a well's depth
    began: float
    tick: float  # the time between samples, which is what a step means here
    window: int  # ticks in one measurement of D


@dataclass(frozen=True)
class Averages:
    origin: Floats  # of the displacements
    pressure: Blocks  # since reset_averages; all below are also begun anew by an edit
    transport: Blocks
    profile: Floats  # by bin along x: sums of 1, m, m v_y and m v²
    recent: Floats  # by tick: the time, the integral of pressure, each species' count on the right
    window_origin: Floats
    halfway: Floats  # the mean squared displacement of all, then of each species
    diffusions: Floats  # for the same: the count of windows, and sums of D and D²
    window_ticks: int
    first_profile: Floats  # by species and bin: the counts when the last edit was made
    path: Floats  # by tick: where the largest particle was


@dataclass(frozen=True)
class State:
    world: World
    walls: Walls
    gas: EventArrays
    averages: Averages
    time: float
    steps: int
    ticks: int  # since `world.began`

    def __len__(self) -> int:
        return len(self.gas.motion)

    @property
    def dim(self) -> int:
        return self.world.grid.dim

    @property
    def box(self) -> Floats:
        """The side lengths, with the piston where it now is."""
        walls, box = self.walls, self.world.grid.box[: self.dim].copy()
        box[0] = walls.length + walls.speed * (self.time - walls.since)
        return box

    def along(self, k: int, unwrapped: bool = False) -> Floats:
        motion, grid = self.gas.motion, self.world.grid
        x: Floats = motion[:, k] + (self.time - motion[:, SINCE]) * motion[:, V + k]
        if unwrapped:
            x += self.gas.images[:, k] * grid.box[k]
        elif grid.periodic[k]:
            np.clip(x, 0, np.nextafter(grid.box[k], 0), out=x)
        return x

    @property
    def position(self) -> Floats:
        return np.stack([self.along(k) for k in range(self.dim)], axis=1)

    @property
    def velocity(self) -> Floats:
        return self.gas.motion[:, V : V + self.dim]

    @property
    def radius(self) -> Floats:
        return self.gas.motion[:, RADIUS]

    @property
    def mass(self) -> Floats:
        return self.gas.traits[:, MASS]

    @property
    def color(self) -> Floats:
        return self.gas.traits[:, COLOR:]

    @property
    def species(self) -> Indices:
        return self.world.species

    @property
    def bonds(self) -> Integers:
        owner, slot = np.nonzero(self.gas.bonds >= 0)
        return np.stack([owner, self.gas.bonds[owner, slot]], axis=1)

    @cached_property
    def kinetic(self) -> float:
        return kinetic_energy(self.gas.motion, self.gas.traits)

    @cached_property
    def potential(self) -> float:
        polarity = self.world.polarity
        return 0.0 if polarity is None else -float(polarity[self.bonds].prod(axis=1).sum())

    @property
    def temperature(self) -> float:
        return 2 * self.kinetic / (self.dim * max(len(self), 1))

    @cached_property
    def fluid(self) -> Fluid:
        return mean_fluid(self.radius, self.mass, self.box, self.temperature)

    @property
    def pressure_sum(self) -> float:
        """The integral of the pressure over time: from the walls, or else from the virial."""
        tally = self.gas.tally
        if not self.world.grid.periodic[0]:
            return float(tally[layout.WALL_IMPULSE])
        since = self.time - tally[layout.KINETIC_SINCE]
        kinetic = tally[layout.KINETIC_SUM] + tally[layout.KINETIC] * since
        return float((2 * kinetic + tally[layout.VIRIAL]) / (self.dim * self.box.prod()))

    def particles(self) -> Particles:
        """A copy to edit."""
        motion = self.gas.motion.copy()
        for k in range(self.dim):
            motion[:, k] = self.along(k)
        world, gas = self.world, self.gas
        arrays = motion, gas.traits.copy(), gas.images.copy(), world.species
        return Particles(world.grid.box[: self.dim], *arrays, world.names, self.averages.origin)


def mean_fluid(radius: Floats, mass: Floats, box: Floats, temperature: float) -> Fluid:
    """The gas of the most usual particle at the same packing, for theory to speak of."""
    dim = len(box)
    if len(radius) == 0:
        return Fluid(dim, 1e-12, 1.0, 1.0, 0.0)
    packing = min(BALL[dim] * float((radius**dim).sum() / box.prod()), 0.95)
    return Fluid(dim, packing, 2 * float(np.median(radius)), float(np.median(mass)), temperature)
