"""Tables as .csv and .tsv: a row for each body, or for each time."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import require_memory
from jostle.files import cells, rows
from jostle.files.atomic import replacing
from jostle.files.text import decoded

_HEAD = 100_000  # characters, within which the heading must come
_LARGE = 1_000_000


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            if "".join(row).strip():
                yield number, row
    except csv.Error:
        raise InputError(f"Line {reader.line_num} is too long. Is a quote left open?") from None


def _in_bulk(text: str, heading: rows.Heading, delimiter: str) -> Columns | None:
    """A large and regular table, by Arrow's reader. None if anything in it needs a closer look."""
    import pyarrow
    from pyarrow import csv as arrow

    numeric = [one for one in heading.found if cells.is_numeric(one)]
    first = rows.raw_columns(heading, islice(_rows(text[:_LARGE], delimiter), heading.number + 200))
    mark = cells.decimal_mark([column for column in first if column.found in numeric], delimiter)
    kinds = {str(one.place): "double" if one in numeric else "string" for one in heading.found}
    places = [*map(str, range(len(heading.names)))]
    table = arrow.read_csv(
        pyarrow.py_buffer(text.encode()),
        arrow.ReadOptions(column_names=places, skip_rows=heading.number),
        arrow.ParseOptions(
            delimiter=delimiter, newlines_in_values='"' in text, invalid_row_handler=_skip_if_idle
        ),
        arrow.ConvertOptions(
            column_types=kinds, include_columns=[*kinds], decimal_point=mark, null_values=[""]
        ),
    )
    read = {one: table[str(one.place)].to_numpy() for one in heading.found}
    blank = np.all([np.isnan(read[one]) for one in numeric], axis=0)
    columns: Columns = {}
    words = []
    for one, values in read.items():
        kept = values[~blank] if blank.any() else values
        if one in numeric:
            if not (np.isfinite(kept) & (kept >= one.least)).all():
                return None
            columns[one.name] = kept * one.to_si if one.to_si else kept
        else:
            words.append(cells.RawColumn(one, [cell.strip() for cell in kept], range(len(kept))))
            # A comment, or a quote after a space, is no cell as it stands.
            if values[blank].any() or re.search(
                '^(# |")', "\n".join(words[-1].cells), re.MULTILINE
            ):
                return None
    return columns | cells.convert(words, delimiter)


def _skip_if_idle(row: Any) -> str:
    return "skip" if not row.text.strip(" \t,;|") or row.text.startswith("# ") else "error"


def from_text(text: str, parameters: Mapping[str, Any]) -> AnySimulation:
    for delimiter in ",;\t|":
        if heading := rows.find_heading(_rows(text[:_HEAD], delimiter)):
            break
    else:
        raise rows.no_heading(", with commas, semicolons or tabs between the names")
    table = None
    if len(text) > _LARGE:
        with suppress(ValueError):  # The closer look names the place.
            table = _in_bulk(text, heading, delimiter)
    if table is None:
        require_memory(40 * len(text), "This table")
        table = cells.convert(rows.raw_columns(heading, _rows(text, delimiter)), delimiter)
    return heading.build(table, parameters)


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(5 * path.stat().st_size, "This table")
    return from_text(decoded(path.read_bytes()), parameters)


def as_text(columns: Columns, delimiter: str = ",") -> str:
    text = io.StringIO()
    table = csv.writer(text, delimiter=delimiter)
    table.writerow(columns)
    written = (
        map(cells.shield, cells.written(values))
        if values.dtype.kind == "U"
        else cells.written(values)
        for values in columns.values()
    )
    table.writerows(zip(*written, strict=True))
    return text.getvalue()


def write_columns(columns: Columns, path: Path) -> None:
    content = as_text(columns, "\t" if path.suffix.lower() == ".tsv" else ",")
    with replacing(path) as file:
        # Excel needs the mark to take a file as UTF-8; plain readers prefer to do without.
        file.write(content.encode("utf-8" if content.isascii() else "utf-8-sig"))


def write(sim: AnySimulation, path: Path) -> None:
    write_columns(rows.table_of(sim), path)
