"""As ``pyarrow.csv``, for cells of text."""

import csv
import io
from types import SimpleNamespace

from . import ArrowInvalid, StringArray, Table

ConvertOptions = ParseOptions = ReadOptions = SimpleNamespace


def read_csv(
    data: bytes, reading: SimpleNamespace, parsing: SimpleNamespace, converting: SimpleNamespace
) -> Table:
    lines, width = io.StringIO(data.decode(), newline="").readlines(), len(reading.column_names)
    reader, rows, start = csv.reader(lines, delimiter=parsing.delimiter), [], 0
    try:
        for number, row in enumerate(reader, 1):
            if len(row) in (0, width):
                rows.append(row or [""] * width)
            else:
                text = "".join(lines[start : reader.line_num]).rstrip("\r\n")
                parsing.invalid_row_handler(SimpleNamespace(number=number, text=text))
            start = reader.line_num
    except csv.Error:
        raise ArrowInvalid from None
    return Table(StringArray(row[k] for row in rows) for k in range(width))
