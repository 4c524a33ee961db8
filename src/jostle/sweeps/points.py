"""One point of a sweep, as a worker runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jostle.core.errors import InputError, SimulationError, warnings_to
from jostle.core.events import Watch
from jostle.core.observables import Measures, Observable
from jostle.core.quantities import Measurement
from jostle.core.simulation import AnySimulation

_OF_AN_EVENT = {
    "time": Measurement("Time", "{time}"),
    "happened": Measurement("The event happened"),
}


@dataclass(frozen=True)
class Task:
    make: partial[AnySimulation]
    fixed: Mapping[str, Any]
    until: float
    event: Observable | None = None
    measure: Mapping[str, Observable] | None = None


@dataclass(frozen=True)
class Outcome:
    values: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)  # the name and the unit of each
    error: str = ""


def call_with(
    function: Callable[..., AnySimulation], parameters: Mapping[str, Any]
) -> AnySimulation:
    return function(**parameters)


def observers(task: Task, sim: AnySimulation) -> tuple[Measures, Watch | None]:
    """The task's, or else those that the source brings."""
    event = sim.view.event if task.event is None else task.event
    return Measures(task.measure, sim), Watch(
        event, sim, stored=task.event is None
    ) if event else None


def run_point(task: Task, point: Mapping[str, Any]) -> Outcome:
    try:
        with warnings_to(lambda warning: None):  # The caller has heard them once.
            sim = task.make({**task.fixed, **point})
        own, watch = observers(task, sim)
        if watch and task.until >= sim.time:
            watch.advance_to(sim, task.until)
        else:
            sim.advance_to(task.until)
        values = (
            sim.measure()
            | own(sim)
            | ({"time": sim.time, "happened": float(watch.happened)} if watch else {})
        )
        declared = {
            k: _OF_AN_EVENT.get(k) or sim.measurements.get(k, Measurement(k)) for k in values
        }
        return Outcome(values, {k: [m.label, sim.units.label(m.unit)] for k, m in declared.items()})
    except (InputError, SimulationError) as error:
        return Outcome(error=str(error))
    except Exception as error:
        return Outcome(error=f"{type(error).__name__}: {error}")
