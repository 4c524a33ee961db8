"""Sorts members into groups, steps each on every core, and reads their ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from jostle.core import pool
from jostle.core.ensembles import Finish, Outcome, Starts, Task
from jostle.core.errors import InputError, warnings_to
from jostle.core.validation import Flags, Floats, Integers, in_3d
from jostle.numerics import member_steps
from jostle.numerics.member_steps import HAPPENED, LEFT, RUNNING, STATUS
from jostle.sims.nbody.bodies import LARGEST
from jostle.sims.nbody.ensembles import tables
from jostle.sims.nbody.ensembles.equations import Equations
from jostle.sims.nbody.forces.symbols import UnsuitedError
from jostle.sims.nbody.state import Motion

_ROUND = 3e7  # instructions between looks for Ctrl-C: about a hundredth of a second
_WIDEST, _MOST_KEPT, _ROUNDS_UNTOLD = 64, 64, 30
_known: dict[Any, Equations | None] = {}


def rounds(equations: Equations, members: Floats, until: float, accuracy: float) -> Iterator[float]:
    """Steps them to their ends. After each brief round, it gives how many's worth is done."""
    s = equations.system
    cost = 17 * (s.forces.shape[1] + 12 * s.size) + len(s.survey) + 300
    goal = until, accuracy, _ROUND / cost
    while len(running := np.flatnonzero(members[:, STATUS] == RUNNING)):
        count = min(pool.threads(), len(running) // 4 + 1)
        tiles = [running[k::count].astype(np.int64) for k in range(count)]
        pool.each(lambda tile: member_steps.advance(s, members, tile, _WIDEST, goal), tiles)
        began, now = members[running, member_steps.BEGAN], members[running, s.live]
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
            found = Equations(
                sim, settled, event, measure, "megno" in task.wants(sim), task.accuracy
            )
        except UnsuitedError:
            found = None
        for old in [*_known][:-_MOST_KEPT]:
            _known.pop(old, None)
        _known[key] = found
        return found
    return _known.get(key)


class _Group(NamedTuple):
    """Members that one program steps."""

    table: Floats
    numbers: Integers
    places: list[tuple[Starts, int]]

    def start(self, k: int) -> Any:
        batch, place = self.places[k]
        return batch.member(place)


def _finish(
    task: Task, equations: Equations, group: _Group, members: Floats, ended: Flags, finish: Finish
) -> Iterator[None]:
    sim, collisions = equations.sim, equations.sim.state.collisions
    found, doubt, megno, x, v = equations.results(group.table, members, collisions)
    time, happened = members[:, equations.system.live], members[:, STATUS] == HAPPENED
    ended = ended & (abs(np.hstack([x, v])) < LARGEST).all(axis=(1, 2))
    values = dict(zip(equations.names, found, strict=True))
    values["collisions"] = np.full(len(time), float(collisions))
    values = {k: values[k] for k in (*sim.measurements, *values) if k in values}
    if task.timed(sim):
        values |= {"time": time, "happened": happened.astype(float)}
    values |= {k: a for k, a in (("position", x), ("velocity", v)) if k in task.arrays}

    def measured(k: int) -> Outcome:
        own = (first := group.start(k)).copy()
        motion, lost = Motion(in_3d(x[k]).copy(), in_3d(v[k]).copy()), values["dissipated"][k]
        state = replace(own.state, motion=motion, time=time[k], dissipated=lost, history=None)
        own._commit(own.parameters, state)
        return task.outcome(own, first, bool(happened[k]), {"megno": megno[k]})

    plain = ended & (doubt == 0) & (not any(map(callable, (task.measure or {}).values())))
    if plain.any():
        finish(group.numbers[plain], Outcome.of({k: a[plain] for k, a in values.items()}, sim))
    for k in np.flatnonzero(ended & ~plain).tolist():
        finish(int(group.numbers[k]), Outcome.tried(partial(measured, k)))
        yield None


def _groups(task: Task, batches: Sequence[Starts]) -> Iterator[tuple[Equations, _Group]]:
    kinds = defaultdict[Any, list[Any]](list)
    for batch in cast(Any, batches):
        asked = repr((task.formulas(batch.sim), task.accuracy, batch.sim.state.collisions))
        kinds[tables.structure(batch.sim), asked].append(batch)
    for kind, some in kinds.items():
        table = np.vstack([tables.rows(each.sim, each.values, len(each.members)) for each in some])
        numbers = np.concatenate([each.members for each in some])
        places = [(each, k) for each in some for k in range(len(each.members))]
        for name, rows, settled in tables.alike(some[0].sim, table):
            group = _Group(table[rows], numbers[rows], [places[k] for k in rows.tolist()])
            candidates = (partial(group.start, k) for k in range(len(rows)))
            if equations := _equations(task, (kind, name), settled, candidates):
                yield equations, group


def run(task: Task, batches: Sequence[Starts], finish: Finish) -> Iterator[float]:
    """As `Simulation.run_together`."""
    done = 0.0
    for equations, group in _groups(task, batches):
        members = equations.members(group.table, task.until, equations.sim.state.collisions)
        status = members[:, STATUS]
        status[members[:, equations.system.live] > task.until] = LEFT
        for _ in range(task.events):
            status[status == HAPPENED] = RUNNING
            if not (going := status == RUNNING).any():
                break
            # Those that have ended are handed in as it goes, since Ctrl-C may come first.
            for turn, part in enumerate(rounds(equations, members, task.until, task.accuracy), 1):
                yield done + part
                ended = going & (status != RUNNING)
                if ended.any() and (turn % _ROUNDS_UNTOLD == 0 or not (going ^ ended).any()):
                    going &= ~ended
                    ended &= status != LEFT
                    for _ in _finish(task, equations, group, members, ended, finish):
                        yield done + part
        done += len(members)
