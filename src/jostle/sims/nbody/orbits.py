"""Kepler's problem (Murray and Dermott 1999), for two bodies under gravity and Coulomb's force."""

import math
from dataclasses import dataclass

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.state import State

_NEARLY_ROUND = 1e-9


def _attraction(state: State, body: int) -> Floats:
    """For each other body, μ: the two fall together at μ / r²."""
    b, p = state.bodies, state.system.parameters
    # A fixed body is about to be freed, or has the orbit that it would have if it were.
    inverse_inertia = 1 / b.inertia[body] if b.inertia[body] else 0.0
    gravity_response = b.weight[body] * inverse_inertia if inverse_inertia else 1.0
    mu: Floats = p.G * (b.mass * gravity_response + b.mass[body] * b.gravity_response)
    mu -= p.k_e * b.charge[body] * b.charge * (inverse_inertia + b.inverse_inertia)
    return mu


def _partner(state: State, body: int, about: int | None) -> tuple[int, float]:
    b, mu = state.bodies, _attraction(state, body)
    distance = np.linalg.norm(state.position - state.position[body], axis=1)
    if about is None:
        fit = (mu > 0) & (distance > 0) & (b.fixed | (b.inertia >= b.inertia[body]))
        if not fit.any():
            raise InputError(f"No heavier body attracts body {b.label(body)}, so it has no orbit.")
        about = int(np.flatnonzero(fit)[np.argmax(mu[fit] / distance[fit] ** 3)])
    if not (mu[about] > 0 and distance[about] > 0):
        raise InputError(f"Body {b.label(about)} doesn't attract body {b.label(body)}.")
    return about, float(mu[about])


def _unit(vector: Floats) -> Floats:
    return vector / float(np.linalg.norm(vector))


def _normal(r: Floats, v: Floats) -> Floats:
    """Of the plane of motion or, if there is none, of the most level plane through r."""
    spin = np.cross(r, v)
    if np.linalg.norm(spin) > 1e-12 * np.linalg.norm(r) * np.linalg.norm(v):
        return _unit(spin)
    return _unit(np.cross(r, np.cross([0, 0, 1] if r[:2].any() else [1, 0, 0], r)))


def circular_velocity(state: State, body: int, about: int | None) -> Floats:
    about, mu = _partner(state, body, about)
    p, r = state.system.parameters, state.position[body] - state.position[about]
    soft2 = float(r @ r) + p.softening**2
    rate = math.sqrt(mu / (soft2 if p.falloff == "1/r" else soft2**1.5))
    # One at rest has no sense of turning to keep, though it seems to from a moving centre.
    moving = (state.velocity[body] - state.velocity[about]) * state.velocity[body].any()
    return state.velocity[about] + rate * np.cross(_normal(r, moving), r)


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
    about, mu = _partner(state, body, about)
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
