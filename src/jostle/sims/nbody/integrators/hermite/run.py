"""A working copy of the Hermite scheme's state, and all that its kernel leaves to Python."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

from jostle.core import pool
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.integrators.hermite import at, blocks, forces, groups
from jostle.sims.nbody.integrators.hermite.arrays import Arrays, Scene, predict_all, relative
from jostle.sims.nbody.integrators.hermite.periapsis import pass_periapsis
from jostle.sims.nbody.integrators.hermite.perturbing import members_of, perturb
from jostle.sims.nbody.integrators.hermite.planning import BRIEF
from jostle.sims.nbody.integrators.subsystems import Inside
from jostle.sims.nbody.system import System

_PAIRS_FOR_A_TASK = 12_000, 3_000_000  # at least, and at most
ERROR = 1e-7  # of the weakest share of a pull that counts
_AFTER_A_VAIN_LOOK = 200  # steps


@dataclass(frozen=True)
class HermiteHistory:
    """See `Arrays`."""

    own: Floats
    links: Integers
    neighbours: NDArray[np.int32]
    clock: Floats


class HandOverError(Exception):
    """A subsystem needs what only the leapfrog can give it."""


class Run:
    def __init__(self, system: System, scene: Scene, kept: HermiteHistory) -> None:
        self.system = system
        self.tables = system.forces.tables if system.forces.perturbing else None
        self.scene, n = scene, kept.own.shape[1]
        self.own, self.links, self.clock = kept.own.copy("F"), kept.links.copy(), kept.clock.copy()
        self.history = HermiteHistory(self.own, self.links, kept.neighbours.copy(), self.clock)
        room = np.empty((at.STAMP + 1, n), order="F"), np.empty((14, n)), np.empty(n)
        self.arrays = Arrays(
            *(self.own, self.links, self.history.neighbours, self.clock, *room),
            *(np.empty(n, np.int64), np.empty((n, at.FOUND)), np.full(n, -1, np.int64)),
        )

    @cached_property
    def inside(self) -> Inside:
        # A hard binary holds much of the energy, and kicks err in that by their own strength.
        return Inside.of(self.system, ERROR / 100)._replace(weak=3 * ERROR)

    def predict(self, time: float) -> None:
        predict_all(self.arrays, time, self.own.shape[1])

    def evaluate(self, time: float, rows: Integers, found: Floats) -> None:
        (least, most), arrays = _PAIRS_FOR_A_TASK, self.arrays
        pairs = np.count_nonzero(self.own[at.FAR_DUE, rows] <= time) * self.scene.sources
        pairs += len(rows) * arrays.neighbours.shape[1]
        size = len(rows) // max(min(pairs // least, 8), pairs // most, 1) + 1

        def task(k: int) -> None:
            part = slice(k * size, (k + 1) * size)
            forces.evaluate(self.scene, arrays, time, rows[part], found[part])

        pool.run(task, max(len(rows) - 1, 0) // size + 1)
        if self.tables is not None:
            perturb(self.tables, self.scene, arrays, time, rows, found)

    def bring(self, rows: Integers, time: float) -> Floats:
        """Correct those bodies at a time that need not be their own. Returns what was found."""
        found = np.empty((len(rows), at.FOUND))
        self.predict(time)
        self.evaluate(time, rows, found)
        blocks.correct_all(self.arrays, time, rows, found)
        return found

    def renew(self, rows: Integers) -> Floats:
        """Bring them to the present, with the far force summed anew."""
        self.own[at.FAR_DUE, rows] = 0
        return self.bring(rows, self.clock[at.NOW])

    def derive(self, rows: Integers) -> Floats:
        """Begin anew for bodies at the present. The snap needs the accelerations, hence twice."""
        self.own[at.CRACKLE : at.CRACKLE + 3, rows] = 0
        self.own[at.FAR_SINCE, rows] = self.clock[at.NOW]
        for _ in range(1 if self.tables is None else 2):
            self.renew(rows)
        found = self.renew(rows)
        self.predict(self.clock[at.NOW])
        return found

    def finish_block(self, count: int) -> None:
        scene, arrays, due = self.scene, self.arrays, self.arrays.due[:count]
        self.evaluate(self.clock[at.NOW], due, arrays.found)
        looking = blocks.finish(scene, arrays, count) == blocks.LOOKING
        for leader in self._catch_up(due, arrays.found, self.clock[at.NOW]):
            if leader < 0 or scene.tied[leader]:
                raise HandOverError
            others = self._settle(members_of(self.links, leader))
            self.restart(groups.dissolve(scene, self.own, self.links, leader), others)
        if looking:
            self.form_groups()

    def _settle(self, members: Integers) -> Integers:
        """Bring up those for whom a change in this group would move a pull from near to far."""
        others = groups.seeing_in_part(self.arrays, members)
        found = self.renew(others)
        if -1 in self._catch_up(others, found, self.clock[at.NOW]):
            raise HandOverError
        return others

    def _catch_up(self, rows: Integers, found: Floats, time: float) -> list[int]:
        """The subsystems among those. Returns as `groups.after_block` does."""
        if self.links[at.LEADER, rows].max(initial=-1) < 0:
            return []
        self.predict(time)
        return groups.after_block(self.inside, self.scene, self.arrays, rows, found).tolist()

    def restart(self, *parts: Integers) -> None:
        rows = np.concatenate(parts)
        for _ in range(1 if self.tables is None else 2):  # The differences need to know the steps.
            blocks.begin(self.scene, self.arrays, rows, self.derive(rows))
        for leader in rows[self.links[at.LEADER, rows] >= 0].tolist():
            if not groups.holds(self.scene, self.arrays, leader) and self.scene.tied[leader]:
                self.clock[at.CONTACT] = self.own[at.STEP, leader] / 128

    def _pass_periapsis(self, pair: Integers) -> None:
        if self.links[at.LEADER, pair].max() < 0 and not self.scene.softening2:
            d, u = relative(self.own, self.arrays.now, *pair)
            # Something else than their own orbit may have made the step so brief.
            if np.dot(d, u) < 0 and norm(d) < 1e4 * BRIEF * self.clock[at.EPOCH] * norm(u):
                self.renew(pair)
                self.predict(self.clock[at.NOW])
                pass_periapsis(self.scene, self.arrays, *pair)
                self.restart(pair)

    def form_groups(self) -> None:
        self.predict(self.clock[at.NOW])
        for i in np.flatnonzero(self.links[at.WAIT] < 0).tolist():
            other, self.links[at.WAIT, i] = -2 - int(self.links[at.WAIT, i]), _AFTER_A_VAIN_LOOK
            if other >= 0:
                self._pass_periapsis(np.array([i, other]))
                continue
            if self.links[at.LEADER, i] < 0 and len(
                members := groups.find(self.scene, self.arrays, i)
            ):
                others = self._settle(members)
                self.renew(members)
                self.predict(self.clock[at.NOW])
                groups.form(self.scene, self.arrays, members)
                self.restart(members[:1], others)

    def motion_at(self, time: float) -> tuple[Floats, Floats]:
        """Bring all the bodies to a `time` before the next block. This spoils the run."""
        own, leader = self.own, self.links[at.LEADER]
        rows = np.where(leader < 0, np.arange(len(leader)), leader)
        late = np.flatnonzero((rows == np.arange(len(rows))) & (own[at.SINCE] < time))
        own[at.FAR_DUE] = 0 if self.scene.dt else np.inf
        self._catch_up(late, self.bring(late, time), time)
        x = own[at.X : at.X + 3, rows] + (
            own[at.CARRY : at.CARRY + 3, rows] + own[at.LOCAL_X : at.LOCAL_V]
        )
        return x.T, (own[at.V : at.V + 3, rows] + own[at.LOCAL_V : at.POWER]).T
