"""Three maps of chaos: a run for each point, coloured by how it ends."""

from __future__ import annotations

from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.framing import Map, MapAxis, View
from jostle.core.parameters import START, Slider, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import bodies_at, intact
from jostle.view.charts import Curve, TimeChart, Trace, curve
from jostle.view.premises import Premises
from jostle.view.presets import Setup, preset


class FlipSetup(Setup):
    upper: float = START(100.0, "Upper angle", Slider(-180, 180), "°", ge=-720, le=720)
    """How far from hanging down the upper rod is let go."""
    lower: float = START(-40.0, "Lower angle", Slider(-180, 180), "°", ge=-720, le=720)
    """And the lower rod."""


def _let_go(setup: Any) -> dict[str, Floats]:
    upper, lower = (-1j * np.exp(1j * np.radians(angle)) for angle in (setup.upper, setup.lower))
    return {"position": bodies_at(0, upper, upper + lower)}


def _too_low(sim: NBody, shown: Map) -> list[Curve]:
    lower = np.linspace(-np.pi, np.pi, 721)
    upper = np.arccos((1 - np.cos(lower)) / 2)
    x, y = np.degrees([np.append(upper, -upper), np.append(lower, -lower)])
    return [curve("too little energy to flip", x, y, "theory")]


@preset(
    "nbody/flips",
    poster_time=4.4,
    starts=_let_go,
    map_theory=_too_low,
    applies=intact(3, 2),
    premises=Premises(at_start="drag"),
)
def flips(setup: FlipSetup) -> NBody:
    r"""When does it flip?
    A double pendulum is let go from every pair of angles, and timed until a rod goes over the top.
    Each point of the map is one run. Within the dashed curve there is too little energy for either
    rod to stand upright. Far outside it, one soon does. Between the two, the time depends on the
    start so finely that the pattern goes on however far you zoom in.
    $ 2\cos\theta_1+\cos\theta_2>1\ \Rightarrow\ \text{no flip}
    - Click a dark point outside the dashed curve. It has the energy, so why doesn't it flip?
    - Zoom in on the edge of a bright band, and then on the edge of one that you find there.
    - Add a little drag.
    """
    sim = NBody(
        _let_go(setup)["position"],
        fixed=[True, False, False],
        color=[colors.GREY, colors.BLUE, colors.RED],
        drawn_radius=[0.04, 0.09, 0.11],
        units="si",
        G=0,
        g=(0, -9.81),
    )
    sim.rod([0, 1], [1, 2])
    x, y = (MapAxis(name=name, low=-179.9, high=179.9) for name in ("upper", "lower"))
    upright = "max(y(1), y(2, 1)) > 0.99999999"
    sim.view = View(
        center=(0, 0, 0),
        radius=2.05,
        speed=0.8,
        trail=1.5,
        featured=("upper", "lower", "drag", "trails"),
        map=Map(x=x, y=y, until=30, event=upright, color="time", label="Time to flip (s)"),
    )
    return sim


class PlanetsSetup(Setup):
    axis: float = START(1.42, "Outer semi-major axis", Slider(1.05, 2.2), "{length}", gt=0, le=100)
    """The inner planet is on a circle of radius 1."""
    eccentricity: float = START(0.12, "Outer eccentricity", Slider(0, 0.6), ge=0, lt=1)
    """It starts at its farthest from the star, which it has between itself and the inner one."""
    share: float = START(1e-4, "Each planet's mass", log(1e-6, 3e-3), "{mass}", gt=0, le=0.01)
    """The star's is 1."""


def _on_orbits(setup: Any) -> dict[str, Floats]:
    m, a, e = setup.share, setup.axis, setup.eccentricity
    x = 0 * m, 1 + 0 * m, -a * (1 + e)
    v = 0 * m, 1j * np.sqrt(1 + m), -1j * np.sqrt((1 + m) * (1 - e) / (a * (1 + e)))
    drift = m * (v[1] + v[2]) / (1 + 2 * m)
    found = {"position": bodies_at(*x), "velocity": bodies_at(*(each - drift for each in v))}
    return found | {"mass": np.stack([1 + 0 * m, m, m], axis=-1)}


def hills_limit(share: float, axis: Floats) -> Floats:
    """The outer eccentricity below which the two can never meet (Gladman 1993), or NaN."""
    least = 1 + 3 ** (4 / 3) * share**2 / (2 * share) ** (4 / 3)
    roundness = (np.sqrt(8 * least / (1 + 1 / axis)) - 1) / np.sqrt(axis)
    return np.sqrt(np.where(roundness <= 1, 1 - roundness**2, np.nan))


def _limits(sim: NBody, shown: Map) -> list[Curve]:
    axis = np.geomspace(1.001, 10, 6000)
    e = hills_limit(sim.setup.share, axis)
    known = np.flatnonzero(np.isfinite(e))
    known = known[np.unique(np.geomspace(1, len(known), 300).astype(int)) - 1]
    found = [curve("Hill's limit", axis[[known[0], *known]], [0, *e[known]], "theory")]
    for p, q in ((2, 1), (5, 3), (3, 2), (7, 5), (4, 3), (5, 4), (6, 5)):
        found.append(curve(f"{p}:{q}", [(p / q) ** (2 / 3)] * 2, [0, 1], "line"))
    return found


def _axes(sim: NBody) -> dict[str, float]:
    if sim.parameters.G <= 0 or sim.parameters.falloff != "1/r²":
        return {}
    return dict(zip(("inner", "outer"), sim.elements([1, 2], 0)["semi_major_axis"], strict=True))


@preset(
    "nbody/two-planets",
    poster_time=40,
    starts=_on_orbits,
    map_theory=_limits,
    probes=_axes,
    applies=intact(3),
    charts=(
        TimeChart(
            "Orbits",
            "Semi-major axis ({length})",
            [Trace("inner", "inner"), Trace("outer", "outer")],
        ),
    ),
)
def two_planets(setup: PlanetsSetup) -> NBody:
    r"""Two planets' stability
    Which orbits can a second planet keep, and which end in chaos?
    Each point is a run of 200 years. MEGNO is 2 where the motion is regular, and more where it is
    chaotic. To the right of Hill's limit, energy and angular momentum forbid the two ever to meet.
    To its left, they are safe only within a resonance, where their periods are as small whole
    numbers and they always pass at a distance.
    $ a_2-a_1>2\sqrt3\,\Big(\frac{m_1+m_2}{3M}\Big)^{1/3}a_1\quad(e=0)
    - Click within a dark island on a resonance, and then just beside it.
    - Make the planets ten times as heavy, and watch the resonances grow until they overlap.
    """
    sim = NBody(
        **_on_orbits(setup),
        name=["star", "inner", "outer"],
        color=[colors.checked("#ffd75e", 1)[0], colors.BLUE, colors.RED],
    )
    shown = Map(
        x=MapAxis(name="axis", low=1.08, high=1.68),
        y=MapAxis(name="eccentricity", low=0, high=0.36),
        until=1257,
        event='distance("inner", "outer") < 0.02',
        color="where(happened, 12, min(megno, 12))",
        label="MEGNO, or 12 if they meet",
        scale=(1.6, 20),
    )
    featured = ("axis", "eccentricity", "share", "trails")
    sim.view = View(center=(0, 0, 0), radius=2.1, speed=8, trail=9, featured=featured, map=shown)
    return sim


class FallSetup(Setup):
    across: float = START(0.21, "Third body's x", Slider(-1, 1), "{length}", ge=-100, le=100)
    """The other two are at x = −0.5 and 0.5."""
    up: float = START(0.55, "Third body's y", Slider(0, 1.5), "{length}", ge=-100, le=100)
    """Its height above the line through them."""


def _at_rest(setup: Any) -> dict[str, Floats]:
    places = -0.5, 0.5, setup.across + 1j * setup.up
    return {"position": bodies_at(*(each - places[2] / 3 for each in places))}


def _isosceles(sim: NBody, shown: Map) -> list[Curve]:
    turn, gap = np.exp(1j * np.linspace(0, 2 * np.pi, 721)), [np.nan]
    z = np.concatenate([turn - 0.5, gap, turn + 0.5, gap, [-100j, 100j]])
    return [curve("isosceles: two hit head-on", z.real, z.imag, "theory")]


@preset(
    "nbody/free-fall", poster_time=2.4, starts=_at_rest, map_theory=_isosceles, applies=intact(3)
)
def free_fall(setup: FallSetup) -> NBody:
    r"""Three bodies from rest
    Three equal masses fall together from a triangle. Which is flung out?
    Agekyan and Anosova first drew this map in 1967. Each point is a place for the third body, and
    has the colour of the one that is first thrown far from the others: brighter if that is soon.
    On the dashed lines the triangle is isosceles, so by symmetry two must hit head-on. Across
    them the map is mirrored, with those two colours swapped.
    $ E=-\frac1{r_{12}}-\frac1{r_{13}}-\frac1{r_{23}}<0
    - Click within a smooth band, and then in the speckle between two.
    - Zoom in where all three colours meet. There the three all but collide at once.
    """
    names = "blue", "orange", "green"
    sim = NBody(_at_rest(setup)["position"], name=names, color=["#56b4e9", "#f0a020", "#2cc194"])
    far = "distance(0, 1) + distance(0, 2) + distance(1, 2) > 10"
    shown = Map(
        x=MapAxis(name="across", low=-0.123, high=0.877),
        y=MapAxis(name="up", low=0.02, high=1.02),
        until=25,
        event=far,
        color="where(distance(1, 2) < min(distance(0, 1), distance(0, 2)), 0, "
        "where(distance(0, 2) < distance(0, 1), 1, 2))",
        label="Thrown out",
        names=names,
    )
    featured = ("across", "up", "softening", "trails")
    sim.view = View(center=(0, 0, 0), radius=2, speed=0.5, trail=1.5, featured=featured, map=shown)
    return sim
