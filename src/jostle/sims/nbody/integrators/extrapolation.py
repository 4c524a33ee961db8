"""One step by extrapolation (Gragg 1965; Bulirsch and Stoer 1966), which needs no history.

It extrapolates Störmer's rule to order 12, with a second velocity for forces that depend on it
(Hellström and Mikkola 2010). Under drag that is quick against the step it extrapolates the linearly
implicit Euler rule to order 6 (Deuflhard 1985).
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from jostle.core.compiled import lean_kernel, vector_kernel
from jostle.core.validation import Floats

_STAGES = 6
ORDER = 2 * _STAGES
STIFF = 2.0  # the drag's rate times the step, beyond which the implicit rule is the better
# The parts of the room for a step, each of any one shape. The caller fills the first three. Bodies
# start at X + CARRY, and move by DX and DV. ERROR is what DV would change by at a lower order.
X, CARRY, V, A0, DX, DV, ERROR, OFFSET, A, U, B, DAMPING, G0, _BEND, _GAIN, _G, _W, PARTS = range(
    18
)


def _weights(power: int, least: int) -> Floats:
    """Lagrange's, toward a substep of 0, for the results of `least` to `_STAGES` substeps."""
    stages = range(least, _STAGES + 1)
    found = [
        math.prod(Fraction(m**power, m**power - k**power) for k in stages if k != m) for m in stages
    ]
    return np.array([0] * (least - 1) + found, dtype=float)


_BEST = np.array([_weights(2, 1), _weights(1, 1)])
_DOUBT = _BEST - [_weights(2, 2), _weights(1, 2)]
Part = Callable[[Any, float, Floats], None]


@lean_kernel
def growth(excess2: float, stiff: bool) -> float:
    """The factor on a step whose error, over that allowed, has this square."""
    return float(0.85 * max(excess2, 1e-20) ** (-0.5 / (_STAGES if stiff else ORDER - 2)))


def stepper(pull: Part, push: Part) -> tuple[Callable[..., None], ...]:
    """Kernels to begin a step, to find the drag's rates, and to take it.

    For bodies at X + OFFSET, `pull(forces, time, room)` sets A to what depends on position alone.
    `push` sets B to the rest at the velocity U. Numbers after the bodies' may hold their power.
    """

    def begin(forces: Any, time: float, room: Floats, moving: bool) -> None:
        flat = room.reshape((PARTS, room[0].size))
        for i in range(np.uint64(flat.shape[1])):
            flat[OFFSET, i], flat[U, i], flat[A, i], flat[B, i] = flat[CARRY, i], flat[V, i], 0, 0
        pull(forces, time, room)
        if moving:
            push(forces, time, room)
        for i in range(np.uint64(flat.shape[1])):
            flat[G0, i], flat[A0, i] = flat[A, i], flat[A, i] + flat[B, i]

    def find_damping(forces: Any, time: float, room: Floats, count: int, stride: int) -> None:
        """−∂a/∂v along each axis, just after `begin`. A body's axes are `stride` apart."""
        flat = room.reshape((PARTS, room[0].size))
        v, u, nudge = flat[V], flat[U], flat[DV]
        for i in range(len(v)):
            flat[DAMPING, i], flat[DX, i], first = 0.0, flat[B, i], i - i // stride % 3 * stride
            if i < 3 * count:
                speed = abs(v[first]) + abs(v[first + stride]) + abs(v[first + 2 * stride])
                nudge[i] = 1e-6 * speed
        for axis in range(3):
            for i in range(3 * count):
                u[i] = v[i] + nudge[i] * (i // stride % 3 == axis)
            push(forces, time, room)
            for i in range(3 * count):
                if u[i] != v[i]:
                    flat[DAMPING, i] = max((flat[DX, i] - flat[B, i]) / (u[i] - v[i]), 0.0)

    def step(forces: Any, time: float, h: float, room: Floats, moving: bool, stiff: bool) -> None:
        flat = room.reshape((PARTS, room[0].size))
        carry, v, a0, a, offset = flat[CARRY], flat[V], flat[A0], flat[A], flat[OFFSET]
        dx, dv, error, bend, gain = flat[DX], flat[DV], flat[ERROR], flat[_BEND], flat[_GAIN]
        u, b, g, w, damping = flat[U], flat[B], flat[_G], flat[_W], flat[DAMPING]
        n, none = np.uint64(len(v)), np.uint64(0)
        second = n if moving and not stiff else none
        # Only the departure from a parabola is extrapolated, so large weights round little.
        curved = 0.0 if stiff else 1.0
        for i in range(n):
            dx[i] = dv[i] = error[i] = bend[i] = gain[i] = 0.0
        for stage in range(_STAGES):
            part, best, doubt = h / (stage + 1), _BEST[int(stiff), stage], _DOUBT[int(stiff), stage]
            for i in range(second):
                g[i], w[i] = flat[G0, i], 0.0
            for substep in range(stage + 1):
                t = h * ((substep + 1) / (stage + 1))
                for i in range(n if stiff else none):
                    gain[i] += part * (a[i] if substep else a0[i]) / (1 + part * damping[i])
                    bend[i] += part * gain[i]
                    u[i] = v[i] + gain[i]
                if stiff and substep == stage:
                    break
                for i in range(n if substep and not stiff else none):
                    gain[i] += part * (a[i] - a0[i])
                    bend[i] += part * gain[i]
                if second:
                    half = t - part / 2
                    for i in range(n):
                        offset[i] = (carry[i] + bend[i] - part / 2 * gain[i]) + half * (
                            v[i] + half / 2 * a0[i]
                        )
                        u[i] = v[i] + (half * a0[i] + gain[i])
                    push(forces, time + half, room)
                for i in range(n):
                    offset[i] = (carry[i] + bend[i]) + t * (v[i] + curved * t / 2 * a0[i])
                pull(forces, time + t, room)
                for i in range(second):
                    w[i] += part * (b[i] + (g[i] + a[i]) / 2 - a0[i])
                    g[i], u[i] = a[i], v[i] + (t * a0[i] + w[i])
                if moving:
                    push(forces, time + t, room)
                    for i in range(n):
                        a[i] += b[i]
            for i in range(none if stiff else n):
                gain[i] += part / 2 * (a[i] - a0[i])
            for i in range(second):
                gain[i] = (gain[i] + w[i]) / 2
            for i in range(n):
                dx[i] += best * bend[i]
                dv[i] += best * gain[i]
                error[i] += doubt * gain[i]
                bend[i] = gain[i] = 0.0
        for i in range(n):
            dx[i] = (carry[i] + dx[i]) + h * (v[i] + curved * h / 2 * a0[i])
            dv[i] += curved * h * a0[i]

    for each in (begin, find_damping, step):  # Compiled code is linked by name.
        each.__name__ = each.__qualname__ = f"{each.__name__}{pull.__name__}"
    return vector_kernel(begin), vector_kernel(find_damping), vector_kernel(step)
