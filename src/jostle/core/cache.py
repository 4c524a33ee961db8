"""Results that can be made again. A cache that is damaged or unwritable only costs that time."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path


def _users(kind: str) -> Path:
    import platformdirs

    return getattr(platformdirs, f"user_{kind}_path")("jostle", appauthor=False)


def cache_folder() -> Path:
    return Path(os.environ.get("JOSTLE_CACHE") or _users("cache"))


def data_folder() -> Path:
    return Path(os.environ.get("JOSTLE_DATA") or _users("data"))


@cache
def source_fingerprint(*others: Path) -> str:
    """A short name that changes whenever jostle's source does, or that in the `others`."""
    digest = hashlib.sha256()
    for place in (Path(__file__).parents[1], *others):
        for path in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def with_checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest() + content


def verified(stored: bytes) -> bytes:
    """The reverse of `with_checksum`."""
    if with_checksum(stored[32:]) != stored:
        raise ValueError("The checksum doesn't match.")
    return stored[32:]


def cached(path: Path, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, or gave before."""
    with suppress(OSError, ValueError):
        return verified(path.read_bytes())
    content = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(with_checksum(content))
    return content
