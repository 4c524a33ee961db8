"""The map for tracers, from the planets' places at each step's ends, a tile of tracers at a time.

Their positions and velocities are both from the central body, so they need no jump. Near a
planet, one leaves the map and takes adaptive steps.
"""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Flags1D, Floats1D, Floats2D, Floats3D
from jostle.core.compiled import as_int, entry, kernel, lean_kernel, vector_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    Vec,
    add,
    add_column,
    column,
    dot,
    minus,
    norm,
    plus,
    put,
    put_column,
    row,
)
from jostle.sims.nbody.forces.pair_law import pair_force
from jostle.sims.nbody.integrators import kepler
from jostle.sims.nbody.integrators.radau.path import ORIGIN
from jostle.sims.nbody.integrators.step_control import UNLIMITED
from jostle.sims.nbody.integrators.test_particles import steps as tracer_steps
from jostle.sims.nbody.integrators.wisdom_holman.planets import (
    ACCELERATION,
    POSITION,
    VELOCITY,
    grazes,
)

_STEPS_AWAY = 4.0  # A planet nearer than this many steps' travel passes too quickly for kicks.
_TOLERANCE = 1e-12
_GAP, _KICKED, _KEPLER = 3, 4, 5  # rows of `work`, after the kick's accelerations
_ROWS = _KEPLER + kepler.ROOM


class Masses(NamedTuple):
    """The planets, and last the central body."""

    strength: Floats1D  # G m
    zone: Floats1D  # within which a tracer leaves the map, however slowly it passes
    radius: Floats1D
    free: float  # 0 if the central body is fixed, else 1


@lean_kernel
def _central_acceleration(by: Masses, knot: Floats) -> Vec:
    a = (0.0, 0.0, 0.0)
    for j in range(knot.shape[1]):
        x = column(knot, POSITION, j)
        a = plus(a, pair_force(by.free * by.strength[j], dot(x, x), None), x)
    return a


@vector_kernel
def _accelerate(by: Masses, knot: Floats, h: float, motion: Floats, work: Floats) -> None:
    """_GAP is below 0 for one that may be near a planet, or near the central body's surface."""
    x, y, z, ax = motion[0], motion[1], motion[2], work[0]
    ay, az, gap = work[1], work[2], work[_GAP]
    n, indirect = np.uint64(len(x)), _central_acceleration(by, knot)
    surface2 = 2 * by.radius[-1] ** 2 if by.radius[-1] else -np.inf
    for i in range(n):
        ax[i], ay[i], az[i] = -indirect[0], -indirect[1], -indirect[2]
        gap[i] = x[i] * x[i] + y[i] * y[i] + z[i] * z[i] - surface2
    for j in range(knot.shape[1]):
        (xj, yj, zj), q = column(knot, POSITION, j), by.strength[j]
        reach2 = max(by.zone[j] ** 2, 2 * (_STEPS_AWAY * h * norm(column(knot, VELOCITY, j))) ** 2)
        for i in range(n):
            dx, dy, dz = xj - x[i], yj - y[i], zj - z[i]
            r2 = dx * dx + dy * dy + dz * dz
            w = pair_force(q, r2, None)
            ax[i] += w * dx
            ay[i] += w * dy
            az[i] += w * dz
            gap[i] = r2 - reach2 if r2 - reach2 < gap[i] else gap[i]


@vector_kernel
def _kick(motion: Floats, t: float, work: Floats) -> None:
    for k in range(3):
        v, a, kicked = motion[VELOCITY + k], work[k], work[_KICKED]
        for i in range(np.uint64(len(v))):
            v[i] += t * kicked[i] * a[i]


@lean_kernel
def _close(by: Masses, knot: Floats, h: float, x: Vec, v: Vec) -> bool:
    for j in range(knot.shape[1]):
        d, u = minus(column(knot, POSITION, j), x), minus(column(knot, VELOCITY, j), v)
        if dot(d, d) < max(by.zone[j] ** 2, (_STEPS_AWAY * h) ** 2 * dot(u, u)):
            return True
    return grazes(x, v, by.strength[-1], h, by.radius[-1])


@lean_kernel
def _correct(by: Masses, knot: Floats, scale: float, motion: Floats, i: int) -> None:
    """The corrector's first term, which is all that a tracer needs: `scale` is ± h² / 12."""
    x, v = column(motion, POSITION, i), column(motion, VELOCITY, i)
    for j in range(knot.shape[1]):
        there, moving = column(knot, POSITION, j), column(knot, VELOCITY, j)
        for d, u, sign in ((minus(there, x), minus(moving, v), 1.0), (there, moving, -by.free)):
            w = pair_force(sign * scale * by.strength[j], dot(d, d), None)
            add_column(motion, POSITION, i, w, d)
            add_column(motion, VELOCITY, i, -w, plus(u, -3 * dot(d, u) / dot(d, d), d))


@entry
def enter(by: Masses, knot: Floats2D, h: float, motion: Floats2D, mapped: Flags1D) -> None:
    """From true variables to the map's, for those that are clear of the planets."""
    for i in range(len(mapped)):
        mapped[i] = not _close(
            by, knot, h, column(motion, POSITION, i), column(motion, VELOCITY, i)
        )
        if mapped[i]:
            _correct(by, knot, -h * h / 12, motion, i)


@entry
def leave(by: Masses, knot: Floats2D, h: float, motion: Floats2D, mapped: Flags1D) -> None:
    for i in range(len(mapped)):
        if mapped[i]:
            _correct(by, knot, h * h / 12, motion, i)


@kernel
def _inertial(by: Masses, knot: Floats, h: float) -> Floats:
    """Positions, velocities and accelerations about the centre of mass, the central body's last."""
    n, total = knot.shape[1], by.strength.sum()
    out = np.zeros((3, n + 1, 3))
    put(out[2], n, _central_acceleration(by, knot))
    for order in range(2):
        centre = (0.0, 0.0, 0.0)
        for j in range(n):
            centre = plus(centre, -by.free * by.strength[j] / total, column(knot, 3 * order, j))
        put(out[order], n, centre)
        for j in range(n):
            put(out[order], j, plus(centre, 1.0, column(knot, 3 * order, j)))
    for j in range(n):
        x = column(knot, POSITION, j)
        # The jumps have left the planets this far from their true places.
        add(out[0], j, h * h / 12 * (n > 1), row(out[2], n))
        put(
            out[2],
            j,
            plus(column(knot, ACCELERATION, j), -pair_force(by.strength[-1], dot(x, x), None), x),
        )
    return out


@kernel
def _quintics(by: Masses, start: Floats, end: Floats, h: float) -> tracer_steps.Attractors:
    """Paths that meet the position, velocity and acceleration at both ends."""
    c = np.zeros((1, ORIGIN + 1, start.shape[1], 3))
    for j in range(start.shape[1]):
        for k in range(3):
            v0, v1, a0, a1 = start[1, j, k], end[1, j, k], h * start[2, j, k], h * end[2, j, k]
            dx, dv, da = (end[0, j, k] - start[0, j, k]) / h - v0 - a0 / 2, v1 - v0 - a0, a1 - a0
            c[0, ORIGIN, j, k], c[0, 1, j, k], c[0, 2, j, k] = start[0, j, k], v0, a0 / 2
            c[0, 3, j, k], c[0, 4, j, k] = 10 * dx - 4 * dv + da / 2, 7 * dv - 15 * dx - da
            c[0, 5, j, k] = 6 * dx - 3 * dv + da / 2
    none, law = np.zeros(len(by.radius)), (0.0, False, 0.0, np.empty((0, 7)), False)
    rows = np.zeros(len(none), np.int64)
    return tracer_steps.Attractors(
        c, np.zeros(1), np.full(1, h), by.strength, by.radius, none, rows, *law
    )


@kernel
def _adaptive_step(
    by: Masses, knots: Floats, h: float, motion: Floats, rows: Integers
) -> tracer_steps.Particles:
    """Their motion comes back as seen from the central body."""
    start, end, n = _inertial(by, knots[0], h), _inertial(by, knots[1], h), len(rows)
    x, v = np.empty((n, 3)), np.empty((n, 3))
    steps, everyone = np.full((2, n), UNLIMITED), np.arange(n)
    for k, i in enumerate(rows):
        put(x, k, plus(column(motion, POSITION, i), 1.0, row(start[0], -1)))
        put(v, k, plus(column(motion, VELOCITY, i), 1.0, row(start[1], -1)))
    counts = steps[0], steps[1], np.zeros(n, np.int64), np.empty(0)
    own = tracer_steps.Particles(x, v, np.zeros(n), everyone, np.zeros((n, 2, 3)), *counts)
    goal = h, _TOLERANCE, as_int(1_000_000)
    tracer_steps.follow(_quintics(by, start, end, h), None, own, everyone, goal)
    for k in range(n):
        add(x, k, -1.0, row(end[0], -1))
        add(v, k, -1.0, row(end[1], -1))
    return own


@entry
def steps(
    by: Masses, knots: Floats3D, h: float, motion: Floats2D, mapped: Flags1D, failed: Flags1D
) -> int:
    """Step in place, and return how many times all went well.

    It ends with the first step in which one may touch a body; those are marked as `failed`.
    """
    work = np.empty((_ROWS, len(mapped)))
    for i in range(len(mapped)):
        work[_KICKED, i] = mapped[i]
    _accelerate(by, knots[0], h, motion, work)
    for step in range(len(knots) - 1):
        knot, loose = knots[step], 0
        for i in range(np.uint64(len(mapped))):
            v = column(motion, VELOCITY, i)
            if work[_GAP, i] < 2 * (_STEPS_AWAY * h) ** 2 * dot(v, v) or not mapped[i]:
                close = _close(by, knot, h, column(motion, POSITION, i), v)
                if close == mapped[i]:
                    _correct(by, knot, h * h / (12 if close else -12), motion, i)
                    work[_KICKED, i] = mapped[i] = not close
                loose += close
        if loose:
            rows = np.flatnonzero(~mapped)
            own = _adaptive_step(by, knots[step : step + 2], h, motion, rows)
        _kick(motion, h / 2, work)
        kepler.drift_all(motion, by.strength[-1], h, work[_KEPLER:])
        if loose:
            for k, place in enumerate(rows):
                i = as_int(place)
                put_column(motion, POSITION, i, row(own.x, k))
                put_column(motion, VELOCITY, i, row(own.v, k))
                failed[i] = own.ticks[k] != tracer_steps.ARRIVED
        _accelerate(by, knots[step + 1], h, motion, work)
        _kick(motion, h / 2, work)
        if loose and failed.any():
            return step
    return len(knots) - 1
