"""The potential of a field that was given as a vector, if it has one."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats

Field = Callable[[Floats], Floats]
_FOR_A_CALL = 4096  # points


class NoPotentialError(InputError):
    pass


def _along_rays(field: Field, points: Floats, nodes: int, outward: bool) -> Floats:
    """By Gauss's rule, from the origin or from infinity."""
    s, weights = np.polynomial.legendre.leggauss(nodes)
    s, weights = (s + 1) / 2, weights / 2
    stretch, weights = (s, -weights) if outward else (1 / s, weights / s**2)
    found = np.empty(len(points))
    for first in range(0, len(points), _FOR_A_CALL):
        some = points[first : first + _FOR_A_CALL]
        on_rays = field((stretch[:, None, None] * some).reshape(-1, 3)).reshape(nodes, -1, 3)
        found[first : first + _FOR_A_CALL] = weights @ (on_rays * some).sum(axis=2)
    return found


@np.errstate(all="ignore")
def potential_of(field: Field, points: Floats, dim: int) -> Floats:
    """0 at the origin or else at infinity: whichever gives the field back as its gradient."""
    trial = points[:: len(points) // 24 + 1]
    if not len(trial := trial[trial.any(axis=1)]):
        return np.zeros(len(points))
    step = 1e-4 * np.linalg.norm(trial, axis=1)
    shifts = step[:, None] * np.eye(3)[:dim, None]
    around, true = np.stack([trial - shifts, trial + shifts]).reshape(-1, 3), field(trial)[:, :dim]
    for nodes, outward in ((n, way) for n in (16, 64, 256) for way in (True, False)):
        low, high = _along_rays(field, around, nodes, outward).reshape(2, dim, -1)
        miss = abs((low - high) / (2 * step) - true.T).max(axis=0)
        if (miss <= 1e-6 * (abs(true).max(axis=1) + np.median(abs(true).max(axis=1)))).all():
            return _along_rays(field, points, nodes, outward)
    raise NoPotentialError(
        "No potential was found for the typed field: it curls, jumps or is infinite somewhere."
    )
