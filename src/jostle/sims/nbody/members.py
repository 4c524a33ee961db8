"""Bodies as one of many: values by name, ensembles, and measures of chaos."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from jostle.core.errors import InputError, SimulationError
from jostle.core.simulation import Columns
from jostle.core.validation import span
from jostle.sims.nbody.own_physics import WithOwnPhysics
from jostle.sims.nbody.setup import variations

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
            given = {k: [values[k]] for k in own} | {k: getattr(changed.parameters, k) for k in ("G", "k_e")}
            old, new = (variations.varied(self, each, 1) for each in ({}, given))
            arrays = {k: new[k][0] for k in new if not np.array_equal(old[k], new[k])}
            changed.edit(np.arange(len(self.mass)), **arrays)
        self.become(changed)

    @property
    def runs_together(self) -> bool:
        from jostle.sims.nbody.ensembles import tables

        return tables.suits(self)

    def takes_arrays(self, name: str) -> bool:
        from jostle.sims.nbody.ensembles import tables

        numbers = tables.numbers(self.parameters)
        return variations.of_bodies(self, name) or name in numbers or f"{name}[0]" in numbers

    def setup_for_members(self) -> frozenset[str]:
        whole = self.origin and self.origin.preset.starts and not (self.origin.edited or self.time)
        return frozenset(k for k, v in (self.setup if whole else ()) if type(v) is float)

    def for_members(self, values: Columns, count: int) -> Columns:
        own = {k: v for k, v in values.items() if not self.takes_arrays(k)}
        if own and self.origin and self.origin.preset.starts:
            setup = {k: np.broadcast_to(own.get(k, v), count) for k, v in self.setup}
            rest = {k: v for k, v in values.items() if k not in own}
            values = self.origin.preset.starts(SimpleNamespace(**setup)) | rest
        variations.varied(self, values, count)
        return values

    @classmethod
    def run_together(cls, task: Task, batches: Sequence[Starts], finish: Finish) -> Iterator[float]:
        from jostle.sims.nbody import ensembles

        return ensembles.run(task, batches, finish)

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
        for _ in ensembles.together(task, {}, np.zeros(1, np.int64), lambda _, each: found.append(each)):
            pass
        outcome = found[0] if found else ensembles.completed(ensembles.alone(task, {}))
        if "own" not in outcome.values:
            raise SimulationError(outcome.error or "Bodies merged, so it has no MEGNO.")
        return float(np.ravel(outcome.values["own"])[0])
