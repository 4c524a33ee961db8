"""Tables as Excel's .xlsx."""

import io
import math
import warnings
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.writer.excel import ExcelWriter

from jostle.core.errors import InputError, warn
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import require_memory
from jostle.files import formats
from jostle.files.atomic import replacing
from jostle.files.tables import cells, rows

_MOST_ROWS = 1_048_576  # Excel's own limit
_MOST_COLUMNS, _MOST_TITLE_ROWS = 400, 400
# What a damaged workbook raises, from its archive, its XML or its contents.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError, LookupError, TypeError,
           ValueError, RuntimeError, AttributeError)  # fmt: skip

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and extensions that it skips


def _as_text(value: Any, numeric: bool) -> str:
    if numeric and isinstance(value, float):  # With no point, which text cells may group by.
        sign, digits, exponent = Decimal(repr(value)).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    # Shielded as in a text table, so that the reader's unshielding leaves it whole.
    text = "" if value is None else str(value)
    return cells.shield(text) if text[:1] == "'" and not cells.is_quoted(text) else text


def _rows(
    sheet: Any, height: int, width: int, numeric: Container[int] = ()
) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs write wrong ones.
    for number, row in enumerate(sheet.iter_rows(max_col=width, values_only=True), 1):
        if number > height:
            return
        texts = [_as_text(value, k in numeric) for k, value in enumerate(row)]
        if "".join(texts).strip():
            yield number, texts


def _head(sheet: Any) -> list[rows.Row]:
    return list(_rows(sheet, _MOST_TITLE_ROWS, _MOST_COLUMNS))


def _heading(sheets: list[Any], columns: Any) -> tuple[Any, rows.Heading]:
    for sheet in sheets if columns is None else ():
        if heading := rows.find_heading(_head(sheet)):
            del heading.names[max(k for k, name in enumerate(heading.names) if name) + 1 :]
            return sheet, heading
    sheet = next((each for each in sheets if rows.first_data(_head(each))), sheets[0])
    if columns is None:
        raise rows.no_heading(_head(sheet))
    return sheet, rows.given_heading(_head(sheet), columns)


def _cells(file: Any, columns: Any) -> tuple[rows.Heading, rows.Cells]:
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheet, heading = _heading(sorted(shown, key=lambda one: one is not book.active), columns)
        if len(shown) > 1:
            warn(f"Only the sheet {sheet.title!r} was read.")
        numeric = {one.place for one in heading.found if cells.is_numeric(one)}
        return heading, rows.padded(heading, _rows(sheet, _MOST_ROWS, len(heading.names), numeric))


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    with path.open("rb") as file:
        try:
            unpacked = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            formats.require_size(unpacked, path, "Unpacked, it is")
            require_memory(8 * unpacked, "This workbook")
            heading, whole = _cells(file, parameters.get("columns"))
        except InputError:
            raise
        except _DAMAGE:
            raise InputError(
                "This is not a whole .xlsx workbook. It may be cut off, have a password, or be "
                "another kind of file."
            ) from None
    return heading.build([whole], "\t", parameters)


def write_columns(columns: Columns, path: Path) -> None:
    count = len(next(iter(columns.values())))
    if count >= _MOST_ROWS:
        raise InputError(f"A sheet holds {_MOST_ROWS - 1:,} rows, not {count:,}. Use .csv.")
    written = [cells.written(values, formulas=False) for values in columns.values()]
    for column in written:
        if isinstance(next(iter(column), 0), str) and ILLEGAL_CHARACTERS_RE.search("".join(column)):
            raise InputError("A name has a control character, which a workbook can't hold.")
    book = openpyxl.Workbook(write_only=True)

    def cell(value: Any) -> Any:
        if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
            return None
        # Left alone, openpyxl would take "=1+1" for a formula, and round to 16 digits.
        made = WriteOnlyCell(sheet, str(value))
        made.data_type = "s" if isinstance(value, str) else "n"
        return made

    packed, sheet = io.BytesIO(), book.create_sheet("jostle")
    with replacing(path) as file:
        try:
            sheet.freeze_panes = "A2"
            sheet.append([cell(name) for name in columns])
            for row in zip(*written, strict=True):
                sheet.append([cell(value) for value in row])
            sheet.close()
        except BaseException:
            # Its rows go through a temporary file. Left open, that would fail again, aloud.
            for part in ("_rows", "_writer"):
                with suppress(Exception):
                    getattr(sheet, part).close()
            raise
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).save()
        file.write(packed.getbuffer())


def write(sim: AnySimulation, path: Path) -> None:
    write_columns(rows.table_of(sim), path)
