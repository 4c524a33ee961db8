"""Means of a function over many lines or squares at once, by adaptive quadrature.

An adaptive rule refines only what its first samples see, so those are under a hundredth of a cell
apart. Functions take the indices of the lines or squares, and places in them from 0 to 1.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from jostle.core.validation import Floats, Integers

PANELS = 32  # of four intervals, across a cell
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])
INSET = 1e-9  # A jump at a cell's very edge then touches neither side.
_SAMPLES_AT_ONCE = 60_000
_MOST_PANELS = 100_000  # being refined at once; more than these are noise
_FIBONACCI = (89, 144, 233, 377, 610, 987, 1597, 2584, 4181, 6765, 10946, 17711)
_SAMPLES_FOR_A_ROUGH_SQUARE = 30_000
_DEGREE = 5
_SECOND_SEARCH = 10  # times the first's samples

OnLines = Callable[[Integers, Floats], Floats]
OnSquares = Callable[[Integers, Floats, Floats], Floats]


def _in_batches(work: Callable[[Integers], Floats], items: Integers, samples: int) -> Floats:
    size = _SAMPLES_AT_ONCE // samples + 1
    return np.concatenate([work(items[k : k + size]) for k in range(0, len(items), size)])


def line_means(f: OnLines, count: int, panels: int = PANELS, tolerance: float = 1e-11) -> Floats:
    """By Boole's rule, halving each panel whose fourth difference is large."""

    def batch(lines: Integers) -> Floats:
        def at(which: Integers, s: Floats) -> Floats:
            return f(lines[which, None], INSET + (1 - 2 * INSET) * s)

        width, grid = 1 / panels, at(np.arange(len(lines)), np.linspace(0, 1, 4 * panels + 1))
        first, scale = grid[:, 0], abs(grid).max(axis=1)
        means = np.zeros(len(lines))  # less `first`, so that a constant comes out exactly
        varying = np.flatnonzero((grid != first[:, None]).any(axis=1))
        line, start = np.repeat(varying, panels), np.tile(np.arange(panels) * width, len(varying))
        values = np.lib.stride_tricks.sliding_window_view(grid[varying], 5, axis=1)[:, ::4]
        values = values.reshape(-1, 5)
        while len(line):
            error = abs(np.einsum("pk,k->p", values, _FOURTH_DIFFERENCE)) * width
            rough = (error > tolerance * scale[line]) & (len(line) < _MOST_PANELS)
            sums = np.einsum("pk,k->p", values - first[line, None], _BOOLE) * width
            means += np.bincount(line, np.where(rough, 0, sums), len(lines))
            line, start, finer = line[rough], start[rough], np.empty((rough.sum(), 9))
            if not len(line):
                break
            finer[:, ::2] = values[rough]
            finer[:, 1::2] = at(line, start[:, None] + width * np.arange(1, 8, 2) / 8)
            np.maximum.at(scale, line, abs(finer).max(axis=1))
            width /= 2
            line, start = np.tile(line, 2), np.append(start, start + width)
            values = np.concatenate([finer[:, :5], finer[:, 4:]])
        return first + means

    return _in_batches(batch, np.arange(count), 4 * panels)


@lru_cache(maxsize=4)
def _lattice(rank: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Fibonacci's points, of which no two share an x or a y.

    With them come an orthonormal basis of polynomials, and weights that integrate those.
    """
    count, k = _FIBONACCI[rank], np.arange(_FIBONACCI[rank])
    x, y = (k + 0.5) / count, (k * _FIBONACCI[rank - 1] % count + 0.5) / count
    every = np.polynomial.legendre.legvander2d(2 * x - 1, 2 * y - 1, (_DEGREE, _DEGREE))
    basis, triangle = np.linalg.qr(
        every[:, np.indices((_DEGREE + 1,) * 2).sum(0).ravel() <= _DEGREE]
    )
    return x, y, basis, np.einsum("pk,k->p", basis, np.linalg.inv(triangle)[0])


def _on_a_lattice(f: OnSquares, squares: Integers, samples: float) -> Floats:
    """Rows of the mean, the misfit of a polynomial, and the least and greatest values."""
    rank = max(int(np.searchsorted(_FIBONACCI, samples / len(squares), "right")) - 1, 1)
    x, y, basis, weights = _lattice(rank)

    def batch(some: Integers) -> Floats:
        values = f(some[:, None], x, y)
        low, high = values.min(axis=1), values.max(axis=1)
        above = values - low[:, None]
        misfit = abs(above - above @ basis @ basis.T).max(axis=1) if (high > low).any() else 0 * low
        return np.column_stack([low + np.einsum("sp,p->s", above, weights), misfit, low, high])

    return _in_batches(batch, squares, len(x)).T


def square_means(f: OnSquares, count: int, samples: float) -> Floats:
    """A search spends about so many `samples`. Squares that it finds rough go line by line."""
    means, misfit, low, high = _on_a_lattice(f, np.arange(count), samples)
    # Nobody writes a function for a flat field, so it probably has a spot that was missed.
    if high.max() == low.min() and samples < count * _FIBONACCI[-1]:
        means, misfit, low, high = _on_a_lattice(f, np.arange(count), _SECOND_SEARCH * samples)
    rough = np.flatnonzero(misfit > max(1e-6 * (high.max() - low.min()), 1e-14 * abs(high).max()))
    if len(rough) * _SAMPLES_FOR_A_ROUGH_SQUARE > 4 * samples:
        means[rough] = _on_a_lattice(f, rough, 4 * samples)[0]
    elif len(rough):
        panels = PANELS * (4 if len(rough) <= 8 else 1)

        def along_x(which: Integers, heights: Floats) -> Floats:
            square, y = np.broadcast_arrays(rough[which], heights)
            squares, ys = square.ravel(), y.ravel()
            found = line_means(
                lambda k, x: f(squares[k], x, ys[k]) - low[squares[k]], y.size, panels, 1e-7
            )
            return found.reshape(y.shape)

        means[rough] = low[rough] + line_means(along_x, len(rough), panels, 1e-5)
    return means
