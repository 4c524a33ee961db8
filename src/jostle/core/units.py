"""Systems of units, and the constants that they fix."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

GRAVITATIONAL_CONSTANT = 6.67430e-11  # CODATA 2018
COULOMB_CONSTANT = 8.9875517923e9  # CODATA 2018
ASTRONOMICAL_UNIT = 149_597_870_700.0  # IAU 2012
LIGHT_SPEED = 299_792_458.0
DAY = 86_400.0
JULIAN_YEAR = 365.25 * DAY
SOLAR_MASS = 1.3271244e20 / GRAVITATIONAL_CONSTANT  # from the nominal GM of IAU 2015
SAMPLE_RATE = 44_100  # of sound, in hertz

UnitsName = Literal["own", "si", "astronomical"]


@dataclass(frozen=True)
class Units:
    """The symbols of one system, and the values of G, k_e and c in it."""

    length: str
    time: str
    mass: str
    charge: str
    energy: str
    G: float = 1.0
    k_e: float = 1.0
    c: float | None = None

    def label(self, dimension: str) -> str:
        """Spell a dimension such as ``"{length}/{time}"`` in these units."""
        return _label(self, dimension)

    def declared(self, dimensions: Mapping[str, str]) -> dict[str, str]:
        """The labels that belong in a file: none, when the units are the user's own."""
        if self is UNITS["own"]:
            return {}
        return {name: self.label(dimension) for name, dimension in dimensions.items()}


_POWERS = " ²³⁴"
_FACTOR = r"\{\w+\}[²³]?"
_PRODUCT = re.compile(rf"(?:1|{_FACTOR})(?:[·/]{_FACTOR}|/\((?:{_FACTOR}·?)+\)²?)+")


@lru_cache(1024)
def _label(units: Units, dimension: str) -> str:
    """What cancels is left out, and there is one stroke at most."""

    def simplest(product: re.Match[str]) -> str:
        powers = Counter[str]()
        for stroke, group, twice in re.findall(rf"(/?)({_FACTOR}|\(.*?\))(²?)", product[0]):
            for name, raised in re.findall(r"\{(\w+)\}([²³]?)", group):
                power = (1 + _POWERS.find(raised or " ")) * (1 + len(twice)) * (-1 if stroke else 1)
                whole = name != "energy" or "·" not in units.energy
                for part, each in (
                    {name: 1} if whole else {"mass": 1, "length": 2, "time": -2}
                ).items():
                    powers[part] += power * each
        over, under = (
            [f"{{{k}}}{_POWERS[sign * n - 1]}".strip() for k, n in powers.items() if sign * n > 0]
            for sign in (1, -1)
        )
        below = "·".join(under).join("()" if under[1:] else ("", ""))
        return ("·".join(over) or "1") + f"/{below}" * bool(under)

    return _PRODUCT.sub(simplest, dimension).format_map(vars(units))


_PER_ASTRONOMICAL = JULIAN_YEAR**2 / ASTRONOMICAL_UNIT**3

UNITS: dict[UnitsName, Units] = {
    "own": Units("L", "T", "M", "Q", "M·L²/T²"),
    "si": Units("m", "s", "kg", "C", "J", GRAVITATIONAL_CONSTANT, COULOMB_CONSTANT, LIGHT_SPEED),
    "astronomical": Units(
        "AU",
        "yr",
        "M☉",
        "C",
        "M☉·AU²/yr²",
        GRAVITATIONAL_CONSTANT * SOLAR_MASS * _PER_ASTRONOMICAL,
        COULOMB_CONSTANT / SOLAR_MASS * _PER_ASTRONOMICAL,
        LIGHT_SPEED * JULIAN_YEAR / ASTRONOMICAL_UNIT,
    ),
}


def conversions(old: Units, new: Units) -> dict[str, float]:
    """The factors for lengths, speeds and masses. The user's own units have none."""
    if old is new or UNITS["own"] in (old, new):
        return {}
    to_si = {
        "length": ASTRONOMICAL_UNIT,
        "speed": ASTRONOMICAL_UNIT / JULIAN_YEAR,
        "mass": SOLAR_MASS,
    }
    return {kind: size if new is UNITS["si"] else 1 / size for kind, size in to_si.items()}
