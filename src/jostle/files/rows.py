"""From a table's rows of cells to a simulation, whichever kind of file they came in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from jostle import sims
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.files import cells, headings

Rows = Iterable[tuple[int, list[str]]]  # those that hold anything, as a spreadsheet numbers them
MOST_TITLE_ROWS = 100
_DIMENSIONS = {
    "length": "{length}",
    "speed": "{length}/{time}",
    "mass": "{mass}",
    "charge": "{charge}",
}


@dataclass(frozen=True)
class Heading:
    simulation: type[AnySimulation]
    number: int
    names: list[str]
    found: list[headings.Found]

    def build(self, table: Columns, parameters: Mapping[str, Any]) -> AnySimulation:
        in_si = any(one.to_si is not None for one in self.found)
        return self.simulation.from_table(table, in_si, parameters)


def _readable() -> list[type[AnySimulation]]:
    return [simulation for simulation in sims.simulations().values() if simulation.columns]


def find_heading(rows: Rows) -> Heading | None:
    for number, row in islice(rows, MOST_TITLE_ROWS):
        # x, y and temperature may be a plate's or some stars'; the other columns tell.
        best = max(_readable(), key=lambda simulation: headings.fit(row, simulation.columns))
        if headings.fit(row, best.columns):
            return Heading(best, number, row, headings.identify(row, best.columns))
    return None


def no_heading(advice: str) -> InputError:
    wanted = ", or ".join(
        " and ".join(name for name, column in simulation.columns.items() if column.required)
        for simulation in _readable()
    )
    return InputError(f"No row names the columns {wanted}. Start with such a row{advice}.")


def raw_columns(heading: Heading, rows: Rows) -> list[cells.RawColumn]:
    numbers, kept, width = [], [], len(heading.names)
    for number, row in rows:
        # A colour, or a spreadsheet's #DIV/0!, starts with the same mark.
        alone = not "".join(row[1:]).strip()
        is_comment = row[0].startswith("# ") or (row[0].startswith("#") and alone)
        if number <= heading.number or row == heading.names or is_comment:
            continue
        if "".join(row[width:]).strip():
            raise InputError(
                f"Row {number} has {len(row)} cells, but the heading has {width}. "
                "If commas mark the decimals, put semicolons between the cells."
            )
        numbers.append(number)
        kept.append(row + [""] * (width - len(row)))
    if not kept:
        raise InputError("The table has a heading but no rows.")
    return [
        cells.RawColumn(one, [_trimmed(row[one.place]) for row in kept], numbers)
        for one in heading.found
    ]


def _trimmed(cell: str) -> str:
    return cell if isinstance(cell, cells.Typed) else cell.strip()


def titled(columns: Columns, units: Mapping[str, str]) -> Columns:
    return {f"{k} ({units[k]})" if units.get(k) else k: values for k, values in columns.items()}


def table_of(sim: AnySimulation) -> Columns:
    """Its table, with any units in the headings."""
    dimensions = {name: _DIMENSIONS.get(column.kind, "") for name, column in sim.columns.items()}
    return titled(sim.table(), sim.units.declared(dimensions))
