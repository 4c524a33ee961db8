"""The fixed-column files of the Minor Planet Center, and JPL's ELEMENTS files."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.units import ASTRONOMICAL_UNIT
from jostle.core.validation import Floats, Integers
from jostle.files import orbits
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.sky import dates

_HEAD = 100_000  # characters, within which the first row must come
_ASTEROID = re.compile(r"(?m)^\S.{18} [I-L]\d\d[1-9A-C][1-9A-V]( +\d+\.\d{3,}){6}")
_COMET = re.compile(
    r"(?m)^[^\n,;]{0,14}?(-?\d{1,4}) (\d\d) +(\d\d?\.\d+)" + r" +(\d+\.\d+)" * 5
    + r"(?: +(\d{8}))?(?: +-?\d+\.\d){0,2} +(\d*[A-Z](?:-\w+)?/(?: ?\S)+)"
)  # fmt: skip
_JPL = re.compile(r"(?m)^( *(?:Num|Designation)\b.* Epoch .* Node .*)\n(-+(?: -+)+) *\n")
_IN_MPCORB = {
    "epoch": (20, 25), "M": (26, 35), "w": (37, 46), "Node": (48, 57), "i": (59, 68),
    "e": (70, 79), "a": (92, 103), "Designation": (0, 7), "Name": (166, 194),
}  # fmt: skip
_DEGREE = math.pi / 180
_MEANINGS = {
    "a": ("semi_major_axis", ASTRONOMICAL_UNIT),
    "q": ("periapsis", ASTRONOMICAL_UNIT),
    "e": ("eccentricity", 1),
    "i": ("inclination", _DEGREE),
    "w": ("periapsis_argument", _DEGREE),
    "Node": ("node", _DEGREE),
    "M": ("mean_anomaly", _DEGREE),
}
Cells = dict[str, Any]  # arrays of bytes, by JPL's headings


def _plain(text: str) -> str:
    """Copied from a web page, its columns are lined up by no-break spaces."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def is_one(text: str) -> bool:
    head = _plain(text[:_HEAD])
    return any(pattern.search(head) for pattern in (_ASTEROID, _COMET, _JPL))


def _cut(text: str, start: int, columns: Mapping[str, tuple[int, int]]) -> tuple[Cells, Integers]:
    """Of the lines from `start` that aren't blank, with their numbers."""
    lines = np.array(text[start:].encode("latin-1", "replace").split(b"\n"), "S256")
    filled = np.flatnonzero(np.char.strip(lines) != b"")
    grid, rows = (
        lines[filled].view(np.uint8).reshape(-1, 256),
        filled + text.count("\n", 0, start) + 1,
    )
    last = max(end for name, (_, end) in columns.items() if name in (*_MEANINGS, "Tp"))
    for row in rows[grid[:, last - 1] == 0][:1]:
        raise InputError(f"Line {row} is too short. The file may be cut off.")
    cells = {k: grid[:, a:b].copy().view(f"S{b - a}")[:, 0] for k, (a, b) in columns.items()}
    return {name: np.char.strip(each) for name, each in cells.items()}, rows


def _read(cells: Any, rows: Integers, meaning: Callable[[bytes], float] = float) -> Floats:
    if meaning is float:
        try:
            return np.array(cells, float)
        except ValueError:
            pass  # The loop finds which.
    texts, first, which = np.unique(cells, return_index=True, return_inverse=True)
    found = np.empty(len(texts))
    for k, text in enumerate(texts.tolist()):
        try:
            found[k] = meaning(text)
        except (ValueError, OverflowError):
            shown = text.decode("latin-1")
            raise InputError(f"{shown!r} in line {rows[first[k]]} can't be read.") from None
    return found[which]


def _unpacked(date: bytes) -> float:
    """K205V is 2020 May 31."""
    century, month, day = (int(date[k : k + 1], 32) for k in (0, 3, 4))
    return dates.from_calendar(100 * century + int(date[1:3]), month, day)


def _digits(date: bytes) -> float:
    return dates.from_digits(float(date)) if date else math.nan


def _comets(text: str, start: int) -> tuple[Cells, Integers]:
    numbered = enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1)
    found = {row: _COMET.match(line) for row, line in numbered if line.strip()}
    for row in (row for row, match in found.items() if not match):
        raise InputError(f"Line {row} isn't a comet's, as the first one is. It may be cut off.")
    fields = [match.groups("") for match in found.values() if match]
    table = [(f"{y}{m}{d.zfill(d.index('.') % 2 + len(d))}", *rest) for y, m, d, *rest in fields]
    columns = np.char.encode(np.array(table).T, "latin-1", "replace")
    return dict(zip("Tp q e w Node i date Name".split(), columns, strict=True)), np.array([*found])


def from_text(text: str, parameters: Mapping[str, Any]) -> NBody:
    text = _plain(text)
    if found := _JPL.search(text, 0, _HEAD):
        spans = [each.span() for each in re.finditer("-+", found[2])]
        columns = {found[1][a:b].strip(): (a, b) for a, b in spans}
        if not {"Epoch", "e"} <= columns.keys():
            raise InputError("Its headings don't stand over their dashes, as JPL writes them.")
        cells, rows = _cut(text, found.end(), columns)
        epoch = _read(cells["Epoch"], rows) + dates.MJD
    elif found := _ASTEROID.search(text, 0, _HEAD):
        cells, rows = _cut(text, found.start(), _IN_MPCORB)
        epoch = _read(cells["epoch"], rows, _unpacked)
    else:
        cells, rows = _comets(text, next(_COMET.finditer(text)).start())
        epoch = _read(cells["date"], rows, _digits)
    values = {
        name: size * _read(cells[key], rows)
        for key, (name, size) in _MEANINGS.items()
        if key in cells
    }
    if "Tp" in cells:
        values["periapsis_time"] = _read(cells["Tp"], rows, _digits)
    names = np.array(b"")
    for key in (key for key in cells if re.search("Num|Name|Designation", key)):
        names = np.where(cells[key] != b"", cells[key], names)  # The last that isn't blank.
    if {"Num", "Name"} <= cells.keys():  # As the MPC has it: (85) Io isn't Jupiter's moon.
        names = np.char.add(np.char.add(b"(", cells["Num"]), np.char.add(b") ", cells["Name"]))
    return orbits.scene(
        values | {"epoch": epoch, "name": np.char.decode(names, "latin-1")}, rows, parameters
    )
