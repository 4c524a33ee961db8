"""What a viewer can type into the lab: forces, measurements and events, each a small form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jostle.core.errors import InputError, warn
from jostle.core.simulation import AnySimulation

_MOST_NEW_CONSTANTS = 30


@dataclass(frozen=True)
class Blank:
    name: str
    label: str
    example: str


@dataclass(frozen=True)
class Form:
    kind: str
    label: str
    help: str
    blanks: list[Blank]  # One that is called "name" tells entries apart. Without it there is one.


@dataclass(frozen=True)
class Entry:
    kind: str
    values: dict[str, str]


def set_with_new_constants(sim: AnySimulation, changes: Mapping[str, Any]) -> None:
    """A name that a formula brings in starts at 1."""
    new: dict[str, float] = {}
    while True:
        try:
            sim.set(**changes, **new)
            break
        except InputError as error:
            if error.lacking_name in (None, *new) or len(new) == _MOST_NEW_CONSTANTS:
                raise
            new[error.lacking_name or ""] = 1.0
    if new:
        warn(f"A new constant starts at 1, and has a slider: {', '.join(new)}.")
