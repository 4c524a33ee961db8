"""``jostle run``: a run with a progress bar, checkpoints and a summary."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jostle.cli.opening import opened, say_compiling
from jostle.cli.outputs import check_outputs
from jostle.core.compiled import on_compile
from jostle.core.errors import InputError, SimulationError
from jostle.core.progress import progress
from jostle.core.quantities import Conserved
from jostle.core.recording import sample_times
from jostle.core.simulation import AnySimulation
from jostle.core.validation import span
from jostle.files import formats
from jostle.files.atomic import replacing
from jostle.files.films import Cue, follow, open_film, staged
from jostle.files.rows import titled
from jostle.render.look import Look

CHECKPOINT_SECONDS = 30.0
_MEASUREMENTS = (".csv", ".tsv", ".xlsx", ".png")
_BYTES_FOR_A_VALUE = 100  # as a Python float, and then as text


@dataclass(frozen=True)
class Job:
    source: str
    parameters: dict[str, str]
    until: float
    every: float | None
    outputs: list[Path]
    measurements: Path | None
    look: dict[str, str]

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
            formats.to_write(path)
        if self.measurements and self.measurements.suffix.lower() not in _MEASUREMENTS:
            raise InputError(
                f"Can't write {self.measurements}: "
                f"its name must end in one of {', '.join(_MEASUREMENTS)}."
            )
        check_outputs(self.written, self.source)


class _Runner:
    move_bar: Callable[[], bool]

    def __init__(self, job: Job, sim: AnySimulation) -> None:
        self.job, self.sim, self.start = job, sim, sim.time
        self.rows: list[dict[str, float]] = []
        self.checkpointed = time.monotonic()
        holds = {path: formats.to_write(path, sim).holds for path in job.outputs}
        self.finals = [path for path in holds if holds[path] == "state"]
        self.films = [path for path in holds if holds[path] != "state"]
        self.look = Look.of({k: v for k, v in job.look.items() if k in Look.model_fields})
        drawn = any(holds[path] != "trajectory" for path in self.films)
        self.stage = staged(sim, job.look, job.until if drawn else None)[0] if self.films else None
        if self.stage and not drawn:
            self.stage.display = None  # It needs no trails.

    def go(self, files: ExitStack) -> None:
        job, sim, stage = self.job, self.sim, self.stage
        cues: list[Cue] = [(np.array([job.until]), lambda: None)]
        if stage:
            cues += [
                open_film(files, stage, self.look, p, job.until, job.every) for p in self.films
            ]
        if job.measurements:
            every = job.every or (job.until - self.start) / 100 or 1.0
            size = _BYTES_FOR_A_VALUE * (len(sim.measurements) + 1)
            times = sample_times(self.start, job.until, every, size)
            cues.append((times, lambda: self.rows.append({"time": sim.time, **sim.measure()})))
        follow(cues, self.advance_to)

    def advance_to(self, moment: float) -> None:
        if self.stage:
            self.stage.advance_to(moment, on_batch=self.on_batch)
        self.sim.advance_to(moment, pause=self.on_batch)
        self.on_batch()

    def on_batch(self) -> bool:
        """Between steps: move the bar, and save when it is due."""
        self.move_bar()
        if time.monotonic() - self.checkpointed >= CHECKPOINT_SECONDS:
            self.checkpointed = time.monotonic()
            self.write(self.job.states)
        return False

    def write(self, outputs: list[Path], *, with_measurements: bool = False) -> None:
        # States first, so that one is kept whatever becomes of the others.
        for path in sorted(outputs, key=lambda path: path not in self.job.states):
            self.sim.save(path)
        if with_measurements and self.job.measurements and self.rows:
            self.write_measurements(self.job.measurements)

    def write_measurements(self, path: Path) -> None:
        names, sim = dict.fromkeys(name for row in self.rows for name in row), self.sim
        columns = {name: np.array([row.get(name) for row in self.rows]) for name in names}
        dimensions = {"time": "{time}", **{k: m.unit for k, m in sim.measurements.items()}}
        if path.suffix.lower() != ".png":
            formats.to_write(path).code.write_columns(
                titled(columns, sim.units.declared(dimensions)), path
            )
            return
        from jostle.render.plots import Series, charts

        times, panels = columns.pop("time"), {}
        for name, values in columns.items():
            title = f"{sim.measurements[name].label} ({sim.units.label(dimensions[name])})"
            panels[title.removesuffix(" ()")] = [Series(times, values.astype(float))]
        content = charts(panels, f"Time ({sim.units.time})", self.look)
        with replacing(path) as file:
            file.write(content)


def run_job(job: Job) -> None:
    job.check()
    sim = opened(job.source, job.parameters)
    if job.until < sim.time:
        raise InputError(
            f"{job.source} is already at time {sim.time:g}, past --until {job.until:g}."
        )
    existing = [path for path in job.written if path.exists()]
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    run, began = _Runner(job, sim), time.monotonic()
    try:
        bar = progress("Running", sim, job.until, brief=True)
        with bar as run.move_bar, on_compile(say_compiling), ExitStack() as files:
            first, conserved = sim.measure(), sim.conserved()
            try:
                run.go(files)
            except (KeyboardInterrupt, SimulationError):
                if not set(run.films) & set(existing):
                    files.close()  # The frames so far are kept, but never in place of a whole film.
                raise
    except KeyboardInterrupt:
        # A second Ctrl-C would only lose the state that the first asked to keep.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        run.write(job.states, with_measurements=True)
        kept = f" To go on: jostle run {job.states[0]} --until {job.until:g}" if job.states else ""
        print(f"Stopped at time {sim.time:g}.{kept}", file=sys.stderr)
        raise
    except SimulationError as error:
        # The last good state can't go on, so it must not replace a file that could.
        new = [path for path in job.states if path not in existing]
        run.write(new, with_measurements=job.measurements not in existing)
        kept = f" The last good state is in {new[0]}." if new else ""
        raise SimulationError(f"{error}{kept}") from None
    run.write(run.finals, with_measurements=True)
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
    if before and after and after.tested:
        print(f"{after.label} drift: {after.drift_from(before):.1e}")
    for path in job.written:
        print(f"Wrote {path}")
