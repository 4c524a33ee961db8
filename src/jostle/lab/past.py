"""What a viewer can go back to: recent moments, and the states before their edits."""

import time
from bisect import bisect_right
from dataclasses import dataclass
from typing import Generic, TypeVar

from jostle.core.errors import InputError
from jostle.core.quantities import Conserved
from jostle.core.simulation import AnySimulation
from jostle.view.trails import Trails

T = TypeVar("T")
_MOST_MOMENTS = 600
_MOST_UNDOS = 100
_ONE_EDIT = 1.0  # seconds: changes to one thing that follow so closely are undone together


@dataclass(frozen=True)
class Moment:
    sim: AnySimulation
    trails: Trails
    baseline: Conserved | None

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.sim.pack().values()) + self.trails.paths.nbytes


class Timeline:
    def __init__(self, memory: int) -> None:
        self._memory = memory
        self.moments: list[Moment] = []

    def add(self, moment: Moment) -> None:
        """After a rewind, it replaces what came later."""
        earlier = [past for past in self.moments if past.sim.time < moment.sim.time]
        self.moments = [*earlier, moment][-min(_MOST_MOMENTS, self._memory // moment.size + 2) :]

    def forget_after(self, when: float) -> None:
        self.moments = [past for past in self.moments if past.sim.time <= when]

    def at(self, when: float, onward: int) -> Moment:
        """The last moment up to `when`, or so many `onward` from it."""
        index = bisect_right(self.moments, when, key=lambda moment: moment.sim.time)
        return self.moments[min(max(index - 1 + onward, 0), len(self.moments) - 1)]


class Undos(Generic[T]):
    def __init__(self, memory: int) -> None:
        self._memory = memory
        self.behind: list[T] = []
        self.ahead: list[T] = []
        self._last: tuple[object, float] = (None, 0.0)

    def note(self, before: T, size: int, subject: object = None, lasting: bool = False) -> None:
        """Note an edit. One of the same `subject` joins it soon after, or while `lasting`."""
        last, until = self._last
        if subject is None or subject != last or time.monotonic() > until:
            self.behind = [*self.behind, before][-min(_MOST_UNDOS, self._memory // size + 1) :]
        self.ahead, self._last = [], (subject, time.monotonic() + (1e9 if lasting else _ONE_EDIT))

    def step(self, now: T, back: bool) -> T:
        source, sink = (self.behind, self.ahead) if back else (self.ahead, self.behind)
        if not source:
            raise InputError(f"There is nothing to {'undo' if back else 'redo'}.")
        sink.append(now)
        self._last = (None, 0.0)
        return source.pop()
