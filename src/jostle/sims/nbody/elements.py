"""From Keplerian elements to positions and velocities, for any eccentricity."""

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.integrators.kepler import drift


@kernel
def _drift_each(x: Floats, v: Floats, mu: Floats, t: Floats) -> None:
    for i in range(len(x)):
        a, b = drift((x[i, 0], x[i, 1], x[i, 2]), (v[i, 0], v[i, 1], v[i, 2]), mu[i], t[i])
        for k in range(3):
            x[i, k], v[i, k] = a[k], b[k]


def drifted(x: Floats, v: Floats, mu: Floats, time: Floats | float) -> tuple[Floats, Floats]:
    """Each along its own conic about the origin."""
    x, v, each = np.array(x, order="C"), np.array(v, order="C"), np.zeros(len(x))
    _drift_each(x, v, each + mu, each + time)
    return x, v


def to_motion(
    mu: Floats, periapsis: Floats, eccentricity: Floats, angles: Floats, since_periapsis: Floats
) -> tuple[Floats, Floats]:
    """`angles` has rows of inclinations, nodes and arguments of periapsis, in radians."""
    (cos_i, cos_n, cos_w), (sin_i, sin_n, sin_w) = np.cos(angles), np.sin(angles)
    to_node = np.column_stack([cos_n, sin_n, 0 * cos_n])
    onward = np.column_stack([-sin_n * cos_i, cos_n * cos_i, sin_i])
    toward = cos_w[:, None] * to_node + sin_w[:, None] * onward
    along = cos_w[:, None] * onward - sin_w[:, None] * to_node
    speed = np.sqrt(mu * (1 + eccentricity) / periapsis)
    return drifted(periapsis[:, None] * toward, speed[:, None] * along, mu, since_periapsis)


def time_from_true_anomaly(mu: Floats, periapsis: Floats, e: Floats, anomaly: Floats) -> Floats:
    """Since periapsis: Kepler's equation, its hyperbolic form, or Barker's."""
    with np.errstate(all="ignore"):
        half, scale = np.tan(anomaly / 2), np.sqrt(periapsis**3 / mu)
        w = np.sqrt(abs(1 - e) / (1 + e)) * half
        bound, free = 2 * np.arctan(w), 2 * np.arctanh(w)
        mean = np.where(e < 1, bound - e * np.sin(bound), e * np.sinh(free) - free)
        barker = np.sqrt(2) * (half + half**3 / 3)
        return scale * np.where(abs(1 - e) < 1e-8, barker, mean / abs(1 - e) ** 1.5)
