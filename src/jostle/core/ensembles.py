"""Many runs of one experiment: together, where the simulation can, and else one by one.

Work is done by generators, which yield often, so that a lab can play between their turns.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from jostle.core.errors import InputError, SimulationError, warnings_to
from jostle.core.events import Watch
from jostle.core.formulas.syntax import parse
from jostle.core.observables import Measures, Observable, Typed
from jostle.core.quantities import Measurement
from jostle.core.validation import Integers

if TYPE_CHECKING:
    from jostle.core.simulation import AnySimulation

T = TypeVar("T")
Columns = Mapping[str, NDArray[Any]]  # The first axis of each is the member.
ACCURACY = 1e-13
_OF_AN_EVENT = {
    "time": Measurement("Time", "{time}"),
    "happened": Measurement("The event happened"),
}


@dataclass(frozen=True)
class Outcome:
    """Of one member or, with an array for each value, of several."""

    values: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)  # the name and the unit of each
    error: str = ""

    @classmethod
    def of(cls, values: dict[str, Any], sim: AnySimulation) -> Outcome:
        known = {k: Measurement(k.capitalize(), a.unit) for k, a in sim.arrays.items()}
        known = {k: each for k, each in known.items() if k in ("position", "velocity")}
        known |= {**sim.measurements, **_OF_AN_EVENT}
        declared = {k: known.get(k, Measurement(k)) for k in values}
        return cls(values, {k: [m.label, sim.units.label(m.unit)] for k, m in declared.items()})

    @classmethod
    def failure(cls, error: Exception) -> Outcome:
        ours = isinstance(error, InputError | SimulationError)
        return cls(error=str(error) if ours else f"{type(error).__name__}: {error}")

    @classmethod
    def tried(cls, work: Callable[[], Outcome]) -> Outcome:
        try:
            return work()
        except Exception as error:
            return cls.failure(error)


Finish = Callable[[int | Integers, Outcome], None]


class Starts(NamedTuple):
    """Some members: a simulation, and the values in which they differ from it."""

    sim: AnySimulation
    values: Columns
    members: Integers

    def member(self, place: int) -> AnySimulation:
        (sim := self.sim.copy()).adjust(point_of(self.values, place))
        return sim


def checked_accuracy(given: Any) -> float:
    """0 stands for the ordinary engine's."""
    from jostle.core.formulas.constants import number

    if (value := number("accuracy", given)) and not 1e-15 <= value <= 1e-6:
        raise InputError(f"accuracy must be from 1e-15 to 1e-6, or 0; got {value:g}.")
    return value


def point_of(columns: Columns, place: int) -> dict[str, Any]:
    return {name: column[place : place + 1].tolist()[0] for name, column in columns.items()}


@dataclass(frozen=True)
class Task:
    make: Callable[[Mapping[str, Any]], AnySimulation]  # from a point's values
    until: float
    event: Observable | None = None  # None leaves it to the simulation's view, as for `measure`
    measure: Mapping[str, Observable] | None = None
    accuracy: float = ACCURACY
    arrays: tuple[str, ...] = ()  # to keep beside the measurements
    direct: Collection[str] = ()  # names that may as well be given to a simulation once it is made

    events: int = 1  # Members that run together go on to so many, and are finished at each.

    def formulas(self, sim: AnySimulation) -> tuple[str, dict[str, str]]:
        """The event, and those measurements that are no functions, with bodies by their ids."""
        event = sim.by_id(self.event) if isinstance(self.event, str) else sim.view.event
        own = {
            k: sim.by_id(v) if isinstance(v, str) else "" for k, v in (self.measure or {}).items()
        }
        return event, {k: text for k, text in (sim.view.measure | own).items() if text}

    def wants(self, sim: AnySimulation) -> set[str]:
        """Which of the quantities of a whole run its measurements use."""
        names = {
            name for text in self.formulas(sim)[1].values() for name in parse(text.strip()).names
        }
        return (names & sim.of_a_run.keys()) - sim.parameters.numbers().keys()

    def timed(self, sim: AnySimulation) -> bool:
        return bool(self.arrays or (sim.view.event if self.event is None else self.event))

    def _measures(self, sim: AnySimulation, more: Mapping[str, float]) -> Measures:
        more = dict.fromkeys(("happened", *sim.of_a_run), math.nan) | {**more}
        constants = sim.parameters.numbers()
        return Measures(self.measure, sim, {k: v for k, v in more.items() if k not in constants})

    def observers(self, sim: AnySimulation) -> Watch | None:
        """Refuses an event or a measurement that doesn't suit that start."""
        self._measures(sim, {})
        event = sim.view.event if self.event is None else self.event
        return Watch(event, sim, stored=self.event is None) if event else None

    def require_bodies(self, sim: AnySimulation) -> None:
        """Refuses too a formula of its view that speaks of a body that isn't there."""
        event, measure = self.formulas(sim)
        more = dict.fromkeys(("happened", *sim.of_a_run), math.nan)
        for text in filter(None, (event, *measure.values())):
            Typed(text, sim, given=more)

    def outcome(
        self, sim: AnySimulation, start: AnySimulation, happened: bool, more: Mapping[str, float]
    ) -> Outcome:
        """At the end of a run. Particles that have gone are NaN in its arrays."""
        own = self._measures(start, {**more, "happened": float(happened)})
        values: dict[str, Any] = sim.measure() | own(sim)
        if self.timed(sim):
            values |= {"time": sim.time, "happened": float(happened)}
        for name in (name for name in self.arrays if name in sim.arrays):
            values[name] = np.full(getattr(start, name).shape, np.nan)
            rows = ... if sim.ids is None else np.searchsorted(start.ids, sim.ids)  # type: ignore[arg-type]
            values[name][rows] = getattr(sim, name)
        return Outcome.of(values, sim)


def alone(
    task: Task, point: Mapping[str, Any], brief: bool = False
) -> Generator[None, None, Outcome]:
    """One member, by the ordinary engine. If turns are to be `brief`, it yields within the run."""
    batches = count(1)
    pause = (lambda: next(batches) % 16 == 0) if brief else None
    try:
        with warnings_to(lambda warning: None):  # The caller has heard them once.
            start = task.make(point)
        sim, watch, more = start.copy(), task.observers(start), {}
        if watch and task.until >= sim.time:
            while not (watch.advance_to(sim, task.until, pause) or watch.happened):
                yield
        else:
            while not sim.advance_to(task.until, pause=pause):
                yield
        for name in task.wants(start) if sim.time > start.time else ():
            for value in sim.of_a_run[name](start, sim.time - start.time):
                more[name] = value
                yield
        return task.outcome(sim, start, bool(watch and watch.happened), more)
    except Exception as error:
        return Outcome.failure(error)


def completed(work: Generator[Any, None, T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def _made(task: Task, point: Mapping[str, Any]) -> AnySimulation | None:
    """What goes wrong is told when that member runs alone."""
    with suppress(Exception), warnings_to(lambda warning: None):
        return task.make(point)
    return None


def _starts(
    task: Task, rest: Mapping[str, Any], own: Columns, members: Integers
) -> Iterator[Starts]:
    """Limits are intervals, so all between two points that can be made are sound."""
    if len(members) > 1 and (sim := _made(task, rest)):
        numbers = {k: own[k] for k in sim.as_arrays(own) if "." not in k and k not in sim.arrays}
        ends = (
            {k: end(v, axis=0).tolist() for k, v in numbers.items()} for end in (np.min, np.max)
        )
        with suppress(InputError):
            if not numbers or all(_made(task, {**rest, **end}) for end in ends):
                yield Starts(sim, sim.for_members({**own}, len(members)), members)
                return
        for half in np.array_split(np.arange(len(members)), 2):
            yield from _starts(task, rest, {k: v[half] for k, v in own.items()}, members[half])
        return
    for k in range(len(members)):
        if sim := _made(task, {**rest, **point_of(own, k)}):
            yield Starts(sim, {}, members[k : k + 1])


def together(task: Task, columns: Columns, members: Integers, finish: Finish) -> Iterator[float]:
    """Yields how many members' worth is done. Those that it doesn't `finish` must run `alone`."""
    direct = {}
    for name in (name for name in columns if name in task.direct):
        with suppress(ValueError, TypeError):
            given = columns[name]
            given = np.array(given.tolist()) if given.dtype == object else given
            direct[name] = given.astype(float, casting="same_kind")
    if any("." in name for name in columns.keys() - direct):  # A body's values act together.
        direct = {}
    rest = {k: v for k, v in columns.items() if k not in direct}
    groups, batches = defaultdict[str, list[int]](list), defaultdict[Any, list[Starts]](list)
    for k in range(len(members) if rest else 0):
        groups[repr(point_of(rest, k))].append(k)
    for rows in map(np.array, groups.values()) if rest else [np.arange(len(members))]:
        own = {name: column[rows] for name, column in direct.items()}
        for batch in _starts(task, point_of(rest, rows[0]), own, members[rows]):
            if batch.sim.runs_together:
                batches[type(batch.sim)].append(batch)
            yield 0.0
    for kind, some in batches.items():
        yield from kind.run_together(task, some, finish)
