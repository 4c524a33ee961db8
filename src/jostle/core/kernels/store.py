"""The cache of compiled code, and the news that some is being made."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache

from jostle.core import claims
from jostle.core.cache import cache_folder, verified, with_checksum

_FOLDERS = "kernels", "lists", "warmed", "publish/kernels"
_OURS = re.compile("[0-9a-f]{16}")  # JOSTLE_CACHE may be a folder that holds other things too.
_UNUSED_FOR = 60 * 86400  # seconds: longer than a school's holidays
_MOST_BYTES = 500e6

_listeners: list[Callable[[bool], None]] = []
_compilers = 0
_lock = threading.RLock()


def read(name: str) -> bytes:
    """Raises `OSError` or `ValueError` if it is missing or damaged."""
    content = verified((path := cache_folder() / "kernels" / name).read_bytes())
    with suppress(OSError):
        os.utime(path)
    return content


def write(name: str, content: bytes) -> None:
    with suppress(OSError):
        (cache_folder() / "kernels").mkdir(parents=True, exist_ok=True)
        _prune()
        (cache_folder() / "kernels" / name).write_bytes(with_checksum(content))


@cache
def _prune() -> None:
    """Once in each process that adds to the cache. What has been longest unused goes first."""
    files, room = [], _MOST_BYTES
    for path in (path for each in _FOLDERS for path in (cache_folder() / each).glob("*")):
        with suppress(OSError):
            files += [(path.stat(), path)] if _OURS.search(path.name) else []
    for facts, path in sorted(files, key=lambda each: -each[0].st_mtime):
        room -= facts.st_size
        if room < 0 or facts.st_mtime < time.time() - _UNUSED_FOR:
            with suppress(OSError):
                path.unlink()


def claim(name: str) -> AbstractContextManager[None]:
    """To whoever watches, waiting for another process is compiling too."""
    return claims.claim(name, compiling)


def count_compilers(change: int) -> None:
    global _compilers
    with _lock:
        before, _compilers = _compilers, _compilers + change
        if bool(before) != bool(_compilers):
            for listener in tuple(_listeners):
                listener(bool(_compilers))


def is_compiling() -> bool:
    return _compilers > 0


@contextmanager
def compiling() -> Iterator[None]:
    try:
        count_compilers(1)
        yield
    finally:
        count_compilers(-1)


@contextmanager
def on_compile(listener: Callable[[bool], None]) -> Iterator[None]:
    """Within this block, `listener` hears whether any thread is compiling."""
    _listeners.append(listener)
    try:
        if _compilers:
            listener(True)
        yield
    finally:
        _listeners.remove(listener)


def _forget_parents_threads() -> None:
    global _compilers, _lock
    _compilers, _lock = 0, threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_threads)
