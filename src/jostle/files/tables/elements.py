"""A table of orbital elements, as JPL's small-body query and catalogues of exoplanets give them."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from jostle.core.errors import InputError, warn
from jostle.core.quantities import Column
from jostle.core.units import ASTRONOMICAL_UNIT, DAY, GRAVITATIONAL_CONSTANT, SOLAR_MASS
from jostle.core.validation import Flags, Floats
from jostle.files import solar_system
from jostle.files.tables import headings, units
from jostle.files.tables.layouts import Table
from jostle.sims.nbody.model import NAMES, NBody
from jostle.sims.nbody.sky.ephemerides import J2000


def _column(kind: Any, spellings: str, **rest: Any) -> Column:
    return Column(kind, fallbacks=tuple(spellings.split()), **rest)


COLUMNS = {
    "eccentricity": _column("number", "e ecc ec pl_orbeccen", required=True, least=0),
    "semi_major_axis": _column("length", "a sma semi_major pl_orbsmax", blank=True),
    "periapsis": _column("length", "q qr perihelion perihelion_distance", blank=True, least=0),
    "period": _column("time", "per orbital_period pl_orbper", blank=True, least=0),
    "inclination": _column("angle", "i inc incl in pl_orbincl"),
    "node": _column("angle", "om raan lan"),
    "periapsis_argument": _column("angle", "w peri omega ω argp aop pl_orblper"),
    "periapsis_longitude": _column(
        "angle", "varpi ϖ pomega omega_bar w_bar", unless="periapsis_argument"
    ),
    "mean_anomaly": _column("angle", "ma m0 mean_anom", blank=True),
    "mean_longitude": _column("angle", "l mean_long", unless="mean_anomaly"),
    "true_anomaly": _column("angle", "ta nu ν f", unless="mean_anomaly"),
    "periapsis_time": _column("number", "tp tperi pl_orbtper", blank=True),
    "mean_motion": _column("number", "n", blank=True),
    "epoch": _column("text", "epoch_jd jd jdtdb epoch_mjd mjd epoch_cal"),
    "mass": _column("mass", "m", blank=True, least=0),
    "gm": _column("gm", "", blank=True, least=0, unless="mass"),
    "star_mass": _column("mass", "st_mass host_mass", least=0),
    "star_name": _column("text", "hostname host"),
    "name": Column("text", fallbacks=(*NAMES, "pl_name", "pdes", "designation")),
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
_CATALOGUES = {
    "plbmasse": "mass (Mearth)",
    "plmasse": "mass in Mearth",
    "plbmassj": "mass in Mjup",
    "plmassj": "mass in Mjup",
}
_SUFFIXED = re.compile(r"[ _](deg|dg|rad|au|km)\s*$", re.IGNORECASE)
_MJD = 2_400_000.5
_SURELY_KILOGRAMS, _SURELY_SUNS, _BEYOND_THE_SUN = 1e9, 1.5e-3, 1e5


def _meaning(letters: str, before: list[str], after: list[str]) -> str:
    """Of a symbol that has two. `before` and `after` are the other columns' symbols."""
    others = [*before, *after]
    word, lower = letters.casefold(), [each.casefold() for each in others]
    # A heading that is all in one case has lost its capitals, so their usual order must tell.
    whole = "".join([letters, *others])
    cased = not (whole.isupper() or whole.islower())
    twinned_before = word in lower[: len(before)]
    if word == "q":
        return (
            "Q, the apoapsis"
            if (letters == "Q" if cased and letters not in others else twinned_before)
            else ""
        )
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
    """With M and m, Q and q, Ω and ω told apart, and catalogues' own masses given their units."""
    row = [_SUFFIXED.sub(r" (\1)", cell) for cell in row]
    symbols = [re.split(r"[(\[/]", units.plain(cell))[0].strip("#% ") for cell in row]
    words = [headings.squeezed(symbol) for symbol in symbols]
    names = []
    for k, cell in enumerate(row):
        unit, name = headings.parted(cell)[1], _CATALOGUES.get(words[k], "")
        if words[k] in ("m", "q", "omega", "ω") and not (unit and units.is_unit(unit, "mass")):
            name = _meaning(symbols[k], symbols[:k], symbols[k + 1 :])
        elif spelt_out := next(
            (n for n, form in _SPELT_OUT.items() if re.fullmatch(form, words[k])), ""
        ):
            name = spelt_out
        elif words[k] == "mass" and not unit and {"starmass", "starname"} <= {*words}:
            name = "mass (Mjup)"  # as exoplanet.eu has it
        names.append(f"{name} ({unit})" if name and unit else name or cell)
    return names


def _refuse(table: Table, wrong: Flags, what: str) -> None:
    for row in table.rows[wrong][:1]:
        raise InputError(f"Row {row} {what}.")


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
    _require_astronomical_units(table)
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


def _star(values: dict[str, Any], centre: Flags) -> tuple[str, float]:
    """Its name and its mass. A row with no orbit is the star's own."""
    names = np.unique(values.get("star_name", ["Star"] * ("star_mass" in values))).tolist()
    if len(names) > 1 or centre.sum() > 1:
        some = ", ".join(names[:3]) or "rows with a semi-major axis of 0"
        raise InputError(f"It has more than one star ({some}). Keep the rows of one system.")
    if names not in ([], ["Sun"]) and "star_mass" not in values:
        raise InputError(f"It doesn't give the mass of {names[0]}. Add a column star_mass.")
    name, mass = next(iter(names), "Sun"), float(np.median(values.get("star_mass", SOLAR_MASS)))
    for row in np.flatnonzero(centre):
        name, mass = values.get("name", [name] * len(centre))[row], values["mass"][row] or mass
    if not mass > 0:
        raise InputError(f"The mass of {name} must be above 0.")
    return str(name), mass


def _julian(dates: Floats) -> Floats:
    return np.where(dates < 1e6, dates + _MJD, dates)


def _epoch(text: str) -> float:
    """A Julian date, from one or from a modified one, a calendar's date or J2000."""
    with suppress(ValueError):
        if 15_000 <= (number := float(text.replace(",", "."))) < 5e6:
            return float(_julian(np.array(number)))
    with suppress(ValueError):
        whole, _, part = re.sub(r"(?i)^J2000(\.0)?$", "20000101.5", text).partition(".")
        day = float(f"0.{part}") if ":" not in whole else 0.0
        noon = datetime.fromisoformat(whole).replace(tzinfo=None) - datetime(2000, 1, 1, 12)
        return J2000 + noon.total_seconds() / DAY + day
    raise InputError(f"epoch must be a Julian date, or one such as 2025-11-21; got {text[:40]!r}.")


def _since_periapsis(values: dict[str, Any], mu: Floats, q: Floats) -> tuple[Floats, float | None]:
    """For each body, at the one date that most of them are given for."""
    from jostle.sims.nbody.sky.elements import time_from_true_anomaly

    e, unknown = values["eccentricity"], np.full(len(q), np.nan)
    passage, rate = (
        _julian(values.get("periapsis_time", unknown)),
        np.sqrt(mu * abs(1 - e) ** 3 / q**3),
    )
    longitude = values["node"] + values["periapsis_argument"]
    mean = values.get("mean_anomaly", values.get("mean_longitude", unknown) - longitude)
    mean = np.where(e < 1, (mean + np.pi) % (2 * np.pi) - np.pi, mean)
    # Near a parabola, a mean anomaly that is written out keeps few of its digits.
    since = np.where((e > 0.98) & np.isfinite(passage), np.nan, mean / rate)
    if "true_anomaly" in values:
        since = time_from_true_anomaly(mu, q, e, values["true_anomaly"])
    if "epoch" in values:
        texts, which = np.unique(values["epoch"], return_inverse=True)
        epochs = np.array([*map(_epoch, texts.tolist())])[which]
        dates, counts = np.unique(epochs, return_counts=True)
        date = float(dates[::-1][np.argmax(counts[::-1])])
    elif np.isfinite(passage).any():
        # The date is implied, to the few digits of the mean motion. Epochs are at midnight.
        told = np.radians(values.get("mean_motion", unknown))
        epochs = passage + np.where(told > 0, mean / told, since / DAY)
        date = math.floor(np.nanmedian(epochs if np.isfinite(epochs).any() else passage)) + 0.5
        epochs = np.where(abs(epochs - date) > 1 + 2e-3 * abs(since) / DAY, epochs, date)
    elif values.keys() & {"mean_anomaly", "mean_longitude", "true_anomaly"}:
        return since, None
    else:
        warn("The table doesn't say where each body is in its orbit, so all start at periapsis.")
        return np.zeros(len(q)), None
    return np.where(np.isfinite(since), since + (date - epochs) * DAY, (date - passage) * DAY), date


def make(table: Table, parameters: Mapping[str, Any]) -> NBody:
    from jostle.sims.nbody.sky.elements import to_motion  # It has kernels.

    values, unknown = _in_si(table), np.full(len(table.rows), np.nan)
    if not len(table.rows) or not values.keys() & {"semi_major_axis", "periapsis", "period"}:
        raise InputError("A table of orbital elements needs rows with a, q or a period, and e.")
    e, a = values["eccentricity"], values.get("semi_major_axis", unknown)
    star, heaviest = _star(values, a == 0)
    mu = GRAVITATIONAL_CONSTANT * (heaviest + values["mass"])
    with np.errstate(all="ignore"):
        by_period = np.cbrt(mu * (values.get("period", unknown) / (2 * np.pi)) ** 2)
        _refuse(table, (a < 0) & (e < 1), "has a negative semi-major axis, but is no hyperbola")
        q, given = (
            abs(np.where(np.isnan(a), by_period, a) * (1 - e)),
            values.get("periapsis", unknown),
        )
        q = np.where(((e > 0.98) & (given > 0)) | np.isnan(q), given, q)
        _refuse(table, ~(q > 0) & (a != 0), "gives no size for its orbit: a, q or a period")
        node = values.setdefault("node", 0 * e)
        values.setdefault("periapsis_argument", values.get("periapsis_longitude", node) - node)
        since, date = _since_periapsis(values, mu, q)
    _refuse(table, ~np.isfinite(since) & (a != 0), "doesn't say where it is on its orbit")

    rows = np.flatnonzero(a != 0)
    angles = np.array([values.get("inclination", 0 * e), node, values["periapsis_argument"]])
    motion = np.hstack(to_motion(mu[rows], q[rows], e[rows], angles[:, rows], since[rows]))
    others = {
        "mass": np.append(heaviest, values["mass"][rows]),
        "name": np.append(star, values.get("name", np.full(len(e), ""))[rows]),
    }
    if "color" in values:
        others["color"] = np.vstack([np.full(3, -1.0), values["color"][rows]])
    known = {"units": "astronomical", "epoch": date, "frame_center": star}
    return solar_system.scene(np.vstack([np.zeros(6), motion]), others, {**known, **parameters})
