"""What a viewer can go back to: recent moments, and the states before their edits."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Generic, TypeVar

from jostle.core.errors import InputError
from jostle.core.quantities import Conserved
from jostle.core.simulation import AnySimulation
from jostle.view.stage import Clock
from jostle.view.trails import Trails

T = TypeVar("T")
_MOST_SNAPSHOTS = 600
_MOST_UNDOS = 100
_ONE_EDIT = 1.0  # seconds: changes to one thing that follow so closely are undone together


@dataclass(frozen=True)
class Snapshot:
    sim: AnySimulation
    trails: Trails
    baseline: Conserved | None
    last_reading: int
    steering: bool

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.sim.pack().values()) + self.trails.paths.nbytes


class Timeline:
    def __init__(self, memory: int) -> None:
        self._memory = memory
        self.snapshots: list[Snapshot] = []

    def add(self, snapshot: Snapshot) -> None:
        """After a rewind, it replaces what came later."""
        earlier = [past for past in self.snapshots if past.sim.time < snapshot.sim.time]
        most = min(_MOST_SNAPSHOTS, self._memory // snapshot.size + 2)
        self.snapshots = [*earlier, snapshot][-most:]

    def shed(self, memory: int) -> None:
        self.snapshots = self.snapshots[-(memory // self.snapshots[-1].size + 1) :]

    def forget_after(self, when: float) -> None:
        self.snapshots = [past for past in self.snapshots if past.sim.time <= when]

    def at(self, when: float, onward: int) -> Snapshot:
        """The last moment up to `when`, or so many `onward` from it."""
        index = bisect_right(self.snapshots, when, key=lambda snapshot: snapshot.sim.time)
        return self.snapshots[min(max(index - 1 + onward, 0), len(self.snapshots) - 1)]


class Undos(Generic[T]):
    def __init__(self, memory: int, clock: Clock) -> None:
        self._memory, self._clock = memory, clock
        self.behind: list[T] = []
        self.ahead: list[T] = []
        self._last: tuple[object, float] = (None, 0.0)

    def note(self, before: T, size: int, subject: object = None, lasting: bool = False) -> None:
        """Note an edit. One of the same `subject` joins it soon after, or while `lasting`."""
        last, until = self._last
        if subject is None or subject != last or self._clock() > until:
            self.behind = [*self.behind, before][-min(_MOST_UNDOS, self._memory // size + 1) :]
        self.ahead, self._last = [], (subject, self._clock() + (1e9 if lasting else _ONE_EDIT))

    def step(self, now: T, back: bool) -> T:
        source, sink = (self.behind, self.ahead) if back else (self.ahead, self.behind)
        if not source:
            raise InputError(f"There is nothing to {'undo' if back else 'redo'}.")
        sink.append(now)
        self._last = (None, 0.0)
        return source.pop()
