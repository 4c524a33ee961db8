"""Numba kernels, cached in the user's cache folder."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import config, event

from jostle.core.cache import cache_folder, fingerprint

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _folder_for(package: Path) -> str:
    # Numba notices a change to a kernel's own file, but not to the kernels that it calls.
    marker = b"jostle.core.compiled"
    sources = [path for path in package.glob("*.py") if marker in path.read_bytes()]
    return str(cache_folder() / "kernels" / fingerprint([*sources, Path(__file__)]))


def _compile(function: F, **options: Any) -> F:
    package = Path(sys.modules[function.__module__].__file__ or "").parent
    # Numba reads this setting while it decorates; the caller's own kernels keep theirs.
    settings = vars(config)
    previous, settings["CACHE_DIR"] = settings["CACHE_DIR"], _folder_for(package)
    try:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # With no writable folder, each start compiles.
            compiled.enable_caching()
    finally:
        settings["CACHE_DIR"] = previous
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile with strict arithmetic, which keeps NaN and compensated sums."""
    return _compile(function, fastmath=False)


def pair_kernel(function: F) -> F:
    """Compile with fastmath, which lets sums over pairs vectorise."""
    return _compile(function, fastmath=True)


class _Watcher(event.Listener):
    """Tells its listeners when compiling starts and ends. Loading from the cache is neither."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[bool], None]] = []
        self.depth = 0  # A kernel compiles those that it calls, all under Numba's one lock.

    def on_start(self, _: event.Event) -> None:
        self.depth += 1
        if self.depth == 1:
            self.tell(True)

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.tell(False)

    def tell(self, compiling: bool) -> None:
        for listener in tuple(self.listeners):
            listener(compiling)


_watcher = _Watcher()
event.register("numba:compile", _watcher)  # type: ignore[no-untyped-call]


@contextmanager
def on_compile(listener: Callable[[bool], None]) -> Iterator[None]:
    """Within this block, `listener` hears whether any thread is compiling."""
    _watcher.listeners.append(listener)
    try:
        if _watcher.depth:
            listener(True)
        yield
    finally:
        _watcher.listeners.remove(listener)
