"""Where results that can be made again are kept."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("JOSTLE_CACHE") or user_cache_path("jostle", appauthor=False))


def fingerprint(sources: Iterable[Path]) -> str:
    """A short name that changes whenever one of the files does."""
    digest = hashlib.sha256()
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def source_fingerprint() -> str:
    return fingerprint(Path(__file__).parents[1].rglob("*.py"))
