"""Gives out jobs, and yields their results as they come. One that is lost has an `Outcome`."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from importlib import metadata
from itertools import islice
from typing import Any

import loky

from jostle.core import pool
from jostle.core.ensembles import Outcome, Task
from jostle.core.errors import InputError, SimulationError, warn
from jostle.core.extras import need
from jostle.core.processes import end_with

Work = Callable[[Task, Any], Any]
Job = Callable[[int], Any]  # what the work takes, by its key
Results = Generator[tuple[int, Any], None, None]
_DIED = Outcome(error="Its process died, perhaps for want of memory.")
_MOST_SUBMITTED = 1000


def _in_processes(
    work: Work, task: Task, job: Job, waiting: deque[int], workers: int
) -> Generator[tuple[int, Any], None, list[int]]:
    """If a process dies, this stops, and returns the jobs that were running."""
    # Unlike multiprocessing's, these need no __main__ guard in a script, and work in a notebook.
    threads = {"JOSTLE_THREADS": str(max(pool.threads() // workers, 1))}
    processes = loky.ProcessPoolExecutor(
        workers, initializer=end_with, initargs=(os.getpid(),), env=threads
    )
    running: dict[Future[Any], int] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                future = processes.submit(work, task, job(waiting[0]))
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcome = future.result()
                yield running.pop(future), outcome
    except loky.BrokenProcessPool:
        return list(running.values())
    finally:
        processes.shutdown(kill_workers=True)
    return []


def here(work: Work, task: Task, job: Job, keys: Sequence[int], workers: int) -> Results:
    waiting, workers = deque(keys), min(workers, len(keys))
    while waiting and workers == 1:
        k = waiting.popleft()
        yield k, work(task, job(k))
    while waiting:
        for suspect in (yield from _in_processes(work, task, job, waiting, workers)):
            if (yield from _in_processes(work, task, job, deque([suspect]), 1)):
                yield suspect, _DIED


def _itself(task: Task) -> Task:
    return task


def _on_a_worker(work: Work, task: Task, given: Any, version: str) -> Any:
    if (theirs := metadata.version("jostle")) != version:
        return Outcome(error=f"Its worker has jostle {theirs}, and this is {version}.")
    return work(task, given)


def on_cluster(work: Work, task: Task, job: Job, keys: Sequence[int], scheduler: str) -> Results:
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
        waiting, running = iter(keys), {}
        finishing = distributed.as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for k in islice(waiting, count):
                future = client.submit(_on_a_worker, work, shared, job(k), version, pure=False)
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
