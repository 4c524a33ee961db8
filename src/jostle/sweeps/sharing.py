"""Runs the members of a sweep or an ensemble: in chunks where it can, and the rest one by one."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from jostle.core import ensembles, pool, progress
from jostle.core.ensembles import Columns, Finish, Outcome, Task, point_of
from jostle.core.errors import SimulationError
from jostle.core.validation import Integers
from jostle.sweeps import points, runners
from jostle.sweeps.results import Table

_CHUNK, _SMALL_CHUNK = 8192, 256
_WORTH_PROCESSES = 3.0  # seconds of work, since each takes about one to start
_MANY_TO_MAKE = 2000


@dataclass
class Sharing:
    task: Task
    columns: Callable[[Integers], Columns]  # the varied values of those members
    table: Table
    note: Finish = lambda members, outcome: None
    scheduler: str | None = None
    workers: int | None = None

    def run(self, label: str, together: bool, isolated: bool) -> None:
        """If they aren't `isolated`, those that run alone begin in this process."""
        with progress.bar(label, len(self.table.waiting())) as self._bar:
            if together:
                self._in_chunks()
            self._one_by_one(isolated)
        if len(self.table.waiting()):
            raise SimulationError("It stopped early. Run it again to go on.")

    def _finish(self, members: Any, outcome: Outcome) -> None:
        self.table.add(members, outcome)
        self.note(members, outcome)
        self._bar.update(np.size(members))

    def _elsewhere(self, work: runners.Work, job: runners.Job, keys: Any) -> runners.Results:
        if self.scheduler:
            return runners.on_cluster(work, self.task, job, keys, self.scheduler)
        return runners.here(work, self.task, job, keys, self.workers or pool.threads())

    def _in_chunks(self) -> None:
        waiting = self.table.waiting()
        made = len(waiting) * bool(self.columns(waiting[:1]).keys() - self.task.direct)
        shared = self.scheduler or (made > _MANY_TO_MAKE and (self.workers or pool.threads()) > 1)
        size = int(np.clip(len(waiting) // 64, _SMALL_CHUNK, _CHUNK)) if shared else _CHUNK
        chunks = [waiting[k : k + size] for k in range(0, len(waiting), size)]
        if shared:
            keys = range(len(chunks))
            running = self._elsewhere(
                points.run_chunk, lambda k: (self.columns(chunks[k]), chunks[k]), keys
            )
            with closing(running):
                for _, found in running:
                    for each in () if isinstance(found, Outcome) else found:
                        self._finish(*each)
            return
        for chunk in chunks:
            before, left = self._bar.n, self.table.left
            for done in ensembles.together(self.task, self.columns(chunk), chunk, self._finish):
                self._bar.update(max(before + done - self._bar.n, 0))
                self._bar.n = min(self._bar.n, before + len(chunk))
            self._bar.n = before + left - self.table.left

    def _one_by_one(self, isolated: bool) -> None:
        def point(k: int) -> dict[str, Any]:
            return point_of(self.columns(np.array([k])), 0)

        waiting, began, count = self.table.waiting(), time.monotonic(), 0
        while count < len(waiting) and not (isolated or self.scheduler):
            spent = time.monotonic() - began
            if count > 2 and spent > 0.3 and spent * (len(waiting) / count - 1) > _WORTH_PROCESSES:
                break
            k, count = int(waiting[count]), count + 1
            self._finish(k, points.run_point(self.task, point(k)))
        if count < len(waiting):
            with closing(
                self._elsewhere(points.run_point, point, waiting[count:].tolist())
            ) as running:
                for each in running:
                    self._finish(*each)
