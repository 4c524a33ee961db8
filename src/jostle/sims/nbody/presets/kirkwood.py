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
_JUPITER_MASS, _JUPITER_AXIS, _JUPITER_ECCENTRICITY = 1 / 1047.35, 5.203, 0.15
_INNER, _OUTER = 2.1, 3.75  # AU
_STIRRED = 0.06  # a free eccentricity
RESONANCES = (3, 1), (5, 2), (2, 1), (5, 3)  # an asteroid's orbits, and Jupiter's in that time


class KirkwoodSetup(RandomSetup):
    count: int = START(6000, "Asteroids", log(500, 50_000), ge=1)
    """How many the belt starts with."""
    jupiters: float = START(3.0, "Jupiter's mass", Slider(0, 10), ge=0.01, le=20)
    """In real Jupiters. A heavier one opens wider gaps, and sooner."""


def resonant_axes(sim: NBody) -> Floats:
    """By Kepler's third law."""
    return np.array([_JUPITER_AXIS * (q / p) ** (2 / 3) for p, q in RESONANCES]) / np.cbrt(
        1 + sim.setup.jupiters * _JUPITER_MASS
    )


def _forced(axis: Floats) -> Floats:
    """The eccentricity, along Jupiter's own, that its pull leaves steady (Laplace and Lagrange)."""
    alpha = axis / _JUPITER_AXIS
    return 1.25 * _JUPITER_ECCENTRICITY * alpha * (1 - alpha**2 / 8)


def elements(sim: NBody) -> tuple[Floats, Floats]:
    """The asteroids' semi-major axes, and how far their eccentricities are from the forced ones."""
    x, v = (a[2:] - a[0] for a in (sim.state.position, sim.state.velocity))
    r = np.linalg.norm(x, axis=1)
    axis = 1 / (2 / r - (v * v).sum(axis=1) / _G)
    eccentricity = np.cross(v, np.cross(x, v)) / _G - x / r[:, None]
    return axis, np.linalg.norm(eccentricity - in_plane(_forced(axis)), axis=1)


def _plots(sim: NBody) -> list[Plot]:
    axis, free = elements(sim)
    counts, edges = np.histogram(axis[free < _STIRRED], 99, (_INNER, _OUTER))
    shown = np.flatnonzero((axis > _INNER) & (axis < _OUTER))[:: len(axis) // 700 + 1]

    def resonances(top: float) -> list[Curve]:
        marks = zip(RESONANCES, resonant_axes(sim), strict=True)
        return [curve(f"{p}:{q}", [a, a], [0, top], "theory") for (p, q), a in marks]

    belt = [
        curve("undisturbed", (edges[1:] + edges[:-1]) / 2, counts, "line"),
        *resonances(counts.max()),
    ]
    stirred = [curve("asteroids", axis[shown], free[shown], "dots"), *resonances(0.3)]
    along = "Semi-major axis ({length})"
    return [
        Plot("The belt", along, "Count", belt),
        Plot("Eccentricity", along, "Change from the start", stirred),
    ]


def _overlay(sim: NBody) -> list[Layer]:
    axes, sun = resonant_axes(sim), sim.state.position[0]

    def orbits(angles: Floats) -> Floats:
        e = _forced(axes)[:, None]
        r = axes[:, None] * (1 - e * e) / (1 + e * np.cos(angles))
        return in_plane(r * np.exp(1j * angles)) + sun

    places = orbits(np.radians([[118], [111], [104], [97]]))[:, 0]
    return [
        theory_lines(orbits(np.linspace(0, 2 * np.pi, 181)), 0.35),
        Labels(places, [f"{p}:{q}" for p, q in RESONANCES], "boxed"),
    ]


def _unless_jupiter_keeps_time(sim: NBody) -> str:
    x, v = (a[1] - a[0] for a in (sim.position, sim.velocity))
    mu = _G * (1 + sim.setup.jupiters * _JUPITER_MASS)
    share = _JUPITER_AXIS * (2 / np.linalg.norm(x) - v @ v / mu)
    kept = abs(share - 1) < 0.01 and abs(sim.mass[0] - 1) < 0.01
    return "" if kept else "Jupiter's year is no longer the one that it is for."


@preset(
    "nbody/kirkwood",
    poster_time=900,
    faint=lambda sim: np.append([False, False], elements(sim)[1] > _STIRRED),
    overlay=_overlay,
    plots=_plots,
    applies=lambda sim: intact(2)(sim) and sim.parameters.G == _G,
    premises=moment(follows="on_contact restitution", unless=_unless_jupiter_keeps_time),
)
def experiment(setup: KirkwoodSetup) -> NBody:
    r"""Kirkwood's gaps
    Jupiter clears the orbits that keep time with its own.

    An asteroid that goes round twice for each of Jupiter's years is tugged at the same place every
    time, and the tugs add up. Its orbit stretches until, over millions of years, it meets a planet.
    Here it is drawn faint once it has begun to stretch, and the chart counts the others. Kirkwood
    noticed such gaps in 1866. Jupiter has three times its real mass and eccentricity, so that they
    open in centuries.
    $ a=a_J\,(q/p)^{2/3}
    - Give Jupiter its real mass. Which gap can you still find?
    - Make it ten times as heavy, and watch the outer edge go.
    - Choose Wisdom–Holman, the method that is made for this, and raise the speed.
    """
    rng, mass = generator(setup.seed, setup.count), setup.jupiters * _JUPITER_MASS
    (inner, outer), axes = (
        colors.from_hex("#ffc978", "#5fa8ff"),
        np.linspace(_INNER, _OUTER, setup.count),
    )
    sim = NBody([[0, 0]], radius=0.00465, on_contact="merge", units="astronomical")
    sim.add_orbit(0, _JUPITER_AXIS, _JUPITER_ECCENTRICITY, mass=mass, radius=0.00047)
    sim.edit([0, 1], name=["Sun", "Jupiter"], color=[colors.YELLOW, colors.ORANGE])
    sim.drawn_radius, phases = [0.2, 0.12], 360 * rng.random(setup.count)
    shades = np.linspace(inner, outer, setup.count)
    sim.add_orbit(0, axes, _forced(axes), mean_anomaly=phases, color=shades)
    centre = sim.totals([0, 1])
    sim.position, sim.velocity = sim.position - centre["center"], sim.velocity - centre["velocity"]
    sim.view = View(
        center=(-0.55, 0, 0),
        radius=4.3,
        speed=40,
        display={"trails": False},
        featured=("jupiters", "count", "integrator", "dt"),
    )
    return sim
