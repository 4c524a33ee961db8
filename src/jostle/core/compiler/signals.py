"""Keeps signals out of the moment at which a kernel hands arrays back.

Numba runs a little Python to build them. If Ctrl-C raises there, it goes on with a null pointer.
"""

import _signal  # type: ignore[import-not-found]  # The public module is ten times slower.
import threading
from collections.abc import Callable
from typing import Any

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGALRM")
_NUMBERS = [getattr(_signal, name) for name in _NAMES if hasattr(_signal, name)]


def deferred(call: Callable[..., Any], arguments: Any, is_safe: Callable[[], object]) -> Any:
    """Its result. Python's handlers wait for that, unless a signal comes when it `is_safe`."""
    if threading.current_thread() is not threading.main_thread():  # No other runs them.
        return call(*arguments)
    handlers: dict[int, Any] = {}
    heard, calling = list[tuple[int, Any]](), True

    def hear(number: int, frame: Any) -> None:
        if calling and not is_safe():
            heard.append((number, frame))
        else:
            handlers[number](number, frame)

    try:
        for number in _NUMBERS:
            if callable(handler := _signal.getsignal(number)):
                handlers[number] = handler
                _signal.signal(number, hear)
        return call(*arguments)
    finally:
        try:
            for number, handler in handlers.items():
                _signal.signal(number, handler)
        finally:
            calling = False
        for number, frame in heard:
            handlers[number](number, frame)
