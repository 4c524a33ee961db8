"""The ephemerides of JPL's Horizons system: vectors or elements, labelled or as CSV."""

import math
import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from jostle.core.errors import InputError, located, warn
from jostle.core.units import ASTRONOMICAL_UNIT, DAY, GRAVITATIONAL_CONSTANT
from jostle.core.validation import Floats
from jostle.files import solar_system
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.setup.arrangements import turn
from jostle.sims.nbody.sky.dates import from_utc
from jostle.sims.nbody.sky.ephemerides import BARYCENTER

# By JPL's numbers, GM in km³/s² from DE440 (Park et al. 2021). 1 to 9 count the moons in.
_GM = {
    10: 132_712_440_041.279419, 1: 22_031.868551, 2: 324_858.592, 3: 403_503.235625,
    4: 42_828.375816, 5: 126_712_764.1, 6: 37_940_584.8418, 7: 5_794_556.4, 8: 6_836_527.10058,
    9: 975.5, 199: 22_031.868551, 299: 324_858.592, 399: 398_600.435507, 301: 4_902.800118,
    499: 42_828.375, 599: 126_686_531.9, 699: 37_931_206.2, 799: 5_793_951.3, 899: 6_835_100.0,
    999: 869.3,
}  # fmt: skip
_OBLIQUITY = 84_381.448 / 3600  # degrees, of IAU 1976, as Horizons has it
_UNITS = {"AU-D": (ASTRONOMICAL_UNIT, DAY), "KM-S": (1e3, 1.0), "KM-D": (1e3, DAY)}
_VECTORS, _ELEMENTS = ("X", "Y", "Z", "VX", "VY", "VZ"), ("QR", "EC", "IN", "OM", "W", "TA")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:E[-+]?\d+)?"
_LONGEST_HEADER, _MOST_BODIES = 100_000, 1000
_ASK = "In Horizons, ask for"


class _Body(NamedTuple):
    name: str
    number: int | None  # of a major body
    gm: float  # in SI


def is_one(text: str) -> bool:
    head = text[:_LONGEST_HEADER]
    return "$$SOE" in head or bool(re.search(r"JPL/HORIZONS|JPL Horizons API|/ Horizons\s", head))


def _field(header: str, label: str) -> str:
    found = re.findall(rf"^\W*{label} *:([^{{\n]*)", header, re.MULTILINE | re.IGNORECASE)
    return found[-1].strip(' \t,;"') if found else ""


def _body(header: str, role: str) -> _Body:
    if not (described := _field(header, f"{role} body name")):
        raise InputError(f"Its header lacks the line '{role} body name'. Save all of the output.")
    major = re.fullmatch(r"(.*?) *\((-?\d{1,9})\)", described)
    number, name = (int(major[2]), major[1]) if major else (None, described)
    name = re.sub(r"(-Moon)? Barycenter$| \(spacecraft\)$", "", name)[:200]
    return _Body(name, number, 1e9 * _GM.get(number or 0, 0.0))


def _target(header: str) -> _Body:
    """A barycentre's sheet may be its planet's, without the moons."""
    body = _body(header, "Target")
    value = rf" *= *~?({_NUMBER})(?: *\+/?- *[\d.]+)?(?: *(?:\(|x) *10\^([-+]?\d\d?))?"
    gm = re.search(rf"\bGM(?:,? *(?:\(planet\) *)?\(?km\^3[/ ]s\^-?2\)?)?{value}", header, re.I)
    mass = re.search(rf"\bMass[, (x]*(?:10\^(\d\d?))?[ (]*(k?g)[ )]*{value}", header, re.I)
    if gm and float(gm[1]) and not 0 < (body.number or 0) < 10:
        return body._replace(gm=1e9 * float(gm[1]) * 10.0 ** int(gm[2] or 0))
    if mass and not body.gm:
        power = int(mass[1] or 0) + int(mass[4] or 0) - 3 * (mass[2].lower() == "g")
        return body._replace(gm=GRAVITATIONAL_CONSTANT * float(mass[3]) * 10.0**power)
    return body


def _to_ecliptic(header: str) -> Floats:
    frame, system = _field(header, "Reference frame"), _field(header, "Coordinate syste?m")
    words = f"{frame}, {system}".strip(", ")
    if re.search(r"ICRF|J2000", words) and not re.search(r"of date|body|FK4|B1950", words, re.I):
        return np.eye(3) if "ecliptic" in words.lower() else turn(-_OBLIQUITY, 0)
    raise InputError(
        f"Its frame is {words[:100] or 'not named'}. {_ASK} the ecliptic of J2000, or the ICRF."
    )


def _first_row(header: str, rows: str) -> tuple[float, dict[str, float]]:
    """Its Julian date, and its values by their labels."""
    legend = re.search(r"^\W*(JD(?:TDB|CT|UT|TT)\b.*)", header, re.MULTILINE | re.DOTALL)
    labels = re.split(r"\*{5}", legend[1])[0] if legend else ""
    row = re.match(r"\s*(\d+\.\d+)([^\n]*)\n((?:(?!\s*\d{5,7}\.\d+ *=)[^\n]*\n){0,12})", rows)
    if not row:
        raise InputError("It has no whole row after $$SOE. It may be cut off.")
    if "," in row[2]:
        pairs = [*zip(labels.split(",")[1:], row[2].split(",")[1:], strict=False)]
    elif "=" in row[3]:
        pairs = re.findall(r"(\w+) *= *(\S+)", row[3])
    else:
        pairs = [*zip(labels.partition("\n")[2].split(), row[3].split(), strict=False)]
    words = {label.strip().upper(): value.strip() for label, value in pairs[::-1]}
    values = {k: float(word) for k, word in words.items() if re.fullmatch(_NUMBER, word, re.I)}
    return (from_utc if labels.startswith("JDUT") else float)(float(row[1])), values


def _motion(header: str, values: dict[str, float], gm: float) -> Floats:
    """In SI, and in the file's own frame. `gm` is the pair's, should the file not give it."""
    if (unit := _field(header, "Output units")[:4].upper()) not in _UNITS:
        raise InputError(f"Its 'Output units' must be one of {', '.join(_UNITS)}.")
    length, time = _UNITS[unit]
    if all(label in values for label in _VECTORS):
        return np.array([values[k] for k in _VECTORS]) * np.repeat([length, length / time], 3)
    if not all(label in values for label in _ELEMENTS):
        raise InputError(f"Its first row lacks a position or a velocity. {_ASK} the state vector.")
    stated = re.match(rf"({_NUMBER}) +(au|km)\^3/([ds])", _field(header, "(?:Keplerian|System) GM"))
    if stated:
        size = ASTRONOMICAL_UNIT if stated[2] == "au" else 1e3
        gm = float(stated[1]) * size**3 / (DAY if stated[3] == "d" else 1) ** 2
    q, e, *angles, anomaly = (np.array([values[label]]) for label in _ELEMENTS)
    if not (gm > 0 and q > 0 and e >= 0):
        raise InputError(f"Its elements describe no orbit. {_ASK} a vector table.")
    from jostle.sims.nbody.sky import elements  # It has kernels.

    mu, q = np.array([gm]), q * length
    since = elements.time_from_true_anomaly(mu, q, e, np.radians(anomaly))
    return np.hstack(elements.to_motion(mu, q, e, np.radians(angles), since))[0]


def _refuse_what_is_no_state(header: str) -> None:
    if re.search(r"Date_+\(|R\.A\.|Table format", header):
        raise InputError(
            f"It is an observer table, which says where a body appears in the sky. {_ASK} the "
            "ephemeris type Vector Table, or Osculating Orbital Elements."
        )
    if not (kind := _field(header, "Output type") or "GEOMETRIC").upper().startswith("GEOMETRIC"):
        raise InputError(f"It holds {kind[:60]}, which are as they look. {_ASK} geometric states.")
    if (site := _field(header, "Center-site name") or "BODY CENTER") not in (
        "BODY CENTER",
        "GEOCENTRIC",
    ):
        raise InputError(
            f"It is centred on a site on the ground, {site[:60]}. {_ASK} a body's centre, such as "
            "@sun."
        )


def _with_its_centre(
    target: _Body, centre: _Body, motion: Floats, date: float
) -> list[tuple[_Body, Floats]]:
    """The target, and the body that it would fly straight without."""
    if centre.number == 0:
        sun = _Body("Sun", 10, 1e9 * _GM[10]), solar_system.sun_from_the_barycenter(date)
        return [(target, motion)] + [sun] * (target.number != 10)
    if target.name == centre.name and motion.any():
        raise InputError(f"It gives {target.name} about its own barycentre. {_ASK} @sun.")
    if target.name == centre.name:
        return [(target, motion)]
    if not centre.gm:
        warn(f"The mass of {centre.name} is not known here, so it is 0. Add its own file.")
    if (target.number or 0) // 100 == centre.number:  # a moon, about its system's barycentre
        centre = centre._replace(gm=centre.gm - target.gm)
        return [(target, motion), (centre, -motion * target.gm / centre.gm)]
    return [(target, motion), (centre, 0 * motion)]


def _one(header: str, rows: str) -> NBody:
    _refuse_what_is_no_state(header)
    target, centre = _target(header), _body(header, "Center")
    date, values = _first_row(header, rows)
    motion = _motion(header, values, target.gm + centre.gm).reshape(2, 3) @ _to_ecliptic(header)
    if not math.isfinite(date + motion.sum()):
        raise InputError("Its first row has a number that is not finite.")
    bodies, motions = zip(*_with_its_centre(target, centre, motion.ravel(), date), strict=True)
    others = {
        "mass": np.array([body.gm for body in bodies]) / GRAVITATIONAL_CONSTANT,
        "name": np.array([body.name for body in bodies]),
    }
    known = {
        "units": "astronomical" if centre.number in (0, 10) else "si",
        "epoch": date,
        "frame_center": BARYCENTER if centre.number == 0 else centre.name,
    }
    return solar_system.scene(np.array(motions), others, known)


def from_text(text: str, parameters: Mapping[str, Any]) -> NBody:
    """Several outputs, one after another, make one scene."""
    *headers, _ = parts = re.sub(r"\r\n?", "\n", text).split("$$SOE", _MOST_BODIES + 1)
    if not headers:
        said = " ".join(re.sub(r"\*{3,}|API \w+: .*", "", text[:_LONGEST_HEADER]).split())
        raise InputError(f"Horizons gave no ephemeris here. It ends: {said[-200:]!r}")
    if len(headers) > _MOST_BODIES:
        raise InputError(f"It has more than {_MOST_BODIES:,} ephemerides. Use a table of elements.")
    sims = []
    for k, (before, after) in enumerate(zip(headers, parts[1:], strict=True)):
        header, (rows, end, _) = before.rpartition("$$EOE")[2], after.partition("$$EOE")
        if not end and len(rows) < 2000:
            raise InputError("It has no $$EOE, so it may be cut off within its first row.")
        with located(f"Ephemeris {k + 1}") if len(headers) > 1 else nullcontext():
            sims.append(_one(header[-_LONGEST_HEADER:], rows[:10_000].lstrip(",; \t")))
    return together(sims, parameters)


def together(sims: list[Any], parameters: Mapping[str, Any]) -> NBody:
    """Those that are placed about the Sun come first, so that a moon finds its planet."""
    first, *rest = sorted(sims, key=lambda sim: (sim.parameters.units == "si", len(sim.mass) > 1))
    for sim in rest:
        first.include(sim)
    if parameters.get("units", first.parameters.units) != first.parameters.units:
        whole = NBody(
            np.empty((0, 3)), **dict(first.parameters.changed({"units": parameters["units"]}))
        )
        whole.view = first.view
        whole.include(first.subset(np.arange(len(first.mass))))
        first = whole
    first.set(**parameters)
    return first
