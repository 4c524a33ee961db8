"""Runs many copies of a small scene in vector lanes, with its forces as one formula."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.ensembles import Finish, Outcome, Starts, Task
from jostle.core.errors import InputError, warnings_to
from jostle.core.validation import Floats, Integers, in_3d
from jostle.numerics import member_steps
from jostle.numerics.member_steps import HAPPENED, LEFT, RUNNING, STATUS
from jostle.sims.nbody.ensembles import tables
from jostle.sims.nbody.ensembles.equations import Equations
from jostle.sims.nbody.forces.symbols import UnsuitedError
from jostle.sims.nbody.state import Motion

_ROUND = 3e7  # instructions between looks for Ctrl-C: about a hundredth of a second
_WIDEST, _MOST_KEPT = 64, 64
_known: dict[Any, Equations | None] = {}


def rounds(equations: Equations, members: Floats, until: float, accuracy: float) -> Iterator[float]:
    """Steps them to their ends. After each brief round, it gives how many members' worth is done."""
    s = equations.system
    cost = 17 * (len(s.steady) + 12 * s.count) + 42 * len(s.moving) + len(s.survey) + 300
    while len(running := np.flatnonzero(members[:, STATUS] == RUNNING)):
        count = min(pool.threads(), len(running) // 4 + 1)
        tiles = [running[k::count].astype(np.int64) for k in range(count)]
        goal = until, accuracy, _ROUND / cost
        pool.each(lambda tile: member_steps.advance(s, members, tile, _WIDEST, goal), tiles)  # noqa: B023
        began, now = members[running][:, [member_steps.BEGAN, s.live]].T
        shares = (now - began) / (until - began + 1e-300)
        yield len(members) - (1 - shares)[members[running, STATUS] == RUNNING].sum()


def _equations(
    task: Task, key: Any, settled: Floats, candidates: Iterator[Callable[[], Any]]
) -> Equations | None:
    """From the first member that is a valid scene."""
    for make in () if key in _known else candidates:
        try:
            with warnings_to(lambda text: None):
                sim = make()
                task.observers(sim)
        except InputError:
            continue
        event, measure = task.formulas(sim)
        try:
            if not tables.suits(sim):
                raise UnsuitedError
            found = Equations(sim, settled, event, measure, "megno" in task.wants(sim), task.accuracy)
        except UnsuitedError:
            found = None
        for old in [*_known][:-_MOST_KEPT]:
            _known.pop(old, None)
        _known[key] = found
        return found
    return _known.get(key)


def _finish(
    task: Task,
    equations: Equations,
    arrays: tuple[Floats, Floats, Integers],
    start: Callable[[int], Any],
    finish: Finish,
) -> Iterator[None]:
    table, members, numbers = arrays
    sim, collisions = equations.sim, equations.sim.state.collisions
    found, doubt, megno, x, v = equations.results(table, members, collisions)
    time, happened = members[:, equations.system.live], members[:, STATUS] == HAPPENED
    ended = (members[:, STATUS] != LEFT) & (abs(np.hstack([x, v])) < 1e100).all(axis=(1, 2))
    values = dict(zip(equations.names, found, strict=True))
    values["collisions"] = np.full(len(time), float(collisions))
    values = {k: values[k] for k in (*sim.measurements, *values) if k in values}
    if task.timed(sim):
        values |= {"time": time, "happened": happened.astype(float)}
    values |= {k: a for k, a in (("position", x), ("velocity", v)) if k in task.arrays}
    plain = ended & (doubt == 0) & (not any(map(callable, (task.measure or {}).values())))
    if plain.any():
        finish(numbers[plain], Outcome.of({k: a[plain] for k, a in values.items()}, sim))
    for k in np.flatnonzero(ended & ~plain).tolist():

        def measured(k: int = k) -> Outcome:
            own = (first := start(k)).copy()
            motion, lost = Motion(in_3d(x[k]).copy(), in_3d(v[k]).copy()), values["dissipated"][k]
            state = replace(own.state, motion=motion, time=time[k], dissipated=lost, history=None)
            own._commit(own.parameters, state)
            return task.outcome(own, first, bool(happened[k]), {"megno": megno[k]})

        finish(int(numbers[k]), Outcome.tried(measured))
        yield None


def run(task: Task, batches: Sequence[Starts], finish: Finish) -> Iterator[float]:
    """As `Simulation.run_together`."""
    kinds, done = defaultdict[Any, list[Starts]](list), 0.0
    for batch in batches:
        sim: Any = batch.sim
        asked = repr((task.formulas(sim), task.accuracy, sim.state.collisions))
        kinds[tables.structure(sim), asked].append(batch)
    for kind, some in kinds.items():
        table = np.vstack([tables.rows(each.sim, each.values, len(each.members)) for each in some])  # type: ignore[arg-type]
        numbers = np.concatenate([each.members for each in some])
        places = [(each, k) for each in some for k in range(len(each.members))]
        for name, rows, settled in tables.alike(some[0].sim, table):  # type: ignore[arg-type]

            def start(k: int, rows: Integers = rows, places: Any = places) -> Any:
                batch, place = places[rows[k]]
                return batch.member(place)

            candidates = (lambda k=k, start=start: start(k) for k in range(len(rows)))
            if not (equations := _equations(task, (kind, name), settled, candidates)):
                continue
            rows_of = table[rows]
            members = equations.members(rows_of, task.until, equations.sim.state.collisions)
            members[members[:, equations.system.live] > task.until, STATUS] = LEFT
            for part in rounds(equations, members, task.until, task.accuracy):
                yield done + part
            done += len(rows)
            for _ in _finish(task, equations, (rows_of, members, numbers[rows]), start, finish):
                yield done
