"""The map for bodies with mass, in democratic heliocentric coordinates (Duncan and others 1998).

Positions are from the central body, and velocities are in the frame of the centre of mass. Exact
Kepler drifts alternate with kicks from the other planets, and with the jump that the central
body's own motion makes. It stops short of a close encounter.
"""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Floats3D
from jostle.core.compiled import entry, lean_kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import (
    Vec,
    add_column,
    column,
    dot,
    minus,
    nearest2,
    norm,
    plus,
    put_column,
    times,
)
from jostle.sims.nbody.forces.pair_law import pair_force
from jostle.sims.nbody.integrators import kepler

POSITION, VELOCITY, ACCELERATION = 0, 3, 6  # the first rows of each, in `motion` and in a knot
_REACH, _NEAR, _KEPLER = 3, 4, 5  # rows of `work`, after the kick's accelerations
_ROWS = _KEPLER + kepler.ROOM


class Planets(NamedTuple):
    strength: Floats1D  # G m
    recoil: Floats1D  # The jump's velocity is Σ recoil v.
    zone: Floats1D  # A pair within the sum of theirs is too close for kicks.
    radius: Floats1D  # 0 where nothing touches
    mu: float
    central_radius: float


@pair_kernel
def _attract(motion: Floats, strength: Floats, work: Floats) -> None:
    """The planets' pull on each other. _NEAR is below 0 for one with a later one within reach."""
    x, y, z, reach = motion[0], motion[1], motion[2], work[_REACH]
    ax, ay, az = work[0], work[1], work[2]
    n = np.uint64(len(x))
    for i in range(n):
        ax[i] = ay[i] = az[i] = 0.0
    for i in range(n):
        xi, yi, zi, own, mine = x[i], y[i], z[i], strength[i], reach[i]
        sx = sy = sz = near = 0.0
        for j in range(i + np.uint64(1), n):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            r2 = dx * dx + dy * dy + dz * dz
            w, near = pair_force(1.0, r2, None), near - (r2 < (mine + reach[j]) ** 2)
            sx, sy = sx + strength[j] * w * dx, sy + strength[j] * w * dy
            sz = sz + strength[j] * w * dz
            ax[j] -= own * w * dx
            ay[j] -= own * w * dy
            az[j] -= own * w * dz
        ax[i] += sx
        ay[i] += sy
        az[i] += sz
        work[_NEAR, i] = near


@lean_kernel
def _accelerate(own: Planets, motion: Floats, h: float, work: Floats) -> None:
    """The kick's accelerations, and who may come within a zone in a drift of `h`."""
    for i in range(np.uint64(len(own.zone))):
        work[_REACH, i] = own.zone[i] + 1.3 * h * norm(column(motion, VELOCITY, i))
    _attract(motion, own.strength, work)


@lean_kernel
def _kick(motion: Floats, t: float, work: Floats) -> None:
    for i in range(np.uint64(motion.shape[1])):
        add_column(motion, VELOCITY, i, t, column(work, 0, i))


@lean_kernel
def _recoil(own: Planets, motion: Floats) -> Vec:
    u = (0.0, 0.0, 0.0)
    for i in range(np.uint64(len(own.zone))):
        u = plus(u, own.recoil[i], column(motion, VELOCITY, i))
    return u


@lean_kernel
def _jump(motion: Floats, by: Vec) -> None:
    for i in range(np.uint64(motion.shape[1])):
        add_column(motion, POSITION, i, 1.0, by)


@pair_kernel
def _mend_jump(motion: Floats, recoil: Floats, u: Vec, scale: float) -> Vec:
    """Cancel the jump's error of second order in the masses, which no corrector can.

    As in Rowlands's (1991) modified kick, it is the flow of −h² Σ m (u·∇)²Φ / 24, and `scale` is
    μ h³ / 24. This changes the velocities, and returns what all the positions should change by.
    """
    x, y, z, vx, vy, vz = motion[0], motion[1], motion[2], motion[3], motion[4], motion[5]
    u2, sx, sy, sz = u[0] * u[0] + u[1] * u[1] + u[2] * u[2], 0.0, 0.0, 0.0
    for i in range(np.uint64(len(x))):
        inverse2 = 1 / (x[i] * x[i] + y[i] * y[i] + z[i] * z[i])
        w = scale * inverse2 * math.sqrt(inverse2)
        s = (u[0] * x[i] + u[1] * y[i] + u[2] * z[i]) * inverse2
        out, along = w * (15 * s * s - 3 * u2 * inverse2), -6 * w * s
        vx[i] += out * x[i] + along * u[0]
        vy[i] += out * y[i] + along * u[1]
        vz[i] += out * z[i] + along * u[2]
        w *= 2 * recoil[i]
        sx, sy = sx + w * (3 * s * x[i] - u[0]), sy + w * (3 * s * y[i] - u[1])
        sz = sz + w * (3 * s * z[i] - u[2])
    return sx, sy, sz


@lean_kernel
def grazes(x: Vec, v: Vec, mu: float, h: float, radius: float) -> bool:
    """Whether a Kepler drift of about `h` might bring a body within `radius` of the centre."""
    if radius == 0 or norm(x) > radius + 2 * h * (norm(v) + h * mu / dot(x, x)):
        return False
    return kepler.periapsis(x, v, mu)[1] < 1.1 * radius


@lean_kernel
def _plunging(own: Planets, motion: Floats, h: float) -> bool:
    """Whether one may hit the central body, or is near a periapsis too brief for the jumps."""
    found = False
    for i in range(len(own.zone)):
        x, v = column(motion, POSITION, i), column(motion, VELOCITY, i)
        r2, v2 = dot(x, x), dot(v, v)
        # With e above a half, it moves steeply, or else at far from the speed of a circle.
        steep, energy2 = 10 * dot(x, v) ** 2 > r2 * v2, r2 * v2 * v2 / (own.mu * own.mu)
        if (steep or not 0.4 < energy2 < 1.8) and len(own.zone) > 1:
            e, q = kepler.periapsis(x, v, own.mu)
            brief = e > 0.5 and q**3 < 4 * h * h * own.mu * (1 + e)
            found |= brief and r2 < 36 * h * h * (v2 + own.mu / math.sqrt(r2))
        found |= grazes(x, v, own.mu, h, own.central_radius + own.radius[i])
    return found


@lean_kernel
def _meeting(own: Planets, motion: Floats, h: float, work: Floats) -> bool:
    """Whether two may come within their zone in this step."""
    for i in range(len(own.zone)):
        for j in range(i + 1, len(own.zone) if work[_NEAR, i] < 0 else 0):
            x = column(motion, POSITION, i)
            d = minus(column(motion, POSITION, j), x)
            u = minus(column(motion, VELOCITY, j), column(motion, VELOCITY, i))
            bend = min(pair_force(own.mu, dot(x, x), None) * h * h * norm(d), 0.1 * h * norm(u))
            if nearest2(d, u, h) < (own.zone[i] + own.zone[j] + bend) ** 2:
                return True
    return False


@lean_kernel
def _note(own: Planets, motion: Floats, work: Floats, knot: Floats) -> None:
    for i in range(len(own.zone)):
        put_column(knot, POSITION, i, column(motion, POSITION, i))
        put_column(knot, ACCELERATION, i, column(work, 0, i))


@entry
def steps(own: Planets, motion: Floats2D, h: float, most: int, knots: Floats3D) -> int:
    """Step in place until one that the map can't take, and return how many times.

    If `knots` has room, it gets the planets at each step's ends, as seen from the central body,
    with their pull on each other.
    """
    n = len(own.zone)
    work = np.zeros((_ROWS, n))
    for taken in range(most + 1):
        _accelerate(own, motion, h, work)
        if len(knots):
            _note(own, motion, work, knots[taken])
        if taken:
            _kick(motion, h / 2, work)
        if len(knots):
            u = _recoil(own, motion)
            for i in range(n):
                put_column(knots[taken], VELOCITY, i, plus(column(motion, VELOCITY, i), 1.0, u))
        if taken == most or _plunging(own, motion, h) or _meeting(own, motion, h, work):
            break
        _kick(motion, h / 2, work)
        u = _recoil(own, motion)
        mend = _mend_jump(motion, own.recoil, u, own.mu * h * h * h / 24)
        _jump(motion, plus(mend, h / 2, _recoil(own, motion)))
        kepler.drift_all(motion, own.mu, h, work[_KEPLER:])
        _jump(motion, times(h / 2, _recoil(own, motion)))
    return taken


@entry
def correct(own: Planets, motion: Floats2D, h: float, stages: Floats2D) -> None:
    """Drift to each time in the first row of `stages`, and kick for the time in the second."""
    work, time = np.zeros((_ROWS, len(own.zone))), 0.0
    for k in range(stages.shape[1]):
        kepler.drift_all(motion, own.mu, h * stages[0, k] - time, work[_KEPLER:])
        time = h * stages[0, k]
        _accelerate(own, motion, 0.0, work)
        _kick(motion, h * stages[1, k], work)
        _jump(motion, times(h * stages[1, k], _recoil(own, motion)))
    kepler.drift_all(motion, own.mu, -time, work[_KEPLER:])
