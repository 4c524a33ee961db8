"""A text file, which its contents show to be a table, an ephemeris, a catalogue or a universe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow

from jostle.core.simulation import AnySimulation
from jostle.core.validation import require_memory
from jostle.files import horizons, table, universe
from jostle.files.catalogues import small_bodies
from jostle.files.text import decoded


def _text(path: Path) -> str:
    """Mapping saves a copy. It must end here, since Windows can't delete a file that is mapped."""
    with pyarrow.memory_map(bytes(path)) as file:
        return decoded(memoryview(file.read_buffer()).cast("B"))


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(6 * path.stat().st_size, "This table")
    text = _text(path)
    if horizons.is_one(text):
        return horizons.from_text(text, parameters)
    if small_bodies.is_one(text):
        return small_bodies.from_text(text, parameters)
    if parameters.get("columns") is None and universe.is_one(text):
        return universe.from_text(text, parameters)
    return table.from_text(text, parameters)
