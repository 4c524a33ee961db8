"""Tables as .csv and .tsv: a row for each body, or for each time."""

import csv
import io
import mmap
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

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


def _heading(head: str) -> tuple[rows.Heading, str]:
    for delimiter in ",;\t|":
        if heading := rows.find_heading(_rows(head[:_HEAD], delimiter)):
            return heading, delimiter
    raise rows.no_heading(", with commas, semicolons or tabs between the names")


def _in_bulk(
    content: bytes | mmap.mmap, head: str, heading: rows.Heading, delimiter: str
) -> Columns | None:
    from jostle.files import bulk

    try:
        first = rows.raw_columns(heading, islice(_rows(head, delimiter), heading.number + 200))
        mark = cells.decimal_mark([c for c in first if cells.is_numeric(c.found)], delimiter)
        return bulk.read(content, heading, delimiter, mark)
    except ValueError:
        return None  # The closer look names the place.


def _from_whole(text: str, heading: rows.Heading, delimiter: str) -> Columns:
    if len(text) > _LARGE and (table := _in_bulk(text.encode(), text[:_LARGE], heading, delimiter)):
        return table
    require_memory(40 * len(text), "This table")
    return cells.convert(rows.raw_columns(heading, _rows(text, delimiter)), delimiter)


def from_text(text: str, parameters: Mapping[str, Any]) -> AnySimulation:
    heading, delimiter = _heading(text)
    return heading.build(_from_whole(text, heading, delimiter), parameters)


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(5 * path.stat().st_size, "This table")
    if path.stat().st_size <= _LARGE:
        return from_text(decoded(path.read_bytes()), parameters)
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # Decoding a large file takes longer than reading it, and Arrow takes UTF-8 as it stands.
    if not content[: content.find(b"\n", _HEAD)].removeprefix(BOM_UTF8).isascii():
        return from_text(decoded(content[:]), parameters)
    head = decoded(content[: content.find(b"\n", _HEAD)])
    heading, delimiter = _heading(head)
    table = _in_bulk(content, head, heading, delimiter) or _from_whole(
        decoded(content[:]), heading, delimiter
    )
    return heading.build(table, parameters)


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
