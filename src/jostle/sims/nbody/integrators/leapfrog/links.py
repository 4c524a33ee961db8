"""Pairs whose force leaves the leapfrog's kick for its drift, where it is followed exactly.

So one tight pair doesn't set the step for all (compare Jänes, Pelupessy and Portegies Zwart
2014). Linked are the pairs that are far quicker than the step, the dominant masses among
themselves, and nucleons whose law lets them fall together.
"""

from copy import copy

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Flags, Floats, Integers
from jostle.numerics.vectors import add, between
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.integrators.few_body.forces import (
    CONTACT,
    COUPLING,
    NUCLEAR,
    Group,
    Walls,
    attraction,
    untroubled,
)
from jostle.sims.nbody.integrators.few_body.linked import connected, drift_linked
from jostle.sims.nbody.integrators.few_body.steps import DONE
from jostle.sims.nbody.integrators.leapfrog.time_scales import HARD, Pairs, collapsing_pairs
from jostle.sims.nbody.system import System

_LINKED_FROM = 4, 32  # times the usual rate, for a bound pair and for a flyby
_MOST_IN_A_GROUP = 48  # not counting tracers
_MOST_MOONS = 8  # bound pairs that are linked to the dominant masses, for their tides
_MOST_STEPS = 200_000


@kernel
def _take_out(group: Group, x: Floats, scale: float, chosen: Flags, a: Floats) -> None:
    for p in range(len(group.ends)):
        i, j = group.ends[p, 0], group.ends[p, 1]
        if chosen[p]:
            d = between(x, j, i)
            first, second = attraction(group, p, d)
            add(a, i, -scale * first, d)
            add(a, j, scale * second, d)


@kernel
def _hosts(ends: Integers, mass: Floats) -> Integers:
    """Each body's place among the centres of the hard pairs, which come hardest first; or −1."""
    place, paired = np.full(len(mass), -1), np.zeros(len(mass), np.bool_)
    for tracers in (False, True):
        for p in range(len(ends)):
            i, j = (ends[p, 0], ends[p, 1]) if mass[ends[p, 0]] else (ends[p, 1], ends[p, 0])
            if (mass[j] == 0) == tracers and not paired[j] and (tracers or not paired[i]):
                place[i] = place[j] = place[i] if paired[i] else i
                paired[i] = paired[j] = True
    return place


def _wanted(system: System, h: float, pairs: Pairs, usual: Floats) -> Integers:
    above = np.where(pairs.motion, *_LINKED_FROM) * usual[pairs.ends].min(axis=1)
    wanted = pairs.where((pairs.rate > above) & (pairs.touching == 0))
    # Single precision asks for speed above accuracy.
    gravity = system.forces[LongRange]
    heavy = gravity.dominant[: 0 if gravity.sources.single else None]
    moons = wanted.ends[(wanted.motion > 0) & (wanted.motion * h < HARD)]
    moons = moons[(system.bodies.mass[moons] != 0).all(axis=1), 0]
    joined = np.append(heavy[1:], moons[: len(moons) * (len(moons) <= _MOST_MOONS)])
    return np.vstack(
        [wanted.ends, *(np.stack([joined, 0 * joined + k], axis=1) for k in heavy[:1])]
    )


@kernel
def _completed(ends: Integers, pulls: Flags) -> Integers:
    """Every pair within each set that `ends` join, unless it is too large.

    A third body's pull on a tight pair must come to both in the same way.
    """
    first, members = connected(len(pulls), ends), np.unique(ends)
    members = members[np.argsort(first[members], kind="mergesort")]
    found, begin = [(0, 0)], 0
    for end in range(1, len(members) + 1):
        if end == len(members) or first[members[end]] != first[members[begin]]:
            some, begin = members[begin:end], end
            for i in some[pulls[some]] if pulls[some].sum() <= _MOST_IN_A_GROUP else some[:0]:
                found.extend([(i, j) for j in some if j > i or not pulls[j]])
    return np.array(found)[1:]


class Links:
    def __init__(
        self, system: System, x: Floats, v: Floats, h: float, pairs: Pairs, usual: Floats
    ) -> None:
        """Link the `pairs` that are far above their bodies' `usual` rates; see `unlinked`."""
        b, gravity, nuclear = system.bodies, system.forces[LongRange], system.forces[Nuclear]
        self.nuclear = nuclear.collapsing
        for strictness in 2.0 ** np.arange(12):  # Of too many in one group, the quickest stay.
            ends = wanted = _wanted(system, h, pairs, strictness * usual)
            ends = _completed(ends, (b.inertia > 0) | b.fixed) if len(ends) else ends
            if len(np.unique(ends)) == len(np.unique(wanted)):
                break

        def codes(ends: Integers) -> Integers:
            return np.minimum(*ends.T) * np.int64(len(x)) + np.maximum(*ends.T)

        linked = np.union1d(codes(ends), codes(collapsing_pairs(system, x, v, h)))
        ends, taken = (
            np.stack(np.divmod(linked, len(x)), axis=1),
            np.isin(codes(pairs.ends), linked),
        )
        self.unlinked, self.members = pairs.where(~taken), np.unique(ends)

        table, (softening, flat, _) = np.zeros((len(ends), 6)), gravity.sources.falloff
        table[:, COUPLING : COUPLING + 2] = gravity.coupling(ends)
        table[:, NUCLEAR : NUCLEAR + 2] = nuclear.coupling(ends) if self.nuclear else 0
        table[:, CONTACT] = b.radius[ends].sum(axis=1) * system.colliders.bodies_touch
        self.group = untroubled(ends, table, softening**2, flat, nuclear.law, 0.0)
        if (walls := system.colliders).walls:
            each = np.stack([walls.wall_size - b.radius, b.inertia], axis=1)
            self.group = self.group._replace(walls=Walls(walls.walls, walls.wall_restitution, each))

        self._hard, hard = self.members[:0], pairs.where(taken & (pairs.motion * h >= HARD))
        if len(hard.ends):
            plain = ~b.fixed & (b.inertia == b.mass) & (b.charge == 0) & (b.nuclear_charge == 0)
            hard = hard.where(plain[hard.ends].all(axis=1))
            host = _hosts(hard.ends[np.argsort(-hard.motion, kind="stable")], b.mass)
            self._hard = np.flatnonzero(host >= 0)
            self._host, mass = (
                np.unique(host[self._hard], return_inverse=True)[1],
                b.mass[self._hard],
            )
            self._share = mass / np.bincount(self._host, mass)[self._host]

    def in_step(self, ideal: Floats, counting: Flags) -> None:
        """Give the members of each group the least of the `ideal` steps of those `counting`."""
        if len(self.members):
            first, least = connected(len(ideal), self.group.ends), np.full(len(ideal), np.inf)
            voters = self.members[counting[self.members]]
            np.minimum.at(least, first[voters], ideal[voters])
            ideal[self.members] = least[first[self.members]]

    def long_range_alone(self) -> "Links":
        other, table = copy(self), self.group.pairs.copy()
        other.group, table[:, NUCLEAR : NUCLEAR + 2] = self.group._replace(pairs=table), 0
        return other

    def after_mergers(self, before: Bodies, after: Bodies) -> "Links | None":
        """None if a member has taken part in one."""
        other, rows = copy(self), np.minimum(np.searchsorted(after.ids, before.ids), len(after) - 1)
        whole = (after.ids[rows] == before.ids) & (after.inertia[rows] == before.inertia)
        other.members, other._hard = rows[self.members], rows[self._hard]
        other.group = self.group._replace(ends=rows[self.group.ends])
        return other if whole[self.members].all() else None

    def centred(self, values: Floats) -> Floats:
        """With the members of each hard pair given the mean for their centre of mass."""
        if not len(self._hard):
            return values
        means, values = np.zeros((len(self._hard), 3)), values.copy()
        np.add.at(means, self._host, self._share[:, None] * values[self._hard])
        values[self._hard] = means[self._host]
        return values

    def take_out(
        self, x: Floats, a: Floats, scale: float = 1.0, among: Flags | None = None
    ) -> Floats:
        """Take the links' accelerations from `a`, in place: all, or those `among` some bodies."""
        if not len(self.members):
            return a
        i, j = self.group.ends.T
        chosen = np.ones(len(i), bool) if among is None else among[i] & among[j]
        _take_out(self.group, x, scale, chosen, a)
        return a

    def for_kicks(self, x: Floats, whole: Floats) -> Floats:
        """From the accelerations by all the forces. `whole_again` is the reverse."""
        return self.centred(self.take_out(x, whole.copy()))

    def whole_again(self, x: Floats, kicks: Floats) -> Floats:
        return self.take_out(x, kicks.copy(), -1.0)

    def drift(self, x: Floats, v: Floats, h: float, held: Floats) -> float | None:
        """Move the members in place, and return the energy lost at walls; or None if two touch."""
        outcome, _, lost = drift_linked(self.group._replace(held=held), x, v, h, _MOST_STEPS)
        return lost if outcome == DONE else None
