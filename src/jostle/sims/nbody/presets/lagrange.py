"""Asteroids that share a planet's orbit, seen turning with the planet."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, theory_lines, unless_a_circular_binary
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.sims.nbody.view.scene import ring
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Labels, Layer, Points
from jostle.view.premises import OVERLAY, Premises, moment
from jostle.view.presets import RandomSetup, preset

_ASTEROIDS = 70
_PROBE_OFFSET = 3.0  # degrees beyond L4: small enough for the linear theory


class LagrangeSetup(RandomSetup):
    share: float = START(0.003, "Planet's share of the mass", log(1e-4, 0.2), gt=0, le=0.5)
    """Jupiter's is 0.001. Above 0.0385, L4 and L5 are unstable."""


def lagrange_points(share: float) -> Floats:
    """L1 to L5, with the star at x = −share and the planet at 1 − share."""
    star, planet = -share, 1 - share
    low, high = np.array([star, planet, -2.0]), np.array([planet, 2.0, star])
    for _ in range(50):
        x = (low + high) / 2
        pulls = (1 - share) * (x - star) / abs(x - star) ** 3
        outward = x > pulls + share * (x - planet) / abs(x - planet) ** 3
        low, high = np.where(outward, low, x), np.where(outward, x, high)
    return in_plane([*low, *(star + np.exp(sign * 1j * np.pi / 3) for sign in (1, -1))])


def _share(sim: NBody) -> float:
    return float(sim.setup.share)


def _overlay(sim: NBody) -> list[Layer]:
    points = lagrange_points(_share(sim))
    return [
        theory_lines(ring(1)[None], 0.4),
        Points(points, np.tile(colors.GREY, (5, 1)), np.zeros(5), np.full(5, 2.5)),
        Labels(points, [f"L{k}" for k in range(1, 6)]),
    ]


def _linear_swing(share: float, time: float) -> float:
    """How far ahead of L4 a body is that began at rest a little ahead, over that first lead."""
    # The potential's curvatures along the radius from the star and across it.
    outward, across, mixed = 3 - 9 * share / 4, 9 * share / 4, -3 * 3**0.5 * share / 4
    rates = [[0, 0, 1, 0], [0, 0, 0, 1], [outward, -mixed, 0, 2], [-mixed, across, -2, 0]]
    growths, modes = np.linalg.eig(np.array(rates))
    return float((modes[1] @ (np.exp(growths * time) * np.linalg.solve(modes, np.eye(4)[1]))).real)


def _libration(sim: NBody) -> dict[str, float]:
    if sim.ids[:3].tolist() != [0, 1, 2]:
        return {}
    planet, probe = (complex(*(sim.position[k] - sim.position[0])[:2]) for k in (1, 2))
    values = {"lead": float(np.degrees(np.angle(probe / planet)))}
    stability = 1 - 27 * _share(sim) * (1 - _share(sim))
    if stability > 0:
        values["linear_lead"] = 60 + _PROBE_OFFSET * _linear_swing(_share(sim), sim.time)
    return values


def _unless_small_and_stable(sim: NBody) -> str:
    if 27 * _share(sim) * (1 - _share(sim)) >= 1:
        return "Above a share of 0.0385, nothing stays near L4."
    swings = sim.time * (6.75 * _share(sim)) ** 0.5 / (2 * np.pi)
    return "Its period is a little off, and by now that has added up." * (swings > 20)


@preset(
    "nbody/lagrange-points",
    poster_time=45,
    overlay=_overlay,
    probes=_libration,
    premises={
        OVERLAY: moment(only="G softening falloff g drag", unless=unless_a_circular_binary),
        "Angle ahead of the planet": Premises(unless=_unless_small_and_stable),
    },
    charts=(
        TimeChart(
            "Angle ahead of the planet",
            "Angle (°)",
            [Trace("lead", "measured"), Trace("linear_lead", "linear theory", True)],
        ),
    ),
)
def experiment(setup: LagrangeSetup) -> NBody:
    r"""Lagrange points
    Trojan asteroids circle two empty points on a planet's orbit.

    The view turns with the planet, so that it seems to stand still. At five points, the two pulls
    give just the acceleration that an orbit of the same period needs. L4 and L5, 60° ahead and
    behind, are stable: asteroids near them trace tadpoles, as thousands do beside Jupiter. The
    chart follows the green one.
    $ \omega^2=\tfrac12\Big(1-\sqrt{1-27\mu(1-\mu)}\Big)\,\Omega^2
    - Raise the planet's share of the mass. The tadpoles fatten and quicken.
    - Go past 0.0385, where the square root turns imaginary.
    """
    rng, share = generator(setup.seed, _ASTEROIDS), setup.share
    side = np.resize([1, -1], _ASTEROIDS)
    lead = np.append(60 + _PROBE_OFFSET, rng.uniform(33, 110, _ASTEROIDS - 1))
    z = np.append([-share, 1 - share], -share + np.exp(1j * np.radians(side * lead)))
    count = len(z)
    color = np.vstack([colors.YELLOW, colors.ORANGE, colors.PALETTE[np.where(side > 0, 0, 3)]])
    color[2] = colors.GREEN
    sim = NBody(
        in_plane(z)[:, :2],
        in_plane(1j * z)[:, :2],
        np.append([1 - share, share], np.zeros(_ASTEROIDS)),
        radius=np.append([0.08, 0.03], np.zeros(_ASTEROIDS)),
        name=["", "Planet", *[""] * (count - 2)],
        color=color,
        on_contact="merge",
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.17,
        spin=1,
        speed=10,
        trail=22,
        featured=("share", "trails", "force_arrows", "drag"),
    )
    return sim
