"""Exact motion about a point mass, in universal variables (Danby 1988; Rein and Tamayo 2015).

With η = x·v, β = 2μ/r − v² and ζ = μ − β r, the anomaly X after a time t solves
r X + η G2 + ζ G3 = t, where G_n = X^n c_n(β X²) and c_n are Stumpff's functions.
"""

import math

import numpy as np

from jostle.core.compiled import formula, kernel, lean_kernel, vector_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import Vec, cross, dot, norm, plus

ROOM = 7
_C2, _C3 = (tuple((-1) ** k / math.factorial(2 * k + n) for k in range(9)) for n in (2, 3))


@formula
def _series(c: tuple[float, ...], z: float) -> float:
    """To rounding for |z| ≤ 1. Grouped by Estrin's scheme, so that the terms needn't wait."""
    z2 = z * z
    high = (c[4] + z * c[5]) + z2 * ((c[6] + z * c[7]) + z2 * c[8])
    return c[0] + z * (c[1] + z * ((c[2] + z * c[3]) + z2 * high))


@kernel
def _stiefel(beta: float, X: float) -> tuple[float, float, float]:
    """G1, G2 and G3."""
    z = beta * X * X
    if abs(z) <= 1:
        G3 = X * X * X * _series(_C3, z)
        return X - beta * G3, X * X * _series(_C2, z), G3
    root = math.sqrt(abs(beta))
    if beta > 0:
        G1, half = math.sin(root * X) / root, math.sin(root * X / 2) / root
    else:
        G1, half = math.sinh(root * X) / root, math.sinh(root * X / 2) / root
    return G1, 2 * half * half, (X - G1) / beta


@kernel
def anomaly(r0: float, eta: float, beta: float, mu: float, t: float) -> float:
    """For any orbit, and less than its period, by Newton's method within a bracket."""
    zeta, reach = mu - beta * r0, 2 * math.pi / math.sqrt(beta) if beta > 0 else np.inf
    low, high = (0.0, reach) if t >= 0 else (-reach, 0.0)
    X = math.copysign(min(abs(t) / r0, 3 / math.sqrt(abs(beta)), (6 * abs(t) / mu) ** (1 / 3)), t)
    last = np.inf
    for _ in range(200):
        G1, G2, G3 = _stiefel(beta, X)
        miss, r = r0 * X + eta * G2 + zeta * G3 - t, r0 + eta * G1 + zeta * G2
        low, high = (X, high) if miss < 0 else (low, X)
        change = -miss / r
        if abs(change) <= 1e-15 * abs(X) or high - low <= 1e-15 * abs(X):
            break
        if high - low == np.inf:
            change = math.copysign(min(abs(change), abs(X)), t)
        elif not (low < X + change < high and abs(change) < last / 2):
            change = (low + high) / 2 - X
        X, last = X + change, abs(change)
    return X


@kernel
def along(x: Vec, v: Vec, beta: float, mu: float, X: float) -> tuple[Vec, Vec, float]:
    """The motion after the anomaly X, and the time that it takes."""
    (G1, G2, G3), r0, eta = _stiefel(beta, X), norm(x), dot(x, v)
    r = r0 + eta * G1 + (mu - beta * r0) * G2
    # g is taken from X, not t, so that the point lies on the orbit whatever X has missed by.
    dx = plus(plus((0.0, 0.0, 0.0), -mu * G2 / r0, x), r0 * G1 + eta * G2, v)
    dv = plus(plus((0.0, 0.0, 0.0), -mu * G1 / (r0 * r), x), -mu * G2 / r, v)
    return plus(x, 1.0, dx), plus(v, 1.0, dv), r0 * X + eta * G2 + (mu - beta * r0) * G3


@kernel
def drift(x: Vec, v: Vec, mu: float, t: float) -> tuple[Vec, Vec]:
    beta = 2 * mu / norm(x) - dot(v, v)
    if beta > 0:
        period = 2 * math.pi * mu / (beta * math.sqrt(beta))
        t -= period * np.rint(t / period)
    moved, turned, _ = along(x, v, beta, mu, anomaly(norm(x), dot(x, v), beta, mu, t))
    return moved, turned


@lean_kernel
def to_periapsis(x: Vec, v: Vec, mu: float) -> float:
    """The time until then, for a body that is falling."""
    beta = 2 * mu / norm(x) - dot(v, v)
    root, zeta = math.sqrt(abs(beta)) + 1e-150, mu - beta * norm(x)
    slope = -dot(x, v) * root
    X = (math.atan2(slope, zeta) if beta > 0 else math.atanh(slope / zeta)) / root
    _, G2, G3 = _stiefel(beta, X)
    return norm(x) * X + dot(x, v) * G2 + zeta * G3


@lean_kernel
def _halley(miss: float, r: float, slope: float) -> float:
    return -miss * r / (r * r - miss / 2 * slope)


@vector_kernel
def _drift_short(motion: Floats, mu: float, t: float, work: Floats) -> None:
    """Two of Halley's iterations, with no branch. Bodies that need more are left as they were.

    It is several short loops, so that the processor can overlap the long waits of their turns.
    """
    xs, ys, zs, us, vs, ws = motion[0], motion[1], motion[2], motion[3], motion[4], motion[5]
    r0s, inverses, etas, betas = work[0], work[1], work[2], work[3]
    Xs, G2s, missed = work[4], work[5], work[6]
    n = np.uint64(len(xs))
    for i in range(n):
        x, y, z, u, v, w = xs[i], ys[i], zs[i], us[i], vs[i], ws[i]
        r2, eta = x * x + y * y + z * z, x * u + y * v + z * w
        r0, inverse2 = math.sqrt(r2), 1 / r2
        inverse, bend, v2 = r0 * inverse2, eta * inverse2 * t / 2, u * u + v * v + w * w
        series = 1 - bend + (2 * bend * bend - (v2 - mu * inverse) * (inverse2 * t * t * (1 / 6)))
        r0s[i], inverses[i], etas[i], betas[i] = r0, inverse, eta, 2 * mu * inverse - v2
        Xs[i] = t * inverse * series
    for i in range(n):
        r0, eta, beta, X = r0s[i], etas[i], betas[i], Xs[i]
        s, zeta = beta * X * X, mu - beta * r0
        G2 = X * X * ((_C2[0] + s * _C2[1]) + s * s * (_C2[2] + s * _C2[3]))
        G3 = X * X * X * ((_C3[0] + s * _C3[1]) + s * s * (_C3[2] + s * _C3[3]))
        G1 = X - beta * G3
        miss, r = (r0 * X - t) + eta * G2 + zeta * G3, r0 + eta * G1 + zeta * G2
        Xs[i] = X + _halley(miss, r, eta * (1 - beta * G2) + zeta * G1)
    for i in range(n):
        r0, eta, beta, X = r0s[i], etas[i], betas[i], Xs[i]
        s, zeta = beta * X * X, mu - beta * r0
        G2, G3 = X * X * _series(_C2, s), X * X * X * _series(_C3, s)
        G0, G1 = 1 - beta * G2, X - beta * G3
        miss, r = (r0 * X - t) + eta * G2 + zeta * G3, r0 + eta * G1 + zeta * G2
        d = _halley(miss, r, eta * G0 + zeta * G1)
        done = (abs(d) <= 3e-6 * abs(X)) & (abs(s) <= 1)
        G1, G2 = G1 + d * (G0 - d / 2 * beta * G1), G2 + d * (G1 + d / 2 * G0)
        Xs[i], G2s[i], missed[i] = (G1, G2, 0.0) if done else (0.0, 0.0, 1.0)
    for i in range(n):
        x, y, z, u, v, w = xs[i], ys[i], zs[i], us[i], vs[i], ws[i]
        r0, inverse, eta, G1, G2 = r0s[i], inverses[i], etas[i], Xs[i], G2s[i]
        pull = mu / (r0 + eta * G1 + (mu - betas[i] * r0) * G2)
        f, g, df, dg = -mu * inverse * G2, r0 * G1 + eta * G2, -pull * (inverse * G1), -pull * G2
        xs[i], ys[i], zs[i] = x + (f * x + g * u), y + (f * y + g * v), z + (f * z + g * w)
        us[i], vs[i], ws[i] = u + (df * x + dg * u), v + (df * y + dg * v), w + (df * z + dg * w)


@vector_kernel
def drift_all(motion: Floats, mu: float, t: float, work: Floats) -> None:
    """`motion` has rows x, y, z, vx, vy, vz. `work` is `ROOM` more rows."""
    _drift_short(motion, mu, t, work)
    m, missed = motion, work[ROOM - 1]
    for i in range(len(missed)):
        if missed[i]:
            x, v = drift((m[0, i], m[1, i], m[2, i]), (m[3, i], m[4, i], m[5, i]), mu, t)
            (m[0, i], m[1, i], m[2, i]), (m[3, i], m[4, i], m[5, i]) = x, v


@lean_kernel
def periapsis(x: Vec, v: Vec, mu: float) -> tuple[float, float]:
    """The eccentricity, and the periapsis distance."""
    latus = dot(cross(x, v), cross(x, v)) / mu
    e = math.sqrt(max(1 + latus * (dot(v, v) / mu - 2 / norm(x)), 0.0))
    return e, latus / (1 + e)
