"""Kepler's problem (Murray and Dermott 1999), for two bodies under gravity and Coulomb's force."""

import math
from dataclasses import dataclass

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.state import State

_NEARLY_ROUND = 1e-9


def _attraction(state: State, rows: Integers, about: Integers) -> Floats:
    """For each pair, μ: the two fall together at μ / r²."""
    b, p = state.bodies, state.system.parameters
    falls, inverse_inertia = b.freed_response[:, rows]
    mu: Floats = p.G * (b.mass[about] * falls + b.mass[rows] * b.gravity_response[about])
    mu -= p.k_e * b.charge[rows] * b.charge[about] * (inverse_inertia + b.inverse_inertia[about])
    return mu


def _partners(
    state: State, rows: Integers, about: int | None, moving: bool
) -> tuple[Integers, Integers, Floats]:
    """Those of `rows` that have something to orbit, what that is, and μ."""
    b = state.bodies
    if about is None:
        from jostle.sims.nbody.primaries import primaries  # It has kernels.

        found = primaries(state, rows, moving)
        if len(rows) and (found < 0).all():
            raise InputError(
                f"No heavier body attracts body {b.label(rows[0])}, so it has no orbit."
            )
        rows, found = rows[found >= 0], found[found >= 0]
    else:
        found = np.full(len(rows), about)
    mu, apart = (
        _attraction(state, rows, found),
        (state.position[rows] != state.position[found]).any(axis=1),
    )
    for k in np.flatnonzero(~((mu > 0) & apart))[:1]:
        raise InputError(f"Body {b.label(found[k])} doesn't attract body {b.label(rows[k])}.")
    return rows, found, mu


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _normal(r: Floats, v: Floats) -> Floats:
    """Of each plane of motion or, if there is none, of the most level plane through r."""
    spin, sizes = np.cross(r, v), np.linalg.norm([r, v], axis=-1, keepdims=True)
    up = np.where(r[..., :2].any(axis=-1, keepdims=True), [0, 0, 1], [1, 0, 0])
    turning = np.linalg.norm(spin, axis=-1, keepdims=True) > 1e-12 * sizes[0] * sizes[1]
    return _unit(np.where(turning, spin, np.cross(r, np.cross(up, r))))


def circular_velocities(state: State, rows: Integers, about: int | None) -> tuple[Integers, Floats]:
    """Those that have something to orbit, and their new velocities."""
    rows, found, mu = _partners(state, rows, about, False)
    p, r, v = (
        state.system.parameters,
        state.position[rows] - state.position[found],
        state.velocity.copy(),
    )
    soft2 = (r * r).sum(axis=1) + p.softening**2
    rate = np.sqrt(mu / (soft2 if p.falloff == "1/r" else soft2**1.5))
    # One at rest has no sense of turning to keep, though it seems to from a moving centre.
    moving = (v[rows] - v[found]) * v[rows].any(axis=1, keepdims=True)
    centre = np.arange(len(v))
    v[rows], centre[rows] = rate[:, None] * np.cross(_normal(r, moving), r), found
    # A moon goes with its planet's new velocity. Each round adds that of twice as many centres.
    while len(rows_left := np.flatnonzero(centre != np.arange(len(v)))):
        above = centre[rows_left]
        v[rows_left] += v[above]
        centre[rows_left] = np.where(centre[above] == above, rows_left, centre[above])
    return rows, v[rows]


@dataclass(frozen=True)
class Conic:
    about: int
    mu: float
    e: float
    p: float  # the semi-latus rectum
    a: float  # negative for a hyperbola
    axes: Floats  # toward periapsis, a quarter turn on, and the normal
    anomaly: float  # the true one

    def points(self, anomalies: Floats) -> Floats:
        """From the focus."""
        r = self.p / (1 + self.e * np.cos(anomalies))
        return (r * np.array([np.cos(anomalies), np.sin(anomalies)])).T @ self.axes[:2]

    def elements(self) -> dict[str, float]:
        toward, _, normal = self.axes
        node = np.array([-normal[1], normal[0], 0]) if normal[:2].any() else np.array([1.0, 0, 0])
        angles = {
            "inclination": math.atan2(math.hypot(*normal[:2]), normal[2]),
            "node": math.atan2(node[1], node[0]),
            "periapsis_argument": math.atan2(np.cross(node, toward) @ normal, node @ toward),
            "true_anomaly": self.anomaly,
        }
        bound = 0 < self.a < math.inf
        return {
            "about": self.about,
            "semi_major_axis": self.a,
            "eccentricity": self.e,
            "period": 2 * math.pi * math.sqrt(self.a**3 / self.mu) if bound else math.inf,
            "periapsis": self.p / (1 + self.e),
            "apoapsis": self.a * (1 + self.e) if bound else math.inf,
            **{name: math.degrees(angle) % 360 for name, angle in angles.items()},
            "area_rate": math.sqrt(self.mu * self.p) / 2,
        }


def conic(state: State, body: int, about: int | None) -> Conic:
    if state.system.parameters.falloff != "1/r²":
        raise InputError("Orbits are conics only under the inverse square law.")
    _, found, attraction = _partners(state, np.array([body]), about, True)
    about, mu = int(found[0]), float(attraction[0])
    r, v = (array[body] - array[about] for array in (state.position, state.velocity))
    spin, normal = np.cross(r, v), _normal(r, v)
    runge_lenz = np.cross(v, spin) / mu - _unit(r)
    e, binding = float(np.linalg.norm(runge_lenz)), float(2 / np.linalg.norm(r) - v @ v / mu)
    toward = _unit(runge_lenz if e > _NEARLY_ROUND else r)
    axes = np.stack([toward, np.cross(normal, toward), normal])
    a, anomaly = 1 / binding if binding else math.inf, math.atan2(r @ axes[1], r @ axes[0])
    return Conic(about, mu, e, float(spin @ spin) / mu, a, axes, anomaly)


def escaped(state: State, beyond: float | None) -> Integers:
    b, p = state.bodies, state.system.parameters
    if len(b) < 2:
        return np.empty(0, dtype=np.int64)
    middle = np.median(state.position, axis=0)
    distance = np.linalg.norm(state.position - middle, axis=1)
    far = distance > (5 * np.median(distance) if beyond is None else beyond)
    if far.all():
        far[np.argmax(b.inertia)] = False
    weights = b.inertia[~far] if b.inertia[~far].any() else None
    r, v = (a - np.average(a[~far], 0, weights) for a in (state.position, state.velocity))
    mu = p.G * (b.mass[~far].sum() + b.mass) * b.gravity_response
    mu -= p.k_e * b.charge[~far].sum() * b.charge * b.inverse_inertia
    # Under 1/r, any attraction brings a body back.
    kinetic = (v * v).sum(axis=1) / 2 * np.linalg.norm(r, axis=1) * (p.falloff == "1/r²")
    return np.flatnonzero(far & ~b.fixed & ((r * v).sum(axis=1) > 0) & (kinetic >= mu))
