"""Matches a table's headings to a simulation's columns, and finds their units."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from jostle.core.errors import InputError, warn
from jostle.core.quantities import Column
from jostle.files.tables import units

_COUNTERS = {"id", "index", "no", "nr", "number", "unnamed0"}
_CLOCKS = {"time", "step", "timestep", "frame"}
_MOST_NAMED = 12


@dataclass(frozen=True)
class Found:
    name: str
    column: Column
    place: int
    to_si: float | None
    least: float = -math.inf


@lru_cache(maxsize=4096)  # Each row that may be the heading is tried against every spelling.
def squeezed(text: str) -> str:
    return re.sub(r"[\s_\-#%*:.\"'\ufeff\u200b]", "", units.plain(text).casefold())


@lru_cache(maxsize=4096)
def _readings(heading: str) -> tuple[tuple[str, str | None, bool], ...]:
    """Each way to part it into a name and a unit, and whether the unit is surely meant as one.

    As in ``Mass (kg)``, ``x [AU]``, ``vx / km/s``, ``vx_au_d`` or ``mass in kg``.
    """
    heading = units.plain(heading).strip()[:200]
    marked = re.fullmatch(r"([^(\[/]*)(?:[(\[](.*)[)\]]|/(.*))", heading, re.DOTALL)
    unit = (marked[2] or marked[3] or "").strip() if marked else ""
    whole = squeezed(marked[1] if marked else heading), unit or None, True
    cuts = [*re.finditer(r"[\s_,]+(?:in[\s_]+)?", heading, re.IGNORECASE)][:8][::-1]
    return whole, *((squeezed(heading[: c.start()]), heading[c.end() :], False) for c in cuts)


def parted(heading: str) -> tuple[str, str | None]:
    """Its name, and any unit that is marked as one."""
    return _readings(heading)[0][:2]


def is_clock(heading: str) -> bool:
    """A bare capital T is a temperature."""
    for name, unit, _ in _readings(heading):
        timed = unit is not None and units.is_unit(unit, "time")
        if (timed and name in (*_CLOCKS, "t")) or (unit is None and name in _CLOCKS):
            return True
    return heading.strip("#% ") == "t"


class Spellings:
    """Of some columns' names."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = columns
        # A lower rank wins a column, and two of rank 0 are a mistake.
        self._ranked = {
            squeezed(spelling): (name, max(rank - len(column.aliases), 0))
            for name, column in columns.items()
            for rank, spelling in enumerate((name, *column.aliases, *column.fallbacks))
        }

    def _match(self, heading: str) -> tuple[str, int, str | None] | None:
        for written, unit, marked in _readings(heading):
            if written in self._ranked and not is_clock(heading):
                name, rank = self._ranked[written]
                if marked or units.is_unit(unit or "", self.columns[name].kind):
                    return name, rank + 100 * (not marked), unit
        return None

    def names(self, row: list[str]) -> list[str | None]:
        return [match and match[0] for match in map(self._match, row)]

    def fit(self, row: list[str]) -> int:
        """How many of the columns the row names, or 0 if it lacks a required one."""
        present = set(self.names(row)) - {None}
        return len(present) * all(k in present for k, c in self.columns.items() if c.required)

    def _likenesses(self, heading: str) -> Iterator[str]:
        written, stems = parted(heading)[0], [name for name, _, _ in _readings(heading)[1:]]
        for spelling, (name, rank) in self._ranked.items():
            # "speed" is no slip for a component that a flat world lacks.
            if rank or (name.endswith("z") and "z" not in written):
                continue
            kind, tail = self.columns[name].kind, written.removeprefix(spelling)
            qualified = spelling == name and name in stems and kind in ("mass", "speed")
            with_unit = tail != written and kind != "number" and units.is_unit(tail, kind)
            similar = SequenceMatcher(None, written, spelling).ratio() >= 0.75
            if qualified or with_unit or similar or sorted(written) == sorted(spelling):
                yield name

    def identify(self, row: list[str]) -> list[Found]:
        row = [cell.strip() for cell in row]
        matches = [(match, place) for place, cell in enumerate(row) if (match := self._match(cell))]
        found: dict[str, Found] = {}
        ranks: dict[str, int] = {}
        for (name, rank, unit), place in sorted(matches, key=lambda each: each[0][1]):
            column, heading = self.columns[name], row[place]
            if name not in found:
                measured = unit is not None and column.kind in units.SIZES
                size = units.required_size(unit or "", column.kind, heading) if measured else None
                found[name], ranks[name] = Found(name, column, place, size), rank
            elif rank == ranks[name] == 0:
                first = row[found[name].place]
                raise InputError(f"Two columns give {name}: {first!r} and {heading!r}.")
        found = {k: one for k, one in found.items() if one.column.unless not in found}

        used = {one.place for one in found.values()}
        others = [
            heading
            for place, heading in enumerate(row)
            if place not in used and squeezed(heading) not in ("", *_COUNTERS)
        ]
        for heading in (each for each in others if not self._match(each)):
            for name in (each for each in self._likenesses(heading) if each not in found):
                raise InputError(
                    f"Column {heading!r} looks like {name!r}. Spell it so, with any unit in "
                    "brackets, or rename it to something else to have it left out."
                )
        if others:
            more = f", and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
            warn(f"Columns left out: {', '.join(map(repr, others[:_MOST_NAMED]))}{more}.")
        return [
            one if one.column.signed_with in found else replace(one, least=one.column.least)
            for one in sorted(found.values(), key=lambda one: one.place)
        ]
