"""Makes a scene of orbital elements, whichever table or catalogue they came from."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jostle.core.errors import AmbiguousError, InputError, unknown, warn
from jostle.core.units import DAY, GRAVITATIONAL_CONSTANT, SOLAR_MASS
from jostle.core.validation import Flags, Floats, Integers
from jostle.files import solar_system
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.sky import dates

# By the names of `tables.elements.COLUMNS`: in SI, with Julian dates, and NaN for a blank.
Values = dict[str, Any]


def of_one_star(values: Values, rows: Integers, wanted: Any) -> tuple[Values, Integers]:
    """Those of the star that is `wanted`, if they have several."""
    hosts = values.get("star_name", np.full(len(rows), ""))
    names, counts = np.unique(hosts, return_counts=True)
    if wanted is None and len(names) > 1:
        order = np.argsort(-counts, kind="stable")
        raise AmbiguousError(
            f"It has more than one star: {len(names):,} in all.",
            f'Choose one, as in star="{names[order[0]]}" (--set "star={names[order[0]]}").',
            "star",
            {str(names[k]): f"{counts[k]} planet{'s' * int(counts[k] != 1)}" for k in order},
        )
    if wanted is None:
        return values, rows
    known = {"".join(name.casefold().replace("-", " ").split()): name for name in names.tolist()}
    if not (name := known.get("".join(str(wanted).casefold().replace("-", " ").split()))):
        error = unknown("star", str(wanted), [*filter(None, known.values())])
        raise (
            error
            if any(known) and len(str(error)) < 300
            else InputError(f"It has no star {wanted!r}.")
        )
    return {k: each[hosts == name] for k, each in values.items()}, rows[hosts == name]


def _refuse(rows: Integers, wrong: Flags, what: str) -> None:
    for row in rows[wrong][:1]:
        raise InputError(f"Row {row} {what}.")


def _star(values: Values, centre: Flags) -> tuple[str, float]:
    """Its name and its mass. A row with no orbit is the star's own."""
    name = str(values.get("star_name", [""])[0]) or ("Star" if "star_mass" in values else "Sun")
    if centre.sum() > 1:
        raise InputError("It has more than one star, with a semi-major axis of 0. Keep one.")
    if name != "Sun" and "star_mass" not in values:
        raise InputError(f"It doesn't give the mass of {name}. Add a column star_mass.")
    mass = float(np.median(values.get("star_mass", SOLAR_MASS)))
    for row in np.flatnonzero(centre):
        name, mass = values.get("name", [name] * len(centre))[row], values["mass"][row] or mass
    if not mass > 0:
        raise InputError(f"The mass of {name} must be above 0.")
    return str(name), mass


def _since_periapsis(values: Values, mu: Floats, q: Floats) -> tuple[Floats, float | None]:
    """For each body, at the one date that most of them are given for."""
    from jostle.sims.nbody.sky.elements import about_zero, time_from_true_anomaly

    e, blank = values["eccentricity"], np.full(len(q), np.nan)
    passage, epochs = values.get("periapsis_time", blank), values.get("epoch", blank)
    longitude = values["node"] + values["periapsis_argument"]
    mean = values.get("mean_anomaly", values.get("mean_longitude", blank) - longitude)
    mean, rate = np.where(e < 1, about_zero(mean), mean), np.sqrt(mu * abs(1 - e) ** 3 / q**3)
    # Near a parabola, a mean anomaly that is written out keeps few of its digits.
    since = np.where((e > 0.98) & np.isfinite(passage), np.nan, mean / rate)
    if "true_anomaly" in values:
        since = time_from_true_anomaly(mu, q, e, values["true_anomaly"])
    if np.isnan([since, passage]).all():
        warn("The table doesn't say where each body is in its orbit, so all start at periapsis.")
        since, epochs = np.zeros(len(q)), np.full(len(q), _commonest(epochs))
    if math.isnan(date := _commonest(epochs)):
        if np.isnan(passage).all():
            return since, None
        # The date is implied, to the few digits of the mean motion. Epochs are at midnight.
        told = np.radians(values.get("mean_motion", blank))
        epochs = passage + np.where(told > 0, mean / told, since / DAY)
        date = math.floor(np.nanmedian(epochs if np.isfinite(epochs).any() else passage)) + 0.5
        epochs = np.where(abs(epochs - date) > 1 + 2e-3 * abs(since) / DAY, epochs, date)
    since = since + (date - epochs) * DAY
    return np.where(np.isfinite(since), since, (date - passage) * DAY), date


def _commonest(epochs: Floats) -> float:
    """The latest of them, if several are. NaN if there is none."""
    known, counts = np.unique(epochs[np.isfinite(epochs)], return_counts=True)
    return float(known[::-1][np.argmax(counts[::-1])]) if len(known) else math.nan


def _wanted_date(given: Mapping[str, Any], own: float | None) -> float | None:
    if (text := given.get("date")) is None:
        return own
    if own is None:
        raise InputError("The table has no dates, so its bodies can't be moved to another.")
    try:
        return dates.julian(str(text))
    except ValueError:
        raise InputError(f"date can't be {text!r}: it must be such as 2027-08-02.") from None


def scene(values: Values, rows: Integers, parameters: Mapping[str, Any]) -> NBody:
    """`rows` are their numbers in the file."""
    from jostle.sims.nbody.sky.elements import to_motion  # It has kernels.

    if not len(rows) or not values.keys() & {"semi_major_axis", "periapsis", "period"}:
        raise InputError("A table of orbital elements needs rows with a, q or a period, and e.")
    values, rows = of_one_star({"mass": np.zeros(len(rows))} | values, rows, parameters.get("star"))
    e, blank = values["eccentricity"], np.full(len(rows), np.nan)
    star, heaviest = _star(values, (a := values.get("semi_major_axis", blank)) == 0)
    mu = GRAVITATIONAL_CONSTANT * (heaviest + values["mass"])
    with np.errstate(all="ignore"):
        by_period = np.cbrt(mu * (values.get("period", blank) / (2 * np.pi)) ** 2)
        _refuse(rows, ~(e >= 0), "has an eccentricity below 0")
        _refuse(rows, (a < 0) & (e < 1), "has a negative semi-major axis, but is no hyperbola")
        q = abs(np.where(np.isnan(a), by_period, a) * (1 - e))
        given = values.get("periapsis", blank)
        q = np.where(((e > 0.98) & (given > 0)) | np.isnan(q), given, q)
        _refuse(rows, ~(q > 0) & (a != 0), "gives no size for its orbit: a, q or a period")
        node = values.setdefault("node", 0 * e)
        longitude: Any = values.get("periapsis_longitude", node)
        values.setdefault("periapsis_argument", longitude - node)
        since, given_for = _since_periapsis(values, mu, q)
    _refuse(rows, ~np.isfinite(since) & (a != 0), "doesn't say where it is on its orbit")
    date = _wanted_date(parameters, given_for)
    since = since + ((date or 0) - (given_for or 0)) * DAY

    kept = np.flatnonzero(a != 0)
    angles = np.array([values.get("inclination", 0 * e), node, values["periapsis_argument"]])
    motion = np.hstack(to_motion(mu[kept], q[kept], e[kept], angles[:, kept], since[kept]))
    others = {
        "mass": np.append(heaviest, values["mass"][kept]),
        "name": np.append(star, values.get("name", np.full(len(e), ""))[kept]),
    }
    if "color" in values:
        others["color"] = np.vstack([np.full(3, -1.0), values["color"][kept]])
    known = {"units": "astronomical", "epoch": date, "frame_center": star}
    known |= {name: value for name, value in parameters.items() if name not in ("star", "date")}
    return solar_system.scene(np.vstack([np.zeros(6), motion]), others, known)
