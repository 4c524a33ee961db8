"""Rigid rods, by Lagrange's multipliers. The leapfrog's form is RATTLE (Andersen 1983).

The equations for the tensions are banded in the order of Cuthill and McKee (1969), and are solved
by Cholesky's method. They lose rank where rods brace each other, lie flat or are pulled straight.
There an augmented Lagrangian takes over (Bayo and Ledesma 1996): it holds all that the rods can
hold, and gives a little where the tension would be infinite. Baumgarte's (1972) feedback keeps
that bounded. A rod's length is the one that it had at the last edit.
"""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Integers2D
from jostle.core.compiled import (
    as_flag,
    as_index,
    called_kernel,
    entry,
    kernel,
    lean_kernel,
    pair_term,
)
from jostle.core.errors import InputError
from jostle.core.validation import Flags, Floats, Integers
from jostle.numerics.vectors import (
    Vec,
    add,
    between,
    dot,
    nearest_image,
    norm,
    plus,
    put,
    row,
    separation,
)
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.compiled import HARD, Subset, picked, raise_rate
from jostle.sims.nbody.forces.links import LinkIndex, links_among
from jostle.sims.nbody.forces.symbols import Symbols
from jostle.sims.nbody.forces.taut import LENGTH, REPLACED, MeasuredRods
from jostle.sims.nbody.forces.term import NOBODY, Term
from jostle.sims.nbody.parameters import NBodyParameters

_MOST_WORK = 2e8  # rods, times the square of the band's width
_SINGULAR = 1e-5  # a pivot, over its diagonal
_GIVE = 1e-9, 1e-12  # on that scale: among equal masses, and at least
_FEEDBACK = 4.0  # its rate at a singular pose, over that of the motion
_EASE = 6.0  # Waves across taut rods are then tiny, and need only be kept stable.
TOTAL, _PULL, _LENGTH, _SHARE, _AXIS, _DIAGONAL, _WANTED, _MORE, _ROWS = range(9)
_GIVEN, _RATE = range(2)


class RodArrays(NamedTuple):
    """A constraint is on the first of its `ends`, from a point between the other two.

    For a rod those are the same. A taut bead has no length, but one constraint for each axis.
    """

    ends: Integers2D
    inverse_inertia: Floats1D
    by_body: LinkIndex
    period: float
    give: float
    each: Floats2D  # a column for each. TOTAL is its tension over its length.
    # Room for the work:
    d: Floats2D  # along each
    band: Floats2D  # L[k, k − m] is at [k, −1 − m], with the inverse of the diagonal at m = 0
    moved: Floats2D  # for each body
    last: Floats1D  # the give in `band`, and the rate of the motion


@lean_kernel
def _across(own: RodArrays, k: int, vectors: Floats) -> Vec:
    d, share = between(vectors, own.ends[k, 0], own.ends[k, 1]), own.each[_SHARE, k]
    return plus(d, share, between(vectors, own.ends[k, 1], own.ends[k, 2])) if share else d


@lean_kernel
def _weight(own: RodArrays, k: int, i: int) -> float:
    share, ends = own.each[_SHARE, k], own.ends
    return (i == ends[k, 0]) - (1 - share) * (i == ends[k, 1]) - share * (i == ends[k, 2])


@pair_term
def _inner(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(as_index(len(a))):
        total += a[k] * b[k]
    return total


@called_kernel
def _cholesky(own: RodArrays, give: float) -> bool:
    ends, w, d, band, last = own.ends, own.inverse_inertia, own.d, own.band, own.band.shape[1] - 1
    for k in range(len(ends)):
        i, j, n, share, width = (
            ends[k, 0],
            ends[k, 1],
            ends[k, 2],
            own.each[_SHARE, k],
            min(k, last),
        )
        for m in range(width, -1, -1):
            whole, (p, q, r) = 0.0, (ends[k - m, 0], ends[k - m, 1], ends[k - m, 2])
            if (i == p) | (i == q) | (j == p) | (j == q) | (share != 0) | (q != r):
                shared = w[i] * _weight(own, k - m, i) - (1 - share) * w[j] * _weight(own, k - m, j)
                whole = (shared - share * w[n] * _weight(own, k - m, n)) * dot(
                    row(d, k), row(d, k - m)
                )
            left = whole - _inner(band[k, last - width : last - m], band[k - m, last - width + m :])
            if m:
                band[k, last - m] = left * band[k - m, last]
            elif left < _SINGULAR * whole and not give:
                return False
            else:
                own.each[_DIAGONAL, k], left = whole, max(left + give * whole, give * whole / 2)
                band[k, last] = 1 / math.sqrt(left) if whole else 0.0
    return True


@called_kernel
def factor(own: RodArrays, x: Floats, offset: Floats) -> None:
    for k in range(len(own.ends)):
        d, axis = separation(x, offset, own.ends[k, 0], own.ends[k, 1]), own.each[_AXIS, k]
        along = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
        put(own.d, k, nearest_image(d, own.period) if own.each[_LENGTH, k] else along)
    own.last[_GIVEN] = 0.0
    while not _cholesky(own, own.last[_GIVEN]):
        own.last[_GIVEN] = own.give


@called_kernel
def _substitute(band: Floats, pull: Floats) -> None:
    last = band.shape[1] - 1
    for k in range(len(pull)):
        width = min(k, last)
        pull[k] = (pull[k] - _inner(pull[k - width : k], band[k, last - width :])) * band[k, last]
    for k in range(len(pull) - 1, -1, -1):
        pull[k] = found = pull[k] * band[k, last]
        earlier, factors = pull[max(k - last, 0) : k], band[k, max(last - k, 0) :]
        for m in range(as_index(len(earlier))):
            earlier[m] -= factors[m] * found


@called_kernel
def _act(own: RodArrays, pull: Floats, vectors: Floats) -> None:
    for k in range(len(pull)):
        share = own.each[_SHARE, k]
        for end, weight in enumerate((-1.0, 1 - share, share)):
            if weight:
                i = own.ends[k, end]
                add(vectors, i, weight * own.inverse_inertia[i] * pull[k], row(own.d, k))


@called_kernel
def _correct(own: RodArrays, vectors: Floats) -> None:
    """Solve for _PULL, which holds the right-hand side, and let it act on the `vectors`."""
    each, give = own.each, own.last[_GIVEN]
    if not give:
        _substitute(own.band, each[_PULL])
    for k in range(len(own.ends) if give else 0):
        each[_WANTED, k], each[_PULL, k] = each[_PULL, k], 0.0
        for i in own.ends[k]:
            put(own.moved, i, (0.0, 0.0, 0.0))
    for turn in range(6 if give else 0):  # Every other one takes the rounding out of the last.
        for k in range(len(own.ends)):
            left = each[_WANTED, k] + dot(row(own.d, k), _across(own, k, own.moved))
            each[_MORE, k] = left - (
                give * each[_DIAGONAL, k] * each[_MORE, k] if turn % 2 else 0.0
            )
        _substitute(own.band, each[_MORE])
        _act(own, each[_MORE], own.moved)
        for k in range(len(own.ends)):
            each[_PULL, k] += each[_MORE, k]
    _act(own, each[_PULL], vectors)


@called_kernel
def _tension(own: RodArrays, x: Floats, offset: Floats, v: Floats, a: Floats, again: bool) -> float:
    """`again` adds to what it last found. Returns the power that their give takes."""
    if not again:
        factor(own, x, offset)
    each, count, turning2, pushed2, power = own.each, len(own.ends), 0.0, 0.0, 0.0
    for k in range(count):
        u, b, length = _across(own, k, v), _across(own, k, a), each[_LENGTH, k]
        each[_PULL, k] = dot(row(own.d, k), b) + (dot(u, u) if length else 0.0)
        if length and own.last[_GIVEN]:
            turning2, pushed2 = turning2 + dot(u, u) / length**2, pushed2 + dot(b, b) / length**2
    own.last[_RATE] = math.sqrt(turning2 / count + math.sqrt(pushed2 / count))
    for k in range(count if own.last[_GIVEN] else 0):
        d, rate, length = row(own.d, k), _FEEDBACK * own.last[_RATE], each[_LENGTH, k]
        stretch = (dot(d, d) - length * length) / 2 if length else 0.0
        each[_PULL, k] += rate * (2 * dot(d, _across(own, k, v)) + rate * stretch)
    _correct(own, a)
    for k in range(count):
        each[TOTAL, k] = each[_PULL, k] + (each[TOTAL, k] if again else 0.0)
        if own.last[_GIVEN]:
            power += each[_PULL, k] * dot(row(own.d, k), _across(own, k, v))
    return power


@called_kernel
def project(own: RodArrays, v: Floats, a: Floats, h: float, before: float, bent: bool) -> float:
    """After `factor`, one pass toward keeping the lengths through a drift. `a` may be empty.

    Returns the square of the stretching that it found, and does nothing if that was so `before`.
    """
    worst = 0.0
    for k in range(len(own.ends)):
        d, chord = row(own.d, k), _across(own, k, v)
        chord = plus(chord, h / 2, _across(own, k, a)) if len(a) else chord
        own.each[_PULL, k], length = dot(d, chord), own.each[_LENGTH, k]
        if length and h and bent:
            stretch = 0.0 if own.last[_GIVEN] else dot(d, d) - length * length
            own.each[_PULL, k] += (h * dot(chord, chord) + stretch / h) / 2
        worst += own.each[_PULL, k] ** 2 / dot(d, d)
    if 0 < worst < before:
        _correct(own, v)
    return worst


@called_kernel
def _hold(own: RodArrays, x: Floats, offset: Floats, v: Floats, a: Floats, h: float) -> float:
    factor(own, x, offset)
    before = np.inf
    project(own, v, a, h, before, as_flag(False))  # With no flight, this linear part is all.
    for _ in range(100 if h else 0):
        worst = project(own, v, a, h, before, as_flag(True))
        if not 0 < worst < before * (0.5 if own.last[_GIVEN] else 1.0):
            break
        before = worst
    return 0.0


@called_kernel
def restore(own: RodArrays, x: Floats, offset: Floats, v: Floats) -> float:
    """Take out what a step's rounding has stretched them by, which would grow at each flat pose.

    Returns the energy that this takes from the motion, where they give.
    """
    each, lost = own.each, 0.0
    each[_PULL] = each[_WANTED] = 0.0
    _hold(own, x, offset, v, v[:0], 0.0)
    for k in range(len(own.ends)):
        d, length = row(own.d, k), each[_LENGTH, k]
        if own.last[_GIVEN]:
            lost += each[_PULL, k] * (each[_WANTED, k] + dot(d, _across(own, k, v))) / 2
        each[_PULL, k] = (dot(d, d) - length * length) / 2 if length else 0.0
    if not own.last[_GIVEN]:
        _correct(own, offset)
    return lost


@called_kernel
def _rates(
    own: RodArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> float:
    """Of turning, and of waves across the rods under the tensions that were last found."""
    for k in range(len(own.ends)):
        i, j, length = own.ends[k, 0], own.ends[k, 1], own.each[_LENGTH, k]
        if not length:
            continue
        wave2 = 2 * abs(own.each[TOTAL, k]) * (own.inverse_inertia[i] + own.inverse_inertia[j])
        if own.last[_GIVEN]:
            wave2 = max(wave2 / _EASE**2, own.last[_RATE] ** 2)
        turning2 = max(norm(between(a, i, j)) / length, wave2)
        for end in (i, j):
            raise_rate(found, end, HARD, max(norm(between(v, i, j)) / length, math.sqrt(turning2)))
    return 0.0


@kernel
def _among(own: RodArrays, subset: Subset) -> RodArrays:
    if not len(own.ends):
        return own
    rows = subset.rows[: len(subset.rows) * subset.whole]
    chosen, w = links_among(own.by_body, rows)[0], picked(own.inverse_inertia, rows)
    ends, each = np.zeros((len(chosen), 3), np.int64), np.zeros((_ROWS, len(chosen)))
    for k in range(len(chosen)):
        for part in (_LENGTH, _SHARE, _AXIS):
            each[part, k] = own.each[part, chosen[k]]
        for place in range(3 * len(rows)):
            if own.ends[chosen[k], place % 3] == rows[place // 3]:
                ends[k, place % 3] = place // 3
    room = np.zeros((len(ends), 3)), np.zeros((len(ends), own.band.shape[1])), np.zeros((len(w), 3))
    return RodArrays(ends, w, own.by_body, own.period, own.give, each, *room, np.zeros(2))


@entry
def nearest_motion(own: RodArrays, x: Floats2D, v: Floats2D, h: float) -> Floats:
    """The nearest velocities that stretch no rod: now, or in a straight flight of `h`."""
    zeros, v = np.zeros(x.shape), v.copy()
    _hold(own, x, zeros, v, zeros, h)
    return v


def _banded(ends: Integers, free: Flags) -> tuple[Integers, int]:
    """An order in which rods that share a free body are near, and how far apart they can be."""
    at, pairs = defaultdict[int, list[int]](list), ends.tolist()
    for k, pair in enumerate(pairs):
        for body in pair:
            at[body] += [k] * bool(free[body])
    place: dict[int, int] = {}
    done: set[int] = set()
    for start in sorted(range(len(pairs)), key=lambda k: sum(len(at[body]) for body in pairs[k])):
        for k in (waiting := [start]):
            if k not in place:
                place[k] = len(place)
                waiting += [other for body in pairs[k] if body not in done for other in at[body]]
                done.update(pairs[k])
    spreads = [np.ptp([place[k] for k in rods]) for rods in at.values() if len(rods) > 1]
    return np.array([*place], np.int64), int(max(spreads, default=0))


class Rods(Term):
    optional, steady, moving, rigid = True, False, True, True
    discontinuity = 1e-10, 0.0
    kernels = {"tension": _tension, "hold": _hold, "rates": _rates, "among": _among}

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.ends, table = p.rods.among(bodies)
        self.active, self._width, self._give = len(self.ends) > 0, 0, _GIVE[0]
        self._constraints, self._each = np.empty((0, 3), np.int64), np.empty((_ROWS, 0))
        self.solved = NOBODY  # for each constraint, which of the `ends` it is; or −1
        if self.active:
            self._constrain(table, cast(MeasuredRods, p.rods).beads)

    def _constrain(self, table: Floats, beads: Floats) -> None:
        b, rods = self.bodies, np.flatnonzero(table[:, REPLACED] == 0)
        beads = beads[np.isin(beads[:, :3], b.ids).all(axis=1)].repeat(self.dim, axis=0)
        ends = np.vstack([self.ends[rods][:, [0, 1, 1]], np.searchsorted(b.ids, beads[:, :3])])
        each, w = np.zeros((_ROWS, len(ends))), b.inverse_inertia[ends]
        each[_LENGTH, : len(rods)], each[_SHARE, len(rods) :] = table[rods, LENGTH], beads[:, 3]
        each[_AXIS, len(rods) :] = np.arange(len(beads)) % self.dim
        order, self._width = _banded(ends, ~b.fixed)
        if len(order) * self._width**2 > _MOST_WORK:
            raise InputError(f"{len(self.ends):,} rods are too many, so closely knit. Use springs.")
        self._constraints, self._each = ends[order].astype(np.int64), each[:, order]
        self.solved, self.cost = (
            np.append(rods, np.full(len(beads), -1))[order],
            len(order) * (3 + self._width**2 // 8),
        )
        if w.any():
            # A large, flat net keeps snapping taut, and a stiffer one takes far longer.
            give = _GIVE[0] * np.clip(len(ends) / 10, 1, 100) ** 2 * w[w > 0].min() / w.max()
            self._give = float(max(give, _GIVE[1]))

    @cached_property
    def _index(self) -> LinkIndex:
        return LinkIndex.of(self._constraints[:, :2], len(self.bodies))

    def table(self) -> RodArrays:
        count, w = len(self._constraints), self.bodies.inverse_inertia
        own = (
            self._constraints,
            w,
            self._index,
            self.parameters.period,
            self._give,
            self._each.copy("C"),
        )
        room = np.zeros((count, 3)), np.zeros((count, self._width + 1))
        return RodArrays(*own, *room, np.zeros((len(w) * self.active, 3)), np.zeros(2))

    def write(self, s: Symbols) -> None:
        """They answer to all the rest, so `ensembles.constraints` adds them afterwards."""

    def held(self, x: Floats, v: Floats, h: float = 0.0) -> Floats:
        return nearest_motion(self.table(), x, v, float(h))
