"""Real bodies, as ephemerides and tables of elements give them, made into a scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.simulation import Columns
from jostle.core.units import ASTRONOMICAL_UNIT, DAY, JULIAN_YEAR, UNITS
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets import planets
from jostle.sims.nbody.sky.dates import J2000

_MOST_NAMED = 30


def sun_from_the_barycenter(date: float) -> Floats:
    """In SI, from the planets' mean orbits. Good to 10,000 km within a century of 2000."""
    from jostle.sims.nbody.sky import elements  # It has kernels.

    system = planets.solar_system()
    x, v, mass = system.position, system.velocity, system.mass
    mu, years = UNITS["astronomical"].G * (1 + mass[1:]), (date - J2000) * DAY / JULIAN_YEAR
    motion = np.hstack(elements.drifted(x[1:] - x[0], v[1:] - v[0], mu, years))
    to_si = np.repeat([ASTRONOMICAL_UNIT, ASTRONOMICAL_UNIT / JULIAN_YEAR], 3)
    return -(mass[1:] @ motion) / mass.sum() * to_si


def scene(motion: Floats, others: Columns, parameters: Mapping[str, Any]) -> NBody:
    """From rows of position and velocity, and other columns, in SI."""
    table = dict(zip(("x", "y", "z", "vx", "vy", "vz"), motion.T, strict=True)) | others
    table.setdefault("color", np.full((len(motion), 3), colors.UNSET))
    for name, code in planets.COLORS.items():
        unset = (table["name"] == name.title()) & (table["color"][:, 0] == colors.UNSET)
        table["color"][unset] = colors.named(code)
    sim = NBody.from_table(table, True, parameters)
    sim.view = sim.view.model_copy(update={"display": {"names": len(motion) <= _MOST_NAMED}})
    return sim
