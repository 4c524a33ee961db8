"""Shares the processors among sessions: the one that has had the least goes next."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_SLICE = 0.008  # seconds, after which a session gives way to any that wait
_LEASE = 0.05  # One that can't give way, as while it compiles, holds up the others only so long.
_HEAD_START = 0.03  # for one that is urgent
_MOST_DEBT = 0.25


@dataclass(eq=False)
class Ticket:
    urgent: bool = False  # whether a viewer is waiting for the answer to a command
    used: float = 0.0
    began: float = 0.0
    hurried: bool = False  # whether it was urgent when its turn began
    granted: threading.Event = field(default_factory=threading.Event)


class FairScheduler:
    def __init__(self, slots: int) -> None:
        self._slots, self._lock = slots, threading.Lock()
        self._waiting: list[Ticket] = []
        self._running: list[Ticket] = []
        self._clock = 0.0  # what a session that had always been asking would have had

    def dispatch(self) -> None:
        """Start those whose turn it is."""
        with self._lock:
            now = time.perf_counter()
            busy = [ticket for ticket in self._running if now - ticket.began < _LEASE]
            while self._waiting:
                best = min(self._waiting, key=lambda t: t.used - _HEAD_START * t.urgent)
                # A command gets a place of its own, and nothing starts beside it: threads that
                # run together take turns at Python's lock, which would double its delay.
                hurried = sum(ticket.hurried for ticket in busy)
                if hurried >= self._slots if best.urgent else hurried or len(busy) >= self._slots:
                    return
                self._clock = max(self._clock, min(ticket.used for ticket in self._waiting))
                self._waiting.remove(best)
                best.began, best.hurried = now, best.urgent
                self._running.append(best)
                busy.append(best)
                best.granted.set()

    def _queue(self, ticket: Ticket) -> None:
        with self._lock:
            if ticket in self._running:
                self._leave(ticket)
            ticket.used = min(max(ticket.used, self._clock), self._clock + _MOST_DEBT)
            ticket.granted.clear()
            self._waiting.append(ticket)
        self.dispatch()
        while not ticket.granted.wait(_LEASE):
            self.dispatch()

    def _leave(self, ticket: Ticket) -> None:
        self._running.remove(ticket)
        ticket.used += time.perf_counter() - ticket.began

    @contextmanager
    def turn(self, ticket: Ticket) -> Iterator[None]:
        self._queue(ticket)
        try:
            yield
        finally:
            with self._lock:
                self._leave(ticket)
            self.dispatch()

    def give_way(self, ticket: Ticket) -> None:
        """Call this often during a long turn."""
        if (
            self._waiting
            and ticket in self._running
            and time.perf_counter() - ticket.began > _SLICE
        ):
            self._queue(ticket)
