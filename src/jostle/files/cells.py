"""Turns a table's cells into arrays, however a spreadsheet or a person spelt them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.simulation import Columns
from jostle.files.headings import Found

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt"}
_TRUE = {"1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"}
_FALSE = {"0", "false", "f", "no", "n", "", "falsch", "faux", "falso"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+(?![eE])|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Typed(str):
    """A spreadsheet's cell that holds a number, so that its point is surely a decimal one."""


@dataclass(frozen=True)
class RawColumn:
    found: Found
    cells: list[str]
    rows: Sequence[int]

    def where(self, index: int) -> str:
        return f"{self.cells[index][:40]!r} in row {self.rows[index]}, column {self.found.name}"


def shield(text: str) -> str:
    """Text that a spreadsheet won't run as a formula. `convert` takes the apostrophe off again."""
    return f"'{text}" if _FORMULA.match(text) else text


def _number(cell: str, mark: str) -> float:
    """The value with `mark` as the decimal mark, or NaN."""
    if isinstance(cell, Typed):
        return float(cell)
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").removeprefix("'")
    if _NUMBER[mark].fullmatch(text):
        try:
            return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        except ValueError:
            pass
    return math.nan


def decimal_mark(columns: list[RawColumn], delimiter: str) -> str:
    """The mark that the whole table uses. One cell that only it can explain settles it."""
    if delimiter != ";" and not any("," in "".join(column.cells) for column in columns):
        return "."
    proof: dict[str, str] = {}
    doubt: tuple[str, str] | None = None
    for column in columns:
        for index, cell in enumerate(column.cells):
            if proof and not any(mark in cell for mark in ".," if mark not in proof):
                continue
            point, comma = _number(cell, "."), _number(cell, ",")
            if math.isnan(point) != math.isnan(comma):
                proof.setdefault("," if math.isnan(point) else ".", column.where(index))
            elif delimiter == ";" and "," in cell:
                # Semicolons are chosen to free the comma for decimals.
                proof.setdefault(",", column.where(index))
            elif abs(point - comma) > 0:
                doubt = doubt or (cell, column.where(index))
    if len(proof) == 2:
        raise InputError(f"Decimal marks are mixed: {proof['.']}, but {proof[',']}. Use one kind.")
    if doubt and not proof:
        raise InputError(
            f"The mark in {doubt[1]} may be a decimal one or may group thousands. "
            f"Write {doubt[0]}0 or {re.sub('[.,]', '', doubt[0])}."
        )
    return next(iter(proof), ",")


def _numbers(column: RawColumn, mark: str) -> NDArray[Any]:
    text = "\n".join(column.cells)
    try:
        if "_" in text or (mark == "," and "." in text):
            raise ValueError
        values = np.array([float(cell.replace(mark, ".")) for cell in column.cells])
    except ValueError:
        values = np.array([_number(cell, mark) for cell in column.cells])
    for index in np.flatnonzero(~np.isfinite(values))[:1].tolist():
        if not column.cells[index]:
            raise InputError(f"Row {column.rows[index]}, column {column.found.name} is empty.")
        raise InputError(f"{column.where(index)} is not a finite number.")
    least = column.found.least
    for index in np.flatnonzero(values < least)[:1].tolist():
        raise InputError(f"{column.where(index)} must be {least:g} or more.")
    values *= column.found.to_si or 1.0
    return values


def _flags(column: RawColumn) -> NDArray[Any]:
    words = {cell: re.sub(r"[.,]0+$", "", cell.casefold()) for cell in dict.fromkeys(column.cells)}
    for cell, word in words.items():
        if word not in _TRUE and word not in _FALSE:
            where = column.where(column.cells.index(cell))
            raise InputError(f"{where} must be true or false, or 1 or 0.")
    return np.array([words[cell] in _TRUE for cell in column.cells])


def _colors(column: RawColumn) -> NDArray[Any]:
    from PIL import ImageColor

    values = np.full((len(column.cells), 3), colors.UNSET)
    known: dict[str, int] = {}
    for index, cell in enumerate(column.cells):
        if known.setdefault(cell, index) != index:
            continue
        code = re.sub(r"^(0x)?(?=[0-9a-f]{6}$)", "#", cell.lower().replace(" ", ""))
        try:
            if code:
                values[index] = np.clip(ImageColor.getrgb(code)[:3], 0, 255) / 255
        except ValueError:
            raise InputError(f"{column.where(index)} is no colour. Try red, or #ff8800.") from None
    each: NDArray[Any] = values[[known[cell] for cell in column.cells]]
    return each


def _texts(column: RawColumn) -> NDArray[Any]:
    if column.cells[-1].casefold().rstrip(":") in _TOTALS:
        raise InputError(f"{column.where(-1)} looks like a row of totals. Delete or rename it.")
    texts = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in column.cells]
    return np.array(texts, dtype=object)


_WORDS = {"flag": _flags, "color": _colors, "text": _texts}


def is_numeric(found: Found) -> bool:
    return found.column.kind not in _WORDS


def convert(columns: list[RawColumn], delimiter: str) -> Columns:
    mark = decimal_mark([column for column in columns if is_numeric(column.found)], delimiter)
    return {
        c.found.name: _numbers(c, mark) if is_numeric(c.found) else _WORDS[c.found.column.kind](c)
        for c in columns
    }


def written(values: NDArray[Any]) -> list[Any]:
    """A column as numbers and text."""
    if values.ndim == 2:
        return [colors.to_hex(color) if color[0] >= 0 else "" for color in values]
    return list(values.astype(int).tolist() if values.dtype.kind == "b" else values.tolist())
