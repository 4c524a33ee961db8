"""Kepler's problem (Murray and Dermott 1999), for two bodies under gravity and Coulomb's force."""

from typing import Any, NamedTuple

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.state import State

_NEARLY_ROUND = 1e-9


def _mu(state: State, b: Bodies, rows: Integers, about: Integers) -> Floats:
    """For each of those of `b`, μ: it and the state's body `about` fall together at μ / r²."""
    theirs, p = state.bodies, state.system.parameters
    falls, inverse_inertia = b.freed_response[:, rows]
    mu: Floats = p.G * (theirs.mass[about] * falls + b.mass[rows] * theirs.gravity_response[about])
    inverse_inertia = inverse_inertia + theirs.inverse_inertia[about]
    return mu - p.k_e * b.charge[rows] * theirs.charge[about] * inverse_inertia


def _require_conics(state: State) -> None:
    if state.system.parameters.falloff != "1/r²":
        raise InputError("Orbits are conics only under the inverse square law.")


def attraction(state: State, new: Bodies, about: Integers) -> Floats:
    """μ for bodies that are still to be added."""
    _require_conics(state)
    mu = _mu(state, new, np.arange(len(new)), about)
    for k in np.flatnonzero(~(mu > 0))[:1]:
        raise InputError(f"Body {state.bodies.label(about[k])} wouldn't attract the new body.")
    return mu


def _partners(
    state: State, rows: Integers, about: Integers | int | None, moving: bool
) -> tuple[Integers, Integers, Floats]:
    """Those of `rows` that have something to orbit, what that is, and μ."""
    b = state.bodies
    if about is None:
        from jostle.sims.nbody.sky.primaries import primaries  # It has kernels.

        found = primaries(state, rows, moving)
        if len(rows) and (found < 0).all():
            raise InputError(
                f"No heavier body attracts body {b.label(rows[0])}, so it has no orbit."
            )
        rows, found = rows[found >= 0], found[found >= 0]
    else:
        found = np.full(len(rows), about)
    mu = _mu(state, b, rows, found)
    apart = (state.position[rows] != state.position[found]).any(axis=1)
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
    p, r = state.system.parameters, state.position[rows] - state.position[found]
    v = state.velocity.copy()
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


def _dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(axis=-1)


class Conic(NamedTuple):
    """One, or several along a first axis."""

    about: Any
    mu: Any
    e: Any
    p: Any  # the semi-latus rectum
    a: Any  # negative for a hyperbola
    axes: Floats  # toward periapsis, a quarter turn on, and the normal
    anomaly: Any  # the true one

    def points(self, anomalies: Floats) -> Floats:
        """From the focus."""
        r = self.p / (1 + self.e * np.cos(anomalies))
        return (r * np.array([np.cos(anomalies), np.sin(anomalies)])).T @ self.axes[:2]

    @np.errstate(all="ignore")
    def elements(self) -> dict[str, Floats]:
        (toward, _, normal), e = self.axes.swapaxes(0, 1), self.e
        tilted = normal[:, :2].any(axis=1, keepdims=True)
        node = np.where(tilted, normal[:, [1, 0, 2]] * [-1, 1, 0], [1.0, 0, 0])
        bound = (self.a > 0) & (self.a < np.inf)
        angles = {
            "inclination": np.arctan2(np.hypot(normal[:, 0], normal[:, 1]), normal[:, 2]),
            "node": np.arctan2(node[:, 1], node[:, 0]),
            "periapsis_argument": np.arctan2(
                _dot(np.cross(node, toward), normal), _dot(node, toward)
            ),
            "true_anomaly": self.anomaly,
        }
        w = np.sqrt(abs(1 - e) / (1 + e)) * np.tan(self.anomaly / 2)
        E, F = 2 * np.arctan(w), 2 * np.arctanh(w)
        mean = np.where(bound, (E - e * np.sin(E)) % (2 * np.pi), e * np.sinh(F) - F)
        return {
            "about": self.about,
            "semi_major_axis": self.a,
            "eccentricity": e,
            "period": np.where(bound, 2 * np.pi * np.sqrt(self.a**3 / self.mu), np.inf),
            "periapsis": self.p / (1 + e),
            "apoapsis": np.where(bound, self.a * (1 + e), np.inf),
            # Just below 0 would round up to 360.
            **{name: np.degrees(angle) % 360 % 360 for name, angle in angles.items()},
            "mean_anomaly": np.degrees(mean),
            "area_rate": np.sqrt(self.mu * self.p) / 2,
        }


@np.errstate(divide="ignore")
def conics(state: State, rows: Integers, about: Integers | None) -> Conic:
    _require_conics(state)
    orbiting, about, mu = _partners(state, rows, about, True)
    for row in np.setdiff1d(rows, orbiting)[:1] if len(orbiting) < len(rows) else ():
        raise InputError(
            f"No heavier body attracts body {state.bodies.label(row)}, so it has no orbit."
        )
    r, v = (array[rows] - array[about] for array in (state.position, state.velocity))
    spin, normal = np.cross(r, v), _normal(r, v)
    runge_lenz = np.cross(v, spin) / mu[:, None] - _unit(r)
    e, a = np.linalg.norm(runge_lenz, axis=1), 1 / (2 / np.linalg.norm(r, axis=1) - _dot(v, v) / mu)
    toward = _unit(np.where(e[:, None] > _NEARLY_ROUND, runge_lenz, r))
    onward = np.cross(normal, toward)
    anomaly = np.arctan2(_dot(r, onward), _dot(r, toward))
    axes = np.stack([toward, onward, normal], 1)
    return Conic(about, mu, e, _dot(spin, spin) / mu, a, axes, anomaly)


def conic(state: State, body: int) -> Conic:
    return Conic._make(each[0] for each in conics(state, np.array([body]), None))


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
