"""Sets a job's outputs going: afresh, or from where an earlier run of them stopped."""

from pathlib import Path

from jostle import files
from jostle.cli.checkpoints import Checkpoint, Progress, Series
from jostle.cli.job import Job
from jostle.cli.measurements import MeasurementTrack
from jostle.cli.tracks import ReelTrack, find_reel, writer_of
from jostle.core.errors import InputError, warn
from jostle.core.simulation import AnySimulation
from jostle.files import formats
from jostle.files.films import frame_times, staged, usual_interval
from jostle.files.roaming import RoamingStage
from jostle.render.look import Look
from jostle.view.stage import AnyStage, Stage


def reels_of(job: Job) -> list[Path]:
    return [path for path in job.outputs if formats.to_write(path).holds in ("trajectory", "film")]


def _look_of(job: Job, path: Path) -> str:
    """Frames of another size or pace can't follow."""
    is_film = formats.to_write(path).holds == "film"
    return f"{job.look.get('size')} at {job.look.get('fps')}" * is_film


def _own_reel(
    job: Job, path: Path, earlier: Checkpoint | None
) -> tuple[Series | None, Path | None]:
    """What the checkpoint says of that output, and the file that goes on from there."""
    named = [each for each in earlier.progress.reels if each.name == path.name] if earlier else []
    for series in named:
        if (
            series.whole
            and series.look == _look_of(job, path)
            and (found := find_reel(path, series))
        ):
            return series, found
    return next(iter(named), None), None


def starting_point(job: Job, sim: AnySimulation) -> tuple[AnySimulation, Checkpoint | None, str]:
    """The source, or a checkpoint that this very job left. Also the job's fingerprint."""
    own = Checkpoint.read(Path(job.source).expanduser()) if job.from_a_state else None
    fingerprint = job.fingerprint(sim) if job.checkpoints else ""
    for path in () if job.in_place else job.checkpoints:
        earlier = Checkpoint.read(path)
        if earlier and earlier.progress.job == fingerprint:
            reels = [_own_reel(job, reel, earlier) for reel in reels_of(job)]
            if all(found or (series and series.last is None) for series, found in reels):
                try:
                    later = files.load(path)
                except InputError:
                    continue
                warn(f"Going on from time {later.time:g}, in {path}. To start anew, delete that.")
                return later, earlier, fingerprint
    return sim, own, fingerprint


def stage_for(job: Job, sim: AnySimulation, earlier: Checkpoint | None) -> AnyStage:
    holds = {formats.to_write(path, sim).holds for path in job.outputs}
    drawn, progress = holds & {"picture", "film"}, earlier.progress if earlier else Progress()
    stage = staged(sim, job.look, job.until if drawn else None)[0]
    if not drawn:
        stage.display = None  # It needs no trails.
    elif progress.view and progress.job:  # The camera stays where the film had it.
        aspect, view = stage.aspect, progress.view
        stage = RoamingStage(sim, view, sim.time) if progress.roaming else Stage(sim, view)
        stage.aspect = aspect
    return stage


def _fresh(job: Job, path: Path, now: float, every: float, known: bool) -> Series:
    """A file of that name is an earlier part if the checkpoint knew it, or the run is in place."""
    return Series(
        name=path.name,
        start=now,
        every=job.every or every,
        replaces=path.exists(),
        after_another=path.exists() and now > 0 and (known or job.in_place),
    )


def _continued(job: Job, series: Series) -> Series:
    return series.model_copy(update={"every": job.every or series.every})


def reel_tracks(
    job: Job, stage: AnyStage, look: Look, earlier: Checkpoint | None
) -> list[ReelTrack]:
    tracks, now = [], stage.sim.time
    for path in reels_of(job):
        writer_of(path).check(look)
        series, found = _own_reel(job, path, earlier)
        if series and (
            found or series.last is None or (series.last >= job.until and path.exists())
        ):
            series = _continued(job, series)
        else:
            if series and not path.exists():
                warn(f"The earlier frames of {path} can't be found, so it begins at time {now:g}.")
            usual = usual_interval(stage, look, path, job.until - now)
            series = _fresh(job, path, now, usual, bool(series))
            series = series.model_copy(update={"look": _look_of(job, path)})
        times = frame_times(path, series.start, job.until, series.every)
        tracks.append(ReelTrack(path, series, times, stage, look, found))
    return tracks


def measurement_track(
    job: Job, sim: AnySimulation, earlier: Checkpoint | None
) -> MeasurementTrack | None:
    if (path := job.measurements) is None:
        return None
    series = earlier and earlier.progress.measurements
    if earlier and series and series.name == path.name and (earlier.progress.job or path.exists()):
        return MeasurementTrack(path, _continued(job, series), job.until, sim, earlier)
    series = _fresh(job, path, sim.time, (job.until - sim.time) / 100 or 1.0, False)
    return MeasurementTrack(path, series, job.until, sim, None)
