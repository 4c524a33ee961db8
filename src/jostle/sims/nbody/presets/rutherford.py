"""Alpha particles that scatter from a nucleus, in units of their mass and their speed."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view import colormaps
from jostle.view.charts import Plot, curve
from jostle.view.layers import Layer
from jostle.view.presets import RandomSetup, preset

_ALPHAS = 80
_WIDEST = 7.0
_STRENGTH = 0.5  # k q Q / m v²: half the distance of a head-on approach
_ALPHA_CHARGE = 1e-4  # against a large one on the nucleus: in a real beam, alphas never meet
_GONE = 10.0


class BeamSetup(RandomSetup):
    nucleus: float = START(1.0, "Nucleus's charge", log(0.2, 5), ge=0.01, le=20)
    """Over gold's. The beam comes in at the same speed."""


def _hyperbola(strength: float, impact: Floats, anomaly: Floats) -> tuple[Floats, Floats]:
    """Position and velocity on the exact path that comes in along x at height `impact`."""
    e = np.hypot(1, impact / strength)
    heading = -np.exp(-1j * np.arctan2(impact, strength))
    position = strength * (e + np.cosh(anomaly)) - 1j * impact * np.sinh(anomaly)
    rate = strength * np.sinh(anomaly) - 1j * impact * np.cosh(anomaly)
    velocity = rate / (strength * (e * np.cosh(anomaly) + 1))
    return in_plane(heading * position), in_plane(heading * velocity)


def _overlay(sim: NBody) -> list[Layer]:
    strength = _STRENGTH * sim.setup.nucleus
    impact = np.array([-5, -2.5, -1, -0.35, 0.35, 1, 2.5, 5])[:, None]
    reach = np.linspace(-40, 40, 321) / np.hypot(strength, impact)
    return [theory_lines(_hyperbola(strength, impact, np.arcsinh(reach))[0], 0.5)]


def _angles(sim: NBody) -> list[Plot]:
    x, v, strength = sim.position[1:], sim.velocity[1:], _STRENGTH * sim.setup.nucleus
    gone = ((x * v).sum(axis=1) > 0) & (np.hypot(*x.T) > _GONE + 4 * strength)
    impact = abs(x[:, 0] * v[:, 1] - x[:, 1] * v[:, 0])[gone]
    angle = np.degrees(abs(np.arctan2(v[:, 1], v[:, 0])))[gone]
    b = _WIDEST * np.linspace(0, 1, 60) ** 2
    exact = np.degrees(2 * np.arctan2(strength, b))
    curves = [
        curve("measured", impact, angle, "dots"),
        curve("Rutherford", b, exact, "theory"),
    ]
    return [Plot("Scattering angle", "Impact parameter ({length})", "Angle (°)", curves)]


@preset("nbody/rutherford", poster_time=50, overlay=_overlay, plots=_angles, applies=intact(1, 2))
def experiment(setup: BeamSetup) -> NBody:
    r"""Rutherford scattering
    Most alpha particles pass a nucleus. A few come straight back.

    A beam of positive charges meets a small, heavy, positive nucleus. Each follows a hyperbola, and
    the closer its aim, the further it turns. From the few that bounced back off gold foil,
    Rutherford concluded in 1911 that an atom's charge sits in a tiny core.
    $ \tan\frac\theta2=\frac{k_e\,q\,Q}{m v^2\,b}
    - Set the softening to 2, which smears the charge out as in Thomson's atom. Nothing comes back.
    - Raise the nucleus's charge, as for a heavier element.
    """
    rng = generator(setup.seed, _ALPHAS)
    even = np.linspace(-1, 1, _ALPHAS)
    impact = rng.permutation(_WIDEST * even * (0.3 + 0.7 * abs(even)))
    strength = _STRENGTH * setup.nucleus
    beyond = np.linspace(8, 109, _ALPHAS) + strength  # the distance, less the strength
    x, v = _hyperbola(strength, impact, -np.arccosh(beyond / np.hypot(strength, impact)))
    tint = colormaps.mapped(-(abs(impact) ** 0.5), -1.3 * _WIDEST**0.5, 0, colormaps.SEQUENTIAL)
    sim = NBody(
        np.vstack([[0, 0], x[:, :2]]),
        np.vstack([[0, 0], v[:, :2]]),
        mass=np.append(49.25, np.ones(_ALPHAS)),
        charge=np.append(strength / _ALPHA_CHARGE, np.full(_ALPHAS, _ALPHA_CHARGE)),
        radius=np.append(0.3, np.full(_ALPHAS, 0.13)),
        fixed=np.arange(_ALPHAS + 1) == 0,
        name=["Nucleus", *[""] * _ALPHAS],
        color=np.vstack([colors.ORANGE, tint]),
        G=0,
        on_contact="pass",
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=10,
        speed=6,
        trail=26,
        pause_at=124,
        featured=("nucleus", "softening", "force_arrows", "trails"),
    )
    return sim
