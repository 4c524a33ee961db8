"""One step of the Gauss–Radau predictor–corrector of order 15 (Everhart 1985).

Over a step, the acceleration is a polynomial of degree 7 in the share t of the step. In Newton's
form it is a0 + Σ g_k t (t − t_1)…(t − t_k); as a power series, a0 + Σ b_k t^(k+1).
"""

from fractions import Fraction
from math import comb, prod
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import as_index, kernel, lean_kernel, multiply_add
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import Compiled, accelerate, accelerate_moving, is_moving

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
    at_nodes = [[prod(t - s for s in [zero, *nodes[:k]]) for k in range(7)] for t in nodes[:7]]
    return (
        np.array(basis, dtype=float).T.copy(),
        np.array(once, dtype=float),
        np.array(twice, dtype=float),
        np.array(at_nodes, dtype=float),
    )


TO_POWERS, ONCE, TWICE, _AT_NODES = _tables()
_EARLIER, _LEADING = np.tril(_AT_NODES, -1), 1 / np.diag(_AT_NODES)
_SHIFT = np.array([[comb(m + 1, k + 1) for m in range(7)] for k in range(7)], dtype=float)
_CONVERGED = 1e-12  # The sweep after one that changes so little would change only rounding.
_MOST_SWEEPS = 16


class SeriesWorkspace(NamedTuple):
    """Room for a step. Rows of `b` and columns of `g` are components; the others are (N, 3)."""

    a0: Floats
    a: Floats
    dx: Floats
    u: Floats
    flat: Floats  # those four again, as (4, 3 N)
    g: Floats
    b: Floats
    mean: Floats  # of the acceleration over the step, after this sweep and the last
    power: Floats  # g for the power that the surroundings take, and room for its two values


@kernel
def workspace(count: int) -> SeriesWorkspace:
    each, g, b = np.zeros((4, count, 3)), np.zeros((7, 3 * count)), np.zeros((3 * count, 7))
    mean, power = np.zeros((2, 3 * count)), np.zeros((9, 1))
    return SeriesWorkspace(
        each[0], each[1], each[2], each[3], each.reshape((4, 3 * count)), g, b, mean, power
    )


@lean_kernel
def predict(series: Floats, ratio: float, onward: bool, g: Floats) -> None:
    """Guess `g` for a step `ratio` times as long as that of `series`, after it or in its place."""
    n, scale = as_index(len(series)), 1.0
    for k in range(7):
        scale *= ratio
        for c in range(n):
            g[k, c] = scale * (_weigh_row(_SHIFT, k, series, c) if onward else series[c, k])
    for c in range(n):
        for k in range(5, -1, -1):
            for m in range(k + 1, 7):
                g[k, c] -= TO_POWERS[k, m] * g[m, c]


@lean_kernel
def _weigh_row(table: Floats, k: int, series: Floats, c: int) -> float:
    total = 0.0
    for m in range(6, -1, -1):
        total = multiply_add(table[k, m], series[c, m], total)
    return total


@lean_kernel
def _divide_differences(g: Floats, node: int, a: Floats, a0: Floats) -> None:
    """Newton's divided difference, as one sum, in which the later terms have no weight."""
    w, scale, out = _weights(_EARLIER, node), _LEADING[node], g[node]
    for c in range(as_index(len(a))):
        out[c] = (a[c] - a0[c] - _weigh(w, g, c)) * scale


@lean_kernel
def _weights(table: Floats, k: int) -> tuple[float, ...]:
    return table[k, 0], table[k, 1], table[k, 2], table[k, 3], table[k, 4], table[k, 5], table[k, 6]


@lean_kernel
def _weigh(w: tuple[float, ...], g: Floats, c: int) -> float:
    total = multiply_add(w[4], g[4, c], multiply_add(w[5], g[5, c], w[6] * g[6, c]))
    total = multiply_add(w[2], g[2, c], multiply_add(w[3], g[3, c], total))
    return multiply_add(w[0], g[0, c], multiply_add(w[1], g[1, c], total))


@lean_kernel
def solve(
    x: Floats,
    motion: Floats,
    time: float,
    h: float,
    power0: float,
    forces: Compiled,
    work: SeriesWorkspace,
) -> float:
    """Refine the guess in ``work.g`` until it fits, and return the energy dissipated in the step.

    `motion` is that of `Progress`, as (4, 3 N).
    Leaves the power series in ``work.b``, and the changes of position and velocity, with their
    carries, in ``work.dx`` and ``work.u``.
    """
    a0, a, dx, u, v0 = work.flat[0], work.flat[1], work.flat[2], work.flat[3], motion[1]
    carry, g, mean, before = motion[2], work.g, work.mean[0], work.mean[1]
    n, whole, largest, previous = as_index(len(a)), _weights(ONCE, 7), 0.0, np.inf
    for c in range(n):
        mean[c] = _weigh(whole, g, c)
    for c in range(n):
        largest = max(largest, abs(a0[c]))
    work.power[7, 0] = power0
    for sweep in range(_MOST_SWEEPS):
        for node in range(7):
            t, once, twice = NODES[node], _weights(ONCE, node), _weights(TWICE, node)
            for c in range(n):
                bend = a0[c] * (t * t / 2) + _weigh(twice, g, c)
                dx[c] = carry[c] + h * (t * v0[c] + h * bend)
            accelerate(forces, x, work.dx, work.a)
            if is_moving(forces):
                for c in range(n):
                    u[c] = v0[c] + h * (t * a0[c] + _weigh(once, g, c))
                work.power[8, 0] = accelerate_moving(
                    forces, x, work.dx, work.u, time + t * h, work.a
                )
                _divide_differences(work.power, node, work.power[8], work.power[7])
            _divide_differences(g, node, a, a0)
        for c in range(n):
            before[c], mean[c] = mean[c], _weigh(whole, g, c)
        # Each body against its own acceleration, unless that has nearly cancelled.
        change = 0.0
        for i in range(len(x)):
            moved, size = 0.0, 1e-6 * largest
            for c in range(as_index(3 * i), as_index(3 * i + 3)):
                moved += abs(mean[c] - before[c])
                size += abs(a0[c]) + abs(a[c])
            if moved > change * size:
                change = moved / size
        if change < _CONVERGED or (sweep > 1 and change >= previous):
            break
        previous = change
    twice, late = _weights(TWICE, 7), motion[3]
    for c in range(n):
        bend = a0[c] / 2 + _weigh(twice, g, c)
        dx[c] = h * v0[c] + (carry[c] + h * (late[c] + h * bend))
        u[c] = late[c] + h * (a0[c] + mean[c])
    for k in range(7):
        powers = _weights(TO_POWERS, k)
        for c in range(n):
            work.b[c, k] = _weigh(powers, g, c)
    return h * (power0 + _weigh(whole, work.power, 0)) if is_moving(forces) else 0.0
