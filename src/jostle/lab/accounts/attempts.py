"""Limits guesses at passwords, without locking out a class that shares one address."""

import math
import threading
import time
from collections import Counter, deque

WINDOW = 600.0  # seconds
_FOR_A_NAME_AT_AN_ADDRESS = 10
_FOR_A_NAME = 50
# An address with so many failures gets fewer for each name, but never none.
_SUSPICIOUS, _FOR_THE_SUSPICIOUS = 100, 3


class TooManyAttemptsError(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(
            f"Too many wrong passwords for this name. Try again in {math.ceil(seconds / 60)} min."
        )


class Attempts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[tuple[float, str, str]] = deque()
        self._counts: Counter[tuple[str | None, str | None]] = Counter()

    def _count(self, name: str, address: str, change: int) -> None:
        for key in ((name, address), (name, None), (None, address)):
            self._counts[key] += change
            if not self._counts[key]:
                del self._counts[key]

    def begin(self, name: str, address: str) -> None:
        """Counts as a failure until it has `succeeded`, so that guesses made at once count too."""
        with self._lock:
            now, counts = time.monotonic(), self._counts
            while self._recent and self._recent[0][0] < now - WINDOW:
                self._count(*self._recent.popleft()[1:], -1)
            allowed = (
                _FOR_THE_SUSPICIOUS
                if counts[None, address] >= _SUSPICIOUS
                else _FOR_A_NAME_AT_AN_ADDRESS
            )
            if counts[name, address] >= allowed or counts[name, None] >= _FOR_A_NAME:
                first = next(when for when, tried, _ in self._recent if tried == name)
                raise TooManyAttemptsError(first + WINDOW - now)
            self._recent.append((now, name, address))
            self._count(name, address, 1)

    def succeeded(self, name: str, address: str) -> None:
        with self._lock:
            for attempt in [one for one in self._recent if one[1:] == (name, address)]:
                self._recent.remove(attempt)
                self._count(name, address, -1)
