"""The discrete sine transform (DST-I; Strang 1999) of a square lattice, as matrix products.

At the usual sizes n + 1 is often prime, as 257 is, and matrices then beat the FFT. They are
multiplied here because a BLAS rounds differently on different numbers of threads.
"""

from functools import lru_cache

import numpy as np

from jostle.core.arrays import Floats2D
from jostle.core.compiled import entry, pair_kernel
from jostle.core.validation import Floats

_BLOCK = 4


@entry
@pair_kernel
def _multiply(a: Floats2D, b: Floats2D, out: Floats2D) -> None:
    """Add a b to `out`, four rows by four terms at a time. Both of a's sides are multiples of 4."""
    for i in range(0, a.shape[0], _BLOCK):
        for k in range(0, a.shape[1], _BLOCK):
            p0, p1, p2, p3 = a[i, k], a[i, k + 1], a[i, k + 2], a[i, k + 3]
            q0, q1, q2, q3 = a[i + 1, k], a[i + 1, k + 1], a[i + 1, k + 2], a[i + 1, k + 3]
            r0, r1, r2, r3 = a[i + 2, k], a[i + 2, k + 1], a[i + 2, k + 2], a[i + 2, k + 3]
            s0, s1, s2, s3 = a[i + 3, k], a[i + 3, k + 1], a[i + 3, k + 2], a[i + 3, k + 3]
            b0, b1, b2, b3 = b[k], b[k + 1], b[k + 2], b[k + 3]
            p, q, r, s = out[i], out[i + 1], out[i + 2], out[i + 3]
            for j in range(len(p)):
                w, x, y, z = b0[j], b1[j], b2[j], b3[j]
                p[j] += p0 * w + p1 * x + p2 * y + p3 * z
                q[j] += q0 * w + q1 * x + q2 * y + q3 * z
                r[j] += r0 * w + r1 * x + r2 * y + r3 * z
                s[j] += s0 * w + s1 * x + s2 * y + s3 * z


@lru_cache(maxsize=4)
def _halves(count: int) -> Floats:
    """The odd modes and the even ones, over the first half of the masses, padded with zeros."""
    half, k = (count + 1) // 2, np.arange(1, count + 1)
    # Whole turns are taken out first, so that every entry is as exact as a small angle's.
    angles = np.outer(k, k[:half]) % (2 * count + 2) * np.pi / (count + 1)
    sines = np.sqrt(2 / (count + 1)) * np.sin(angles)
    if count % 2:
        sines[:, -1] /= 2  # Folding counts the middle mass twice.
    side = -(-half // _BLOCK) * _BLOCK
    halves = np.zeros((2, side, side))
    halves[0, :half, :half], halves[1, : count // 2, :half] = sines[::2], sines[1::2]
    return halves


def along_rows(field: Floats) -> Floats:
    """Odd modes are symmetric and even ones opposite, so folding the field halves the work."""
    count, halves, result = len(field), _halves(len(field)), np.empty(field.shape)
    half, width = (count + 1) // 2, field.shape[1]
    # Rows a power of two apart would compete for the same few places in the cache.
    folded, product = np.zeros((2, len(halves[0]), width + 8))
    for parity, fold in enumerate((np.add, np.subtract)):
        fold(field[:half], field[::-1][:half], out=folded[:half, :width])
        product[:] = 0
        _multiply(halves[parity], folded, product)
        result[parity::2] = product[: (count + 1 - parity) // 2, :width]
    return result
