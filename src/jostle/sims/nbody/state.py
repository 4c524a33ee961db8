"""One instant of an n-body run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies

if TYPE_CHECKING:
    from jostle.sims.nbody.gpu.engine import Resident
    from jostle.sims.nbody.system import System


class Motion(NamedTuple):
    position: Floats  # (N, 3)
    velocity: Floats


@dataclass(frozen=True)
class State:
    system: System
    motion: Motion | Resident
    time: float = 0.0
    steps: int = 0
    collisions: int = 0
    dissipated: float = 0.0  # energy taken by drag, inelastic contact and the alternating field
    leapfrog_steps_left: int = 0  # before Gauss–Radau, which can't hold a contact, is tried again
    history: Any = None  # the integrator's own, or None until it has started

    @property
    def bodies(self) -> Bodies:
        return self.system.bodies

    @property
    def position(self) -> Floats:
        return self.motion.position

    @property
    def velocity(self) -> Floats:
        return self.motion.velocity

    @cached_property
    def potential(self) -> float:
        return self.system.forces.energy(self.position)
