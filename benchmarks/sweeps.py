"""32 gas runs of about a second each, on one worker and on two."""

import time
from collections.abc import Iterator

import distributed

import jostle
from benchmarks.timing import Ratio


def rows() -> Iterator[object]:
    gas = jostle.preset("gas/maxwell")
    gas.advance(1)
    began = time.perf_counter()
    gas.advance(100)
    until = 100 / (time.perf_counter() - began)

    def seconds(**where: object) -> float:
        began = time.perf_counter()
        jostle.sweep("gas/maxwell", {"seed": range(32)}, until, **where)
        return time.perf_counter() - began

    def on_dask(workers: int) -> float:
        local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with distributed.LocalCluster(n_workers=workers, **local) as cluster:
            return seconds(scheduler=cluster.scheduler_address)

    for label, run in (
        ("On this machine", lambda count: seconds(workers=count)),
        ("On Dask", on_dask),
    ):
        one, two = run(1), run(2)
        yield f"{label}: {one:.1f} s on one worker, {two:.1f} s on two"
        yield Ratio("speed on two over that on one", one / two, at_least=1.7)
