"""Gravity to first post-Newtonian order: the equations of Einstein, Infeld and Hoffmann (1938).

They are in harmonic coordinates, as in JPL's ephemerides (Newhall, Standish and Williams 1983).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import called_kernel, kernel
from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import add, between, dot, minus, plus, row, separation
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.term import NOBODY, Term
from jostle.sims.nbody.parameters import NBodyParameters

_MOST_PAIRS = 30_000_000


class RelativityArrays(NamedTuple):
    sources: Integers
    mu: Floats  # G m
    response: Floats
    softening2: float
    inverse_c2: float
    newton: Floats  # room for each source's acceleration, and the depth of the potential there


@called_kernel
def _newtonian(own: RelativityArrays, x: Floats, offset: Floats) -> None:
    sources, newton = own.sources, own.newton
    for p in range(len(sources)):
        newton[p, 0] = newton[p, 1] = newton[p, 2] = newton[p, 3] = 0.0
        for q in range(p):
            i, j = sources[p], sources[q]
            d = separation(x, offset, j, i)
            w = 1 / math.sqrt(dot(d, d) + own.softening2)
            add(newton, p, own.response[i] * own.mu[j] * w * w * w, d)
            add(newton, q, -own.response[j] * own.mu[i] * w * w * w, d)
            newton[p, 3] += own.mu[j] * w
            newton[q, 3] += own.mu[i] * w


@called_kernel
def _accelerate_moving(
    own: RelativityArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats
) -> float:
    _newtonian(own, x, offset)
    for i in range(len(x) if len(own.sources) else 0):
        u, depth, newton, rest = row(v, i), 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        for q in range(len(own.sources)):
            j = own.sources[q]
            if j == i:
                continue
            d, vj, aj = separation(x, offset, j, i), row(v, j), row(own.newton, q)
            w = 1 / math.sqrt(dot(d, d) + own.softening2)
            phi = own.mu[j] * w
            pull, radial = phi * w * w, dot(d, vj) * w
            factor = 2 * dot(vj, vj) - 4 * dot(u, vj) - 1.5 * radial * radial
            factor += 0.5 * dot(d, aj) - own.newton[q, 3]
            rest = plus(plus(rest, pull * factor, d), 3.5 * phi, aj)
            rest = plus(rest, pull * (3 * dot(d, vj) - 4 * dot(d, u)), minus(u, vj))
            depth, newton = depth + phi, plus(newton, pull, d)
        add(a, i, own.response[i] * own.inverse_c2, plus(rest, dot(u, u) - 4 * depth, newton))
    return 0.0


@kernel
def _energy(own: RelativityArrays, x: Floats, v: Floats) -> float:
    """G times the correction, from their Lagrangian."""
    _newtonian(own, x, np.zeros(x.shape))
    total = 0.0
    for p, i in enumerate(own.sources):
        u = row(v, i)
        part = 0.75 * dot(u, u) ** 2 + own.newton[p, 3] ** 2
        for j in own.sources:
            if j != i:
                d = between(x, j, i)
                w2 = 1 / (dot(d, d) + own.softening2)
                mixed = 3.5 * dot(u, row(v, j)) + 0.5 * dot(d, u) * dot(d, row(v, j)) * w2
                part += own.mu[j] * math.sqrt(w2) * (3 * dot(u, u) - mixed)
        total += own.mu[i] * part / 2
    return total * own.inverse_c2


class Relativity(Term):
    optional = moving = True
    kernels = {"accelerate_moving": _accelerate_moving}

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.exerting = np.flatnonzero(p.G * bodies.mass) if p.relativity else NOBODY
        self.active = len(self.exerting) > 0 and len(bodies) > 1
        self.cost = 3 * len(self.exerting) * len(bodies)
        if len(self.exerting) * len(bodies) > _MOST_PAIRS:
            raise InputError(
                f"relativity takes at most {_MOST_PAIRS:,} for bodies × those with mass."
            )

    def record(self) -> RelativityArrays:
        b, p, room = self.bodies, self.parameters, np.zeros((len(self.exerting), 4))
        inverse_c2 = p.light_speed**-2 if self.active and p.light_speed else 0.0
        return RelativityArrays(
            self.exerting, p.G * b.mass, b.gravity_response, p.softening**2, inverse_c2, room
        )

    def moving_energy(self, x: Floats, v: Floats, time: float) -> float:
        return _energy(self.record(), x, v) / self.parameters.G
