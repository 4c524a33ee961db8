"""A belt of asteroids, stirred by Jupiter where their periods are simple fractions of its own."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.core.units import UNITS
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import Curve, Plot, curve
from jostle.view.layers import Labels, Layer
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset

_G = UNITS["astronomical"].G
_JUPITER_MASS, _JUPITER_AXIS, _JUPITER_ECCENTRICITY = 1 / 1047.35, 5.203, 0.0484
_INNER, _OUTER = 2.1, 3.75  # AU
RESONANCES = (3, 1), (5, 2), (2, 1), (5, 3)  # an asteroid's orbits, and Jupiter's in that time


class KirkwoodSetup(RandomSetup):
    count: int = START(6000, "Asteroids", log(500, 50_000), ge=1)
    """How many the belt starts with."""
    jupiters: float = START(5.0, "Jupiter's mass", Slider(0, 10), ge=0.01, le=20)
    """In real Jupiters. A heavier one opens wider gaps, and sooner."""


def resonant_axes(sim: NBody) -> Floats:
    """By Kepler's third law."""
    return np.array([_JUPITER_AXIS * (q / p) ** (2 / 3) for p, q in RESONANCES]) / np.cbrt(
        1 + sim.setup.jupiters * _JUPITER_MASS
    )


def elements(sim: NBody) -> tuple[Floats, Floats]:
    """The asteroids' semi-major axes and eccentricities."""
    x, v = (a[2:] - a[0] for a in (sim.state.position, sim.state.velocity))
    inverse = 2 / np.linalg.norm(x, axis=1) - (v * v).sum(axis=1) / _G
    return 1 / inverse, np.sqrt(abs(1 - inverse * (np.cross(x, v) ** 2).sum(axis=1) / _G))


def _plots(sim: NBody) -> list[Plot]:
    axis, eccentricity = elements(sim)
    counts, edges = np.histogram(axis, 70, (_INNER, _OUTER))
    shown = np.flatnonzero((axis > _INNER) & (axis < _OUTER))[:: len(axis) // 700 + 1]

    def resonances(top: float) -> list[Curve]:
        marks = zip(RESONANCES, resonant_axes(sim), strict=True)
        return [curve(f"{p}:{q}", [a, a], [0, top], "theory") for (p, q), a in marks]

    belt = [
        curve("asteroids", (edges[1:] + edges[:-1]) / 2, counts, "line"),
        *resonances(counts.max()),
    ]
    stirred = [curve("asteroids", axis[shown], eccentricity[shown], "dots"), *resonances(0.3)]
    along = "Semi-major axis ({length})"
    return [
        Plot("The belt", along, "Count", belt),
        Plot("Eccentricity", along, "Eccentricity", stirred),
    ]


def _overlay(sim: NBody) -> list[Layer]:
    axes, sun = resonant_axes(sim), sim.state.position[0]
    circles = in_plane(axes[:, None] * np.exp(1j * np.linspace(0, 2 * np.pi, 181)))
    places = in_plane(axes * np.exp(1j * np.radians([118, 111, 104, 97])))
    return [
        theory_lines(circles + sun, 0.5),
        Labels(places + sun, [f"{p}:{q}" for p, q in RESONANCES], "boxed"),
    ]


def _unless_jupiter_keeps_time(sim: NBody) -> str:
    x, v = (a[1] - a[0] for a in (sim.position, sim.velocity))
    mu = _G * (1 + sim.setup.jupiters * _JUPITER_MASS)
    share = _JUPITER_AXIS * (2 / np.linalg.norm(x) - v @ v / mu)
    kept = abs(share - 1) < 0.01 and abs(sim.mass[0] - 1) < 0.01
    return "" if kept else "Jupiter's year is no longer the one that it is for."


@preset(
    "nbody/kirkwood",
    poster_time=300,
    overlay=_overlay,
    plots=_plots,
    applies=lambda sim: intact(2)(sim) and sim.parameters.G == _G,
    premises=moment(follows="on_contact restitution", unless=_unless_jupiter_keeps_time),
)
def experiment(setup: KirkwoodSetup) -> NBody:
    r"""Kirkwood's gaps
    Jupiter clears the orbits that keep time with its own.

    An asteroid that goes round twice for each of Jupiter's years is tugged at the same place every
    time, and the tugs add up. Its orbit stretches, and its size swings away from the resonance.
    Kirkwood noticed such gaps in 1866. Here Jupiter is five times its real mass, so that they open
    in centuries, and the view turns with it. The gaps are in the orbits' sizes, so look at the
    chart: stretched orbits blur them in the picture, as they do in the sky.
    $ a=a_J\,(q/p)^{2/3}
    - Give Jupiter its real mass. Which gap can you still find?
    - Make it ten times as heavy, and watch the outer edge go.
    - Choose Wisdom–Holman, the method that is made for this, and raise the speed.
    """
    rng, mass = generator(setup.seed, setup.count), setup.jupiters * _JUPITER_MASS
    r = np.linspace(_INNER, _OUTER, setup.count)
    z = r * np.exp(2j * np.pi * rng.random(setup.count))
    rate, e = np.sqrt(_G * (1 + mass) / _JUPITER_AXIS**3), _JUPITER_ECCENTRICITY
    x = np.append([0, _JUPITER_AXIS * (1 - e)], z)
    v = 1j * np.append(
        [0, rate * _JUPITER_AXIS * np.sqrt((1 + e) / (1 - e))], z * np.sqrt(_G / r**3)
    )
    inner, outer = colors.from_hex("#ffc978", "#5fa8ff")
    x, v = (in_plane(a - a[1] * mass / (1 + mass))[:, :2] for a in (x, v))
    sim = NBody(
        x,
        v,
        np.append([1, mass], 0 * r),
        name=["Sun", "Jupiter", *[""] * setup.count],
        color=np.vstack([colors.YELLOW, colors.ORANGE, np.linspace(inner, outer, setup.count)]),
        drawn_radius=np.append([0.2, 0.12], 0 * r),
        radius=np.append([0.00465, 0.00047], 0 * r),
        on_contact="merge",
        units="astronomical",
    )
    sim.view = View(
        center=(0.5, 0, 0),
        radius=4.6,
        spin=rate,
        speed=25,
        display={"trails": False},
        featured=("jupiters", "count", "integrator", "dt"),
    )
    return sim
