"""One pool of threads for every simulation's ``nogil`` kernels.

Numba's own threading layers abort under fork, or under two callers at once. Callers split
their work in a way that ignores the thread count, so that results don't depend on it.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from jostle.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


class Cancelled(BaseException):
    """Nobody wants the result any more. Like Ctrl-C, it leaves a valid state."""


_cancel: ContextVar[Callable[[], bool] | None] = ContextVar("cancel", default=None)
_lock = threading.Lock()
_helpers: futures.Executor | None = None
_count: int | None = None


def threads() -> int:
    """How many threads share a job: `set_threads`, JOSTLE_THREADS, or the usable cores."""
    if _count is not None:
        return _count
    if setting := os.environ.get("JOSTLE_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"JOSTLE_THREADS must be a whole number from 1; got {setting!r}.")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on, or the default for None. Results stay the same."""
    global _count, _helpers
    if count is not None and (not isinstance(count, int) or count < 1):
        raise InputError(f"The thread count must be a whole number from 1; got {count!r}.")
    with _lock:
        _count, _helpers = count, None


@contextmanager
def cancel_when(unwanted: Callable[[], bool]) -> Iterator[None]:
    """Within this block, work raises `Cancelled` soon after `unwanted` says True."""
    outer = _cancel.get()
    token = _cancel.set((lambda: outer() or unwanted()) if outer else unwanted)
    try:
        yield
    finally:
        _cancel.reset(token)


def check_cancelled() -> None:
    unwanted = _cancel.get()
    if unwanted is not None and unwanted():
        raise Cancelled


def run(task: Callable[[int], None], count: int) -> None:
    """Call ``task(0)`` to ``task(count - 1)``. Keep each short: Ctrl-C acts between them."""
    global _helpers
    check_cancelled()
    if count == 1:
        task(0)
        return
    waiting = list(range(count - 1, -1, -1))

    def drain() -> None:
        while True:
            check_cancelled()
            try:
                index = waiting.pop()
            except IndexError:
                return
            task(index)

    extra, helping = threads() - 1, []
    with _lock, suppress(RuntimeError):  # Once the main thread has ended, Python gives no helpers.
        if _helpers is None:
            _helpers = futures.ThreadPoolExecutor(max(extra, 1), "jostle-pool")
        for _ in range(min(extra, count - 1)):
            helping.append(_helpers.submit(drain))
    try:
        # The caller works too, so a job moves even while others hold every helper.
        drain()
    finally:
        waiting.clear()
    for future in helping:
        if not future.cancel():
            future.result()


def each(task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """As `run`, for each of the `items`, with the results in their order."""
    results: dict[int, R] = {}
    run(lambda index: results.update({index: task(items[index])}), len(items))
    return [results[index] for index in range(len(items))]


def _forget_parents_threads() -> None:
    global _helpers, _lock
    _helpers, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_threads)
