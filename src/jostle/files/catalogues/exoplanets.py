"""The tables of NASA's Exoplanet Archive and of exoplanet.eu, in which most cells are blank."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.errors import InputError, warn
from jostle.core.formulas.constants import number
from jostle.core.quantities import Column
from jostle.core.units import DAY, GRAVITATIONAL_CONSTANT, SOLAR_MASS
from jostle.core.validation import Floats
from jostle.files import orbits
from jostle.files.tables import elements
from jostle.files.tables.headings import Spellings, squeezed
from jostle.files.tables.layouts import Table
from jostle.sims.nbody.model import NBody

# Of two that mean the same, the first is taken where it isn't blank.
_MASSES = {
    "pl_bmasse": "Mearth", "pl_bmassj": "Mjup", "pl_masse": "Mearth", "pl_massj": "Mjup",
    "pl_msinie": "Mearth", "pl_msinij": "Mjup", "mass_sini": "Mjup",
}  # fmt: skip
_TRANSITS = ("pl_tranmid", "tzero_tr", "tconj")
_MEANINGS = {
    "pl_name": "name",
    "pl_hostname": "star_name",
    "pl_orbper": "period",
    "pl_orbsmax": "semi_major_axis",
    "pl_orbeccen": "eccentricity",
    "pl_orbincl": "inclination",
    "pl_orblper": "periapsis_argument",
    "mass": "mass (Mjup)",
    **{name: f"{name} ({unit})" for name, unit in _MASSES.items()},
}
_OWN = {squeezed(name): meaning for name, meaning in _MEANINGS.items()}
COLUMNS = {
    **{
        k: replace(c, required=False, blank=True, least=-np.inf)
        for k, c in elements.COLUMNS.items()
    },
    **dict.fromkeys(_MASSES, Column("mass", blank=True)),
    **dict.fromkeys(
        (*_TRANSITS, "tperi", "pl_orbtper", "default_flag"), Column("number", blank=True)
    ),
    **dict.fromkeys(("pl_bmassprov", "planet_status"), Column("text")),
}
SPELLINGS = Spellings(COLUMNS)


def respelt(row: list[str]) -> list[str]:
    """Their hundreds of other columns lose their names, and so do all of any other table's."""
    names = {cell.strip("# ").lower() for cell in row}
    european = {"star_name", "star_mass"} <= names and names & {"orbital_period", "semi_major_axis"}
    if not (european or names & {"pl_orbper", "pl_orbsmax"}):
        return [""] * len(row)
    if not elements.has_case(row) and not names & {"w", "peri"}:
        row = [cell.lower() if squeezed(cell) == "omega" else cell for cell in row]
    row = [_OWN.get(squeezed(cell), cell) for cell in elements.respelt(row)]
    return [cell if known else "" for cell, known in zip(row, SPELLINGS.names(row), strict=True)]


def _first_known(*choices: Any) -> Floats:
    found: Floats = choices[0]
    for other in choices[1:]:
        found = np.where(np.isnan(found), other, found)
    return found


def _date(values: orbits.Values, *names: str) -> Floats:
    """Papers leave the first digits off a Julian date."""
    date = _first_known(*(values.get(name, np.nan) for name in names), np.nan * values["mass"])
    return date + np.select([date < 2e4, date < 1e6], [2_450_000, 2_400_000])


def _usual(values: Floats) -> float:
    return float(np.median(known)) if len(known := values[np.isfinite(values)]) else np.nan


def _planets(table: Table, star: Any) -> tuple[orbits.Values, Any]:
    """One star's, each once: NASA's has a row for each paper, and marks the one that it prefers."""
    values, rows = orbits.of_one_star(elements.values_of(table), table.rows, star)
    blank = np.full(len(rows), np.nan)
    names = values.setdefault("name", np.full(len(rows), ""))
    if (retracted := values.get("planet_status", blank.astype(str)) == "Retracted").any():
        warn(f"The claims for these planets have been retracted: {', '.join(names[retracted])}.")
    sized = (values.get("period", blank) > 0) | (values.get("semi_major_axis", blank) > 0)
    order = np.lexsort((values.get("default_flag", blank) != 1, ~sized))
    firsts = order[np.unique(names[order], return_index=True)[1]]
    kept = np.union1d(firsts, np.flatnonzero(names == ""))
    if lost := names[kept[~sized[kept]]].tolist():
        if not sized.any():
            raise InputError(f"It gives neither a period nor an axis for {', '.join(lost)}.")
        warn(f"With neither a period nor an axis, these are left out: {', '.join(lost)}.")
    stars = values.get("star_mass", blank)
    values["star_mass"] = np.full(len(rows), _first_known(_usual(stars[kept]), _usual(stars)))
    return {k: each[kept[sized[kept]]] for k, each in values.items()}, rows[kept[sized[kept]]]


def make(table: Table, parameters: Mapping[str, Any]) -> NBody:
    from jostle.sims.nbody.sky.elements import time_from_true_anomaly  # It has kernels.

    if not len(table.rows):
        raise InputError("It has a heading, but no planets.")
    given = dict(parameters)
    values, rows = _planets(table, given.pop("star", None))
    blank = np.full(len(rows), np.nan)
    period, a, tilt = (values.get(k, blank) for k in ("period", "semi_major_axis", "inclination"))
    masses = [values.get(name, blank) for name in _MASSES]
    sine = _first_known(abs(np.sin(tilt)), 1).clip(0.01)
    is_least = values.get("pl_bmassprov", blank.astype(str)) == "Msini"
    best = _first_known(*masses[:2]) / np.where(is_least, sine, 1)
    plain = np.where(values["mass"] > 0, values["mass"], np.nan)
    mass = _first_known(best, *masses[2:4], plain, _first_known(*masses[4:]) / sine, 0)
    by_kepler = (2 * np.pi / period) ** 2 * a**3 / GRAVITATIONAL_CONSTANT - mass
    star = _first_known(values["star_mass"], _usual(by_kepler))
    if "star_mass" in given:
        star = 0 * mass + SOLAR_MASS * number("star_mass", given.pop("star_mass"))
    if not star[0] > 0:
        raise InputError("It doesn't give this star's mass. Give star_mass, in Suns.")
    # The period is measured, and the axis only worked out from it.
    mu = GRAVITATIONAL_CONSTANT * (star + mass)
    a = np.where(period > 0, np.cbrt(mu * (period / (2 * np.pi)) ** 2), a)
    e = np.nan_to_num(values.get("eccentricity", blank))
    node = values["node"] = np.nan_to_num(values.get("node", blank))
    omega = values.get("periapsis_argument", values.get("periapsis_longitude", blank) - node)
    omega = np.nan_to_num(omega)
    transit = _date(values, *_TRANSITS)
    passage = transit - time_from_true_anomaly(mu, a * (1 - e), e, np.pi / 2 - omega) / DAY
    passage = _first_known(passage, _date(values, "tperi", "pl_orbtper", "periapsis_time"))
    values |= {"mass": mass, "star_mass": star, "semi_major_axis": a, "eccentricity": e}
    values |= {"inclination": _first_known(tilt, _usual(tilt), 0), "periapsis_argument": omega}
    if (unplaced := np.isnan(passage)).any() and not unplaced.all():
        warn(
            f"With no date, the places of these are made up: {', '.join(values['name'][unplaced])}."
        )
    if not unplaced.all():
        values.setdefault("epoch", 0 * mass + (date := np.floor(np.nanmax(passage)) + 0.5))
        values["periapsis_time"] = _first_known(passage, date)
    if not mass.all():
        warn(f"With no known mass, these are tracers: {', '.join(values['name'][mass == 0])}.")
    sim = orbits.scene(values, rows, given)
    # From the Earth, most are seen edge on.
    facing = min(np.degrees(np.median(np.arccos(abs(np.cos(values["inclination"]))))), 89)
    sim.view = sim.view.model_copy(update={"tilt": facing, "title": str(sim.name[0])})
    return sim
