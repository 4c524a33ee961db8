"""One instant of an n-body run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.setup.ledger import Ledger

if TYPE_CHECKING:
    from jostle.sims.nbody.contact.mergers import Mergers
    from jostle.sims.nbody.gpu.engine import Resident
    from jostle.sims.nbody.system import System


class Motion(NamedTuple):
    position: Floats  # (N, 3)
    velocity: Floats


class Deferred:
    """The motion of a method that keeps variables of its own, worked out only if it is read."""

    def __init__(self, compute: Callable[[], Motion], in_range: bool) -> None:
        self._compute, self._in_range = compute, in_range

    @cached_property
    def _motion(self) -> Motion:
        return self._compute()

    @property
    def position(self) -> Floats:
        return self._motion.position

    @property
    def velocity(self) -> Floats:
        return self._motion.velocity

    def in_range(self) -> bool:
        return self._in_range


@dataclass(frozen=True)
class State:
    system: System
    motion: Motion | Deferred | Resident
    time: float = 0.0
    steps: int = 0
    collisions: int = 0
    dissipated: float = 0.0  # energy taken by drag, inelastic contact and the alternating field
    leapfrog_steps_left: int = 0  # before the method that handed the scene over is tried again
    history: Any = None  # the integrator's own, or None until it has started
    ledger: Ledger | None = None  # None while it would say no more than the bodies do

    @property
    def bodies(self) -> Bodies:
        return self.system.bodies

    @property
    def position(self) -> Floats:
        return self.motion.position

    @property
    def velocity(self) -> Floats:
        return self.motion.velocity

    @property
    def wrapped(self) -> Floats:
        """The positions as they are shown. Integrators let them run on out of a periodic box."""
        x, period = self.position, self.system.parameters.period
        return x - period * np.floor(x / period + 0.5) if period else x

    def subset(self, rows: Integers) -> State:
        """Those bodies alone, with the same clock and counts."""
        motion = Motion(self.position[rows], self.velocity[rows])
        return replace(self, system=self.system.subset(rows), motion=motion, history=None)

    def joined(self, other: State) -> State:
        """With the other's bodies back in their places among these."""
        order = np.argsort(np.append(self.bodies.ids, other.bodies.ids))

        def both(mine: Any, theirs: Any) -> Any:
            return np.concatenate([mine, theirs])[order]

        arrays = map(both, self.bodies.arrays().values(), other.bodies.arrays().values())
        motion = Motion(both(self.position, other.position), both(self.velocity, other.velocity))
        return replace(
            self, system=self.system.with_bodies(Bodies(*arrays)), motion=motion, history=None
        )

    @property
    def potential(self) -> float:
        known = vars(self)  # as `cached_property` would, without its lock, which is slow
        if "_potential" not in known:
            known["_potential"] = self.system.forces.energy(self.position, self.velocity, self.time)
        return float(known["_potential"])

    def after_mergers(self, merged: Mergers, fewer: System | None = None) -> State:
        """With each body joined to the one that it has gone `into`, whose place and speed stand.

        They took the energy that they would have if they were `apart` again. That holds none of
        the step's own error.
        """
        system, into, time = self.system, merged.into, self.time
        kept = into == np.arange(len(into))
        fewer = fewer or system.with_bodies(system.bodies.absorbed(into, system.dim))
        touched = np.zeros(len(into), bool)
        touched[into[system.beside(into[~kept])]] = True
        near = np.flatnonzero(touched[into])
        x, v = (
            np.array([self.position[into[near]], self.velocity[into[near]]]) + merged.apart[:, near]
        )
        left = (np.cumsum(kept) - 1)[near[kept[near]]]
        before, after = (
            (system, fewer) if len(near) == len(into) else (system.subset(near), fewer.subset(left))
        )
        moved = Motion(self.position.compress(kept, 0), self.velocity.compress(kept, 0))
        lost = before.energy(x, v, time) - after.energy(
            moved.position[left], moved.velocity[left], time
        )
        return replace(
            self, system=fewer, motion=moved, dissipated=self.dissipated + lost, history=None
        )
