"""Matches a table's headings to a simulation's columns, and their units to SI."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from jostle.core.errors import InputError, warn
from jostle.core.quantities import Column
from jostle.core.units import ASTRONOMICAL_UNIT, GRAVITATIONAL_CONSTANT, JULIAN_YEAR, SOLAR_MASS


def _spelt(spellings: Mapping[str, float]) -> dict[str, float]:
    return {word: size for words, size in spellings.items() for word in words.split()}


_LENGTHS = _spelt(
    {
        "m meter meters metre metres": 1.0,
        "km": 1e3,
        "cm": 1e-2,
        "mm": 1e-3,
        "μm um": 1e-6,
        "nm": 1e-9,
        "pm": 1e-12,
        "fm": 1e-15,
        "au": ASTRONOMICAL_UNIT,
        "ly": 299_792_458 * JULIAN_YEAR,
        "pc": 3.0856775814913673e16,
        "kpc": 3.0856775814913673e19,
    }
)
_TIMES = _spelt(
    {"s sec": 1.0, "min": 60.0, "h hr": 3600.0, "d day": 86_400.0, "yr year": JULIAN_YEAR}
)
_TO_SI = {
    "length": _LENGTHS,
    "speed": {f"{a}/{b}": _LENGTHS[a] / _TIMES[b] for a in _LENGTHS for b in _TIMES},
    "mass": _spelt(
        {
            "kg": 1.0,
            "g": 1e-3,
            "t": 1e3,
            "u amu da": 1.66053906660e-27,
            "msun m☉ solarmass solarmasses": SOLAR_MASS,
            "mearth earthmass earthmasses": 3.986004e14 / GRAVITATIONAL_CONSTANT,
            "mjup mjupiter": 1.2668653e17 / GRAVITATIONAL_CONSTANT,
        }
    ),
    "charge": _spelt({"c": 1.0, "mc": 1e-3, "μc uc": 1e-6, "nc": 1e-9, "e": 1.602176634e-19}),
}
# Without their capitals, these would pass for units a billion times smaller.
_CASE_MATTERS = re.compile(r"Mm|Pm|MC")


@dataclass(frozen=True)
class Found:
    name: str
    column: Column
    place: int
    to_si: float | None
    least: float = -math.inf


@lru_cache(maxsize=1024)  # Each row that may be the heading is tried against every spelling.
def _squeezed(text: str) -> str:
    return re.sub(r"[\s_\-#*:\"'\ufeff\u200b]", "", unicodedata.normalize("NFKC", text).casefold())


def _split(heading: str) -> tuple[str, str | None]:
    """The name in ``Mass (kg)``, ``x [AU]`` or ``vx / km/s``, and the unit."""
    heading = unicodedata.normalize("NFKC", heading)
    parts = re.fullmatch(r"([^(\[/]*)(?:[(\[](.*)[)\]]|/(.*))\s*", heading, re.DOTALL)
    if parts is None:
        return _squeezed(heading), None
    return _squeezed(parts[1]), (parts[2] or parts[3] or "").strip() or None


def _spellings(columns: Mapping[str, Column]) -> dict[str, str]:
    return {_squeezed(s): name for name, column in columns.items() for s in (name, *column.aliases)}


def fit(row: list[str], columns: Mapping[str, Column]) -> int:
    """How many of the columns the row names, or 0 if it lacks a required one."""
    spellings = _spellings(columns)
    present = {spellings.get(_split(cell)[0]) for cell in row} - {None}
    return len(present) * all(name in present for name, c in columns.items() if c.required)


def _to_si(heading: str, unit: str | None, column: Column) -> float | None:
    if unit is None or column.kind not in _TO_SI:
        return None
    known = _TO_SI[column.kind]
    if _squeezed(unit) not in known or _CASE_MATTERS.match(unit):
        examples = "m/s, km/s, AU/yr" if column.kind == "speed" else ", ".join(known)
        raise InputError(f"Column {heading!r} has the unknown unit {unit!r}. Known: {examples}.")
    return known[_squeezed(unit)]


def _resembles(written: str, known: str) -> bool:
    # "mass_kg" and "zkm" carry a unit without brackets.
    tail = written.removeprefix(known)
    with_unit = tail != written and any(tail in units for units in _TO_SI.values())
    similar = SequenceMatcher(None, written, known).ratio() >= 0.75
    return similar or with_unit or sorted(written) == sorted(known)


def identify(row: list[str], columns: Mapping[str, Column]) -> list[Found]:
    spellings = _spellings(columns)
    found: dict[str, Found] = {}
    others = []
    for place, heading in enumerate(cell.strip() for cell in row):
        written, unit = _split(heading)
        name = spellings.get(written)
        if name in found:
            raise InputError(
                f"Two columns give {name}: {row[found[name].place]!r} and {heading!r}."
            )
        if name is not None:
            found[name] = Found(name, columns[name], place, _to_si(heading, unit, columns[name]))
        elif written:
            others.append(heading)

    for heading in others:
        for spelling, name in spellings.items():
            if name not in found and _resembles(_split(heading)[0][:100], spelling):
                raise InputError(
                    f"Column {heading!r} looks like {name!r}. Spell it so, with any unit in "
                    "brackets, or rename it to something else to have it left out."
                )
    measured = [one for one in found.values() if one.column.kind in _TO_SI]
    bare = [one.name for one in measured if one.to_si is None]
    if 0 < len(bare) < len(measured):
        raise InputError(f"Some columns have units, but not {', '.join(bare)}. Give all or none.")
    if others:
        warn(f"Columns left out: {', '.join(map(repr, others))}.")
    return [
        one if one.column.signed_with in found else replace(one, least=one.column.least)
        for one in found.values()
    ]
