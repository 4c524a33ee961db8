"""A table of bodies. One that names no units is in its own, unless its numbers say otherwise."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jostle.core.errors import AmbiguousError
from jostle.core.quantities import Column
from jostle.core.simulation import Columns
from jostle.core.units import GRAVITATIONAL_CONSTANT
from jostle.core.validation import Floats
from jostle.files.tables import units
from jostle.files.tables.layouts import Table
from jostle.sims.nbody.model import NBody

COLUMNS = {**NBody.columns, "gm": Column("gm", least=0, fallbacks=("mu",), unless="mass")}
_IN_KILOGRAMS = (
    "m kg m/s", "km kg km/s", "km kg m/s", "AU kg km/s", "AU kg m/s", "AU kg AU/day", "AU kg AU/yr",
)  # fmt: skip
_OF_PLANETS = ("AU Msun AU/yr", "AU Msun AU/day", "AU Msun km/s")
_OF_STARS = ("pc Msun km/s", "kpc Msun km/s")
_SURELY_KILOGRAMS, _SURELY_ATOMS, _MAYBE_STARS = 1e15, 1e-20, 1e6
_MOST_WEIGHED = 1000


def _g_in(system: str) -> float:
    sizes = units.system(system)
    return GRAVITATIONAL_CONSTANT * sizes["mass"] / sizes["gm"]


def _as_circles(values: Columns) -> tuple[float, bool]:
    """The G that would make circles of the paths about the heaviest, and whether they look so."""
    mass = values["mass"]
    heaviest, some = np.argmax(mass), slice(None, None, len(mass) // _MOST_WEIGHED + 1)

    def relative(name: str) -> Floats:
        return values[name][some] - values[name][heaviest] if name in values else 0 * mass[some]

    x, v = (np.column_stack([relative(p + k) for k in "xyz"]) for p in ("", "v"))
    with np.errstate(all="ignore"):
        r, speed = np.linalg.norm([x, v], axis=2)
        if not (moving := r * speed > 0).any():
            return 0.0, False
        outward = abs((x * v).sum(axis=1) / (r * speed))[moving]
        return float(np.median((speed**2 * r)[moving]) / mass.sum()), bool(np.median(outward) < 0.3)


def _require_own_units(values: Columns) -> None:
    mass = values.get("mass", np.ones(0))
    if not (most := mass.max(initial=0)) or mass.sum() <= 0:
        return
    g, circling = _as_circles(values)

    def miss(system: str) -> float:
        return abs(math.log(g / _g_in(system))) if 0 < g < math.inf else math.inf

    systems: tuple[str, ...] = _IN_KILOGRAMS
    if most >= _SURELY_KILOGRAMS or most < _SURELY_ATOMS:
        cause = f"It gives no units, but a mass of {most:.3g} must be in kilograms."
    else:
        solar = circling and abs(most - 1) < 0.01 and mass.sum() < 1.01 * most
        systems = _OF_PLANETS if solar else ("m kg m/s", *_OF_STARS) * bool(most >= _MAYBE_STARS)
        if min(map(miss, systems), default=math.inf) > math.log(1.25 if solar else 10):
            return
        cause = "It gives no units, but its speeds are those of orbits in real ones."
    likeliest = sorted(systems, key=miss)
    labels = {system: "{}, {} and {}".format(*system.split()) for system in likeliest}
    raise AmbiguousError(
        f"{cause} With G = 1 its motion would be wrong.",
        f"Put units in the headings, as in x (km), or give those of length, mass and speed: "
        f'units="{likeliest[0]}" fits best (--set "units={likeliest[0]}"). Or give G.',
        "units",
        labels | {"own": "Its own units, with G = 1"},
    )


def make(table: Table, parameters: Mapping[str, Any]) -> NBody:
    values = dict(table.values)
    if "gm" in values:  # With no units it is the mass for G = 1, in any that agree.
        values["mass"] = values.pop("gm") / (GRAVITATIONAL_CONSTANT if table.in_si else 1)
    elif not (table.in_si or parameters.keys() & {"units", "G"}):
        _require_own_units(values)
    sim = NBody.from_table(values, table.in_si, parameters)
    if "gm" in table.bare and sim.parameters.G > 0:
        sim.mass = sim.mass / sim.parameters.G
    return sim
