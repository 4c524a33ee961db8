"""The lowest modes of an outline, by block Lanczos iteration (1950) on its operator's inverse."""

from collections.abc import Callable

import numpy as np

from jostle.core.host import one_blas_thread
from jostle.core.validation import Flags, Floats
from jostle.numerics.dissection import Factors

_MOST_FOR_A_DENSE_SOLVER = 300
_BLOCK = 3  # more than the two modes that a symmetric outline has at one frequency
_SAME = 1e-9  # Eigenvalues this close are one.

Operator = Callable[[Floats], Floats]  # on rows over the free masses


def _inverse(free: Flags, along_x: float) -> Operator:
    walled, stiffness = np.pad(free, 1).astype(float), (along_x, 1 - along_x)
    across = stiffness[0] * (walled[1:, 1:-1] * walled[:-1, 1:-1])
    along = stiffness[1] * (walled[1:-1, 1:] * walled[1:-1, :-1])
    # A bond to the wall is a leak.
    leak = (2 * stiffness[0] - across[1:] - across[:-1]) + (
        2 * stiffness[1] - along[:, 1:] - along[:, :-1]
    )
    factors, field = Factors(across, along, leak), np.zeros(free.shape)

    def solved(row: Floats) -> Floats:
        field[free] = row
        return factors.solve(field)[free]

    return lambda rows: np.array([solved(row) for row in rows])


def _largest(operator: Operator, size: int, count: int, block: int) -> tuple[Floats, Floats]:
    """Falling eigenvalues, and their vectors as rows."""
    if size <= max(_MOST_FOR_A_DENSE_SOLVER, 4 * count + 30 * block):
        values, vectors = np.linalg.eigh(operator(np.eye(size)))
        return values[::-1][:count], vectors.T[::-1][:count]
    rng, room = np.random.default_rng(0), 3 * count + 20 * block
    basis, projected = np.empty((room, size)), np.zeros((room, room))
    new, used, due = rng.normal(size=(block, size)), 0, 2 * count + 4 * block
    while used + block <= size:
        if used + block > len(basis):
            basis, projected = np.pad(basis, ((0, room), (0, 0))), np.pad(projected, (0, room))
        new = np.linalg.qr(new.T)[0].T
        new -= new @ basis[:used].T @ basis[:used]
        basis[used : used + block] = np.linalg.qr(new.T)[0].T
        new, used = operator(basis[used : used + block]), used + block
        near = slice(max(used - 2 * block, 0), used)  # It overlaps the others only by rounding.
        projected[used - block : used, near] = overlaps = new @ basis[near].T
        new -= overlaps @ basis[near]
        if used >= due:
            values, vectors = np.linalg.eigh(projected[:used, :used])
            values, vectors, due = values[::-1][:count], vectors.T[::-1][:count], used * 11 // 10
            last = vectors[:, -block:]
            if (np.einsum("ka,ab,kb->k", last, new @ new.T, last) < (1e-12 * values) ** 2).all():
                return values, vectors @ basis[:used]
    return _largest(operator, size, count, size)


def _families(values: Floats) -> list[np.ndarray]:
    return np.split(
        np.arange(len(values)), np.flatnonzero(values[1:] < values[:-1] * (1 - _SAME)) + 1
    )


@one_blas_thread()
def lowest(free: Flags, along_x: float, count: int) -> tuple[Floats, Floats]:
    """Eigenvalues and shapes, for bonds of `along_x` along x and of the rest of 1 along y."""
    inverse, size, block = _inverse(free, along_x), int(free.sum()), _BLOCK
    # A block finds no more modes at one frequency than it has vectors.
    while True:
        values, vectors = _largest(inverse, size, count + 1, block)
        if block > count or max(map(len, _families(values))) < block:
            break
        block = min(4 * block, count + 1)
    # Rounding would choose among modes of one frequency, and between two equal peaks.
    x, y = (np.argwhere(free) / free.shape).T
    tilt = np.exp(x + 0.1 * y * y)
    for family in _families(values):
        if len(family) > 1:
            rows = vectors[family]
            vectors[family] = np.linalg.eigh(rows * tilt @ rows.T)[1].T @ rows
    peaks = np.take_along_axis(
        vectors, (abs(vectors) * (1 + 1e-8 * tilt)).argmax(axis=1)[:, None], 1
    )
    shapes = np.zeros((len(values), *free.shape))
    shapes[:, free] = vectors * np.sign(peaks)
    return 1 / values[:count], shapes[:count]
