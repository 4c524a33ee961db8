"""Tables as .csv and .tsv: a row for each body, or for each time."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv as arrow

from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import require_memory
from jostle.files import cells, rows
from jostle.files.atomic import replacing
from jostle.files.text import decoded

_HEAD = 100_000  # characters, within which the heading must come
_BLOCK = 4_000_000
_END = "\v \f"  # a last, blank row: it is swallowed if a quote is left open
_USUAL_WIDTH = 30
_TOO_LONG = "A row is too long. Is a quote left open?"


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            if "".join(row).strip():
                yield number, row
    except csv.Error:
        raise InputError(_TOO_LONG) from None


def _heading(head: str) -> tuple[rows.Heading, str]:
    for delimiter in ",;\t|":
        if heading := rows.find_heading(_rows(head[:_HEAD], delimiter)):
            return heading, delimiter
    raise rows.no_heading(", with commas, semicolons or tabs between the names")


def _blocks(text: str) -> list[slice]:
    """Runs of whole rows, for threads to share. Up to the last quote, a line may end in a cell."""
    cuts, last_quote = [0], text.rfind('"')
    while cut := text.find("\n", max(cuts[-1], last_quote) + _BLOCK, -1) + 1:
        cuts.append(cut)
    return [slice(*ends) for ends in pairwise([*cuts, len(text)])]


def _parsed(text: str, delimiter: str, width: int) -> tuple[Any, list[Any]]:
    """The rows of this width, as a table of text, and the others."""
    names, ragged = [*map(str, range(width))], list[Any]()

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    reading = arrow.ReadOptions(column_names=names, use_threads=False, block_size=5 * _BLOCK)
    parsing = arrow.ParseOptions(delimiter=delimiter, invalid_row_handler=set_aside)
    parsing.ignore_empty_lines = False
    if '"' in text:
        parsing.newlines_in_values = True
        if ' "' in text:  # Arrow takes a quote as one only at the very start of its cell.
            text = re.sub(rf'(?<![^{delimiter}\r\n]) *+("(?:[^"]++|"")*+")', r"\1", text)
        text += _END if text.endswith("\n") else "\n" + _END
    as_text = arrow.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "string"))
    try:
        return arrow.read_csv(pyarrow.py_buffer(text.encode()), reading, parsing, as_text), ragged
    except pyarrow.ArrowInvalid:
        raise InputError(_TOO_LONG) from None


def _cells(text: str, heading: rows.Heading, delimiter: str) -> list[rows.Cells]:
    width, parts, before = len(heading.names), [], 0
    if width > _USUAL_WIDTH:  # Each blank or short line takes the room of a whole row.
        require_memory(16 * width * (text.count("\n") or text.count("\r")), "This table")
    for table, ragged in pool.each(lambda b: _parsed(text[b], delimiter, width), _blocks(text)):
        count, odd = len(table) + len(ragged), {row.number: row.text for row in ragged}
        if (odd[count] if count in odd else table[-1][-1].as_py()).endswith("\n" + _END):
            raise InputError(f"A quote in row {before + count} is never closed.")
        split = ((before + k, row) for k in odd for _, row in _rows(odd[k], delimiter))
        own = np.delete(np.arange(1, count + 1), [k - 1 for k in odd]) + before
        parts += [(table, own), rows.padded(heading, split)]
        before += count - (odd.get(count) == _END)
    return parts


def from_text(text: str, parameters: Mapping[str, Any]) -> AnySimulation:
    heading, delimiter = _heading(text)
    columns = rows.raw_columns(heading, _cells(text, heading, delimiter))
    return heading.build(cells.convert(columns, delimiter), parameters)


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(6 * path.stat().st_size, "This table")
    with pyarrow.memory_map(bytes(path)) as file:
        text = decoded(memoryview(file.read_buffer()).cast("B"))
    return from_text(text, parameters)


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
