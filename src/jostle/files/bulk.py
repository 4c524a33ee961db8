"""Large, regular tables, by Arrow's reader.

Anything that needs a closer look raises a ValueError, and the table is then read cell by cell.
"""

from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import compute, csv

from jostle.core.simulation import Columns
from jostle.core.validation import require_memory
from jostle.files import cells
from jostle.files.headings import Found
from jostle.files.rows import Heading

_REPEATED = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())


def _skip_if_idle(row: Any) -> str:
    return "skip" if not row.text.strip(" \t,;|") or row.text.startswith("# ") else "error"


def _converted(one: Found, texts: Any) -> NDArray[Any]:
    words = [text.strip() for text in texts.to_pylist()]
    if any(word.startswith(("# ", '"')) for word in words):
        raise ValueError("a comment, or a quote after a space")
    return cells.convert([cells.RawColumn(one, words, range(len(words)))], ",")[one.name]


def _names(one: Found, column: Any) -> NDArray[Any]:
    texts = compute.utf8_trim_whitespace(column)
    width = max(compute.max(compute.utf8_length(texts)).as_py(), 1)
    require_memory(10 * width * len(texts), "This table")
    padded = compute.utf8_rpad(texts, width, "\0").cast(pyarrow.large_string())
    content = padded.buffers()[2][: np.frombuffer(padded.buffers()[1], np.int64)[len(texts)]]
    names = np.array(str(content, "utf-8")).reshape(1).view(f"U{width}")
    # Those that may be shielded or quoted, and the last, which may be a row of totals.
    marked = np.isin(names.view(np.uint32)[::width], [*map(ord, "'\"#")])
    marked[-1] = True
    names[marked] = _converted(one, texts.filter(marked))
    return names


def _column(one: Found, column: Any) -> NDArray[Any]:
    if one.column.kind == "text":
        return _names(one, column.combine_chunks())
    if not cells.is_numeric(one):
        whole = column.combine_chunks()
        each: NDArray[Any] = _converted(one, whole.dictionary).take(
            whole.indices.to_numpy(), axis=0
        )
        return each
    values: NDArray[Any] = column.to_numpy()
    if not -np.inf < values.min() >= one.least or not values.max() < np.inf:
        raise ValueError("a number that is missing or out of range")
    return values * one.to_si if one.to_si else values


def read(content: Any, heading: Heading, delimiter: str, decimal_mark: str) -> Columns:
    """`content` holds the whole file, as UTF-8."""
    kinds = {
        str(one.place): "double"
        if cells.is_numeric(one)
        else "string"
        if one.column.kind == "text"
        else _REPEATED
        for one in heading.found
    }
    places = [*map(str, range(len(heading.names)))]
    quoted = content.find(b'"') >= 0
    table = csv.read_csv(
        pyarrow.py_buffer(content),
        csv.ReadOptions(column_names=places, skip_rows=heading.number),
        csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=quoted, invalid_row_handler=_skip_if_idle
        ),
        csv.ConvertOptions(
            column_types=kinds,
            include_columns=[*kinds],
            decimal_point=decimal_mark,
            null_values=[""],
        ),
    )
    if any(column.null_count for column in table.columns):
        filled = [
            c.is_valid() if c.type == "double" else compute.not_equal(c, "") for c in table.columns
        ]
        table = table.filter(np.any(filled, axis=0))
    return {one.name: _column(one, table[str(one.place)]) for one in heading.found}
