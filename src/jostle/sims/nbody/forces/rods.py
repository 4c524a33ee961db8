"""Rigid rods, by Lagrange's multipliers. The leapfrog's form is RATTLE (Andersen 1983).

A rod has no length of its own, but keeps the one that it has. The equations for the tensions are
banded in the order of Cuthill and McKee (1969), and are solved by Cholesky's method.
"""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import called_kernel, kernel
from jostle.core.errors import InputError
from jostle.core.validation import Flags, Floats, Integers
from jostle.numerics.vectors import (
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
from jostle.sims.nbody.forces.term import Term
from jostle.sims.nbody.parameters import NBodyParameters

_MOST_WORK = 2e8  # rods, times the square of the band's width
_REDUNDANT = 1e-11  # A rod that the others already hold rigid carries nothing.


class RodArrays(NamedTuple):
    ends: Integers
    inverse_inertia: Floats
    by_body: LinkIndex
    period: float
    # Room for the work:
    d: Floats  # along each rod
    band: Floats  # L[k, k − m] is at [k, m], with the inverse of the diagonal at m = 0
    pull: Floats  # each tension over its rod's length


@called_kernel
def _factor(own: RodArrays, x: Floats, offset: Floats) -> None:
    ends, w, _, period, d, band, _ = own
    for k in range(len(ends)):
        put(d, k, nearest_image(separation(x, offset, ends[k, 0], ends[k, 1]), period))
        width = min(k, band.shape[1] - 1)
        for m in range(width, -1, -1):
            shared = 0.0
            for p in range(2):
                for q in range(2):
                    if ends[k, p] == ends[k - m, q]:
                        shared += w[ends[k, p]] if p == q else -w[ends[k, p]]
            left = whole = shared * dot(row(d, k), row(d, k - m))
            for n in range(m + 1, width + 1):
                left -= band[k, n] * band[k - m, n - m]
            if m:
                band[k, m] = left * band[k - m, 0]
            else:
                band[k, 0] = 1 / math.sqrt(left) if left > _REDUNDANT * whole else 0.0


@called_kernel
def _correct(own: RodArrays, vectors: Floats) -> None:
    """Solve for `pull`, which holds the right-hand side, and let it act on the `vectors`."""
    ends, w, _, _, d, band, pull = own
    for k in range(len(ends)):
        for m in range(1, min(k + 1, band.shape[1])):
            pull[k] -= band[k, m] * pull[k - m]
        pull[k] *= band[k, 0]
    for k in range(len(ends) - 1, -1, -1):
        pull[k] *= band[k, 0]
        for m in range(1, min(k + 1, band.shape[1])):
            pull[k - m] -= band[k, m] * pull[k]
        add(vectors, ends[k, 0], -w[ends[k, 0]] * pull[k], row(d, k))
        add(vectors, ends[k, 1], w[ends[k, 1]] * pull[k], row(d, k))


@called_kernel
def _tension(own: RodArrays, x: Floats, offset: Floats, v: Floats, a: Floats) -> float:
    _factor(own, x, offset)
    for k in range(len(own.ends)):
        i, j = own.ends[k, 0], own.ends[k, 1]
        own.pull[k] = dot(row(own.d, k), between(a, i, j)) + dot(between(v, i, j), between(v, i, j))
    _correct(own, a)
    return 0.0


@called_kernel
def _hold(own: RodArrays, x: Floats, offset: Floats, v: Floats, a: Floats, h: float) -> float:
    _factor(own, x, offset)
    before = np.inf
    for _ in range(100):
        worst = 0.0
        for k in range(len(own.ends)):
            i, j, d = own.ends[k, 0], own.ends[k, 1], row(own.d, k)
            chord = plus(between(v, i, j), h / 2, between(a, i, j))
            own.pull[k] = dot(d, chord) + h / 2 * dot(chord, chord)
            worst += own.pull[k] ** 2 / dot(d, d)
        if not 0 < worst < before:
            break
        _correct(own, v)
        before = worst if h else 0.0  # With no flight it is linear, and one pass solves it.
    return 0.0


@called_kernel
def _rates(
    own: RodArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> float:
    """Of turning, and of waves across the rods under the tensions that were last found."""
    for k in range(len(own.ends)):
        i, j, length = own.ends[k, 0], own.ends[k, 1], norm(row(own.d, k))
        wave2 = 2 * abs(own.pull[k]) * (own.inverse_inertia[i] + own.inverse_inertia[j])
        turning2 = max(norm(between(a, i, j)) / length, wave2)
        for end in (i, j):
            raise_rate(found, end, HARD, max(norm(between(v, i, j)) / length, math.sqrt(turning2)))
    return 0.0


@kernel
def _among(own: RodArrays, subset: Subset) -> RodArrays:
    if not len(own.ends):
        return own
    rows = subset.rows[: len(subset.rows) * subset.whole]
    ends = links_among(own.by_body, rows)[1]
    room = np.zeros((len(ends), 3)), np.zeros((len(ends), own.band.shape[1])), np.zeros(len(ends))
    return RodArrays(ends, picked(own.inverse_inertia, rows), own.by_body, own.period, *room)


@kernel
def _held(own: RodArrays, x: Floats, v: Floats, h: float) -> Floats:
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
        self.ends, self._width = p.rods.among(bodies)[0], 0
        self.active = len(self.ends) > 0
        if self.active:
            order, self._width = _banded(self.ends, ~bodies.fixed)
            self.ends, self.cost = self.ends[order], len(order) * (3 + self._width**2 // 8)
            if len(order) * self._width**2 > _MOST_WORK:
                raise InputError(f"{len(order):,} rods are too many, so closely knit. Use springs.")

    @cached_property
    def _index(self) -> LinkIndex:
        return LinkIndex.of(self.ends, len(self.bodies))

    def table(self) -> RodArrays:
        count = len(self.ends)
        room = np.zeros((count, 3)), np.zeros((count, self._width + 1)), np.zeros(count)
        own = self.ends, self.bodies.inverse_inertia, self._index
        return RodArrays(*own, self.parameters.period, *room)

    def held(self, x: Floats, v: Floats, h: float = 0.0) -> Floats:
        """The nearest velocities that stretch no rod: now, or in a straight flight of `h`."""
        return _held(self.table(), x, v, float(h))

    @np.errstate(all="ignore")
    def gains(self, x: Floats, v: Floats, change: Floats, groups: Integers) -> Floats:
        """For each body, the factor on `held` of the `change` that impacts made in a free `v`.

        Rods take up part of a blow, so it must be that much harder to give the same rebound.
        """

        def rebound(u: Floats) -> Floats:
            size, against = (
                np.bincount(groups, self.bodies.inertia * (u * w).sum(axis=1)) for w in (u, -v)
            )
            return size / against

        gains = rebound(change) / rebound(self.held(x, change))
        return np.where((gains > 0) & (gains < 1e6), gains, 1)[groups, None]
