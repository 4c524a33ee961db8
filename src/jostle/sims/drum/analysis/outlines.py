"""Drums of other shapes, and their lowest modes by shift-invert Lanczos iteration (1950)."""

from functools import lru_cache
from typing import Any

import numpy as np

from jostle.core.validation import Flags, Floats
from jostle.sims.drum.engine import modes
from jostle.sims.drum.state import Lattice

_MOST_FOR_A_DENSE_SOLVER = 400


def round_outline(count: int) -> Flags:
    # A staircase's wall stands about a third of a spacing beyond the circle that cut it.
    x = np.arange(count) - (count - 1) / 2
    return np.hypot(x[:, None], x) < count / 2 + 0.15


def within(polygon: Floats, count: int) -> Flags:
    """The masses, at 1 to `count` along each axis, that an odd number of the edges pass above."""
    x, y = np.indices((count, count)) + 1.0
    inside = np.zeros((count, count), dtype=bool)
    for (x0, y0), (x1, y1) in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        if x0 != x1:
            spanned = (x[:, 0] < x0) != (x[:, 0] < x1)
            inside[spanned] ^= y[spanned] < y0 + (x[spanned] - x0) * (y1 - y0) / (x1 - x0)
    return inside


@lru_cache(maxsize=8)
def _solve(
    outline: bytes, shape: tuple[int, int], along_x: float, count: int
) -> tuple[Floats, Floats]:
    from scipy import sparse
    from scipy.sparse.linalg import eigsh

    free = np.flatnonzero(np.frombuffer(outline, dtype=bool))
    across, along = (
        2 * sparse.eye_array(n) - sparse.eye_array(n, k=1) - sparse.eye_array(n, k=-1)
        for n in shape
    )
    whole: Any = sparse.kronsum((1 - along_x) * along, along_x * across, format="csr")
    matrix = whole[free][:, free].tocsc()
    if len(free) <= max(_MOST_FOR_A_DENSE_SOLVER, count + 1):
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        # A start without symmetry, or it would miss the modes that have another.
        start = np.random.default_rng(0).normal(size=len(free))
        values, vectors = eigsh(matrix, count, sigma=0, v0=start)
    order = np.argsort(values)[:count]
    shapes = np.zeros((len(order), shape[0] * shape[1]))
    shapes[:, free] = vectors.T[order]
    peaks = np.take_along_axis(shapes, abs(shapes).argmax(axis=1)[:, None], axis=1)
    return values[order], (shapes * np.sign(peaks)).reshape(-1, *shape)


def lowest_modes(lattice: Lattice, axis: int, count: int) -> tuple[Floats, Floats]:
    """Their squared frequencies, and their shapes, each of length 1."""
    shape = lattice.free.shape[0], lattice.free.shape[1]
    if lattice.whole:
        squares = lattice.squared_frequencies[axis]
        order = np.argsort(squares, axis=None, kind="stable")[:count]
        shapes = [modes.shapes_at(shape, divmod(int(k), shape[1])) for k in order]
        return squares.ravel()[order], np.array(shapes)
    total = lattice.springs[axis].sum()
    along_x = lattice.springs[axis, 0] / total if total else 1 - 0.5 * (not lattice.string)
    values, found = _solve(lattice.free.tobytes(), shape, float(along_x), count)
    return total * values, found
