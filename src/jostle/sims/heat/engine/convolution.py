"""Duhamel's integral: an end's past temperatures against the slope of the response to a step."""

import math

import numpy as np

from jostle.core.arrays import Flags1D, Floats1D, Floats2D, Integers1D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats
from jostle.sims.heat.engine.windows import RATIO, TIMES

Pieces = tuple[Floats1D, Floats1D, Floats2D]  # starts, ends, and Chebyshev's series

_TERMS = len(TIMES)
_FULL, _SHORT = (np.array(np.polynomial.legendre.leggauss(count)) for count in (20, 4))
_BRIEF = 0.01  # Over this much of a window, a straight piece needs only the short rule.


@lean_kernel
def _value(pieces: Pieces, p: int, time: float) -> float:
    """By Clenshaw's recurrence."""
    start, end, series = pieces
    x, b1, b2 = 2 * (time - start[p]) / (end[p] - start[p]) - 1, 0.0, 0.0
    for k in range(series.shape[1] - 1, 0, -1):
        b1, b2 = (series[p, k] - b2) + 2 * x * b1, b1
    return float(series[p, 0] - b2 + x * b1)


@entry
def mark_misses(
    pieces: Pieces,
    piece: Integers1D,
    times: Floats1D,
    values: Floats1D,
    allowed: Floats1D,
    rough: Flags1D,
) -> None:
    for k in range(len(piece)):
        p = piece[k]
        if not rough[p] and abs(_value(pieces, p, times[k]) - values[k]) > allowed[p]:
            rough[p] = True


@entry
def early_response(
    across: Floats2D, along: Floats2D, capacity: Floats2D, supply: Floats2D, lag: float
) -> Floats:
    """Taylor's series from 0, in powers of the time over `lag`. No cell may be quicker."""
    nx, ny = capacity.shape
    terms = np.zeros((_TERMS + 1, nx + 2, ny + 2))
    for k in range(1, _TERMS + 1):
        u = terms[k - 1]
        for i in range(nx):
            for j in range(ny):
                own, gain = u[i + 1, j + 1], supply[i, j] * (k == 1)
                gain += across[i, j] * (u[i, j + 1] - own) + across[i + 1, j] * (
                    u[i + 2, j + 1] - own
                )
                gain += along[i, j] * (u[i + 1, j] - own) + along[i, j + 1] * (
                    u[i + 1, j + 2] - own
                )
                terms[k, i + 1, j + 1] = gain * lag / (k * capacity[i, j])
    return terms[1:, 1:-1, 1:-1].copy()


@entry
def moments(pieces: Pieces, base: float, shortest: float, span: float, windows: int) -> Floats:
    """For each window of lags, ∫ (g − base) dT for each Chebyshev polynomial T, out to `span`.

    The pieces' times are counted from now. Row 0 is for the lags up to `shortest`, where the first
    window begins, and its polynomials are the powers in `early_response`.
    """
    start, end, series = pieces
    sums, half_width = np.zeros((windows + 1, _TERMS)), math.log(RATIO) / 2
    for p in range(len(start)):
        near, far = max(-end[p], 0.0), min(-start[p], span)
        if near < min(far, shortest):
            width = min(far, shortest) - near
            for q in range(_FULL.shape[1]):
                lag = near + width * (_FULL[0, q] + 1) / 2
                power = (_value(pieces, p, -lag) - base) * _FULL[1, q] * width / (2 * shortest)
                for k in range(_TERMS):
                    sums[0, k] += (k + 1) * power
                    power *= lag / shortest
        low = shortest
        for w in range(1, windows + 1):
            if max(near, low) < min(far, low * RATIO):
                a = math.log(max(near / low, 1.0)) / half_width
                b = math.log(min(far / low, RATIO)) / half_width
                rule = _SHORT if series.shape[1] == 2 and b - a < _BRIEF else _FULL
                for q in range(rule.shape[1]):
                    y = a + (b - a) * (rule[0, q] + 1) / 2
                    g = _value(pieces, p, -low * math.exp(y * half_width)) - base
                    u, before = g * rule[1, q] * (b - a) / 2, 0.0  # T′ₖ is k Uₖ₋₁.
                    for k in range(1, _TERMS):
                        sums[w, k] += k * u
                        u, before = 2 * (y - 1) * u - before, u
            low *= RATIO
    return sums
