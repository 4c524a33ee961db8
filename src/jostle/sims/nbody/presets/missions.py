"""A flight to Mars, and Mercury's perihelion."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.core.units import ASTRONOMICAL_UNIT, JULIAN_YEAR
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.planets import COLORS, PLANETS
from jostle.sims.nbody.presets.shapes import intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Layer
from jostle.view.premises import Premises
from jostle.view.presets import Setup, preset

_TURN = np.linspace(0, 2 * np.pi, 241)
_MARS = PLANETS["Mars"].axis


class LaunchSetup(Setup):
    boost: float = START(2.945, "Boost", Slider(0, 6), "km/s", ge=0, le=12)
    """The speed that the ship has beyond the Earth's, once it is clear of it."""
    lead: float = START(44.34, "Mars's lead", Slider(0, 90), "°")
    """How far round Mars is ahead of the Earth at the launch."""


def _transfer(sim: NBody) -> tuple[float, float]:
    """Its semi-major axis and its eccentricity."""
    e = (
        1 + sim.setup.boost * 1000 * JULIAN_YEAR / ASTRONOMICAL_UNIT / sim.parameters.G**0.5
    ) ** 2 - 1
    return 1 / (1 - e), e


def _paths(sim: NBody) -> list[Layer]:
    (a, e), circle = _transfer(sim), np.exp(1j * _TURN)
    ellipse = a * (1 - e * e) / (1 + e * circle.real) * circle
    return [
        theory_lines(in_plane(np.array([circle, _MARS * circle])), 0.3),
        theory_lines(in_plane(ellipse)[None]),
    ]


def _distances(sim: NBody) -> dict[str, float]:
    (a, e), x = _transfer(sim), sim.position
    mean = (sim.parameters.G / a**3) ** 0.5 * sim.time % (2 * np.pi)
    anomaly = np.interp(mean, _TURN - e * np.sin(_TURN), _TURN)  # Kepler's equation
    apart = {"to_sun": np.linalg.norm(x[3] - x[0]), "to_mars": np.linalg.norm(x[3] - x[2])}
    return {k: float(v) for k, v in apart.items()} | {
        "kepler": float(a * (1 - e * np.cos(anomaly)))
    }


@preset(
    "nbody/mars",
    poster_time=0.55,
    overlay=_paths,
    probes=_distances,
    applies=lambda sim: intact(4, 2)(sim) and sim.parameters.G > 0 and _transfer(sim)[1] < 1,
    charts=(
        TimeChart(
            "The ship's distances",
            "Distance ({length})",
            [
                Trace("to_sun", "to the Sun"),
                Trace("to_mars", "to Mars"),
                Trace("kepler", "Kepler", True),
            ],
            from_zero=True,
        ),
    ),
)
def mars(setup: LaunchSetup) -> NBody:
    r"""A mission to Mars
    One push, and then 259 days of coasting along half an ellipse.
    Hohmann's transfer touches the Earth's orbit at one end and that of Mars at the other. It works
    only if Mars is 44° ahead at the launch, which happens every 26 months. The planets here go in
    circles and pull on nothing. The run pauses at the closest approach, which is an event that you
    can read, and change, under “Your own physics”.
    $ T=\pi\sqrt{\frac{(r_1+r_2)^3}{8GM}}=0.709\ \text{yr}
    - Launch with a lead of 50°. By how much do you miss?
    - Set the boost to 0, and spiral out on a little thrust.
    """
    sim = NBody([[0, 0]], name="Sun", color=COLORS["sun"], units="astronomical")
    looks = {"name": ["Earth", "Mars"], "color": [COLORS["earth"], COLORS["mars"]]}
    sim.add_orbit("Sun", [1, _MARS], true_anomaly=[0, setup.lead], **looks)
    boost = setup.boost * 1000 * JULIAN_YEAR / ASTRONOMICAL_UNIT
    sim.add(
        sim.position[1],
        sim.velocity[1] + [0, boost],
        mass=0,
        inertia=1e-27,
        name="ship",
        color="#6fdc9a",
    )
    sim.add_force("engine", force=("m*thrust*vx/speed", "m*thrust*vy/speed"), on="ship", thrust=0)
    sim.view = View(
        center=(0, 0, 0),
        radius=1.65,
        speed=0.09,
        trail=0.72,
        event='radial_velocity("ship", "Mars") > 0',
        featured=("boost", "lead", "thrust", "velocity_arrows"),
    )
    return sim


def _mercury(c: float | None) -> NBody:
    sim = NBody([[0, 0]], fixed=True, name="Sun", units="astronomical", relativity=True, c=c)
    sim.color = COLORS["sun"]
    sim.add_orbit(
        "Sun", *PLANETS["Mercury"][:2], mass=1.66e-7, name="Mercury", color=COLORS["mercury"]
    )
    return sim


@lru_cache(16)
def _rate(c: float | None) -> float:
    """Einstein's formula, for the orbit on screen. Slow light makes that wider than Mercury's."""
    nearest = math.hypot(*(sim := _mercury(c)).position[1])
    sim.advance(1, event="radial_velocity(1) < 0")
    p, inverse_latus_rectum = sim.parameters, (1 / nearest + 1 / math.hypot(*sim.position[1])) / 2
    return 6 * math.pi * p.G * inverse_latus_rectum / (p.light_speed or np.inf) ** 2 / 2 / sim.time


def _einstein(sim: NBody) -> float:
    """The perihelion's turn so far, in degrees."""
    p = sim.parameters
    return math.degrees(_rate(p.c and max(p.c, 100)) * sim.time) if p.relativity else 0.0


def _perihelion(sim: NBody) -> dict[str, float]:
    (x, y), (vx, vy) = sim.position[1] - sim.position[0], sim.velocity[1] - sim.velocity[0]
    spin, pull, theory = x * vy - y * vx, sim.parameters.G / np.hypot(x, y), _einstein(sim)
    angle = np.degrees(np.arctan2(-spin * vx - pull * y, spin * vy - pull * x))  # of Runge–Lenz
    return {
        "turn": round(float(theory + (angle - theory + 180) % 360 - 180), 9),
        "einstein": theory,
    }


def _long_axis(sim: NBody) -> list[Layer]:
    (a, e), toward = PLANETS["Mercury"][:2], np.exp(1j * np.radians(_einstein(sim)))
    return [theory_lines(in_plane(a * np.array([-1.15 - e, 1.15 - e]) * toward)[None])]


@preset(
    "nbody/mercury",
    poster_time=2.4,
    overlay=_long_axis,
    probes=_perihelion,
    applies=intact(2, 2),
    premises=Premises(
        at_start="c relativity",
        unless=lambda sim: "It is for a speed well below c." * (0 < (sim.parameters.c or 0) < 100),
    ),
    charts=(
        TimeChart(
            "Perihelion",
            "Turn (°)",
            [Trace("turn", "measured"), Trace("einstein", "Einstein", True)],
        ),
    ),
)
def mercury(setup: Setup) -> NBody:
    r"""Mercury's perihelion
    In Einstein's gravity an ellipse doesn't close, but slowly turns.
    Mercury's orbit turns by 43″ a century more than the other planets can explain. Relativity gave
    just that, in 1915. To make it visible, light here is 400 times slower than it is, and the turn
    goes as 1/c². The dashed line is where Einstein's formula puts the long axis.
    $ \Delta\varpi=\frac{6\pi GM}{c^2a(1-e^2)}\ \text{in each orbit}
    - Switch relativity off, and reset. Newton's ellipse closes.
    - Set c to auto, reset, and raise the speed. A century gives 0.0119°, which is 43″.
    """
    sim = _mercury(158)
    sim.view = View(
        center=(0, 0, 0),
        radius=0.5,
        speed=0.2,
        trail=2.4,
        featured=("relativity", "c", "velocity_arrows"),
    )
    return sim
