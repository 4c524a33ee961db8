"""What edits remember: the ids that have been given out, and the velocities of fixed bodies."""

from typing import NamedTuple

import numpy as np

from jostle.core.errors import InputError
from jostle.core.storage import Arrays
from jostle.core.validation import Floats, Integers, stored
from jostle.sims.nbody.bodies import Bodies


class Ledger(NamedTuple):
    next_id: int
    held: Integers  # the ids of bodies that were moving when they were fixed
    velocity: Floats  # theirs, to go on with when they are freed

    @classmethod
    def of(cls, bodies: Bodies) -> "Ledger":
        return cls(int(bodies.ids.max(initial=-1)) + 1, np.empty(0, np.int64), np.empty((0, 3)))

    def without(self, ids: Integers) -> "Ledger":
        kept = ~np.isin(self.held, ids)
        return Ledger(self.next_id, self.held[kept], self.velocity[kept])

    def after_edit(self, old: Bodies, old_velocity: Floats, new: Bodies) -> "Ledger":
        fixed = new.ids[new.fixed]
        stopped = np.flatnonzero(np.isin(old.ids, fixed) & old_velocity.any(axis=1))
        kept = np.isin(self.held, fixed)
        return Ledger(
            max(self.next_id, Ledger.of(new).next_id),
            np.append(self.held[kept], old.ids[stopped]),
            np.vstack([self.velocity[kept], old_velocity[stopped]]),
        )

    def released(self, bodies: Bodies, velocity: Floats, dim: int) -> Floats:
        """`velocity`, with what the bodies that are now free had before."""
        _, rows, places = np.intersect1d(bodies.ids, self.held, return_indices=True)
        freed = ~bodies.fixed[rows]
        if freed.any():
            velocity = velocity.copy()
            velocity[rows[freed], :dim] = self.velocity[places[freed], :dim]
        return velocity

    def pack(self, bodies: Bodies) -> Arrays:
        held = {"held.ids": self.held, "held.velocity": self.velocity} if len(self.held) else {}
        unused = self.next_id > Ledger.of(bodies).next_id
        return held | ({"next_id": np.array(self.next_id)} if unused else {})

    @classmethod
    def unpack(cls, arrays: Arrays, bodies: Bodies) -> "Ledger | None":
        if not arrays.keys() & {"next_id", "held.ids"}:
            return None
        plain = cls.of(bodies)
        arrays = {"next_id": np.array(plain.next_id), "held.ids": plain.held} | arrays
        held = stored(arrays, "held.ids", -1).astype(np.int64)
        velocity = stored(arrays, "held.velocity", len(held), 3) if len(held) else plain.velocity
        if (next_id := stored(arrays, "next_id", least=plain.next_id)) > 2**53:
            raise InputError(f"next_id is {next_id:g}, which is more than there can have been.")
        return cls(int(next_id), held, velocity)
