"""Dense output: the polynomials that Gauss–Radau steps follow, which give any time between ends."""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Floats3D, Floats4D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import Vec, norm, plus, row
from jostle.sims.nbody.integrators.radau.series import TO_POWERS, SeriesWorkspace

DEGREE = 9
_SLOW = 1e-5  # the acceleration's last term, over its first
ORIGIN = DEGREE + 1
START, START_COMPENSATION, LENGTH, DISSIPATED = range(4)


class Path(NamedTuple):
    """At the share s of a step h long, a body is at c[ORIGIN] + c[0] + h Σ c[k] s^k, k from 1."""

    coefficients: Floats4D  # (steps, ORIGIN + 1, N, 3)
    spans: Floats2D  # (steps, ...): then, from DISSIPATED on, that energy as a polynomial in s

    @classmethod
    def empty(cls, steps: int, count: int) -> "Path":
        return cls(np.empty((steps, ORIGIN + 1, count, 3)), np.empty((steps, DISSIPATED + DEGREE)))


@lean_kernel
def fill_powers(v: Floats, h: float, work: SeriesWorkspace, c: Floats) -> None:
    for i in range(len(v)):
        for k in range(3):
            c[1, i, k], c[2, i, k] = v[i, k], h / 2 * work.a0[i, k]
            for power in range(3, DEGREE + 1):
                c[power, i, k] = h * work.b[3 * i + k, power - 3] / (power * (power - 1))


@lean_kernel
def fill_losses(before: float, power0: float, work: SeriesWorkspace, span: Floats) -> None:
    h = span[LENGTH]
    span[DISSIPATED], span[DISSIPATED + 1] = before, h * power0
    for k in range(7):
        total = 0.0
        for m in range(k, 7):
            total += TO_POWERS[k, m] * work.power[m, 0]
        span[DISSIPATED + 2 + k] = h * total / (k + 2)


@lean_kernel
def fill_chord(
    path: Path, step: int, before: Floats, after: Floats, clock: Floats, h: float
) -> None:
    """For a step that has no polynomial. It will do for those that are far from it."""
    c, span = path.coefficients[step], path.spans[step]
    c[:], span[:] = 0.0, np.nan
    span[START], span[START_COMPENSATION], span[LENGTH] = clock[0], clock[1], h
    for i in range(c.shape[1]):
        for k in range(3):
            c[ORIGIN, i, k], c[0, i, k] = before[0, i, k], before[2, i, k]
            c[1, i, k] = ((after[0, i, k] - before[0, i, k]) + (after[2, i, k] - c[0, i, k])) / h


@lean_kernel
def displacement(c: Floats, h: float, s: float, i: int, k: int) -> float:
    """From c[ORIGIN]."""
    total = 0.0
    for power in range(DEGREE, 0, -1):
        total = s * (total + c[power, i, k])
    return float(c[0, i, k] + h * total)


@lean_kernel
def place_of(c: Floats, h: float, s: float, i: int) -> Vec:
    moved = displacement(c, h, s, i, 0), displacement(c, h, s, i, 1), displacement(c, h, s, i, 2)
    return plus(row(c[ORIGIN], i), 1.0, moved)


@lean_kernel
def velocity(c: Floats, s: float, i: int, k: int) -> float:
    total = 0.0
    for power in range(DEGREE, 0, -1):
        total = s * total + power * c[power, i, k]
    return total


@entry
def motion_at(
    coefficients: Floats4D, spans: Floats2D, step: int, time: float, out: Floats3D
) -> float:
    """Fill `out` with positions and velocities, and return the energy dissipated so far.

    It is NaN where the series converges too slowly to be right to rounding within the step.
    """
    c, span = coefficients[step], spans[step]
    s = ((time - span[START]) - span[START_COMPENSATION]) / span[LENGTH]
    for i in range(c.shape[1]):
        for k in range(3):
            out[0, i, k] = c[ORIGIN, i, k] + displacement(c, span[LENGTH], s, i, k)
            out[1, i, k] = velocity(c, s, i, k)
        if 36 * norm(row(c[DEGREE], i)) > _SLOW * (norm(row(c[2], i)) + norm(row(c[3], i))):
            return np.nan
    dissipated = 0.0
    for power in range(DEGREE - 1, -1, -1):
        dissipated = s * dissipated + span[DISSIPATED + power]
    return dissipated
