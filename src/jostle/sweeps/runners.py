"""Gives out a sweep's points, and yields their outcomes as they come."""

import os
from collections import deque
from collections.abc import Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from importlib import metadata
from itertools import islice
from typing import Any

import loky

from jostle.core import pool
from jostle.core.errors import InputError, SimulationError, warn
from jostle.core.extras import need
from jostle.core.processes import end_with
from jostle.sweeps.points import Outcome, Task, run_point

Points = Mapping[int, Mapping[str, Any]]
Outcomes = Generator[tuple[int, Outcome], None, None]
_DIED = Outcome(error="Its process died, perhaps for want of memory.")
_MOST_SUBMITTED = 5000


def _in_processes(
    task: Task, points: Points, waiting: deque[int], workers: int
) -> Generator[tuple[int, Outcome], None, list[int]]:
    """If a process dies, this stops, and returns the points that were running."""
    # Unlike multiprocessing's, these need no __main__ guard in a script, and work in a notebook.
    threads = {"JOSTLE_THREADS": str(max(pool.threads() // workers, 1))}
    processes = loky.ProcessPoolExecutor(
        workers, initializer=end_with, initargs=(os.getpid(),), env=threads
    )
    running: dict[Future[Outcome], int] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                future = processes.submit(run_point, task, points[waiting[0]])
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcome = future.result()
                yield running.pop(future), outcome
    except loky.BrokenProcessPool:
        return list(running.values())
    finally:
        processes.shutdown(kill_workers=True)
    return []


def here(task: Task, points: Points, workers: int) -> Outcomes:
    waiting, workers = deque(points), min(workers, len(points))
    while waiting and workers == 1:
        k = waiting.popleft()
        yield k, run_point(task, points[k])
    while waiting:
        for suspect in (yield from _in_processes(task, points, waiting, workers)):
            if (yield from _in_processes(task, points, deque([suspect]), 1)):
                yield suspect, _DIED


def _itself(task: Task) -> Task:
    return task


def _on_a_worker(task: Task, point: Mapping[str, Any], version: str) -> Outcome:
    if (theirs := metadata.version("jostle")) != version:
        return Outcome(error=f"Its worker has jostle {theirs}, and this is {version}.")
    return run_point(task, point)


def on_cluster(task: Task, points: Points, scheduler: str) -> Outcomes:
    distributed = need("distributed", "cluster", "A sweep on a cluster")
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        if not client.nthreads():
            warn(f"The scheduler has no workers yet. Start one with: dask worker {scheduler}")
        # As a task's result, the source is sent once, and is made again if its worker is lost.
        shared, version = client.submit(_itself, task, pure=False), metadata.version("jostle")
        waiting, running = iter(points), {}
        finishing = distributed.as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for k in islice(waiting, count):
                future = client.submit(_on_a_worker, shared, points[k], version, pure=False)
                running[future] = k
                finishing.add(future)

        submit(_MOST_SUBMITTED)
        for future in finishing:
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = _DIED
            except (CancelledError, OSError):
                raise SimulationError(
                    "The scheduler has gone. Run the sweep again to go on."
                ) from None
            except Exception as error:
                outcome = Outcome(error=f"Its worker failed with {type(error).__name__}: {error}")
            yield running.pop(future), outcome
            submit(1)
