"""Two Poincaré sections, each drawn over its map of chaos."""

from __future__ import annotations

from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.framing import Map, MapAxis, Section, View
from jostle.core.parameters import START, Slider
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import bodies_at, intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import Curve, curve
from jostle.view.layers import Layer
from jostle.view.premises import Premises
from jostle.view.presets import Setup, preset


class StarSetup(Setup):
    energy: float = START(0.125, "Energy", Slider(0.02, 0.166), "{energy}", gt=0, lt=1 / 6)
    """From 1/6 on, the star could escape."""
    height: float = START(0.1, "First y", Slider(-0.5, 1), "{length}", gt=-10, lt=10)
    """It starts at x = 0."""
    climb: float = START(0.1, "First vy", Slider(-0.6, 0.6), "{length}/{time}", gt=-10, lt=10)
    """The rest of its energy goes into vx."""


def _spare(setup: Any, y: Any) -> Any:
    """Twice the kinetic energy, on the line x = 0."""
    return 2 * setup.energy - y * y + 2 / 3 * y * y * y


def _on_the_section(setup: Any) -> dict[str, Floats]:
    square = _spare(setup, setup.height) - setup.climb**2
    vx = np.sqrt(np.where((square >= 0) & (setup.height < 1), square, np.nan))
    return {"position": bodies_at(1j * setup.height), "velocity": bodies_at(vx + 1j * setup.climb)}


def _reach(energy: float, angle: Any) -> Floats:
    """The least r at which r²/2 + r³ sin(3θ)/3 is the energy, by bisection."""
    r = np.zeros(np.shape(angle))
    for step in 0.5 ** np.arange(1, 45):
        r += step * ((r + step) ** 2 * (0.5 + (r + step) * np.sin(3 * angle) / 3) < energy)
    return r


def _equipotential(sim: NBody) -> list[Layer]:
    angle = np.linspace(0, 2 * np.pi, 181)
    return [theory_lines(in_plane(_reach(sim.setup.energy, angle) * np.exp(1j * angle))[None])]


def _all_the_energy(sim: NBody, shown: Map) -> list[Curve]:
    low, high = _reach(sim.setup.energy, np.array([-np.pi / 2, np.pi / 2])) * [-1, 1]
    turn = np.linspace(0, 2 * np.pi, 721)
    y = (low + high) / 2 + (high - low) / 2 * np.cos(turn)
    vy = np.sqrt(np.maximum(_spare(sim.setup, y), 0)) * np.sign(np.sin(turn))
    return [curve("no energy left for vx", y, vy, "theory")]


@preset(
    "nbody/henon-heiles",
    poster_time=150,
    starts=_on_the_section,
    map_theory=_all_the_energy,
    overlay=_equipotential,
    applies=intact(1, 2),
)
def henon_heiles(setup: StarSetup) -> NBody:
    r"""Hénon and Heiles's section
    A star in a lopsided well leaves a dot each time that it crosses the middle.
    In 1964 Hénon and Heiles asked whether a star in a galaxy conserves anything but its energy and
    angular momentum. If it does, its dots lie on a curve. At low energy they all do. Higher up,
    the curves are islands in a sea of chaos, which the colours find by another way: MEGNO, the
    growth of a small difference.
    $ U=\tfrac12(x^2+y^2)+x^2y-\tfrac13y^3
    - Click an island, and then the sea.
    - Lower the energy to 1/12, and then raise it to 0.166.
    """
    start = _on_the_section(setup)
    if np.isnan(start["velocity"]).any():
        raise InputError("That first y and vy need more energy than it has. Bring them nearer 0.")
    sim = NBody(start["position"], start["velocity"], G=0, color=colors.BLUE, drawn_radius=0.025)
    sim.add_force("well", potential="m*((x^2 + y^2)/2 + x^2*y - y^3/3)")
    shown = Map(
        x=MapAxis(name="height", low=-0.52, high=0.78, reads="y"),
        y=MapAxis(name="climb", low=-0.6, high=0.6, reads="vy"),
        until=400,
        label="MEGNO",
        scale=(0.8, 80),
        orbits=(15, 10, 0, 4000),
    )
    sim.view = View(
        center=(0, 0.15, 0),
        radius=0.85,
        speed=15,
        trail=120,
        featured=("energy", "height", "climb", "trails"),
        section=Section(event="x > 0", x="y", y="vy"),
        map=shown,
    )
    return sim


class DrivenSetup(Setup):
    spin: float = START(1.0, "Angular speed", Slider(-3, 3), "rad/{time}", ge=-100, le=100)
    """As it starts, hanging straight down."""


def _swung(setup: Any) -> dict[str, Floats]:
    return {"velocity": bodies_at(0, setup.spin)}


def _melnikov(sim: NBody, shown: Map) -> list[Curve]:
    p: Any = sim.parameters
    least = 4 * p.drag / np.pi * np.cosh(np.pi * min(abs(p.w), 100) / 2)
    return [curve("Melnikov's least drive for chaos", [least] * 2, [-100, 100], "theory")]


@preset(
    "nbody/driven-pendulum",
    poster_time=31,
    starts=_swung,
    map_theory=_melnikov,
    applies=intact(2, 2),
    premises=Premises(at_start="F w drag"),
)
def driven_pendulum(setup: DrivenSetup) -> NBody:
    r"""A pendulum's route to chaos
    Drive it harder, and its swing repeats after two pushes, then four, and then never.
    The map has a dot for its angular speed at the same moment of each push, once it has settled.
    One line means that every swing is alike. It forks, and forks again ever sooner, into a cloud.
    The colour is the Lyapunov exponent, which is above 0 only there. Melnikov's limit, which is
    for weak drag, says that the drive must outdo the drag before any chaos can begin.
    $ \ddot\theta+b\,\dot\theta+\sin\theta=F\cos\omega t
    $ F>\frac{4b}{\pi}\cosh\frac{\pi\omega}2
    - Zoom in on the first forks. Each gap between them is four or five times as short.
    - Click in a calm window within the chaos. After how many pushes does it repeat?
    """
    sim = NBody(
        [[0, 0], [0, -1]],
        _swung(setup)["velocity"],
        fixed=[True, False],
        color=[colors.GREY, colors.BLUE],
        drawn_radius=[0.03, 0.09],
        G=0,
        g=(0, -1),
        drag=0.5,
    )
    sim.rod(0, 1)
    sim.add_force("drive", force=("-y*F*cos(w*t)", "x*F*cos(w*t)"), F=1.2, w=2 / 3)
    spin = "x*vy - y*vx"
    shown = Map(
        x=MapAxis(name="F", low=1.0, high=1.5, reads="F"),
        y=MapAxis(name="spin", low=-0.6, high=2.7, reads=spin),
        until=300,
        color="2*megno/t",
        label="Lyapunov exponent",
        scale=(-0.25, 0.45),
        orbits=(600, 3, 700, 1250),
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.15,
        speed=12,
        trail=1,
        featured=("F", "w", "drag", "spin"),
        section=Section(event="sin(w*t) > 0", x="atan2(x, -y)", y=spin),
        map=shown,
    )
    return sim
