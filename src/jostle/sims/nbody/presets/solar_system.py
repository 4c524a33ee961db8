"""The Sun and the eight planets, beside their published ellipses."""

from functools import cache
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from jostle.core.framing import View
from jostle.core.parameters import START
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets import dated_sky
from jostle.sims.nbody.presets.planets import COLORS, PLANETS, solar_system
from jostle.sims.nbody.presets.shapes import intact, theory_lines, unless_ruled_by_the_first
from jostle.view.charts import Plot, curve
from jostle.view.layers import Layer
from jostle.view.premises import OVERLAY, moment
from jostle.view.presets import Setup, preset


class SkySetup(Setup):
    date: Annotated[
        str | None,
        BeforeValidator(lambda day: None if day is None else dated_sky.checked_date(day)),
    ] = START(None, "Date", blank="none")
    """Such as 2027-08-02 10:08, from 1900 to 2100. It is in TDB unless it has a time zone."""
    moon: bool = START(False, "Moon")
    """Without it, the Earth stands for the two."""


@cache
def _ellipses() -> Floats:
    return np.stack(
        [planet.in_space(np.linspace(0, 2 * np.pi, 361)) for planet in PLANETS.values()]
    )


def _overlay(sim: NBody) -> list[Layer]:
    return [theory_lines(_ellipses() + sim.position[0], 0.55)]


def _speeds(sim: NBody) -> list[Plot]:
    distance, speed = (np.linalg.norm(a[1:] - a[0], axis=1) for a in (sim.position, sim.velocity))
    r = np.geomspace(0.25, 40, 30)
    circular = np.sqrt(abs(sim.parameters.G) * sim.mass[0] / r)
    curves = [
        curve("planets", distance, speed, "dots"),
        curve("circles: √(GM/r)", r, circular, "theory"),
    ]
    return [
        Plot("Speed and distance", "Distance ({length})", "Speed ({length}/{time})", curves, True)
    ]


def _unless_on_their_ellipses(sim: NBody) -> str:
    rows = np.flatnonzero((sim.ids > 0) & (sim.ids <= len(PLANETS)))
    paths = _ellipses()[sim.ids[rows] - 1]
    place = (sim.position[rows] - sim.position[0])[:, None]
    missed = np.linalg.norm(paths - place, axis=2).min(axis=1) / np.linalg.norm(paths[:, 0], axis=1)
    for row in rows[missed > 0.05]:
        return f"{sim.name[row] or 'A planet'} has left its published orbit."
    return ""


@preset(
    "nbody/solar-system",
    poster_time=1.1,
    overlay=_overlay,
    plots=_speeds,
    applies=intact(1, 3),
    premises={
        OVERLAY: moment(unless=_unless_on_their_ellipses),
        "Speed and distance": moment(follows="G", unless=unless_ruled_by_the_first),
    },
)
def experiment(setup: SkySetup) -> NBody:
    r"""The solar system
    Eight planets from their published orbits, each pulling on the others.

    Time 0 is 1 January 2000, unless you give a date. The dashed ellipses are the published orbits
    (E. M. Standish, “Keplerian Elements for Approximate Positions of the Major Planets”, JPL). The
    planets know nothing of them: they only fall toward the Sun and each other. Distances are to
    scale, and sizes are not.
    $ v^2=GM\Big(\frac2r-\frac1a\Big)
    $ T^2=\frac{4\pi^2a^3}{GM}
    - Zoom out to find Neptune, and raise the speed.
    - Follow the Earth, and watch Mars draw near and fall behind.
    - Type your birthday as the date, and add the Moon. The planets then start from JPL's DE421.
    - Halve G. The planets then have just about the speed of escape.
    """
    real = setup.date or setup.moon
    sim = dated_sky.at(setup.date or "2000-01-01 12:00", setup.moon) if real else solar_system()
    sim.color = [*COLORS.values()][: len(sim.mass)]
    sim.view = View(
        center=(0, 0, 0),
        radius=3.8,
        tilt=52,
        speed=0.3,
        trail=0.8,
        featured=("date", "moon", "G", "follow", "integrator", "dt"),
    )
    return sim
