"""The total eclipse of the Sun of 2 August 2027."""

from __future__ import annotations

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets import dated_sky
from jostle.sims.nbody.presets.planets import COLORS
from jostle.sims.nbody.presets.shapes import intact
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Labels, Layer, Lines
from jostle.view.premises import Premises
from jostle.view.presets import Setup, preset

_SUN, _EARTH, _MOON = 0, 3, 9
_HOURS, _FIRST_HOUR = 365.25 * 24, 7  # in a year, and of the day
# From Fred Espenak's predictions for NASA: the hour of greatest eclipse, the least distance of the
# shadow's axis from the Earth's centre in Earth radii, and that axis's speed.
_GREATEST, _GAMMA, _SPEED = 10 + 7 / 60 + 50 / 3600, 0.1421, 0.5842
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 121))


def _shadow(sim: NBody) -> tuple[Floats, Floats, float]:
    """The way that it points, where its axis passes the Earth's centre, and how far it has come."""
    sun, earth, moon = sim.position[[_SUN, _EARTH, _MOON]]
    along = (moon - sun) / np.linalg.norm(moon - sun)
    length = float((earth - moon) @ along)
    return along, moon + length * along - earth, length


def _axis(sim: NBody) -> dict[str, float]:
    hour, missed = _FIRST_HOUR + sim.time * _HOURS, np.linalg.norm(_shadow(sim)[1])
    published = float(np.hypot(_GAMMA, _SPEED * (hour - _GREATEST)))
    return {"hour": hour, "missed": float(missed / sim.radius[_EARTH]), "published": published}


def _cones(sim: NBody) -> list[Layer]:
    """Where they cut the plane through the Earth's centre."""
    (along, miss, length), (sun, moon) = _shadow(sim), sim.radius[[_SUN, _MOON]]
    across = np.cross(along, [0, 0, 1]) / np.linalg.norm(along[:2])
    plane, middle = np.array([across, np.cross(across, along)]), sim.position[_EARTH]
    spread = length / np.linalg.norm(sim.position[_MOON] - sim.position[_SUN])
    ring = np.column_stack([_CIRCLE.real, _CIRCLE.imag]) @ plane
    outer, inner = moon + (sun + moon) * spread, abs(moon - (sun - moon) * spread)
    rings = middle + miss + np.array([outer, inner])[:, None, None] * ring
    return [
        Lines(rings, np.tile(colors.YELLOW, (2, 1)), width=2, above=True),
        Labels(rings[:, 105], ["partial", "total"]),
    ]


@preset(
    "nbody/eclipse",
    poster_time=2.4 / _HOURS,
    overlay=_cones,
    probes=_axis,
    applies=intact(10, 3),
    premises=Premises(unless=lambda sim: "The eclipse is over." * (sim.time * _HOURS > 12)),
    charts=(
        TimeChart(
            "The shadow's miss of the centre",
            "Earth radii",
            [Trace("missed", "measured"), Trace("published", "NASA's prediction", True)],
            from_zero=True,
            against=Trace("hour", "Hour of 2 August 2027 (TDB)"),
        ),
    ),
)
def experiment(setup: Setup) -> NBody:
    r"""An eclipse of the Sun
    The Moon's shadow crosses the Earth on 2 August 2027.
    The Sun, the planets and the Moon were set going on 1 January 2000, from JPL's DE421, and have
    done nothing since but fall toward each other. After 27 years the Moon is on time within two
    minutes. You look from the Sun's side, and sizes are to scale. Inside the large ring the eclipse
    is partial, and inside the small one it is total. The dashed curve is from Fred Espenak's
    predictions for NASA.
    $ \gamma=0.142\ \text{at 10:08}
    - Zoom out, and turn the view, to find the Moon 56 Earth radii away.
    - Add a measurement of the angle between the two: angle("Sun", "Earth", "Moon").
    """
    sim = dated_sky.at(f"2027-08-02 {_FIRST_HOUR:02}:00", moon=True)
    sim.color = [*COLORS.values()]
    x, y, z = sim.position[_EARTH].tolist()
    sim.view = View(
        center=(x, y, z),
        radius=1.6 * sim.radius[_EARTH],
        tilt=89,
        turn=float(np.degrees(np.arctan2(-x, y))),
        speed=0.35 / _HOURS,
        trail=1 / _HOURS,
        pause_at=6.3 / _HOURS,
        display={"follow": "Earth", "trails": False, "names": False},
        featured=("follow", "names", "axes"),
    )
    return sim
