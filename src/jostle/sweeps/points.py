"""How a sweep makes each point, and the jobs that a worker is given."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from jostle.core import ensembles
from jostle.core.ensembles import Columns, Outcome, Task
from jostle.core.errors import InputError, warnings_to
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Integers
from jostle.files.recipes import same_state


def call_with(
    function: Callable[..., AnySimulation], parameters: Mapping[str, Any]
) -> AnySimulation:
    return function(**parameters)


def is_a_part(name: str) -> bool:
    return "." in name or "[" in name


@dataclass(frozen=True)
class Maker:
    source: partial[AnySimulation]
    fixed: Mapping[str, Any]

    def __call__(self, point: Mapping[str, Any]) -> AnySimulation:
        values = {**self.fixed, **point}
        sim = self.source({k: v for k, v in values.items() if not is_a_part(k)})
        if parts := {sim.by_id(k) if "." in k else k: values[k] for k in filter(is_a_part, values)}:
            (sim := sim.copy()).adjust(parts)
        return sim

    def direct(self, sim: AnySimulation, grid: Mapping[str, list[Any]]) -> set[str]:
        """As `Task` has them. `sim` is one of the points."""
        found = {k for k in sim.as_arrays(grid) if "[" in k or ("." in k and sim.by_id(k) == k)}
        if self.source.func is call_with:
            return found
        if not any(map(is_a_part, grid)):
            found |= sim.setup_for_members() & grid.keys()
        first = {name: values[0] for name, values in grid.items() if not is_a_part(name)}
        for name in first.keys() & sim.as_arrays(grid):
            # A file may work its start out from a parameter, as orbits are from G.
            with suppress(InputError), warnings_to(lambda text: None):
                (changed := self(first)).set(**{name: grid[name][-1]})
                made = self(first | {name: grid[name][-1]})
                if made.parameters == changed.parameters and same_state(made, changed):
                    found.add(name)
        return found


def run_point(task: Task, point: Mapping[str, Any]) -> Outcome:
    return ensembles.completed(ensembles.alone(task, point))


def run_chunk(task: Task, chunk: tuple[Columns, Integers]) -> list[tuple[Any, Outcome]]:
    """The outcomes of those that can run together."""
    found: list[tuple[Any, Outcome]] = []
    for _ in ensembles.together(task, *chunk, lambda *each: found.append(each)):
        pass
    return found
