"""Any outline's motion as a Chebyshev series in the lattice's operator (Tal-Ezer and Kosloff 1984).

Each mode's exact motion is a smooth function of its squared frequency. The same polynomial of the
operator moves all the modes at once, without finding any of them.
"""

import math

import numpy as np

from jostle.core import pool
from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry, vector_kernel
from jostle.core.validation import Floats
from jostle.numerics import chebyshev
from jostle.sims.drum.engine import modes

_MASSES_FOR_A_THREAD = 5000


@entry
@vector_kernel
def _sum(
    terms: Floats2D,
    free: Floats1D,
    stencil: tuple[float, float, int],
    series: Floats2D,
    out: Floats2D,
) -> None:
    """Add two series of the operator on terms[0] to `out`. Fields are flat, with a wall around."""
    kx, ky, row = stencil
    middle, size = 2 * (kx + ky) - 1, len(free) - 2 * row
    inside, first, second = free[row:], out[0, row:], out[1, row:]
    for i in range(size):
        first[i] += series[0, 0] * terms[0, row + i]
        second[i] += series[1, 0] * terms[0, row + i]
    for n in range(1, series.shape[1]):
        old, new = terms[1 - n % 2], terms[n % 2, row:]
        before, here, after, below, above = (
            old,
            old[row:],
            old[2 * row :],
            old[row - 1 :],
            old[row + 1 :],
        )
        a, b, twice = series[0, n], series[1, n], min(n, 2)
        for i in range(size):
            x = middle * here[i] - kx * (before[i] + after[i]) - ky * (below[i] + above[i])
            term = twice * inside[i] * x - new[i]
            new[i] = term
            first[i] += a * term
            second[i] += b * term


def later(
    motion: Floats,
    free: Floats,
    springs: Floats,
    damping: float,
    drive: tuple[complex, float, tuple[int, int]],
    t: float,
) -> Floats:
    """The displacement and the velocity, `t` on. The drive is its force, frequency and mass."""
    top, (force, frequency, (i, j)) = 4 * springs.sum(axis=1).max(), drive
    half_turn = math.sqrt(top) * t / 2
    count = 2 * math.ceil(half_turn / 2 + 3.7 * half_turn ** (1 / 3) + 2)
    squares = top * (chebyshev.nodes(count) + 1) / 2
    responses = [modes.free_response(start, squares, damping, t) for start in np.eye(2)]
    jobs = [(k, field, responses[part]) for part in (0, 1) for k, field in enumerate(motion[part])]
    if force:
        point = np.zeros(free.shape)
        point[i, j] = 1
        jobs.append((2, point, (force * modes.forced(squares, damping, frequency, t)).real))
    jobs, walled = [job for job in jobs if job[1].any()], np.pad(free, 1)

    def summed(job: tuple[int, Floats, Floats]) -> Floats:
        axis, field, response = job
        terms, out = np.zeros((2, 2, *walled.shape))
        terms[0, 1:-1, 1:-1] = field
        stencil = *(2 * springs[axis] / top), walled.shape[1]
        series = chebyshev.coefficients(response)
        _sum(terms.reshape(2, -1), walled.ravel(), stencil, series, out.reshape(2, -1))
        return out[:, 1:-1, 1:-1]

    result = np.zeros(motion.shape)
    parts = pool.each(summed, jobs) if free.size > _MASSES_FOR_A_THREAD else map(summed, jobs)
    for (axis, _, _), part in zip(jobs, parts, strict=True):
        result[:, axis] += part
    return result
