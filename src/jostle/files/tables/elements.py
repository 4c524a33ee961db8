"""A table of orbital elements, such as JPL's small-body query gives."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.quantities import Column
from jostle.core.units import ASTRONOMICAL_UNIT, DAY, GRAVITATIONAL_CONSTANT, SOLAR_MASS
from jostle.core.validation import Floats
from jostle.files import orbits
from jostle.files.orbits import Values
from jostle.files.tables import cells, headings, units
from jostle.files.tables.layouts import Table
from jostle.sims.nbody.model import NAMES, NBody
from jostle.sims.nbody.sky import dates


def _column(kind: Any, spellings: str, **rest: Any) -> Column:
    return Column(kind, fallbacks=tuple(spellings.split()), **rest)


COLUMNS = {
    "eccentricity": _column("number", "e ecc ec", required=True, least=0),
    "semi_major_axis": _column("length", "a sma semi_major", blank=True),
    "periapsis": _column("length", "q qr perihelion perihelion_distance", blank=True, least=0),
    "period": _column("time", "per orbital_period", blank=True, least=0),
    "inclination": _column("angle", "i inc incl in"),
    "node": _column("angle", "om raan lan"),
    "periapsis_argument": _column("angle", "w peri omega ω argp aop"),
    "periapsis_longitude": _column(
        "angle", "varpi ϖ pomega omega_bar w_bar", unless="periapsis_argument"
    ),
    "mean_anomaly": _column("angle", "ma m0 mean_anom", blank=True),
    "mean_longitude": _column("angle", "l mean_long", unless="mean_anomaly"),
    "true_anomaly": _column("angle", "ta nu ν f", unless="mean_anomaly"),
    "periapsis_time": _column("text", "tp tperi tp_jd"),
    "periapsis_time_mjd": _column("text", "tp_mjd"),
    "periapsis_time_cal": _column("text", "tp_cal"),
    "mean_motion": _column("number", "n", blank=True),
    "epoch": _column("text", "epoch_jd jd jdtdb"),
    "epoch_mjd": _column("text", "mjd"),
    "epoch_cal": _column("text", ""),
    "mass": _column("mass", "m", blank=True, least=0),
    "gm": _column("gm", "", blank=True, least=0, unless="mass"),
    "star_mass": _column("mass", "st_mass host_mass", least=0),
    "star_name": _column("text", "hostname host"),
    "name": _column("text", " ".join(name for name in NAMES if name != "full_name")),
    "full_name": _column("text", "pdes designation"),
    "color": Column("color", ("colour",)),
}
_USUAL = {"length": ASTRONOMICAL_UNIT, "angle": math.pi / 180, "time": DAY, "gm": 1e9}
_NODES = {"node", "om", "raan", "lan"}
_ANGLES = {"w", "peri", "omega", "ω", *_NODES}
_PHASES = {"ma", "m0", "mean_anomaly", "ta", "true_anomaly", "nu", "f", "l", "mean_longitude"}
_SPELT_OUT = {
    "node": r"(lon\w*|ra\w*)?(asc\w*)?node",
    "periapsis_argument": r"arg\w*peri\w*|peri\w*arg\w*",
    "periapsis_longitude": r"lon\w*peri\w*|peri\w*lon\w*",
}
_SUFFIXED = re.compile(r"[ _](deg|dg|rad|au|km)\s*$", re.IGNORECASE)
_SURELY_KILOGRAMS, _SURELY_SUNS, _BEYOND_THE_SUN = 1e9, 1.5e-3, 1e5


def has_case(symbols: list[str]) -> bool:
    """Whether a capital means anything. It doesn't if all start with one, or none has any."""
    return any(each[:1].islower() for each in symbols) and not "".join(symbols).islower()


def _meaning(letters: str, before: list[str], after: list[str]) -> str:
    """Of a symbol that has two. `before` and `after` are the other columns' symbols."""
    others = [*before, *after]
    word, lower = letters.casefold(), [each.casefold() for each in others]
    cased = has_case([letters, *others])  # Otherwise their usual order must tell.
    twinned_before = word in lower[: len(before)]
    if word == "q":
        is_far = letters == "Q" if cased and letters not in others else twinned_before
        return "Q, the apoapsis" if is_far or {"perihelion", "periapsis"} & {*lower} else ""
    if word == "m":
        if _PHASES & {*lower}:
            return ""
        if cased and (letters == "M" or "M" in others):
            angled = word in lower or bool(_ANGLES & {*lower})
            return "mean_anomaly" if letters == "M" and angled else ""
        shape_before = {"e", "ecc", "eccentricity"} & {*lower[: len(before)]}
        return "mean_anomaly" if shape_before and "m" not in lower[len(before) :] else ""
    if word in ("omega", "ω"):
        if word in lower:
            is_node = not twinned_before if letters in others else letters[0].isupper()
        else:
            is_node = "w" in lower or (letters[0].isupper() and not _NODES & {*lower})
        return "node" if is_node else ""
    return ""


def respelt(row: list[str]) -> list[str]:
    """With M and m, Q and q, Ω and ω told apart."""
    row = [_SUFFIXED.sub(r" (\1)", cell) for cell in row]
    symbols = [re.split(r"[(\[/]", units.plain(cell))[0].strip("#% ") for cell in row]
    words = [headings.squeezed(symbol) for symbol in symbols]
    names = []
    for k, cell in enumerate(row):
        unit, name = headings.parted(cell)[1], ""
        if words[k] in ("m", "q", "omega", "ω") and not (unit and units.is_unit(unit, "mass")):
            name = _meaning(symbols[k], symbols[:k], symbols[k + 1 :])
        elif spelt_out := next(
            (n for n, form in _SPELT_OUT.items() if re.fullmatch(form, words[k])), ""
        ):
            name = spelt_out
        names.append(f"{name} ({unit})" if name and unit else name or cell)
    return names


def _require_astronomical_units(table: Table) -> None:
    """Moons and satellites are listed in km."""
    name = "semi_major_axis" if "semi_major_axis" in table.values else "periapsis"
    if name not in table.bare or not (known := table.values[name] > 0).any():
        return
    sizes = table.values[name][known]
    periods = (
        table.values["period"][known] if "period" in table.bare else np.full(len(sizes), np.inf)
    )
    # In AU and years, a³ is T². No star is a thousand times too heavy for that.
    too_quick = (sizes**3 > 1e3 * periods**2).mean() > 0.5
    if too_quick or np.median(sizes) > _BEYOND_THE_SUN:
        raise InputError(
            f"An orbit of size {np.median(sizes):.3g} can't be in AU about the Sun here. Put units "
            "in the headings, as in a (km), and give any other centre a column star_mass."
        )


def _in_si(table: Table) -> dict[str, Any]:
    values = dict(table.values)
    for name in table.bare:
        if (kind := COLUMNS[name].kind) != "mass":
            values[name] = values[name] * _USUAL[kind]
        elif (most := np.nan_to_num(values[name]).max(initial=0)) < _SURELY_KILOGRAMS:
            with_its_star = (values.get("semi_major_axis") == 0) & (values[name] == most)
            if (
                name == "mass"
                and most > _SURELY_SUNS
                and not (np.any(with_its_star) and most < 100)
            ):
                raise InputError(
                    f"A mass of {most:g} could be in Suns, Jupiters or Earths. Give its unit in "
                    "the heading, as in mass (Mearth)."
                )
            values[name] = values[name] * SOLAR_MASS
    gm = values.get("gm", np.zeros(len(table.rows)))
    values["mass"] = np.nan_to_num(values.get("mass", gm / GRAVITATIONAL_CONSTANT))
    return values


def _dates(table: Table, name: str) -> Floats:
    """A number may be a Julian date, a modified one or YYYYMMDD. The heading or the rest tell."""
    texts, which = np.unique(table.values[name], return_inverse=True)
    numbers = np.array([cells.plain_number(text) for text in texts.tolist()])
    usual = np.nanmedian(abs(numbers[which])) if np.isfinite(numbers).any() else 0
    in_digits = name.endswith("_cal") or usual >= 1e7
    modified = name.endswith("_mjd") or 15_000 <= usual < 1e6

    def julian(text: str, number: float) -> float:
        try:
            if in_digits and math.isfinite(number):
                return dates.from_digits(number)
            if modified and number < 1e6:
                return number + dates.MJD
            return math.nan if text.lower() in cells.ABSENT else dates.julian(text)
        except ValueError:
            row = table.rows[table.values[name] == text][0]
            raise InputError(
                f"{text[:40]!r} in row {row}, column {name} must be a Julian date, or one such as "
                "2025-11-21."
            ) from None

    return np.array([*map(julian, texts.tolist(), numbers.tolist())])[which]


def _names(values: Values) -> Any:
    """Most small bodies have only a designation, and many comets share a name."""
    names: Any = values.get("name", values.get("full_name"))
    _, which, counts = np.unique(names, return_inverse=True, return_counts=True)
    full = values.get("full_name", names)
    return np.where(((names == "") | (counts[which] > 1)) & (full != ""), full, names)


def values_of(table: Table) -> Values:
    values = _in_si(table)
    for meaning in ("epoch", "periapsis_time"):
        for name in (meaning, f"{meaning}_mjd", f"{meaning}_cal"):
            if name in table.values:
                found, known = _dates(table, name), values.get(meaning) if name != meaning else None
                values[meaning] = found if known is None else np.where(known == known, known, found)
    return values | ({"name": _names(values)} if values.keys() & {"name", "full_name"} else {})


def make(table: Table, parameters: Mapping[str, Any]) -> NBody:
    _require_astronomical_units(table)
    return orbits.scene(values_of(table), table.rows, parameters)
