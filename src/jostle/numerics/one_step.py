"""One step of x'' = a(t, x, v), at high order, for many numbers at once. It needs no history.

Forces of position alone get a Runge–Kutta–Nyström pair of order 12. Forces of velocity get
Störmer's rule with a second velocity (Hellström and Mikkola 2010), extrapolated to that order
(Gragg 1965; Bulirsch and Stoer 1966). Drag that is quick against the step gets the linearly
implicit Euler rule, extrapolated to order 6 (Deuflhard 1985). Where all the forces are one sum,
Verner's pair of order 9 takes those of velocity in half the time.
"""

import inspect
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from jostle.core.compiled import (
    as_index,
    as_int,
    called_kernel,
    lean_kernel,
    multiply_add,
    vector_kernel,
)
from jostle.core.validation import Floats
from jostle.numerics import nystrom, verner

_STAGES = 6
_WARY = 40  # For the same true error, a pair's estimate is this much above the extrapolation's.
STIFF = 2.0  # the drag's rate times the step, beyond which the implicit rule is the better
# The parts of the room for a step, each of the shape (rows, 3). The caller fills the first four.
# Bodies start at X + CARRY, and move by DX and DV in a step of H. ERROR is what DV would change by
# at a lower order.
X, CARRY, V, H, DX, DV, ERROR, OFFSET, U, A0, G0, DAMPING, A, B, _BEND, _GAIN, _G, _W = range(18)
PARTS = A0 + nystrom.STAGES  # whose accelerations take the place of all after A0


def _weights(power: int, least: int) -> Floats:
    """Lagrange's, toward a substep of 0, for the results of `least` to `_STAGES` substeps."""
    stages = range(least, _STAGES + 1)
    found = [
        math.prod(Fraction(m**power, m**power - k**power) for k in stages if k != m) for m in stages
    ]
    return np.array([0] * (least - 1) + found, dtype=float)


_BEST = np.array([_weights(2, 1), _weights(1, 1)])
_DOUBT = _BEST - [_weights(2, 2), _weights(1, 2)]


def _passes(
    places: Floats, speeds: Floats | None, nodes: Floats, weights: Floats, lower: Floats
) -> Iterator[tuple[int, int, float, Floats]]:
    """Each makes two sums of the same parts, since loading them is the cost. The first is a place.

    It gives the parts that they go to, the node, and each one's factor for every part. With no
    `speeds` to find, U holds the next stage's sum so far.
    """

    def by_part(*rows: Floats) -> Floats:
        return np.pad(rows, ((0, 0), (A0, PARTS - A0 - len(weights))))

    for s in range(1, len(nodes)):
        if speeds is not None:
            yield OFFSET, U, nodes[s], by_part(places[s], speeds[s])
        elif s % 2:
            yield (
                OFFSET,
                U,
                nodes[s],
                by_part(places[s], places[s + 1] * (np.arange(len(nodes)) < s)),
            )
        else:
            factors = np.zeros((2, PARTS))
            factors[0, U], factors[0, A0 + s - 1] = 1, places[s, s - 1]
            yield OFFSET, ERROR, nodes[s], factors
    yield DX, ERROR, 0.0, by_part(0 * weights, (weights - lower) / _WARY)
    yield DX, DV, 1.0, by_part(weights * (1 - nodes), weights)


_a = verner.MATRIX
_all = [*_passes(nystrom.MATRIX, None, nystrom.NODES, nystrom.WEIGHTS, nystrom.LOWER_WEIGHTS)]
_VERNERS = len(_all)  # first pass
_all += _passes(_a @ _a, _a, _a.sum(axis=1), verner.WEIGHTS, verner.LOWER_WEIGHTS)
_PARTS, _NODES = np.array([each[:2] for each in _all], np.int64), np.array([e[2] for e in _all])
_sums = np.array([each[3] for each in _all])
_used: Any = (abs(_sums) > 1e-13).any(axis=1)
_COUNTS = np.count_nonzero(_used, axis=1).astype(np.int64)
_TERMS = np.argsort(~_used, axis=1, kind="stable")[:, : _COUNTS.max()]
_FACTORS = np.take_along_axis(_sums * _used[:, None], _TERMS[:, None], axis=2)
_TERMS = np.where(_FACTORS.any(axis=1), _TERMS, A0).astype(np.int64)


@lean_kernel
def growth(excess2: float, stiff: bool) -> float:
    """The factor on a step whose error, over that allowed, has this square."""
    if not excess2 < 1e20:
        return 0.1
    return max(0.85 * max(excess2, 1e-20) ** (-0.5 / (_STAGES if stiff else 10)), 0.1)


@lean_kernel
def _weigh_some(flat: Floats, line: int, count: int) -> None:
    c, terms, first, second = _NODES[line], _TERMS[line], _FACTORS[line, 0], _FACTORS[line, 1]
    place, other = flat[_PARTS[line, 0]], flat[_PARTS[line, 1]]
    in_u = _PARTS[line, 1] == U
    raw, kept = 1.0 * (in_u and line < _VERNERS), 1.0 * (in_u and line >= _VERNERS)
    carry, v, h = flat[CARRY], flat[V], flat[H]
    for i in range(as_index(len(place))):
        a = flat[as_index(terms[0]), i]
        p, q = first[0] * a, second[0] * a
        for k in range(1, count):
            a = flat[as_index(terms[k]), i]
            p, q = multiply_add(first[k], a, p), multiply_add(second[k], a, q)
        p = multiply_add(h[i], multiply_add(h[i], p, c * v[i]), carry[i])
        place[i], other[i] = p, multiply_add(multiply_add(1 - raw, h[i], raw), q, kept * v[i])


@called_kernel
def _weigh(flat: Floats, line: int) -> None:
    """With a constant count, the loop vectorises."""
    count = _COUNTS[line]
    if count <= 2:
        _weigh_some(flat, line, as_int(2))
    elif count <= 4:
        _weigh_some(flat, line, as_int(4))
    elif count <= 6:
        _weigh_some(flat, line, as_int(6))
    elif count <= 8:
        _weigh_some(flat, line, as_int(8))
    elif count <= 10:
        _weigh_some(flat, line, as_int(10))
    elif count <= 12:
        _weigh_some(flat, line, as_int(12))
    else:
        _weigh_some(flat, line, as_int(_TERMS.shape[1]))


def stepper(pull: Callable[..., None], push: Callable[..., None]) -> list[Callable[..., None]]:
    """Kernels to begin a step, to find the drag's rates, and to take it by either kind of method.

    For bodies at X + OFFSET, `pull(forces, time, room, part)` sets that part to what depends on
    position alone or, for Verner's pair, on U too. `push(forces, time, room)` sets B to the rest,
    at the velocity U, if it is `moving`. Numbers after the bodies' may hold their power. If the
    time matters, all of H is the same.
    """

    @vector_kernel
    def begin(forces: Any, time: float, room: Floats, moving: bool) -> None:
        flat = room.reshape((PARTS, room[0].size))
        for i in range(np.uint64(flat.shape[1])):
            flat[OFFSET, i], flat[U, i] = flat[CARRY, i], flat[V, i]
        pull(forces, time, room, as_int(A0))
        if moving:
            push(forces, time, room)
            for i in range(np.uint64(flat.shape[1])):
                flat[G0, i], flat[A0, i] = flat[A0, i], flat[A0, i] + flat[B, i]

    @vector_kernel
    def find_damping(forces: Any, time: float, room: Floats, count: int) -> None:
        """−∂a/∂v along each axis, for the first `count` rows, just after `begin`."""
        v, u, before = room[V], room[U], room[DX]
        for i in range(len(v)):
            for k in range(3):
                room[DAMPING, i, k], before[i, k] = 0.0, room[B, i, k]
        for axis in range(3):
            for i in range(count):
                u[i, axis] += 1e-6 * (abs(v[i, 0]) + abs(v[i, 1]) + abs(v[i, 2])) + 1e-150
            push(forces, time, room)
            for i in range(count):
                nudge, u[i, axis] = u[i, axis] - v[i, axis], v[i, axis]
                if nudge:
                    room[DAMPING, i, axis] = max((before[i, axis] - room[B, i, axis]) / nudge, 0.0)

    @vector_kernel
    def by_a_pair(forces: Any, time: float, room: Floats, verners: bool) -> None:
        flat, stage = room.reshape((PARTS, room[0].size)), as_int(A0)
        for line in range(_VERNERS * verners, len(_PARTS)):
            _weigh(flat, line)
            if _PARTS[line, 1] == DV:
                break
            if _PARTS[line, 0] == OFFSET:
                stage += 1
                pull(forces, time + _NODES[line] * flat[H, 0], room, stage)

    @vector_kernel
    def by_extrapolation(forces: Any, time: float, room: Floats, stiff: bool) -> None:
        flat = room.reshape((PARTS, room[0].size))
        carry, v, a0, a, offset = flat[CARRY], flat[V], flat[A0], flat[A], flat[OFFSET]
        dx, dv, error, bend, gain = flat[DX], flat[DV], flat[ERROR], flat[_BEND], flat[_GAIN]
        u, b, g, w, damping, h = flat[U], flat[B], flat[_G], flat[_W], flat[DAMPING], flat[H]
        n, none = np.uint64(len(v)), np.uint64(0)
        explicit, implicit = (none, n) if stiff else (n, none)
        # Only the departure from a parabola is extrapolated, so large weights round little.
        curved = 0.0 if stiff else 1.0
        for i in range(n):
            dx[i] = dv[i] = error[i] = 0.0
        for stage in range(_STAGES):
            share, best, doubt = (
                1 / (stage + 1),
                _BEST[int(stiff), stage],
                _DOUBT[int(stiff), stage],
            )
            for i in range(n):
                g[i], a[i], b[i], w[i], bend[i], gain[i] = flat[G0, i], a0[i], 0.0, 0.0, 0.0, 0.0
            for substep in range(stage + 1):
                end = (substep + 1) / (stage + 1)
                for i in range(implicit):  # At the end, so that a steady drift is exact.
                    u[i] = v[i] + gain[i]
                    offset[i] = (carry[i] + bend[i]) + h[i] * (end * v[i] + share * gain[i])
                for i in range(explicit):
                    part, t = share * h[i], (end - share / 2) * h[i]
                    gain[i] += part * (a[i] + b[i] - a0[i])
                    offset[i] = (carry[i] + bend[i] + part / 2 * gain[i]) + t * (
                        v[i] + t / 2 * a0[i]
                    )
                    u[i] = v[i] + (t * a0[i] + gain[i])
                if not stiff:
                    push(forces, time + (end - share / 2) * h[0], room)
                for i in range(explicit):
                    t = end * h[i]
                    bend[i] += share * h[i] * gain[i]
                    offset[i] = (carry[i] + bend[i]) + t * (v[i] + t / 2 * a0[i])
                pull(forces, time + end * h[0], room, as_int(A))
                for i in range(explicit):
                    w[i] += share * h[i] * (b[i] + (g[i] + a[i]) / 2 - a0[i])
                    g[i], u[i] = a[i], v[i] + (end * h[i] * a0[i] + w[i])
                push(forces, time + end * h[0], room)
                for i in range(implicit):
                    part = share * h[i]
                    gain[i] += part * (a[i] + b[i]) / (1 + part * damping[i])
                    bend[i] += part * gain[i]
            for i in range(explicit):
                gain[i] = (gain[i] + share * h[i] / 2 * (a[i] + b[i] - a0[i]) + w[i]) / 2
            for i in range(n):
                dx[i] += best * bend[i]
                dv[i] += best * gain[i]
            for i in range(explicit):
                error[i] += doubt * gain[i]
            for i in range(implicit):  # Drag soon forgets an error in velocity, but not in place.
                kept = max(1 / (1 + h[i] * damping[i]), 1e-4)
                error[i] += doubt * (kept * gain[i] + bend[i] / (h[i] + 1e-300))
        # Steps of a few damping times leave errors that no shorter step mends. They are slight
        # beside the time in which the velocity changes, and much longer steps are rid of them.
        for i in range(implicit):
            error[i] *= min(max(abs(dv[i]) / (abs(v[i]) + 1e-300), 1e-4), 1.0)
            if h[i] * damping[i] > STIFF:  # To leap over a sudden slowing would lose its heat.
                error[i] = abs(error[i]) + 1e-7 * abs(a0[i] - dv[i] / h[i]) / damping[i]
        for i in range(n):
            dx[i] = (carry[i] + dx[i]) + h[i] * (v[i] + curved * h[i] / 2 * a0[i])
            dv[i] += curved * h[i] * a0[i]

    kernels: list[Any] = [begin, find_damping, by_a_pair, by_extrapolation]
    for each in kernels:  # Compiled code is linked by name.
        inspect.unwrap(each).__qualname__ = each.__name__ + pull.__name__
    return kernels
