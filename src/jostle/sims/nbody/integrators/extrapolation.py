"""A step of order 12 by extrapolating Störmer's rule (Gragg 1965; Bulirsch and Stoer 1966).

It needs no history, so bodies can take it up and leave it at any time. Arrays have a row for
each axis and a column for each body, so that the loops vectorise.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from jostle.core.compiled import vector_kernel
from jostle.core.validation import Floats

_STAGES = 6
ORDER = 2 * _STAGES
# The parts of the room for a step, (PARTS, 3, N). The caller fills the first four. Bodies start at
# X + CARRY, and move by DX and DV. ERROR is what DV would change by at the next lower order.
X, CARRY, V, A0, DX, DV, ERROR, OFFSET, A, _BEND, _GAIN = range(11)
PARTS = 11


def _weights(stages: range) -> list[Fraction]:
    """Lagrange's, toward a substep of 0, for the results of 1, 2, 3... substeps."""
    return [
        Fraction(m in stages) * math.prod(Fraction(m * m, m * m - k * k) for k in stages if k != m)
        for m in range(1, _STAGES + 1)
    ]


_BEST = np.array(_weights(range(1, _STAGES + 1)), dtype=float)
_DOUBT = _BEST - np.array(_weights(range(2, _STAGES + 1)), dtype=float)


def stepper(accelerate: Callable[[Any, float, Floats], None]) -> Callable[..., None]:
    """`accelerate(forces, time, room)` sets A for bodies at X + OFFSET."""

    def step(forces: Any, time: float, h: float, room: Floats) -> None:
        flat = room.reshape((PARTS, 3 * room.shape[2]))
        carry, v, a0, a, offset = flat[CARRY], flat[V], flat[A0], flat[A], flat[OFFSET]
        dx, dv, error, bend, gain = flat[DX], flat[DV], flat[ERROR], flat[_BEND], flat[_GAIN]
        n = np.uint64(len(v))
        for i in range(n):
            dx[i] = dv[i] = error[i] = bend[i] = gain[i] = 0.0
        for stage in range(_STAGES):
            part, best, doubt = h / (stage + 1), _BEST[stage], _DOUBT[stage]
            # Only the departure from a parabola is extrapolated, so large weights round little.
            for substep in range(stage + 1):
                t = h * ((substep + 1) / (stage + 1))
                for i in range(n if substep else np.uint64(0)):
                    gain[i] += part * (a[i] - a0[i])
                    bend[i] += part * gain[i]
                for i in range(n):
                    offset[i] = (carry[i] + bend[i]) + t * (v[i] + t / 2 * a0[i])
                accelerate(forces, time + t, room)
            for i in range(n):
                whole = gain[i] + part / 2 * (a[i] - a0[i])
                dx[i] += best * bend[i]
                dv[i] += best * whole
                error[i] += doubt * whole
                bend[i] = gain[i] = 0.0
        for i in range(n):
            dx[i] = (carry[i] + dx[i]) + h * (v[i] + h / 2 * a0[i])
            dv[i] += h * a0[i]

    # Compiled code is linked by name.
    step.__name__ = step.__qualname__ = f"extrapolate{accelerate.__name__}"
    return vector_kernel(step)
