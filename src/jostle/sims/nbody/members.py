"""Bodies as one of many: values by name, ensembles, and measures of chaos."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from jostle.core.errors import InputError, SimulationError
from jostle.core.simulation import Columns
from jostle.core.validation import span
from jostle.sims.nbody.ensembles import variations
from jostle.sims.nbody.own_physics import WithOwnPhysics

if TYPE_CHECKING:
    from jostle.core.ensembles import Finish, Starts, Task


class WithEnsembles(WithOwnPhysics):
    __slots__ = ()

    def adjust(self, values: Mapping[str, Any]) -> None:
        """Also a body's own values and elements, such as ``"Mars.mass"``."""
        own = [k for k in values if variations.of_bodies(self, k)]
        changed = self.copy()
        super(WithEnsembles, changed).adjust({k: v for k, v in values.items() if k not in own})
        if own:
            old, new = (
                variations.varied(changed, {k: [values[k]] for k in each}, 1) for each in ([], own)
            )
            arrays = {k: new[k][0] for k in new if not np.array_equal(old[k], new[k])}
            changed.edit(np.arange(len(self.mass)), **arrays)
        self.become(changed)

    @property
    def runs_together(self) -> bool:
        from jostle.sims.nbody.ensembles import tables

        return tables.suits(self)

    def as_arrays(self, names: Iterable[str]) -> frozenset[str]:
        from jostle.sims.nbody.ensembles import tables

        numbers, names = {*tables.numbers(self.parameters)}, [*names]
        if any(name.rpartition(".")[2] in variations.ELEMENTS for name in names if "." in name):
            numbers -= {"G", "k_e"}  # They change the elements that are to stay.
        return frozenset(
            k for k in names if variations.of_bodies(self, k) or {k, f"{k}[0]"} & numbers
        )

    def setup_for_members(self) -> frozenset[str]:
        whole = self.origin and self.origin.preset.starts and not (self.origin.edited or self.time)
        return frozenset(k for k, v in (self.setup if whole else ()) if type(v) is float)

    def for_members(self, values: Columns, count: int) -> Columns:
        own = {k: v for k, v in values.items() if not self.as_arrays([k])}
        if own and self.origin and self.origin.preset.starts:
            for end in (np.min, np.max):
                self.setup.changed({k: end(v) for k, v in own.items()})
            setup = {k: np.broadcast_to(own.get(k, v), count) for k, v in self.setup}
            rest = {k: v for k, v in values.items() if k not in own}
            values = self.origin.preset.starts(SimpleNamespace(**setup)) | rest
        variations.varied(self, values, count)
        return values

    @classmethod
    def run_together(cls, task: Task, batches: Sequence[Starts], finish: Finish) -> Iterator[float]:
        from jostle.sims.nbody.ensembles import running

        return running.run(task, batches, finish)

    @property
    def of_a_run(self) -> Mapping[str, Callable[[Any, float], Iterator[float]]]:
        from jostle.sims.nbody.analysis import chaos

        return {"megno": chaos.megno}

    def lyapunov(self, duration: float) -> float:
        """The largest Lyapunov exponent, from a run of `duration` that leaves this one as it is."""
        from jostle.sims.nbody.analysis.chaos import lyapunov

        return lyapunov(self, span(duration, "duration", allow_zero=False))

    def megno(self, duration: float) -> float:
        """The mean exponential growth of nearby orbits: 2 for regular ones, and λt/2 in chaos."""
        from jostle.core import ensembles

        if self.fixed.all():
            raise InputError("It has no body that moves.")
        end, found = self.time + span(duration, "duration", allow_zero=False), []
        (plain := self.copy()).view = type(self.view)()
        task = ensembles.Task(lambda _: plain.copy(), end, measure={"own": "megno"})
        for _ in ensembles.together(
            task, {}, np.zeros(1, np.int64), lambda _, each: found.append(each)
        ):
            pass
        outcome = found[0] if found else ensembles.completed(ensembles.alone(task, {}))
        if "own" not in outcome.values:
            raise SimulationError(outcome.error or "Bodies merged, so it has no MEGNO.")
        return float(np.ravel(outcome.values["own"])[0])
