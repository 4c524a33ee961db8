"""``jostle run``: a run with a progress bar, checkpoints and a summary."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from jostle.cli import resuming
from jostle.cli.checkpoints import Checkpoint, Progress
from jostle.cli.job import Job
from jostle.cli.opening import opened, say_compiling
from jostle.cli.outputs import Report
from jostle.cli.stopping import Stopper
from jostle.cli.tracks import ReelTrack, Track, TrackError
from jostle.core.errors import InputError, SimulationError
from jostle.core.events import Watch
from jostle.core.kernels.store import on_compile
from jostle.core.observables import Measures
from jostle.core.progress import progress
from jostle.core.quantities import Conserved
from jostle.core.simulation import AnySimulation
from jostle.files import formats, recipes
from jostle.files.atomic import clear_scratch
from jostle.files.roaming import RoamingStage
from jostle.render.look import Look
from jostle.view.stage import AnyStage

CHECKPOINT_SECONDS = 30.0


class _Runner:
    move_bar: Callable[[], bool]

    def __init__(self, job: Job, source: AnySimulation) -> None:
        self.job, self.report = job, Report()
        self.holds = {path: formats.to_write(path, source).holds for path in job.outputs}
        self.existing = [path for path in job.written if path.exists()]
        self.sim, earlier, self.fingerprint = resuming.starting_point(job, source)
        self.look = Look.of({k: v for k, v in job.look.items() if k in Look.model_fields})
        self.stage: AnyStage | None = None
        self.reels: list[ReelTrack] = []
        if set(self.holds.values()) - {"state"}:
            self.stage = resuming.stage_for(job, self.sim, earlier)
            self.reels = resuming.reel_tracks(job, self.stage, self.look, earlier)
        self.measured = resuming.measurement_track(job, self.sim, earlier)
        self.tracks: list[Track] = [*self.reels, *filter(None, [self.measured])]
        self.marked, self.checkpointed = self.sim.copy(), time.monotonic()
        self.stopper = Stopper()
        self.watch = Watch(event, self.sim, stored=True) if (event := source.view.event) else None
        if self.stage:
            self.stage.watch = self.watch

    def go(self) -> None:
        while True:
            try:
                return self._follow(self.tracks)
            except TrackError as error:
                # The run is the same each time, so the frames that were lost can be had again.
                if error.track.recover(error.cause, self.report) and self.stage:
                    self.sim.become(self.marked)
                    self.stage.restart_trails()

    def _follow(self, tracks: list[Track]) -> None:
        """Stop at each track's times, in order."""
        while (due := min((track.due for track in tracks), default=np.inf)) < np.inf:
            self._advance_to(due)
            with self.stopper.held():
                for track in tracks:
                    if self.happened:
                        track.end_at(due := self.sim.time)
                    if track.due == due:
                        track.take()
            if self.happened:
                break
            self._on_batch()
        else:
            self._advance_to(self.job.until)
        with self.stopper.held():
            self._mark()

    def _advance_to(self, moment: float) -> None:
        if self.stage:
            self.stage.advance_to(moment, on_batch=self._on_batch)
        elif self.watch:
            self.watch.advance_to(self.sim, moment, self._on_batch)
        else:
            self.sim.advance_to(moment, pause=self._on_batch)

    @property
    def happened(self) -> bool:
        return bool(self.watch and self.watch.happened)

    def _on_batch(self) -> bool:
        """Between steps: move the bar, and save when it is due."""
        self.move_bar()
        if time.monotonic() - self.checkpointed >= CHECKPOINT_SECONDS:
            with self.stopper.held():
                self._mark()
                self._save(self.job.checkpoints, " The run goes on.")
            self.checkpointed = time.monotonic()
        return False

    def _mark(self) -> None:
        for track in self.tracks:
            track.mark()
        self.marked = self.sim.copy()

    def _checkpoint(self, finished: bool) -> Callable[[Path], None]:
        measured, filmed = self.measured, "film" in self.holds.values() and not finished
        described = Progress(
            job="" if finished else self.fingerprint,
            reels=[reel.series for reel in self.reels],
            measurements=measured.series if measured else None,
            columns=measured.columns if measured else [],
            view=self.stage.seen if self.stage and filmed else None,
            roaming=filmed and isinstance(self.stage, RoamingStage),
        )
        checkpoint = Checkpoint(described, measured.rows if measured else np.empty((0, 0)))
        return partial(checkpoint.write, self.sim)

    def _save(self, paths: list[Path], advice: str = "") -> Path | None:
        """Returns where the first of them is."""
        places = []
        for path in paths:
            place, trouble = self.report.attempt(path, self._checkpoint(finished=False))
            places.append(place)
            if trouble:
                self.report.say(trouble + advice)
        return next(filter(None, places), None)

    def _write_measurements(self) -> None:
        if (track := self.measured) and len(track.rows):
            self.report.write(track.path, partial(track.write, look=self.look, report=self.report))

    def stop(self, paths: list[Path], with_measurements: bool) -> Path | None:
        """Keep what there is so far, with the state in those files. Returns where that is."""
        for track in self.tracks:
            try:
                track.mark()
            except TrackError as error:  # Going on is then from the last checkpoint, which it has.
                self.report.say(str(error.cause))
                self.sim.become(self.marked)
        if with_measurements:
            self._write_measurements()
        for reel in self.reels:
            reel.leave_unfinished(self.report)
        return self._save(paths)

    def finish(self) -> None:
        job, report = self.job, self.report
        for path in (*job.written, *job.checkpoints):
            clear_scratch(path)
        # States first, so that one is kept whatever becomes of the others.
        kept = [report.write(path, self._checkpoint(finished=True)) for path in job.states]
        for reel in self.reels:
            reel.finish(report)
        self._write_measurements()
        for path in (path for path in job.outputs if path not in job.states):
            if self.holds[path] == "state":
                report.write(path, self.sim.save)
            elif self.holds[path] == "picture":
                draw = formats.to_write(path).code.write
                report.write(path, partial(draw, self.stage, look=self.look))
        if len(report.written) < len(job.written) and report.failures and not any(kept):
            if place := self._save([] if job.states else job.checkpoints):
                report.say(f"The final state is in {place}. To try again: {job.command(None)}")
        elif not job.states:
            for path in job.checkpoints:
                with suppress(OSError):
                    path.unlink()


def run_job(job: Job) -> None:
    job.check()
    source = opened(job.source, job.parameters)
    watched: dict[str, object] = (
        {"measure": source.view.measure | job.tracked} if job.tracked else {}
    )
    old, source.view = (
        source.view,
        recipes.viewed(source, watched | ({} if job.event is None else {"event": job.event})),
    )
    recipes.require_formulas(source, old)
    if job.until < source.time:
        raise InputError(
            f"{job.source} is already at time {source.time:g}, past --until {job.until:g}."
        )
    run, began = _Runner(job, source), time.monotonic()
    sim, own = run.sim, Measures(None, source)
    try:
        bar = progress("Running", sim, job.until, brief=True)
        with bar as run.move_bar, on_compile(say_compiling):
            first, conserved = source.measure() | own(source), source.conserved()
            run.go()
        run.finish()
    except KeyboardInterrupt:
        place = run.stop(job.checkpoints, with_measurements=True)
        # Its own checkpoint is deleted at the end, so the command names that only if it must.
        state = place if job.states or place not in job.checkpoints else None
        going_on = f" To go on: {job.command(state)}" if place else ""
        print(f"Stopped at time {sim.time:g}.{going_on}", file=sys.stderr)
        raise
    except SimulationError as error:
        # The last good state can't go on, so it must not replace a file that could.
        new = [path for path in job.states if path not in run.existing]
        ours = bool(run.measured and not run.measured.series.replaces)
        place = run.stop(new, with_measurements=ours)
        kept = f" The last good state is in {place}." if place else ""
        raise SimulationError(f"{error}{kept}") from None
    _summarise(job, sim, own, first, conserved, time.monotonic() - began)
    if run.watch:
        print(
            f"The event happened at time {sim.time!r}."
            if run.happened
            else "The event didn't happen."
        )
    run.report.close()


def _summarise(
    job: Job,
    sim: AnySimulation,
    own: Measures,
    first: dict[str, float],
    before: Conserved | None,
    seconds: float,
) -> None:
    print(f"{job.source}: reached time {sim.time:g} at step {sim.steps:,}, in {seconds:.2f} s")
    print(f"  {'':26}{'start':>16}{'end':>16}")
    for name, value in (sim.measure() | own(sim)).items():
        start = f"{first[name]:.8g}" if name in first else ""
        print(f"  {name:26}{start:>16}{value:16.8g}")
    after = sim.conserved()
    if before and after and after.tested:
        print(f"{after.label} drift: {after.drift_from(before):.1e}")
