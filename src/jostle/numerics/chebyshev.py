"""Chebyshev interpolation (Trefethen 2013), for smooth functions on −1 to 1."""

from functools import lru_cache

import numpy as np

from jostle.core.validation import Floats


def _angles(count: int, ends: bool) -> Floats:
    k = np.arange(count)[::-1]
    return np.pi * (k / (count - 1) if ends else (k + 0.5) / count)


def nodes(count: int, ends: bool = False) -> Floats:
    """Rising. With `ends` they are Lobatto's, which include −1 and 1."""
    return np.cos(_angles(count, ends))


@lru_cache(maxsize=64)
def analysis(count: int, ends: bool = False) -> Floats:
    """The matrix that takes the values at the `nodes` to the series' coefficients."""
    # Whole turns are taken out first, so that every entry is as exact as a small angle's.
    k, half_turn = np.arange(count), count - 1 if ends else 2 * count
    steps = np.outer(k, (k if ends else 2 * k + 1)[::-1]) % (2 * half_turn)
    matrix: Floats = np.cos(np.pi * steps / half_turn) * (2 / (count - ends))
    matrix[0] /= 2
    if ends:
        matrix[-1] /= 2
        matrix[:, [0, -1]] /= 2
    return matrix


def coefficients(values: Floats, ends: bool = False) -> Floats:
    """Along the last axis. A BLAS is avoided, as its rounding depends on its threads."""
    return np.einsum("...n,kn->...k", values, analysis(values.shape[-1], ends))
