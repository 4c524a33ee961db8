"""The Sun, the planets and the Moon at any date, by following them from 1 January 2000.

The states and masses are those of JPL's DE421 (Folkner, Williams and Boggs 2009), turned to the
ecliptic of J2000; the radii are the IAU's means. The Moon's state about the Earth is moved by 50 km
from DE421's, to where a point mass best follows DE421 from 1900 to 2053: that makes up for the
Earth's bulge and tides, which are left out.
"""

from __future__ import annotations

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from jostle.core.units import (
    ASTRONOMICAL_UNIT,
    DAY,
    GRAVITATIONAL_CONSTANT,
    JULIAN_YEAR,
    SOLAR_MASS,
)
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.sky import dates
from jostle.sims.nbody.sky.ephemerides import BARYCENTER

FIRST_YEAR, LAST_YEAR = 1900, 2100
_KILOMETRE = 1000 / ASTRONOMICAL_UNIT


class Body(NamedTuple):
    gm: float  # km³/s², with its moons but for the Earth's
    radius: float  # km
    position: tuple[float, float, float]  # km from the barycentre
    velocity: tuple[float, float, float]  # km/s


BODIES = {
    "Sun": Body(
        132712440040.944,
        695700,
        (-1067598.681069, -418234.155080, 30837.612658),
        (0.0093125692892, -0.0128247497312, -0.0001633331082),
    ),
    "Mercury": Body(
        22032.09,
        2439.4,
        (-20529325.137797, -67331509.196320, -3649019.050073),
        (37.0043043878143, -11.1772405372427, -4.3077925386765),
    ),
    "Venus": Body(
        324858.592,
        6051.8,
        (-108524092.743451, -5303249.096514, 6166471.750333),
        (1.3912185879830, -35.1531199269728, -0.5602056651146),
    ),
    "Earth": Body(
        398600.436233,
        6371.0,
        (-27566632.162525, 144279062.552539, 30226.950916),
        (-29.7849472985883, -5.4821194791375, 0.0000178769237),
    ),
    "Mars": Body(
        42828.375214,
        3389.5,
        (206980541.970996, -2425286.847367, -5125451.051723),
        (1.1719850131522, 26.2832397896174, 0.5221336720782),
    ),
    "Jupiter": Body(
        126712764.8,
        69911,
        (597499986.022755, 439186490.537352, -15196083.651577),
        (-7.9005250622834, 11.1433083953887, 0.1306988455257),
    ),
    "Saturn": Body(
        37940585.2,
        58232,
        (957317526.140572, 982438222.415649, -55182215.640593),
        (-7.4227094260268, 6.7230889673612, 0.1780864075512),
    ),
    "Uranus": Body(
        5794548.6,
        25362,
        (2157907516.518791, -2055043343.752438, -35594280.688403),
        (4.6463358823933, 4.6148331659751, -0.0430563899053),
    ),
    "Neptune": Body(
        6836535.0,
        24622,
        (2513979090.535325, -3739132920.771351, 19063520.152134),
        (4.4752154341630, 3.0638017128801, -0.1662263674931),
    ),
    "Moon": Body(
        4902.800076,
        1737.4,
        (-27858252.771123, 144004090.623448, 66453.114581),
        (-29.1414326957327, -6.2131199956634, -0.0114445864438),
    ),
}


def checked_date(value: Any) -> str:
    """In TDB, from text, a Julian date, or a date as Python and TOML have them."""
    try:
        when = dates.julian(str(value))
    except ValueError:
        raise ValueError("it must be such as 2027-08-02 10:08, or a Julian date") from None
    if not dates.from_calendar(FIRST_YEAR, 1, 1) <= when < dates.from_calendar(LAST_YEAR + 1, 1, 1):
        raise ValueError(f"it must be from {FIRST_YEAR} to {LAST_YEAR}")
    return dates.as_datetime(when).isoformat(" ").removesuffix(" 00:00:00")


@lru_cache(8)
def _followed(years: float) -> NBody:
    gm, _, x, v = map(np.array, zip(*BODIES.values(), strict=True))
    sense, mass = -1 if years < 0 else 1, gm * 1e9 / GRAVITATIONAL_CONSTANT / SOLAR_MASS
    v = sense * v * _KILOMETRE * JULIAN_YEAR  # Gravity runs backward as it does forward.
    sim = NBody(x * _KILOMETRE, v, mass, units="astronomical", relativity=True)
    sim.advance(abs(years))
    sim.velocity = sense * sim.velocity
    return sim


def at(when: str, moon: bool) -> NBody:
    """Without the `moon`, the Earth stands for the two, at their centre of mass."""
    days = (datetime.fromisoformat(when) - datetime(2000, 1, 1, 12)).total_seconds() / DAY
    then, names = _followed(days * DAY / JULIAN_YEAR), [*BODIES]
    x, v, mass = then.position.copy(), then.velocity.copy(), then.mass.copy()
    if not moon:
        both = then.totals(pair := [names.index("Earth"), names.index("Moon")])
        x[pair[0]], v[pair[0]], mass[pair[0]] = both["center"], both["velocity"], both["mass"]
    kept = slice(None if moon else -1)
    return NBody(
        x[kept],
        v[kept],
        mass[kept],
        radius=[body.radius * _KILOMETRE for body in BODIES.values()][kept],
        name=names[kept],
        units="astronomical",
        relativity=True,
        on_contact="merge",
        epoch=dates.J2000 + days,
        frame_center=BARYCENTER,
    )
