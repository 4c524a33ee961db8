"""As ``pyarrow.compute``. What isn't text comes back as NumPy's."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from . import Scalar, StringArray


def _to_text(function: Callable[..., str]) -> Callable[..., StringArray]:
    return lambda cells, *rest: StringArray(function(cell, *rest) for cell in cells.values)


def _to_flags(function: Callable[..., object]) -> Callable[..., Any]:
    return lambda cells, *rest: np.array([bool(function(c, *rest)) for c in cells.values], bool)


def _pattern(text: str) -> re.Pattern[str]:
    """From RE2's syntax."""
    return re.compile(text.replace("[:xdigit:]", "0-9a-fA-F"), re.ASCII)


def match_substring_regex(cells: StringArray, pattern: str) -> Any:
    return _to_flags(_pattern(pattern).search)(cells)


def unique(cells: StringArray) -> set[str]:
    return set(cells.values)


def utf8_length(cells: StringArray) -> list[int]:
    return [*map(len, cells.values)]


def _reduction(function: Any) -> Callable[[Any], Scalar]:
    return lambda values: Scalar(function(values).item())


all, max, sum = map(_reduction, (np.all, np.max, np.sum))
equal, not_equal = _to_flags(str.__eq__), _to_flags(str.__ne__)
is_in = _to_flags(lambda cell, among: cell in among.values)
match_substring, starts_with = _to_flags(str.__contains__), _to_flags(str.startswith)
replace_substring, utf8_rpad = _to_text(str.replace), _to_text(str.ljust)
utf8_lower = _to_text(str.lower)
utf8_ltrim_whitespace, utf8_trim_whitespace = _to_text(str.lstrip), _to_text(str.strip)
