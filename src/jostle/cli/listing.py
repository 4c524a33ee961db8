"""The list of presets. It is cached, since finding them imports every simulation."""

import sys
from pathlib import Path

from jostle.core.cache import cache_folder, cached, source_fingerprint


def _listing() -> bytes:
    from jostle.sims import catalogue

    width = max(map(len, catalogue()))
    return "\n".join(f"{k:{width}}  {p.notes.summary}" for k, p in catalogue().items()).encode()


def listing() -> str:
    # Looking for the group's name is far quicker than loading importlib.metadata.
    declared = (file for place in sys.path for file in Path(place).glob("*-info/entry_points.txt"))
    stripped = sys.flags.optimize > 1  # The summaries are docstrings.
    if stripped or any(b"[jostle.simulations]" in file.read_bytes() for file in declared):
        return _listing().decode()
    return cached(cache_folder() / "lists" / source_fingerprint(), _listing).decode()
