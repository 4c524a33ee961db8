"""One instant of an n-body run, and how it is stored."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jostle.core.storage import Arrays
from jostle.core.validation import Floats, per_particle

if TYPE_CHECKING:
    from jostle.sims.nbody.gpu.engine import Resident
    from jostle.sims.nbody.system import Forces

LARGEST = 1e100  # Beyond this, the cube of a distance overflows.


def in_range(*arrays: Floats) -> bool:
    return all(-LARGEST <= a.min(initial=0) <= a.max(initial=0) <= LARGEST for a in arrays)


class Motion(NamedTuple):
    position: Floats  # (N, 3)
    velocity: Floats

    def in_range(self) -> bool:
        return in_range(*self)


@dataclass(frozen=True)
class RadauMemory:
    """What Gauss–Radau carries from one step to the next."""

    carry: Floats  # the digits of position and velocity that their sums have no room for
    series: Floats  # the last step's acceleration, as a polynomial in its time
    last: float = 0.0
    longest: float = 0.0
    ceiling: float = 0.0
    time_carry: float = 0.0
    strain: int = 0  # steps in a row that were cut very short

    @classmethod
    def blank(cls, count: int) -> RadauMemory:
        return cls(np.zeros((2, count, 3)), np.zeros((3 * count, 7)))


@dataclass(frozen=True)
class LeapfrogMemory:
    """What the leapfrog carries from one step to the next."""

    acceleration: Floats | None  # None while the GPU has them
    long_range: Floats | None
    dt: float = 0.0  # the next step
    wish: float = 0.0  # the length that the last step should have had
    longest: float = 0.0
    ceiling: float = 0.0
    peak: float = 0.0  # the largest long-range acceleration of late
    origin: float = 0.0  # With a fixed step, the time is origin + count dt: no sum to drift.
    count: int = 0

    @classmethod
    def blank(cls, count: int) -> LeapfrogMemory:
        return cls(np.zeros((count, 3)), np.zeros((count, 3)))


_MEMORIES: dict[str, type[RadauMemory | LeapfrogMemory]] = {
    "radau": RadauMemory,
    "leapfrog": LeapfrogMemory,
}
RARE = ("color_charge", "drawn_radius")
_TALLIES = ("time", "steps", "collisions", "lost", "probation")


@dataclass(frozen=True)
class State:
    forces: Forces
    motion: Motion | Resident
    time: float = 0.0
    steps: int = 0
    collisions: int = 0
    lost: float = 0.0  # energy taken by drag, inelastic contact and the alternating field
    probation: int = 0  # steps that few bodies stay on the leapfrog, which can hold a contact
    memory: RadauMemory | LeapfrogMemory | None = None

    @property
    def position(self) -> Floats:
        return self.motion.position

    @property
    def velocity(self) -> Floats:
        return self.motion.velocity

    @cached_property
    def potential(self) -> float:
        return self.forces.potential(self.position)

    def pack(self) -> Arrays:
        dim = self.forces.dim
        arrays = {"position": self.position[:, :dim], "velocity": self.velocity[:, :dim]}
        properties = self.forces.bodies.arrays().items()
        arrays |= {name: a for name, a in properties if name not in RARE or a.any()}
        arrays |= {name: np.array(getattr(self, name)) for name in _TALLIES}
        for prefix, kind in _MEMORIES.items():
            if isinstance(self.memory, kind):
                kept = {k: v for k, v in vars(self.memory).items() if v is not None}
                arrays |= {f"{prefix}.{k}": np.asarray(v) for k, v in kept.items()}
        return arrays

    def resumed(self, arrays: Arrays) -> State:
        """This state, with the tallies and the integrator's memory from `arrays`."""
        memory = None
        for prefix, kind in _MEMORIES.items():
            if f"{prefix}.longest" in arrays:
                blank = kind.blank(len(self.position))
                names = [field.name for field in fields(kind)]
                memory = kind(
                    **{n: _like(getattr(blank, n), arrays, f"{prefix}.{n}") for n in names}
                )
        tallies = {name: _like(getattr(self, name), arrays, name) for name in _TALLIES}
        return State(self.forces, self.motion, memory=memory, **tallies)


def _like(example: Any, arrays: Arrays, name: str) -> Any:
    if name in ("leapfrog.acceleration", "leapfrog.long_range") and name not in arrays:
        return None
    value = per_particle(arrays[name], name, np.shape(example))
    return value if isinstance(example, np.ndarray) else type(example)(value)
