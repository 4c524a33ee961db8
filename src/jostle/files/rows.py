"""From a table's rows of cells to a simulation, whichever kind of file they came in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from jostle import sims
from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import Integers
from jostle.files import cells, headings

Rows = Iterable[tuple[int, list[str]]]  # those that hold anything, as a spreadsheet numbers them
Cells = tuple[Any, Integers]  # an Arrow table of text, and the number of each of its rows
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
    readable = _readable()
    for number, row in islice(rows, MOST_TITLE_ROWS):
        if not any(c.isalpha() and c not in "eE" for c in "".join(row)):
            continue
        # x, y and temperature may be a plate's or some stars'; the other columns tell.
        best = max(readable, key=lambda simulation: headings.fit(row, simulation.columns))
        if headings.fit(row, best.columns):
            return Heading(best, number, row, headings.identify(row, best.columns))
    return None


def no_heading(advice: str) -> InputError:
    wanted = ", or ".join(
        " and ".join(name for name, column in simulation.columns.items() if column.required)
        for simulation in _readable()
    )
    return InputError(f"No row names the columns {wanted}. Start with such a row{advice}.")


def padded(heading: Heading, rows: Rows) -> Cells:
    """Rows of any length, brought to the heading's."""
    numbers, kept, width = [], [], len(heading.names)
    for number, row in rows:
        if "".join(row[width:]).strip() and number > heading.number and row[0].lstrip()[:2] != "# ":
            raise InputError(
                f"Row {number} has {len(row)} cells, but the heading has {width}. "
                "If commas mark the decimals, put semicolons between the cells."
            )
        numbers.append(number)
        kept.append(row + [""] * (width - len(row)))
    columns = {str(k): pyarrow.array([row[k] for row in kept], "string") for k in range(width)}
    return pyarrow.table(columns), np.array(numbers, dtype=np.int64)


def _data_rows(heading: Heading, table: Any, numbers: Integers) -> Cells:
    """Without titles, blank rows, comments, and the heading wherever it is repeated."""
    first, keep = compute.utf8_ltrim_whitespace(table[0]), numbers > heading.number
    starts = ("#", heading.names[0].strip() or "#")
    odd = [compute.equal(first, ""), *(compute.starts_with(first, each) for each in starts)]
    if not len(suspects := np.flatnonzero(np.any(odd, axis=0))) and keep.all():
        return table, numbers
    mark, *rest = (compute.utf8_trim_whitespace(column) for column in table.take(suspects).columns)
    # A colour, or a spreadsheet's #DIV/0!, starts with the same mark as a comment.
    alone = np.all([compute.equal(column, "") for column in rest], axis=0)
    idle = alone & np.asarray(compute.match_substring_regex(mark, "^(#|$)"))
    idle |= np.asarray(compute.starts_with(first.take(suspects), "# "))
    same = map(compute.equal, [mark, *rest], map(str.strip, heading.names))
    keep[suspects[idle | np.all([*same], axis=0)]] = False
    return table.filter(keep), numbers[keep]


def raw_columns(heading: Heading, parts: list[Cells]) -> list[cells.RawColumn]:
    parts = pool.each(lambda part: _data_rows(heading, *part), [p for p in parts if len(p[1])])
    if not any(len(numbers) for _, numbers in parts):
        raise InputError("The table has a heading but no rows.")
    table, numbers = pyarrow.concat_tables(p[0] for p in parts), np.hstack([p[1] for p in parts])
    if (np.diff(numbers) < 0).any():
        table, numbers = table.take(np.argsort(numbers)), np.sort(numbers)
    return [cells.RawColumn(one, table[one.place], numbers) for one in heading.found]


def titled(columns: Columns, units: Mapping[str, str]) -> Columns:
    return {f"{k} ({units[k]})" if units.get(k) else k: values for k, values in columns.items()}


def table_of(sim: AnySimulation) -> Columns:
    """Its table, with any units in the headings."""
    dimensions = {name: _DIMENSIONS.get(column.kind, "") for name, column in sim.columns.items()}
    return titled(sim.table(), sim.units.declared(dimensions))
