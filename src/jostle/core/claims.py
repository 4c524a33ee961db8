"""Lets one process make what several want, while the others wait for it.

A claim only saves work, so one that can't be had is done without. It is the system's lock on a
file, which ends with its process and doesn't pass to a forked child.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from jostle.core.cache import cache_folder

_FAILURES = (OSError, threading.ThreadError)  # an unwritable folder, or a disk that has no locks
_patience = 120.0  # seconds
_holding = True


def hold_none() -> None:
    """For a process of low priority, which on a busy machine would keep others waiting long."""
    global _holding
    _holding = False


@contextmanager
def claim(name: str, waiting: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """Any wait is within `waiting()`. It holds among processes, and not among threads."""
    global _patience
    from fasteners import InterProcessLock

    lock = InterProcessLock(path := cache_folder() / "claims" / name)

    def release() -> None:
        with suppress(*_FAILURES):
            lock.release()
            path.unlink()  # Those who wait have it open, and will find the work done.

    with ExitStack() as held:
        with suppress(*_FAILURES):
            if not lock.acquire(blocking=False):
                with waiting():
                    lock.acquire(timeout=_patience)
            if lock.acquired:
                held.callback(release)
            else:
                _patience = 0  # Its holder may be suspended, and have other claims.
        if not _holding:
            held.close()
        yield
