"""Steps of the lattice: classical Runge–Kutta (1901), and velocity Verlet.

Its arrays have a border of wall here: (axis, x + 2, y + 2).
"""

import math

import numpy as np

from jostle.core.arrays import Floats2D, Floats4D
from jostle.core.compiled import entry, kernel
from jostle.core.validation import Floats

# The lattice's free masses (1 or 0) and springs, the damping, and the driven mass.
Setting = tuple[Floats2D, Floats2D, float, int, int]
Drive = tuple[float, float, float]  # amplitude, frequency, and the phase at step 0


@kernel
def _rates(y: Floats, setting: Setting, force: float, out: Floats) -> None:
    """The rate of change of y, which is the displacement and the velocity."""
    free, springs, damping, at_i, at_j = setting
    for axis in range(3):
        u, v, kx, ky = y[0, axis], y[1, axis], springs[axis, 0], springs[axis, 1]
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                along_x = u[i - 1, j] - 2 * u[i, j] + u[i + 1, j]
                along_y = u[i, j - 1] - 2 * u[i, j] + u[i, j + 1]
                out[0, axis, i, j] = v[i, j]
                out[1, axis, i, j] = free[i, j] * (kx * along_x + ky * along_y - damping * v[i, j])
    out[1, 2, at_i, at_j] += force


@kernel
def _add(a: Floats, scale: float, b: Floats, out: Floats) -> None:
    a, b, out = a.ravel(), b.ravel(), out.ravel()
    for k in range(len(out)):
        out[k] = a[k] + scale * b[k]


@entry
def rk4(y: Floats4D, setting: Setting, drive: Drive, h: float, first: int, count: int) -> None:
    amplitude, frequency, phase = drive
    rate, trial, total = np.zeros(y.shape), np.zeros(y.shape), np.zeros(y.shape)
    for step in range(first, first + count):
        _add(y, 0.0, y, total)
        for share, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
            _add(y, share * h, rate, trial)
            _rates(
                trial, setting, amplitude * math.cos(phase + frequency * h * (step + share)), rate
            )
            _add(total, weight * h / 6, rate, total)
        _add(total, 0.0, total, y)


@entry
def verlet(y: Floats4D, setting: Setting, drive: Drive, h: float, first: int, count: int) -> None:
    """Velocity Verlet, between two exact half steps of the damping."""
    amplitude, frequency, phase = drive
    free, springs, damping, at_i, at_j = setting
    undamped, loss = (free, springs, 0.0, at_i, at_j), math.expm1(-damping * h / 2)
    u, v, rate = y[0], y[1], np.zeros(y.shape)
    _rates(y, undamped, amplitude * math.cos(phase + frequency * h * first), rate)
    for step in range(first, first + count):
        _add(v, loss, v, v)
        _add(v, h / 2, rate[1], v)
        _add(u, h, v, u)
        _rates(y, undamped, amplitude * math.cos(phase + frequency * h * (step + 1)), rate)
        _add(v, h / 2, rate[1], v)
        _add(v, loss, v, v)
