"""One point of a sweep, as a worker runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jostle.core.errors import InputError, SimulationError, warnings_to
from jostle.core.simulation import AnySimulation


@dataclass(frozen=True)
class Task:
    make: partial[AnySimulation]
    fixed: Mapping[str, Any]
    until: float


@dataclass(frozen=True)
class Outcome:
    values: dict[str, float] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)  # the name and the unit of each
    error: str = ""


def call_with(
    function: Callable[..., AnySimulation], parameters: Mapping[str, Any]
) -> AnySimulation:
    return function(**parameters)


def run_point(task: Task, point: Mapping[str, Any]) -> Outcome:
    try:
        with warnings_to(lambda warning: None):  # The caller has heard them once.
            sim = task.make({**task.fixed, **point})
        sim.advance_to(task.until)
        values, declared = sim.measure(), sim.measurements
        return Outcome(
            values, {k: [declared[k].label, sim.units.label(declared[k].unit)] for k in values}
        )
    except (InputError, SimulationError) as error:
        return Outcome(error=str(error))
    except Exception as error:
        return Outcome(error=f"{type(error).__name__}: {error}")
