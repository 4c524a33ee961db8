"""The particles at one instant, as a caller gives them or an edit changes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.validation import Floats, numeric, per_particle, require_memory
from jostle.sims.gas.engine.layout import COLOR, MASS, RADIUS, Indices, V
from jostle.sims.gas.theory import BALL

BYTES_FOR_A_PARTICLE = 700  # at the height of an edit
MOST_SPECIES = 32
_RANGE = 1e40  # Squares and products of values within it, either way, neither overflow nor vanish.


@dataclass
class Particles:
    """These arrays belong to no state yet, so they may be changed in place."""

    box: Floats
    motion: Floats
    traits: Floats
    images: Indices
    species: Indices
    names: tuple[str, ...]
    origin: Floats  # where displacement is counted from

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> "Particles":
        position = numeric(values["position"], "position")
        if position.ndim != 2 or position.shape[1] not in (2, 3):
            raise InputError(f"position has shape {position.shape}; it must be (N, 2) or (N, 3).")
        count, dim = position.shape
        require_memory(count * BYTES_FOR_A_PARTICLE, f"{count:,} particles")
        species, names = _species(values["species"], count)
        particles = cls(
            box=positive(values["box"], "box", (dim,)),
            motion=np.zeros((count, 8)),
            traits=np.zeros((count, 4)),
            images=np.zeros((count, 3), dtype=np.int32),
            species=species,
            names=names,
            origin=np.zeros((count, dim)),
        )
        for name in ("position", "velocity", "radius", "mass", "color"):
            particles.assign(name, values[name])
        return particles

    def __len__(self) -> int:
        return len(self.motion)

    @property
    def dim(self) -> int:
        return len(self.box)

    @property
    def position(self) -> Floats:
        return self.motion[:, : self.dim]

    @property
    def velocity(self) -> Floats:
        return self.motion[:, V : V + self.dim]

    @property
    def radius(self) -> Floats:
        return self.motion[:, RADIUS]

    @property
    def mass(self) -> Floats:
        return self.traits[:, MASS]

    @property
    def volumes(self) -> Floats:
        return BALL[self.dim] * self.radius**self.dim

    def assign(self, name: str, value: Any) -> None:
        """None stands for the default mass or colour."""
        count = len(self)
        if name in ("position", "velocity"):
            getattr(self, name)[:] = per_particle(value, name, (count, self.dim))
            if abs(getattr(self, name)).max(initial=0) > _RANGE:
                raise InputError(f"{name} must stay below {_RANGE:g} in size. Use larger units.")
        elif name == "color":
            by_species = (
                colors.PALETTE[self.species % len(colors.PALETTE)] if value is None else None
            )
            self.traits[:, COLOR:] = (
                colors.checked(value, count) if by_species is None else by_species
            )
        elif name == "mass" and value is None:
            self.mass[:] = self.volumes
        else:
            getattr(self, name)[:] = positive(value, name, (count,))
        if name == "position":
            self.origin, self.images = self.position.copy(), np.zeros_like(self.images)

    def kinetic(self) -> float:
        return kinetic_energy(self.motion, self.traits)

    def heat_to(self, temperature: float, rng: np.random.Generator) -> None:
        """Scale the velocities. From rest, draw Maxwell's first, with no drift."""
        if self.kinetic() == 0:
            self.velocity[:] = rng.normal(size=self.velocity.shape) / np.sqrt(self.mass)[:, None]
            if len(self) > 1:
                self.velocity[:] -= np.average(self.velocity, axis=0, weights=self.mass)
        if len(self):
            self.velocity[:] *= np.sqrt(temperature * self.dim * len(self) / (2 * self.kinetic()))

    def extend(self, other: "Particles") -> None:
        for name in ("motion", "traits", "images", "species", "origin"):
            setattr(self, name, np.concatenate([getattr(self, name), getattr(other, name)]))


def kinetic_energy(motion: Floats, traits: Floats) -> float:
    v = motion[:, V : V + 3]
    return float((traits[:, MASS] * np.einsum("ij,ij->i", v, v)).sum()) / 2


def positive(value: Any, name: str, shape: tuple[int, ...]) -> Floats:
    array = per_particle(value, name, shape)
    for index in np.flatnonzero((array < 1 / _RANGE) | (array > _RANGE))[:1]:
        rule = "above 0" if array[index] <= 0 else f"from {1 / _RANGE:g} to {_RANGE:g}"
        raise InputError(f"{name}[{index}] is {array[index]:g}; it must be {rule}.")
    return array


def _species(value: Any, count: int) -> tuple[Indices, tuple[str, ...]]:
    """Numbers stand for themselves. Names are numbered in order of first appearance."""
    given = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    names: list[str] = []
    if given.size and isinstance(given.flat[0], str):
        names = list(dict.fromkeys(map(str, given.flat)))
        numbers = {name: k for k, name in enumerate(names)}
        given = np.array([numbers[str(name)] for name in given.flat]).reshape(given.shape)
    species = per_particle(given, "species", (count,), least=0)
    if (species % 1).any() or species.max(initial=0) >= MOST_SPECIES:
        raise InputError(
            f"species must be up to {MOST_SPECIES} names, or whole numbers below that."
        )
    names = names or [str(k) for k in range(int(species.max(initial=0)) + 1)]
    return species.astype(np.int32), tuple(names)
