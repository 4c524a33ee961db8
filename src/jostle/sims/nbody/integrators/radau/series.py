"""One step of the Gauss–Radau predictor–corrector of order 15 (Everhart 1985).

Over a step, the acceleration is a polynomial of degree 7 in the share t of the step. In Newton's
form it is a0 + Σ g_k t (t − t_1)…(t − t_k); as a power series, a0 + Σ b_k t^(k+1).
"""

from fractions import Fraction
from math import comb
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import kernel, lean_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import accelerate, accelerate_moving
from jostle.sims.nbody.forces.compiled import Compiled

# The roots of P7 + P8 after the first, moved to 0..1; then the end of the step.
NODES = np.array(
    [
        0.05626256053692215,
        0.18024069173689236,
        0.35262471711316964,
        0.5471536263305554,
        0.7342101772154105,
        0.8853209468390958,
        0.9775206135612875,
        1.0,
    ]
)


def _tables() -> tuple[Floats, Floats, Floats, Floats]:
    """In exact fractions, since a rounding here would be a bias in every step."""
    nodes = [Fraction(t) for t in NODES.tolist()]
    zero = Fraction(0)
    basis = [[Fraction(1)] + [zero] * 6]
    for t in nodes[:6]:
        basis.append([up - t * own for up, own in zip([zero, *basis[-1]], basis[-1], strict=False)])

    def integral(poly: list[Fraction], t: Fraction, twice: bool) -> Fraction:
        terms = (c * t ** (k + 2) / (k + 2) * (t / (k + 3)) ** twice for k, c in enumerate(poly))
        return sum(terms, zero)

    once = [[integral(poly, t, False) for poly in basis] for t in nodes]
    twice = [[integral(poly, t, True) for poly in basis] for t in nodes]
    gaps = [[1 / (t - s) if t > s else 0 for s in [zero, *nodes[:6]]] for t in nodes[:7]]
    return (
        np.array(basis, dtype=float).T.copy(),
        np.array(once, dtype=float),
        np.array(twice, dtype=float),
        np.array(gaps, dtype=float),
    )


TO_POWERS, ONCE, TWICE, INVERSE_GAPS = _tables()
_SHIFT = np.array([[comb(m + 1, k + 1) for m in range(7)] for k in range(7)], dtype=float)
_CONVERGED = 1e-13  # The sweep after one that changes so little would change only rounding.
_MOST_SWEEPS = 16


class SeriesWorkspace(NamedTuple):
    """Room for a step. Rows of `g`, `b` and `mean` are components; the others are (N, 3)."""

    a0: Floats
    a: Floats
    dx: Floats
    u: Floats
    g: Floats  # with a last row for the power that the surroundings take
    b: Floats
    mean: Floats


@kernel
def workspace(count: int) -> SeriesWorkspace:
    each, g = np.zeros((4, count, 3)), np.zeros((3 * count + 1, 7))
    b, mean = np.zeros((3 * count, 7)), np.zeros(3 * count)
    return SeriesWorkspace(each[0], each[1], each[2], each[3], g, b, mean)


@lean_kernel
def predict(series: Floats, ratio: float, onward: bool, g: Floats) -> None:
    """Guess `g` for a step `ratio` times as long as that of `series`, after it or in its place."""
    for c in range(len(series)):
        scale = 1.0
        for k in range(7):
            scale *= ratio
            total = series[c, k]
            if onward:
                for m in range(k + 1, 7):
                    total += _SHIFT[k, m] * series[c, m]
            g[c, k] = scale * total
        for k in range(5, -1, -1):
            for m in range(k + 1, 7):
                g[c, k] -= TO_POWERS[k, m] * g[c, m]


@lean_kernel
def _divide_differences(g: Floats, c: int, node: int, change: float) -> None:
    value = change * INVERSE_GAPS[node, 0]
    for k in range(node):
        value = (value - g[c, k]) * INVERSE_GAPS[node, k + 1]
    g[c, node] = value


@lean_kernel
def _weigh(table: Floats, node: int, g: Floats, c: int) -> float:
    total = 0.0
    for k in range(6, -1, -1):
        total += table[node, k] * g[c, k]
    return total


@lean_kernel
def solve(
    x: Floats,
    v: Floats,
    compensation: Floats,
    time: float,
    h: float,
    power0: float,
    forces: Compiled,
    work: SeriesWorkspace,
) -> float:
    """Refine the guess in ``work.g`` until it fits, and return the energy dissipated in the step.

    Leaves the power series in ``work.b``, and the changes of position and velocity, with their
    carries, in ``work.dx`` and ``work.u``.
    """
    a0, a, dx, u, g, b, mean = work
    n, active = len(x), forces.moving
    largest = 0.0
    for c in range(3 * n):
        mean[c] = _weigh(ONCE, 7, g, c)
        largest = max(largest, abs(a0[c // 3, c % 3]))

    previous = np.inf
    for sweep in range(_MOST_SWEEPS):
        for node in range(7):
            t = NODES[node]
            for i in range(n):
                for k in range(3):
                    bend = a0[i, k] * (t * t / 2) + _weigh(TWICE, node, g, 3 * i + k)
                    dx[i, k] = compensation[0, i, k] + h * (t * v[i, k] + h * bend)
                    if active:
                        u[i, k] = v[i, k] + h * (t * a0[i, k] + _weigh(ONCE, node, g, 3 * i + k))
            accelerate(forces, x, dx, a)
            if active:
                power = accelerate_moving(forces, x, dx, u, time + t * h, a)
                _divide_differences(g, 3 * n, node, power - power0)
            for i in range(n):
                for k in range(3):
                    _divide_differences(g, 3 * i + k, node, a[i, k] - a0[i, k])

        # Each body against its own acceleration, unless that has nearly cancelled.
        change = 0.0
        for i in range(n):
            moved, size = 0.0, 1e-6 * largest
            for k in range(3):
                fresh = _weigh(ONCE, 7, g, 3 * i + k)
                moved += abs(fresh - mean[3 * i + k])
                size += abs(a0[i, k]) + abs(a[i, k])
                mean[3 * i + k] = fresh
            if moved > change * size:
                change = moved / size
        if change < _CONVERGED or (sweep > 1 and change >= previous):
            break
        previous = change

    for i in range(n):
        for k in range(3):
            c = 3 * i + k
            bend = a0[i, k] / 2 + _weigh(TWICE, 7, g, c)
            dx[i, k] = h * v[i, k] + (
                compensation[0, i, k] + h * (compensation[1, i, k] + h * bend)
            )
            u[i, k] = compensation[1, i, k] + h * (a0[i, k] + mean[c])
            for power_index in range(7):
                b[c, power_index] = _weigh(TO_POWERS, power_index, g, c)
    return h * (power0 + _weigh(ONCE, 7, g, 3 * n)) if active else 0.0
