"""Tables as .csv and .tsv: a row for each body, or for each time."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from jostle import sims
from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import require_memory
from jostle.files import cells, headings
from jostle.files.atomic import replacing

_MOST_TITLE_ROWS = 100
_MEMORY_FOR_A_BYTE = 40
_DIMENSIONS = {
    "length": "{length}",
    "speed": "{length}/{time}",
    "mass": "{mass}",
    "charge": "{charge}",
}


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, numbered as a spreadsheet shows them."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            if "".join(row).strip():
                yield number, row
    except csv.Error:
        raise InputError(f"Line {reader.line_num} is too long. Is a quote left open?") from None


def _find_heading(text: str) -> tuple[type[AnySimulation], str, int, list[str]]:
    readable = [simulation for simulation in sims.simulations().values() if simulation.columns]
    for delimiter in ",;\t|":
        for number, row in islice(_rows(text[:100_000], delimiter), _MOST_TITLE_ROWS):
            # x, y and temperature may be a plate's or some stars'; the other columns tell.
            best = max(readable, key=lambda simulation: headings.fit(row, simulation.columns))
            if headings.fit(row, best.columns):
                return best, delimiter, number, row
    wanted = ", or ".join(
        " and ".join(name for name, column in simulation.columns.items() if column.required)
        for simulation in readable
    )
    raise InputError(
        f"No row names the columns {wanted}. Start with such a row, "
        "with commas, semicolons or tabs between the names."
    )


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(path.stat().st_size * _MEMORY_FOR_A_BYTE, "This table")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    simulation, delimiter, first, heading = _find_heading(text)
    found = headings.identify(heading, simulation.columns)

    numbers, rows = [], []
    for number, row in _rows(text, delimiter):
        # A colour, or a spreadsheet's #DIV/0!, starts with the same mark.
        alone = not "".join(row[1:]).strip()
        is_comment = row[0].startswith("# ") or (row[0].startswith("#") and alone)
        if number <= first or row == heading or is_comment:
            continue
        if "".join(row[len(heading) :]).strip():
            raise InputError(
                f"Row {number} has {len(row)} cells, but the heading has {len(heading)}. "
                "If commas mark the decimals, put semicolons between the cells."
            )
        numbers.append(number)
        rows.append(row + [""] * (len(heading) - len(row)))
    if not rows:
        raise InputError("The table has a heading but no rows.")
    raw = [cells.RawColumn(one, [row[one.place].strip() for row in rows], numbers) for one in found]
    in_si = any(one.to_si is not None for one in found)
    return simulation.from_table(cells.convert(raw, delimiter), in_si, parameters)


def _as_cells(values: NDArray[Any]) -> list[Any]:
    if values.ndim == 2:
        return [colors.to_hex(color) if color.min() >= 0 else "" for color in values]
    if values.dtype.kind == "U":
        return [cells.shield(text) for text in values.tolist()]
    return list(values.astype(int).tolist() if values.dtype.kind == "b" else values.tolist())


def write_columns(columns: Columns, units: Mapping[str, str], path: Path) -> None:
    text = io.StringIO()
    table = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    table.writerow(f"{name} ({units[name]})" if units.get(name) else name for name in columns)
    table.writerows(zip(*map(_as_cells, columns.values()), strict=True))
    content = text.getvalue()
    with replacing(path) as file:
        # Excel needs the mark to take a file as UTF-8; plain readers prefer to do without.
        file.write(content.encode("utf-8" if content.isascii() else "utf-8-sig"))


def write(sim: AnySimulation, path: Path) -> None:
    dimensions = {name: _DIMENSIONS.get(column.kind, "") for name, column in sim.columns.items()}
    write_columns(sim.table(), sim.units.declared(dimensions), path)
