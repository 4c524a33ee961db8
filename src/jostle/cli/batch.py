"""``jostle run``: a run with a progress bar, checkpoints and a summary."""

import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from jostle import files
from jostle.cli.opening import opened
from jostle.core.charts import Conserved
from jostle.core.compiled import on_compile
from jostle.core.errors import InputError, SimulationError
from jostle.core.recording import sample_times
from jostle.core.simulation import AnySimulation
from jostle.core.validation import span
from jostle.files.atomic import check_writable
from jostle.files.table import write_columns

CHECKPOINT_SECONDS = 30.0
_BYTES_FOR_A_VALUE = 100  # as a Python float, and then as text


@dataclass(frozen=True)
class Job:
    source: str
    parameters: dict[str, str]
    until: float
    every: float | None
    outputs: list[Path]
    measurements: Path | None

    @property
    def states(self) -> list[Path]:
        return [path for path in self.outputs if path.suffix.lower() == ".npz"]

    @property
    def written(self) -> list[Path]:
        return [*self.outputs, *([self.measurements] if self.measurements else [])]

    def check(self) -> None:
        span(self.until, "--until")
        if self.every is not None:
            span(self.every, "--every", allow_zero=False)
        for path in self.outputs:
            files.writer(path)
        if self.measurements and self.measurements.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"Can't write {self.measurements}: its name must end in .csv or .tsv.")
        source, seen = Path(self.source), set()
        for path in self.written:
            check_writable(path)
            if path.resolve() in seen:
                raise InputError(f"{path} is named twice as an output.")
            seen.add(path.resolve())
            # A saved state may go on in place, but a user's table holds what no output does.
            if (
                path not in self.states
                and path.exists()
                and source.exists()
                and path.samefile(source)
            ):
                raise InputError(f"Writing {path} would overwrite the source. Choose another name.")


class _Run:
    def __init__(self, job: Job, sim: AnySimulation, progress: Progress) -> None:
        self.job, self.sim, self.progress = job, sim, progress
        self.start = sim.time
        self.task = progress.add_task("", total=job.until - self.start)
        self.rows: list[dict[str, float]] = []
        self.checkpointed = time.monotonic()

    def go(self) -> None:
        job, sim = self.job, self.sim
        if job.measurements:
            every = job.every or (job.until - self.start) / 100 or 1.0
            size = _BYTES_FOR_A_VALUE * (len(sim.measurements) + 1)
            for moment in sample_times(self.start, job.until, every, size):
                sim.advance_to(moment, pause=self.tend)
                self.rows.append({"time": sim.time, **sim.measure()})
                self.tend()
        sim.advance_to(job.until, pause=self.tend)

    def tend(self) -> bool:
        """Between steps: move the bar, and save when it is due."""
        now = self.sim.time
        self.progress.update(self.task, completed=now - self.start, description=f"time {now:.5g}")
        if time.monotonic() - self.checkpointed >= CHECKPOINT_SECONDS:
            self.checkpointed = time.monotonic()
            self.write(self.job.states)
        return False

    def write(self, outputs: list[Path], *, with_measurements: bool = False) -> None:
        # States first, so that one is kept whatever becomes of the others.
        for path in sorted(outputs, key=lambda path: path not in self.job.states):
            self.sim.save(path)
        if with_measurements and self.job.measurements and self.rows:
            names = dict.fromkeys(name for row in self.rows for name in row)
            dimensions = {name: declared.unit for name, declared in self.sim.measurements.items()}
            units = self.sim.units.declared({"time": "{time}", **dimensions})
            columns = {name: np.array([row.get(name) for row in self.rows]) for name in names}
            write_columns(columns, units, self.job.measurements)


def run_job(job: Job) -> None:
    job.check()
    sim = opened(job.source, job.parameters)
    if job.until < sim.time:
        raise InputError(
            f"{job.source} is already at time {sim.time:g}, past --until {job.until:g}."
        )
    for path in job.outputs:
        if path.suffix.lower() == ".wav" and not sim.audible:
            raise InputError(f"Can't write {path}: {job.source} makes no sound.")
    existing = [path for path in job.written if path.exists()]
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    console, began = Console(stderr=True, markup=False, highlight=False), time.monotonic()
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    progress = Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    run = _Run(job, sim, progress)

    def say_compiling(active: bool) -> None:
        progress.update(run.task, description="compiling (first run only)" if active else "")

    try:
        with progress, on_compile(say_compiling):
            first, conserved = sim.measure(), sim.conserved()
            run.go()
    except KeyboardInterrupt:
        # A second Ctrl-C would only lose the state that the first asked to keep.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        run.write(job.states, with_measurements=True)
        kept = f" To go on: jostle run {job.states[0]} --until {job.until:g}" if job.states else ""
        console.print(f"Stopped at time {sim.time:g}.{kept}", soft_wrap=True)
        raise
    except SimulationError as error:
        # The last good state can't go on, so it must not replace a file that could.
        new = [path for path in job.states if path not in existing]
        run.write(new, with_measurements=job.measurements not in existing)
        kept = f" The last good state is in {new[0]}." if new else ""
        raise SimulationError(f"{error}{kept}") from None
    run.write(job.outputs, with_measurements=True)
    _summarise(job, sim, first, conserved, time.monotonic() - began)


def _summarise(
    job: Job, sim: AnySimulation, first: dict[str, float], before: Conserved | None, seconds: float
) -> None:
    print(f"{job.source}: reached time {sim.time:g} at step {sim.steps:,}, in {seconds:.2f} s")
    print(f"  {'':26}{'start':>16}{'end':>16}")
    for name, value in sim.measure().items():
        start = f"{first[name]:.8g}" if name in first else ""
        print(f"  {name:26}{start:>16}{value:16.8g}")
    after = sim.conserved()
    if before and after:
        print(f"{after.label} drift: {after.drift_from(before):.1e}")
    for path in job.written:
        print(f"Wrote {path}")
