"""Stands in for pyarrow, which has no build for the browser: as much as reading a table uses.

Columns are lists, so it is far slower. The tests of tables run on it too.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

py_buffer = bytes
ArrowInvalid = ValueError


class Scalar(NamedTuple):
    value: Any

    def as_py(self) -> Any:
        return self.value


class StringArray:
    """It is its own only chunk."""

    offset = 0

    def __init__(self, values: Iterable[str]) -> None:
        self.values, self.chunks = list(values), [self]

    @classmethod
    def from_buffers(cls, count: int, ends: list[int], data: bytes, offset: int) -> "StringArray":
        return cls(data[start:end].decode() for start, end in pairwise(ends))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> Scalar:
        return Scalar(self.values[index])

    def buffers(self) -> tuple[None, list[int], bytes]:
        cells = [value.encode() for value in self.values]
        return None, [*accumulate(map(len, cells), initial=0)], b"".join(cells)

    def cast(self, kind: str) -> Any:
        if kind != "double":
            return self
        if not (text := "".join(self.values)).isascii() or "_" in text:  # `float` takes those.
            raise ArrowInvalid
        return np.array([*map(float, self.values)])

    def combine_chunks(self) -> "StringArray":
        return self

    def dictionary_encode(self) -> SimpleNamespace:
        places: dict[str, int] = {}
        indices = [places.setdefault(value, len(places)) for value in self.values]
        return SimpleNamespace(dictionary=StringArray(places), indices=indices)

    def filter(self, keep: Any) -> "StringArray":
        return self.take(np.flatnonzero(keep))

    def index(self, value: str) -> Scalar:
        return Scalar(self.values.index(value))

    def take(self, places: Any) -> "StringArray":
        return StringArray(map(self.values.__getitem__, places.tolist()))

    def to_pylist(self) -> list[str]:
        return self.values


class Table:
    def __init__(self, columns: Iterable[StringArray]) -> None:
        self.columns = list(columns)
        self.num_columns = len(self.columns)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, key: int | slice) -> Any:
        return self.take(np.arange(len(self))[key]) if isinstance(key, slice) else self.columns[key]

    def filter(self, keep: Any) -> "Table":
        return self.take(np.flatnonzero(keep))

    def take(self, places: Any) -> "Table":
        return Table(column.take(places) for column in self.columns)

    def to_pylist(self) -> list[dict[int, str]]:
        rows = zip(*(column.values for column in self.columns), strict=True)
        return [dict(enumerate(row)) for row in rows]


def array(values: Iterable[str], kind: str = "string") -> StringArray:
    return StringArray(values)


def table(columns: dict[str, StringArray]) -> Table:
    return Table(columns.values())


def concat_tables(tables: Iterable[Table]) -> Table:
    columns: Iterable[Sequence[StringArray]] = zip(*(t.columns for t in tables), strict=True)
    return Table(StringArray(chain(*(part.values for part in parts))) for parts in columns)


@contextmanager
def memory_map(path: bytes) -> Iterator[SimpleNamespace]:
    yield SimpleNamespace(read_buffer=Path(path.decode()).read_bytes)
