"""The Sun and the eight planets, as they stood at noon on 1 January 2000.

The elements are Table 1 of E. M. Standish, "Keplerian Elements for Approximate Positions of the
Major Planets" (JPL Solar System Dynamics). The masses, moons included, are those of JPL's DE405.
"""

from typing import NamedTuple

import numpy as np

from jostle.core.units import UNITS
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.setup.arrangements import in_plane, turn
from jostle.sims.nbody.sky.dates import J2000
from jostle.sims.nbody.sky.ephemerides import BARYCENTER

COLORS = {
    "sun": "#ffd45e",
    "mercury": "#b3a79a",
    "venus": "#ecc98a",
    "earth": "#4f9df0",
    "mars": "#e2683c",
    "jupiter": "#dba979",
    "saturn": "#e3cf94",
    "uranus": "#8fdbe0",
    "neptune": "#5f7df2",
    "moon": "#c9c9c4",
}


class Planet(NamedTuple):
    axis: float  # AU
    eccentricity: float
    inclination: float  # degrees, as are the longitudes
    mean_longitude: float
    perihelion_longitude: float
    node_longitude: float
    suns_mass_over_its: float

    def in_space(self, anomaly: Floats | float, rate: bool = False) -> Floats:
        """The position at an eccentric anomaly or, with `rate`, its derivative by that."""
        circle = np.exp(1j * anomaly) * (1j if rate else 1) - (0 if rate else self.eccentricity)
        ellipse = self.axis * (circle.real + 1j * np.sqrt(1 - self.eccentricity**2) * circle.imag)
        argument = self.perihelion_longitude - self.node_longitude
        turned = turn(argument, 2) @ turn(self.inclination, 0) @ turn(self.node_longitude, 2)
        return in_plane(ellipse) @ turned


# fmt: off
PLANETS = {
    "Mercury": Planet(0.38709927, 0.20563593, 7.00497902, 252.25032350, 77.45779628, 48.33076593, 6023600),
    "Venus": Planet(0.72333566, 0.00677672, 3.39467605, 181.97909950, 131.60246718, 76.67984255, 408523.71),
    "Earth": Planet(1.00000261, 0.01671123, -0.00001531, 100.46457166, 102.93768193, 0.0, 328900.56),
    "Mars": Planet(1.52371034, 0.09339410, 1.84969142, -4.55343205, -23.94362959, 49.55953891, 3098708),
    "Jupiter": Planet(5.20288700, 0.04838624, 1.30439695, 34.39644051, 14.72847983, 100.47390909, 1047.3486),
    "Saturn": Planet(9.53667594, 0.05386179, 2.48599187, 49.95424423, 92.59887831, 113.66242448, 3497.898),
    "Uranus": Planet(19.18916464, 0.04725744, 0.77263783, 313.23810451, 170.95427630, 74.01692503, 22902.98),
    "Neptune": Planet(30.06992276, 0.00859048, 1.77004347, -55.12002969, 44.96476227, 131.78422574, 19412.24),
}
# fmt: on


def solar_system() -> NBody:
    x, v, mass = [np.zeros(3)], [np.zeros(3)], [1.0]
    for planet in PLANETS.values():
        anomaly = mean = np.radians(planet.mean_longitude - planet.perihelion_longitude)
        for _ in range(40):  # Kepler's equation
            anomaly = mean + planet.eccentricity * np.sin(anomaly)
        mass.append(1 / planet.suns_mass_over_its)
        motion = np.sqrt(UNITS["astronomical"].G * (1 + mass[-1]) / planet.axis**3)
        x.append(planet.in_space(anomaly))
        turning = motion / (1 - planet.eccentricity * np.cos(anomaly))
        v.append(turning * planet.in_space(anomaly, rate=True))
    return NBody(
        x - np.average(x, axis=0, weights=mass),
        v - np.average(v, axis=0, weights=mass),
        mass,
        name=["Sun", *PLANETS],
        units="astronomical",
        epoch=J2000,
        frame_center=BARYCENTER,
    )
