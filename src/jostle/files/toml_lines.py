"""Finds the line of a key in a TOML text, which the parser doesn't keep."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

_MOST_WORK = 20_000_000  # characters


def _depth(content: Any, place: Sequence[str | int]) -> int:
    for depth, key in enumerate(place):
        if key not in (
            range(len(content))
            if isinstance(content, list)
            else content
            if isinstance(content, dict)
            else ()
        ):
            return depth
        content = content[key]
    return len(place)


def line_of(text: str, place: Sequence[str | int]) -> int | None:
    """Of as much of the `place` as there is: where the first part of the text that has it ends."""
    starts = [each.start() for each in re.finditer(r"(?m)^[ \t]*(\[|[^\n=#]+=)", text)]
    if len(starts) * len(text) > _MOST_WORK or not (wanted := _depth(tomllib.loads(text), place)):
        return None
    start = starts[0]
    for end in (*starts[1:], len(text)):
        try:
            if _depth(tomllib.loads(text[:end]), place) == wanted:
                break
            start = end
        except ValueError:  # It only looked like a key, within a longer value.
            continue
    return text.count("\n", 0, start) + 1
