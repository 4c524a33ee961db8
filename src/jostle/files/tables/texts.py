"""Columns of text. These are lists, for a browser; `arrow` does the same far faster."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jostle.core.validation import Flags, Integers, require_memory


class Texts:
    def __init__(self, values: Any) -> None:
        self.values = values

    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        return cls([*values])

    @classmethod
    def joined(cls, parts: Iterable["Texts"]) -> Self:
        return cls.of(chain(*(part.values for part in parts)))

    @classmethod
    def parsed(cls, text: str, delimiter: str, width: int) -> tuple[list[Self], dict[int, str]]:
        """The columns of the rows of this width, and the others by number. Or `ValueError`."""
        lines = io.StringIO(text, newline="").readlines()
        reader, rows, ragged, start = csv.reader(lines, delimiter=delimiter), [], {}, 0
        try:
            for number, row in enumerate(reader, 1):
                if len(row) in (0, width):
                    rows.append(row or [""] * width)
                else:
                    ragged[number] = "".join(lines[start : reader.line_num]).rstrip("\r\n")
                start = reader.line_num
        except csv.Error:
            raise ValueError from None
        return [cls.of(row[k] for row in rows) for k in range(width)], ragged

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> str:
        return self.values[index]

    def tolist(self) -> list[str]:
        return self.values

    def chunks(self) -> Sequence[Self]:
        """Parts for threads to share."""
        return [self]

    def take(self, places: Integers) -> Self:
        return self.of(map(self.values.__getitem__, places.tolist()))

    def trimmed(self, end: bool = True) -> Self:
        return self.of(map(str.strip if end else str.lstrip, self.values))

    def _flags(self, test: Callable[[str], object]) -> Flags:
        return np.array([bool(test(cell)) for cell in self.values], bool)

    def equal(self, text: str) -> Flags:
        return self._flags(text.__eq__)

    def start_with(self, text: str) -> Flags:
        return self._flags(lambda cell: cell.startswith(text))

    def match(self, pattern: str) -> Flags:
        return self._flags(re.compile(pattern, re.ASCII).search)

    def may_hold(self, character: str) -> bool:
        return character in "".join(self.values)

    def floats(self, mark: str) -> Any:
        """Raises `ValueError` unless all are spelt plainly, with that decimal mark."""
        if re.search(rf"[^ -~]|[_{'.' if mark == ',' else ','}]", "".join(self.values)):
            raise ValueError
        return np.array([float(cell.replace(",", ".")) for cell in self.values])

    def coded(self) -> tuple[list[str], Integers]:
        """The distinct cells in their order, and each cell's place among them."""
        places: dict[str, int] = {}
        indices = [places.setdefault(cell, len(places)) for cell in self.values]
        return [*places], np.array(indices, np.int64)

    def array(self) -> NDArray[Any]:
        require_memory(10 * max(map(len, self.values)) * len(self), "This table")
        return np.array(self.values)
