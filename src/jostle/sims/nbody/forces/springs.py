"""Hooke's springs, each with a damper along it."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Integers2D
from jostle.core.compiled import called_kernel, kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import add, between, dot, nearest_image, norm, separation, times
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.compiled import HARD, SOFT, Subset, picked, raise_rate
from jostle.sims.nbody.forces.links import LinkIndex, links_among
from jostle.sims.nbody.forces.symbols import Symbols
from jostle.sims.nbody.forces.term import Term
from jostle.sims.nbody.parameters import NBodyParameters

_STIFFNESS, _LENGTH, _DAMPING = 2, 3, 4


class SpringArrays(NamedTuple):
    ends: Integers2D
    table: Floats2D  # the rows of the parameter
    inverse_inertia: Floats1D
    rate: Floats1D  # for each body, a bound on that of any mode that it takes part in
    by_body: LinkIndex
    period: float
    damped: bool


@called_kernel
def _accelerate(own: SpringArrays, x: Floats, offset: Floats, a: Floats) -> float:
    for s in range(len(own.ends)):
        i, j = own.ends[s, 0], own.ends[s, 1]
        k, length = own.table[s, _STIFFNESS], own.table[s, _LENGTH]
        d = nearest_image(separation(x, offset, j, i), own.period)
        r = norm(d)
        w = k * (r - length) / r if r else 0.0
        add(a, i, w * own.inverse_inertia[i], d)
        add(a, j, -w * own.inverse_inertia[j], d)
    return 0.0


@called_kernel
def _accelerate_moving(
    own: SpringArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, power: Floats
) -> float:
    for s in range(len(own.ends) if own.damped else 0):
        i, j = own.ends[s, 0], own.ends[s, 1]
        d, u = nearest_image(separation(x, offset, j, i), own.period), between(v, j, i)
        along = u if dot(d, d) == 0 else times(dot(d, u) / dot(d, d), d)
        add(a, i, own.table[s, _DAMPING] * own.inverse_inertia[i], along)
        add(a, j, -own.table[s, _DAMPING] * own.inverse_inertia[j], along)
        for end in (i, j):
            power[end] += own.table[s, _DAMPING] * dot(along, along) / 2
    return 0.0


@called_kernel
def _rates(
    own: SpringArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> float:
    for s in range(len(own.ends)):
        i, j = own.ends[s, 0], own.ends[s, 1]
        r = norm(nearest_image(separation(x, offset, j, i), own.period))
        turning = 0.0
        if r > 0 and (own.table[s, _LENGTH] > 0 or own.damped):  # Its direction matters.
            turning = max(norm(between(v, j, i)) / r, math.sqrt(norm(between(a, j, i)) / r))
        for end in (i, j):
            raise_rate(found, end, HARD, max(own.rate[i], own.rate[j]))
            raise_rate(found, end, SOFT, turning)
    return 0.0


@kernel
def _among(own: SpringArrays, subset: Subset) -> SpringArrays:
    if not len(own.ends):
        return own
    rows = subset.rows[: len(subset.rows) * subset.linked]
    chosen, ends = links_among(own.by_body, rows)
    each = picked(own.table, chosen), picked(own.inverse_inertia, rows), picked(own.rate, rows)
    return SpringArrays(ends, *each, own.by_body, own.period, own.damped)


class Springs(Term):
    optional = True
    discontinuity = 1e-10, 0.0
    kernels = {
        "accelerate": _accelerate,
        "accelerate_moving": _accelerate_moving,
        "rates": _rates,
        "among": _among,
    }

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.ends, self._table = p.springs.among(bodies)
        self.active, self.cost = len(self.ends) > 0, len(self.ends)
        self.moving = bool(self._table[:, _DAMPING].any())

    @cached_property
    def _arrays(self) -> SpringArrays:
        w, ends = self.bodies.inverse_inertia, self.ends.ravel()
        k, c = (
            2 * abs(w) * np.bincount(ends, self._table[:, each].repeat(2), len(w))
            for each in (_STIFFNESS, _DAMPING)
        )
        own = self.ends, self._table, w, np.maximum(k**0.5, c), LinkIndex.of(self.ends, len(w))
        return SpringArrays(*own, self.parameters.period, self.moving)

    def table(self) -> SpringArrays:
        return self._arrays

    def tensions(self, x: Floats, v: Floats) -> Floats:
        d, u = (values[self.ends[:, 0]] - values[self.ends[:, 1]] for values in (x, v))
        period, (_, _, k, length, damping) = self.parameters.period, self._table.T
        d -= period * np.rint(d / period) if period else 0
        r = np.linalg.norm(d, axis=1)
        return np.asarray(k * (r - length) + damping * (d * u).sum(axis=1) / np.where(r, r, np.inf))

    def write(self, s: Symbols) -> None:
        for (i, j), (k, length, damping) in zip(
            self.ends.tolist(), s.given["springs"], strict=True
        ):
            d, u = s.apart(i, j), s.v[j] - s.v[i]
            inverse = (d @ d) ** -0.5
            stretch, rate = (d @ d) ** 0.5 - length, (d @ u) * inverse
            s.between(i, j, d * (k - k * length * inverse))
            s.between(i, j, d * (damping * rate * inverse))
            s.power += damping * rate * rate
            s.energy += k * stretch * stretch * 0.5
            s.tensions.append((i, j, k * stretch + damping * rate))

    def energy(self, x: Floats, v: Floats, time: float) -> float:
        stretch = self.parameters.distances(x, self.ends) - self._table[:, _LENGTH]
        return float((self._table[:, _STIFFNESS] * stretch * stretch).sum()) / 2
