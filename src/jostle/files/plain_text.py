"""A text file, which its contents show to be a table, an ephemeris, a catalogue or a universe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jostle.core.simulation import AnySimulation
from jostle.core.validation import require_memory
from jostle.files import horizons, table, universe
from jostle.files.catalogues import small_bodies
from jostle.files.text import decoded


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(6 * path.stat().st_size, "This table")
    text = decoded(path.read_bytes())
    if horizons.is_one(text):
        return horizons.from_text(text, parameters)
    if small_bodies.is_one(text):
        return small_bodies.from_text(text, parameters)
    if parameters.get("columns") is None and universe.is_one(text):
        return universe.from_text(text, parameters)
    return table.from_text(text, parameters)
