"""What a table may hold: each simulation's own columns, or orbital elements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from jostle import sims
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.units import UNITS
from jostle.core.validation import Integers
from jostle.files.tables import units
from jostle.files.tables.headings import Found, Spellings


@dataclass(frozen=True)
class Table:
    values: Columns  # in SI where there is a unit
    measured: frozenset[str]  # the columns that have one
    bare: list[str]  # those that could have one, and don't
    rows: Integers  # as a spreadsheet numbers them

    @classmethod
    def of(cls, written: Columns, found: list[Found], rows: Integers, stated: str) -> "Table":
        """The `stated` units are for the columns that name none."""
        system = units.system(stated) if stated else {}
        sizes = {
            one.name: one.to_si or system.get(one.column.kind)
            for one in found
            if one.column.kind in units.SIZES
        }
        converted = {name: written[name] * size for name, size in sizes.items() if size}
        bare = [name for name in sizes if name not in converted]
        if stated and not converted:
            raise InputError(f"units={stated!r} gives no unit for {', '.join(bare)}.")
        return cls(written | converted, frozenset(converted), bare, rows)

    @property
    def in_si(self) -> bool:
        if self.measured and self.bare:
            raise InputError(
                f"Some columns have units, but not {', '.join(self.bare)}. Give all or none."
            )
        return bool(self.measured)


@dataclass(frozen=True)
class Layout:
    spellings: Spellings
    make: Callable[[Table, Mapping[str, Any]], AnySimulation]
    respelt: Callable[[list[str]], list[str]] = list  # a heading whose capitals have a meaning

    def fit(self, row: list[str]) -> int:
        return self.spellings.fit(self.respelt(row))

    def build(
        self, written: Columns, found: list[Found], rows: Integers, parameters: Mapping[str, Any]
    ) -> AnySimulation:
        given = {name: value for name, value in parameters.items() if name != "columns"}
        listed = isinstance(given.get("units"), str) and given["units"] not in UNITS
        return self.make(
            Table.of(written, found, rows, given.pop("units") if listed else ""), given
        )


def _own(simulation: type[AnySimulation]) -> Layout:
    return Layout(
        Spellings(simulation.columns),
        lambda table, parameters: simulation.from_table(table.values, table.in_si, parameters),
    )


@cache
def layouts() -> list[Layout]:
    from jostle.files.catalogues import exoplanets
    from jostle.files.tables import bodies, elements

    others = [each for kind, each in sims.simulations().items() if each.columns and kind != "nbody"]
    return [
        Layout(Spellings(bodies.COLUMNS), bodies.make),
        *map(_own, others),
        Layout(exoplanets.SPELLINGS, exoplanets.make, exoplanets.respelt),
        Layout(Spellings(elements.COLUMNS), elements.make, elements.respelt),
    ]
