"""From Keplerian elements to positions and velocities, for any eccentricity."""

from typing import Any, NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry
from jostle.core.errors import InputError
from jostle.core.validation import Floats, numeric, per_particle
from jostle.sims.nbody.integrators.kepler import drift
from jostle.sims.nbody.sky.orbits import mean_anomaly


@entry
def _drift_each(x: Floats2D, v: Floats2D, mu: Floats1D, t: Floats1D) -> None:
    for i in range(len(x)):
        a, b = drift((x[i, 0], x[i, 1], x[i, 2]), (v[i, 0], v[i, 1], v[i, 2]), mu[i], t[i])
        for k in range(3):
            x[i, k], v[i, k] = a[k], b[k]


def drifted(x: Floats, v: Floats, mu: Floats, time: Floats | float) -> tuple[Floats, Floats]:
    """Each along its own conic about the origin."""
    x, v, each = np.array(x, order="C"), np.array(v, order="C"), np.zeros(len(x))
    _drift_each(x, v, each + mu, each + time)
    return x, v


def _axes(angles: Floats) -> tuple[Floats, Floats]:
    """Toward periapsis, and a quarter turn on."""
    (cos_i, cos_n, cos_w), (sin_i, sin_n, sin_w) = np.cos(angles), np.sin(angles)
    to_node = np.column_stack([cos_n, sin_n, 0 * cos_n])
    onward = np.column_stack([-sin_n * cos_i, cos_n * cos_i, sin_i])
    toward = cos_w[:, None] * to_node + sin_w[:, None] * onward
    along = cos_w[:, None] * onward - sin_w[:, None] * to_node
    return toward, along


def to_motion(
    mu: Floats, periapsis: Floats, eccentricity: Floats, angles: Floats, since_periapsis: Floats
) -> tuple[Floats, Floats]:
    """`angles` has rows of inclinations, nodes and arguments of periapsis, in radians."""
    toward, along = _axes(angles)
    speed = np.sqrt(mu * (1 + eccentricity) / periapsis)
    return drifted(periapsis[:, None] * toward, speed[:, None] * along, mu, since_periapsis)


def time_from_true_anomaly(mu: Floats, periapsis: Floats, e: Floats, anomaly: Floats) -> Floats:
    """Since periapsis: Kepler's equation, its hyperbolic form, or Barker's."""
    with np.errstate(all="ignore"):
        half, scale = np.tan(anomaly / 2), np.sqrt(periapsis**3 / mu)
        w = np.sqrt(abs(1 - e) / (1 + e)) * half
        mean = mean_anomaly(2 * np.where(e < 1, np.arctan(w), np.arctanh(w)), 1 - e)
        barker = np.sqrt(2) * (half + half**3 / 3)
        return scale * np.where(e == 1, barker, mean / abs(1 - e) ** 1.5)


def about_zero(angle: Floats) -> Floats:
    """From −π to π. A small one keeps all its digits."""
    return angle - 2 * np.pi * np.round(angle / (2 * np.pi))


class Elements(NamedTuple):
    axis: Floats
    eccentricity: Floats
    angles: Floats  # as `to_motion` takes them
    anomaly: Floats  # in radians
    is_mean: bool


def checked(*given: Any) -> Elements:
    """From `add_orbit`'s seven values, and the least count."""
    *shape, true, mean, least = given
    if true is not None and mean is not None:
        raise InputError("Give true_anomaly or mean_anomaly, and not both.")
    names = "semi_major_axis eccentricity inclination node periapsis_argument".split()
    values = dict(zip(names, shape, strict=True))
    values |= (
        {"true_anomaly": 0 if true is None else true} if mean is None else {"mean_anomaly": mean}
    )
    sizes = [numeric(value, name).size for name, value in values.items() if np.ndim(value)]
    count = max(sizes, default=least) if least == 1 else least
    a, e, *angles, anomaly = (per_particle(v, name, (count,)) for name, v in values.items())
    for k in np.flatnonzero((e < 0) | (a * (1 - e) <= 0))[:1]:
        raise InputError(
            f"No orbit has a semi_major_axis of {a[k]:g} and an eccentricity of {e[k]:g}. An "
            "ellipse has an axis above 0 and an eccentricity from 0 to below 1; a hyperbola has a "
            "negative axis, and an eccentricity above 1."
        )
    for k in np.flatnonzero((1 + e * np.cos(np.radians(anomaly)) <= 0) & (mean is None))[:1]:
        most = np.degrees(np.arccos(-1 / e[k]))
        raise InputError(
            f"That hyperbola has a true_anomaly within ±{most:.6g}°; got {anomaly[k]:g}."
        )
    return Elements(a, e, np.radians(angles), np.radians(anomaly), mean is not None)


def motion_of(given: Elements, mu: Floats, dim: int) -> tuple[Floats, Floats]:
    a, e, angles, anomaly, is_mean = given
    if dim == 2 and (abs(np.sin(angles[0])) > 1e-12).any():
        raise InputError(
            "In a 2D world the inclination is 0, or 180 to go clockwise. Use set_dim(3)."
        )
    if is_mean:
        anomaly = np.where(e < 1, about_zero(anomaly), anomaly)
        x, v = to_motion(mu, a * (1 - e), e, angles, anomaly * np.sqrt(abs(a) ** 3 / mu))
    else:
        toward, along = _axes(angles)
        cos, sin, p = np.cos(anomaly), np.sin(anomaly), a * (1 - e) * (1 + e)
        x = (p / (1 + e * cos) * (cos * toward.T + sin * along.T)).T
        v = (np.sqrt(mu / p) * ((e + cos) * along.T - sin * toward.T)).T
    return x[:, :dim], v[:, :dim]
