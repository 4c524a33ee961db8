"""Tables as text: a row for each body, or for each time."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import Integers, require_memory
from jostle.files.atomic import replacing
from jostle.files.tables import cells, rows
from jostle.files.tables.layouts import layouts
from jostle.files.tables.texts import Texts

_HEAD = 100_000  # characters, within which the heading must come
_BLOCK = 4_000_000
_END = "\v \f"  # a last, blank row: it is swallowed if a quote is left open
_USUAL_WIDTH, _SPACE = 30, ord(" ")
_TOO_LONG = "A row is too long. Is a quote left open?"


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            if "".join(row).strip():
                yield number, row
    except csv.Error:
        raise InputError(_TOO_LONG) from None


def _unless_a_remark(found: re.Match[str]) -> str:
    """One follows a row. A # that starts its line may be the heading's."""
    before = found.string[max(found.start() - 200, 0) : found.start()].rstrip(" \t")
    return found[0] if before[-1:] in "\r\n#" else ""


def _singly_spaced(text: str) -> str:
    """With one space between words, and none at either end of a line."""
    if "#" in text:
        text = re.sub(r"[ \t]#[ \t][^\r\n]*", _unless_a_remark, text)
    text = text.replace("\xa0", " ").replace("\t", " ")
    codes = np.frombuffer(f"\n{text}\n".encode(), np.uint8)
    blank = codes <= _SPACE
    if not ((codes[1:-1] == _SPACE) & (blank[:-2] | blank[2:])).any():
        return text
    codes = np.append(codes[:1], codes[1:][(codes[1:] != _SPACE) | ~blank[:-1]])
    return str(codes[1:-1][(codes[1:-1] != _SPACE) | (codes[2:] > _SPACE)].data, "utf-8")


def _head(text: str, delimiter: str) -> list[rows.Row]:
    start = text if len(text) <= _HEAD else text[: max(map(text[:_HEAD].rfind, "\r\n")) + 1]
    start = _singly_spaced(start) if delimiter == " " else start
    return list(islice(_rows(start, delimiter), rows.MOST_TITLE_ROWS))


def _parted_alike(row: list[str], rest: list[rows.Row]) -> bool:
    """A heading may have commas or tabs above rows that have only spaces."""
    return not any(
        len(below) == 1 and rows.count_of_numbers(below[0].split()) > 1 for _, below in rest[:1]
    )


def _in_columns(row: list[str], rest: list[rows.Row]) -> bool:
    """Tabs may only be lining up words, and leave some cells empty to do so."""
    aligned = not all(map(str.strip, row[1:-1])) and all(map(str.strip, (row[0], row[-1])))
    return not aligned and _parted_alike(row, rest)


def _spaced_heading(text: str) -> rows.Heading | None:
    def plausible(row: list[str], rest: list[rows.Row]) -> bool:
        """A sentence may have the words x and y in it too."""
        known = max(layout.fit(row) for layout in layouts())
        if known == len(row):
            return True
        return 2 * known >= len(row) - 4 and len((rows.first_data(rest) or (0, row))[1]) == len(row)

    def is_worded(row: list[str]) -> bool:
        """Neither of numbers, nor of units alone."""
        return not re.match(r"[#%]?[(\[]|[-+.\d]", "".join(row))

    worded = [
        (k, (rows.joined_words(row) or row) if is_worded(row) else row)
        for k, row in _head(text, " ")
    ]
    return rows.find_heading(worded, plausible)


def _heading(text: str, columns: Any) -> tuple[rows.Heading, str]:
    if columns is None:
        for delimiter in ",;|":
            if heading := rows.find_heading(_head(text, delimiter), _parted_alike):
                return heading, delimiter
        if heading := rows.find_heading(_head(text, "\t"), _in_columns):
            return heading, "\t"
        if heading := _spaced_heading(text):
            return heading, " "
        if heading := rows.find_heading(_head(text, "\t")):
            return heading, "\t"

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        """A decimal comma parts a row too, but the pieces aren't all numbers."""
        row = (rows.first_data(_head(text, delimiter)) or (0, []))[1]
        count = rows.count_of_numbers(row or [""])
        broken = delimiter == "," and any(re.search(r"\d[;\t |]+[-+]?\d", cell) for cell in row)
        return bool(count) and not broken, all(map(str.strip, row)), count

    delimiter = max("\t;,| ", key=merit)
    if columns is None:
        raise rows.no_heading(_head(text, delimiter))
    return rows.given_heading(_head(text, delimiter), columns), delimiter


def _blocks(text: str) -> list[slice]:
    """Runs of whole rows, for threads to share. Up to the last quote, a line may end in a cell."""
    cuts, last_quote = [0], text.rfind('"')
    while cut := text.find("\n", max(cuts[-1], last_quote) + _BLOCK, -1) + 1:
        cuts.append(cut)
    return [slice(*ends) for ends in pairwise([*cuts, len(text)])]


def _parsed(text: str, delimiter: str, width: int) -> tuple[list[Texts], dict[int, str]]:
    text = _singly_spaced(text) if delimiter == " " else text
    if '"' in text:
        if ' "' in text:  # A quote is taken as one only at the very start of its cell.
            text = re.sub(rf'(?<![^{delimiter}\r\n]) *+("(?:[^"]++|"")*+")', r"\1", text)
        text += _END if text.endswith("\n") else "\n" + _END
    try:
        return cells.text_type().parsed(text, delimiter, width)
    except ValueError:
        raise InputError(_TOO_LONG) from None


def _cells(text: str, heading: rows.Heading, delimiter: str) -> list[rows.Cells]:
    width, parts, before = len(heading.names), [], 0
    if width > _USUAL_WIDTH:  # Each blank or short line takes the room of a whole row.
        require_memory(16 * width * (text.count("\n") or text.count("\r")), "This table")
    for table, odd in pool.each(lambda b: _parsed(text[b], delimiter, width), _blocks(text)):
        count = len(table[0]) + len(odd)
        if (odd[count] if count in odd else table[-1][-1]).endswith("\n" + _END):
            raise InputError(f"A quote in row {before + count} is never closed.")
        split = ((before + k, row) for k in odd for _, row in _rows(odd[k], delimiter))
        own = np.delete(np.arange(1, count + 1), [k - 1 for k in odd]) + before
        parts += [(table, own), rows.padded(heading, split)]
        before += count - (odd.get(count) == _END)
    return parts


def _refuse_swallowed_rows(table: list[Texts], numbers: Integers, delimiter: str) -> None:
    """A quote left open may be closed by another, rows later. Then a cell has rows in it."""
    cell = rf"[^\n\{delimiter}]*"
    row = rf"\n{cell}(\{delimiter}{cell}){{{min(len(table) - 1, 500)},}}"
    for column in (each for each in table if each.may_hold("\n")):
        for index in np.flatnonzero(column.match("\n")).tolist():
            lines = column[index] + delimiter * (len(table) // 2)
            if (found := re.search(row, lines)) and rows.count_of_numbers(
                found[0].split(delimiter)
            ) > 1:
                raise InputError(f"A quote in row {numbers[index]} is never closed.")


def from_text(text: str, parameters: Mapping[str, Any]) -> AnySimulation:
    heading, delimiter = _heading(text, parameters.get("columns"))
    heading = replace(heading, spaced=delimiter == " ")
    parts = _cells(text, heading, delimiter)
    for part in parts if '"' in text else ():
        _refuse_swallowed_rows(*part, delimiter)
    return heading.build(parts, delimiter, parameters)


def as_text(columns: Columns, delimiter: str = ",") -> str:
    text = io.StringIO()
    table = csv.writer(text, delimiter=delimiter)
    table.writerow(map(cells.shield, columns))
    table.writerows(zip(*map(cells.written, columns.values()), strict=True))
    return text.getvalue()


def write_columns(columns: Columns, path: Path) -> None:
    content = as_text(columns, "\t" if path.suffix.lower() == ".tsv" else ",")
    with replacing(path) as file:
        # Excel needs the mark to take a file as UTF-8; plain readers prefer to do without.
        file.write(content.encode("utf-8" if content.isascii() else "utf-8-sig"))


def write(sim: AnySimulation, path: Path) -> None:
    write_columns(rows.table_of(sim), path)
