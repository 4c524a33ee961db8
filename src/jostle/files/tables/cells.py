"""Turns a table's cells into arrays, however a spreadsheet or a person spelt them."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core import colors, host, pool
from jostle.core.errors import InputError
from jostle.core.simulation import Columns
from jostle.core.validation import Integers
from jostle.files.tables.headings import Found
from jostle.files.tables.texts import Texts
from jostle.view import colormaps

_FORMULA = re.compile(r"'*[=+\-@＝＋－＠\t\r]")
TOTAL = (
    r"(grand |sub-?)?totals?( mass\w*| \(.*\))?|sum|average|avg|mean|summe|gesamt\w*|mittelwert"
    r"|somme|moyenne|suma|soma|totale|totaal|σ|∑|итого|всего|合計|合计"
)
# Reading would trim it, or take it for a row of totals.
_AWKWARD = re.compile(rf"(?is)'*(|\s.*|.*\s|[ :=*]*({TOTAL})[ :=*]*)'*")
ABSENT = {"", "nan", "na", "n/a", "n.a.", "null", "-", "--"}
_TRUE = {"1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"}
_FALSE = {"0", "false", "f", "no", "n", "", "falsch", "faux", "falso"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+(?![eE])|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class RawColumn:
    found: Found
    cells: Texts
    rows: Integers

    def where(self, index: int, shown: str = "") -> str:
        shown = shown or self.cells[index].strip()[:40]
        return f"{shown!r} in row {self.rows[index]}, column {self.found.name}"


def text_type() -> type[Texts]:
    if host.IN_BROWSER:
        return Texts
    from jostle.files.tables.arrow import ArrowTexts

    return ArrowTexts


def shield(text: str, formulas: bool = True) -> str:
    """Text that reads back the same, and that a spreadsheet won't run among its `formulas`."""
    if text and _AWKWARD.fullmatch(text):
        return f"'{text}'"
    return f"'{text}" if formulas and _FORMULA.match(text) else text


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == "'" and bool(_AWKWARD.fullmatch(text[1:-1]))


def _unshielded(text: str) -> str:
    if is_quoted(text):
        return text[1:-1]
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _number(cell: str, mark: str) -> float:
    """The value with `mark` as the decimal mark, or NaN."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").removeprefix("'")
    text = re.sub(r"(?<=[\d.])[dD](?=[+-]?\d)", "e", text)  # Fortran's exponent
    if _NUMBER[mark].fullmatch(text):
        try:
            return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        except ValueError:
            pass
    return math.nan


def plain_number(cell: str) -> float:
    """With either decimal mark, or NaN."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    return any(not math.isnan(_number(cell.strip(), mark)) for mark in ".,")


def decimal_mark(columns: list[RawColumn], delimiter: str) -> str:
    """The mark that the whole table uses. One cell that only it can explain settles it."""
    chunks = [chunk for column in columns for chunk in column.cells.chunks()]
    marks = set().union(*pool.each(lambda chunk: {m for m in ".," if chunk.may_hold(m)}, chunks))
    if not marks or (delimiter != ";" and "," not in marks):
        return "."
    proof: dict[str, str] = {}
    ambiguous: tuple[str, str] | None = None
    for column in columns:
        for index, cell in enumerate(column.cells[k].strip() for k in range(len(column.cells))):
            if marks <= proof.keys():
                break
            if proof and not any(mark in cell for mark in ".," if mark not in proof):
                continue
            point, comma = _number(cell, "."), _number(cell, ",")
            if math.isnan(point) != math.isnan(comma):
                proof.setdefault("," if math.isnan(point) else ".", column.where(index))
            elif delimiter == ";" and "," in cell:
                # Semicolons are chosen to free the comma for decimals.
                proof.setdefault(",", column.where(index))
            elif abs(point - comma) > 0:
                ambiguous = ambiguous or (cell, column.where(index))
    if len(proof) == 2:
        raise InputError(f"Decimal marks are mixed: {proof['.']}, but {proof[',']}. Use one kind.")
    if ambiguous and not proof:
        raise InputError(
            f"The mark in {ambiguous[1]} may be a decimal one or may group thousands. "
            f"Write {ambiguous[0]}0 or {re.sub('[.,]', '', ambiguous[0])}."
        )
    return next(iter(proof), ",")


def _floats(chunk: Texts, mark: str) -> Any:
    try:
        return chunk.floats(mark)
    except ValueError:
        return [_number(cell.strip(), mark) for cell in chunk.tolist()]


def _numbers(column: RawColumn, mark: str) -> NDArray[Any]:
    values = np.concatenate(pool.each(lambda chunk: _floats(chunk, mark), column.cells.chunks()))
    unread = np.flatnonzero(~np.isfinite(values))
    if column.found.column.blank and len(unread):
        words, places = column.cells.take(unread).coded()
        unread = unread[np.take([word.strip().lower() not in ABSENT for word in words], places)]
    for index in unread[:1].tolist():
        if not column.cells[index].strip():
            raise InputError(f"Row {column.rows[index]}, column {column.found.name} is empty.")
        raise InputError(f"{column.where(index)} is not a finite number.")
    least = column.found.least
    for index in np.flatnonzero(values < least)[:1].tolist():
        raise InputError(column.where(index, f"{values[index]:g}") + f" must be {least:g} or more.")
    return values


def _flag(cell: str) -> bool:
    if (word := re.sub(r"[.,]0+$", "", cell.casefold())) not in _TRUE | _FALSE:
        raise ValueError
    return word in _TRUE


def _color(cell: str) -> Any:
    return colors.named(cell) if cell else np.full(3, colors.UNSET)


def _words(column: RawColumn, meaning: Callable[[str], Any], otherwise: str) -> NDArray[Any]:
    """Each distinct cell is read once."""
    (words, places), values = column.cells.coded(), []
    for k, cell in enumerate(words):
        try:
            values.append(meaning(cell.strip()))
        except ValueError:
            raise InputError(f"{column.where(int(np.argmax(places == k)))} {otherwise}") from None
    return np.array(values).take(places, axis=0)


def _colors(column: RawColumn) -> NDArray[Any]:
    """Numbers are places on a colour map: from 0 to 1, or else from the least to the greatest."""
    texts = column.cells.trimmed()
    coded, numeric = (
        texts.match(f"^({pattern})?$").all()
        for pattern in ("[0-9a-fA-F]{6}", r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?")
    )
    if coded or not numeric:
        return _words(column, _color, "is no colour. Try red, or #ff8800.")
    given = ~texts.equal("")
    words, indices = texts.take(np.flatnonzero(given)).coded()
    places = np.take([*map(plain_number, words)], indices)
    low, high = places.min(), places.max()
    low, high = (0, 1) if low >= 0 and high <= 1 else (low, high)
    shades = np.full((len(given), 3), colors.UNSET)
    shades[given] = colormaps.mapped(places, low, high, colormaps.SEQUENTIAL).clip(0, 1)
    return shades


def _texts(column: RawColumn) -> NDArray[Any]:
    texts = column.cells.trimmed()
    return (texts.of(map(_unshielded, texts.tolist())) if texts.may_hold("'") else texts).array()


def is_numeric(found: Found) -> bool:
    return found.column.kind not in ("flag", "color", "text")


def convert(columns: list[RawColumn], delimiter: str) -> Columns:
    """The values as they are written, in any units."""
    if not len(columns[0].rows):
        empty = {"text": np.empty(0, "U1"), "color": np.empty((0, 3))}
        return {c.found.name: empty.get(c.found.column.kind, np.empty(0)) for c in columns}
    mark = decimal_mark([column for column in columns if is_numeric(column.found)], delimiter)
    readers: dict[str, Any] = {
        "flag": lambda column: _words(column, _flag, "must be true or false, or 1 or 0."),
        "color": _colors,
        "text": _texts,
    }

    def converted(column: RawColumn) -> Any:
        try:
            return readers.get(column.found.column.kind, partial(_numbers, mark=mark))(column)
        except InputError as error:
            return error  # The leftmost is told, whichever thread finishes first.

    arrays = pool.each(converted, columns[::-1])[::-1]  # Text is slowest, and often last.
    for error in (each for each in arrays if isinstance(each, InputError)):
        raise error
    return {column.found.name: array for column, array in zip(columns, arrays, strict=True)}


def written(values: NDArray[Any], formulas: bool = True) -> list[Any]:
    """A column as numbers and text."""
    if values.ndim == 2:
        return [colors.to_hex(color) if color[0] >= 0 else "" for color in values]
    if values.dtype.kind == "U":
        texts = [shield(text, formulas) for text in values.tolist()]
        # Only the last with no name, it could pass for a row of totals.
        return [*texts[:-1], texts[-1] or "''"] if texts[2:] and all(texts[:-1]) else texts
    return list(values.astype(int).tolist() if values.dtype.kind == "b" else values.tolist())
