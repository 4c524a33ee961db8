"""Columns of text in Arrow's chunks, with no Python object for each cell."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import compute, csv

from jostle.core.validation import Flags, Integers, require_memory
from jostle.files.tables.texts import Texts

_LONGEST_ROW = 20_000_000


def _bytes(chunk: Any) -> NDArray[np.uint8]:
    """All its cells, end to end: far quicker to search than each in turn."""
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


class ArrowTexts(Texts):
    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        return cls(pyarrow.chunked_array([[*values]], "string"))

    @classmethod
    def joined(cls, parts: Iterable[Texts]) -> Self:
        return cls(pyarrow.chunked_array([c for p in parts for c in p.values.chunks], "string"))

    @classmethod
    def parsed(cls, text: str, delimiter: str, width: int) -> tuple[list[Self], dict[int, str]]:
        names, ragged = [*map(str, range(width))], dict[int, str]()

        def set_aside(row: Any) -> str:
            ragged[row.number] = row.text
            return "skip"

        reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW)
        parsing = csv.ParseOptions(delimiter=delimiter, invalid_row_handler=set_aside)
        parsing.ignore_empty_lines, parsing.newlines_in_values = False, '"' in text
        as_text = csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "string"))
        table = csv.read_csv(pyarrow.py_buffer(text.encode()), reading, parsing, as_text)
        return [*map(cls, table.columns)], ragged

    def __getitem__(self, index: int) -> str:
        return self.values[index].as_py()

    def tolist(self) -> list[str]:
        return self.values.to_pylist()

    def chunks(self) -> Sequence[Self]:
        return [type(self)(pyarrow.chunked_array([chunk])) for chunk in self.values.chunks]

    def take(self, places: Integers) -> Self:
        return type(self)(self.values.take(places))

    def trimmed(self, end: bool = True) -> Self:
        trim = compute.utf8_trim_whitespace if end else compute.utf8_ltrim_whitespace
        return type(self)(trim(self.values))

    def equal(self, text: str) -> Flags:
        return np.array(compute.equal(self.values, text), bool)

    def start_with(self, text: str) -> Flags:
        return np.array(compute.starts_with(self.values, text), bool)

    def match(self, pattern: str) -> Flags:
        return np.array(compute.match_substring_regex(self.values, pattern), bool)

    def may_hold(self, character: str) -> bool:
        return any((_bytes(chunk) == ord(character)).any() for chunk in self.values.chunks)

    def floats(self, mark: str) -> Any:
        parts = (self.trimmed() if self.may_hold(" ") else self).values.chunks
        for k, plain in enumerate(parts if mark == "," else ()):
            codes = _bytes(plain)  # A comma and a point differ in one bit.
            swapped = pyarrow.py_buffer(codes ^ (codes | 2 == ord(".")).view(np.uint8) * 2)
            parts[k] = plain.from_buffers(
                len(plain), plain.buffers()[1], swapped, offset=plain.offset
            )
        return np.asarray(pyarrow.chunked_array(parts, "string").cast("double"))

    def coded(self) -> tuple[list[str], Integers]:
        found = self.values.combine_chunks().dictionary_encode()
        return found.dictionary.to_pylist(), np.asarray(found.indices)

    def array(self) -> NDArray[Any]:
        width = max(compute.max(compute.utf8_length(self.values)).as_py(), 1)
        require_memory(10 * width * len(self), "This table")
        # Padded, they are NumPy's own layout.
        whole = self.values.combine_chunks().cast("large_string")
        padded = _bytes(compute.utf8_rpad(whole, width, "\0"))
        return np.array([str(padded.data, "utf-8")], f"U{width * len(self)}").view(f"U{width}")
