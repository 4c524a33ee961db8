"""Files that take a frame at a time: pictures, films and trajectories."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.progress import progress
from jostle.core.recording import sample_times
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats, span
from jostle.files import formats, recipes
from jostle.files.atomic import scratch_beside
from jostle.files.reels import Mark
from jostle.files.roaming import RoamingStage
from jostle.render.look import Look
from jostle.view.presenter import framing
from jostle.view.stage import AnyStage, Stage

_MOST_FRAMES = 1_000_000


def staged(
    sim: AnySimulation, options: Mapping[str, Any], end: float | None = None
) -> tuple[AnyStage, Look]:
    """Sorts the `options` into those of the picture and of the view, for a film up to `end`."""
    look = Look.of({name: value for name, value in options.items() if name in Look.model_fields})
    framed = sim.copy()
    framed.view = recipes.viewed(
        sim, {k: v for k, v in options.items() if k not in Look.model_fields}
    )
    stage = Stage(sim, framing(framed))
    if end is not None and RoamingStage.is_wanted(stage, framed.view):
        stage = RoamingStage(sim, framed.view, end)
    stage.aspect = look.size[0] / look.size[1]
    return stage, look


@contextmanager
def writing(stage: AnyStage, path: Path, look: Look) -> Iterator[Callable[[], None]]:
    """Gives what adds a frame. The file appears once the block has ended well."""
    kind = formats.to_write(path, stage.sim)
    if kind.holds == "picture":
        yield lambda: kind.code.write(stage, path, look)
        return
    kind.code.Writer.check(look)
    with scratch_beside(path) as spool:
        with closing(kind.code.Writer(spool, stage, look, Mark())) as reel:
            yield reel.add
            reel.mark()
        reel.deliver(spool, path, look)


def usual_interval(stage: AnyStage, look: Look, path: Path, duration: float) -> float:
    is_film = formats.to_write(path).holds == "film"
    return stage.view.speed / look.fps if is_film else duration / 100 or 1.0


def frame_times(path: Path, start: float, end: float, every: float) -> Floats:
    if (frames := (end - start) / span(every, "every", allow_zero=False)) > _MOST_FRAMES:
        raise InputError(
            f"{path} would have {frames:,.0f} frames; the most is {_MOST_FRAMES:,}. "
            "Give a longer time between frames."
        )
    return sample_times(start, end, every, 8)


def film(
    sim: AnySimulation,
    path: str | PathLike[str],
    duration: float,
    every: float | None,
    options: Mapping[str, Any],
) -> None:
    file, end = Path(path).expanduser(), sim.time + span(duration, "duration")
    holds = formats.to_write(file, sim).holds
    if holds == "state":
        raise InputError(f"Can't film to {file}: use .gif, .mp4, .png, .gsd or .xyz.")
    stage, look = staged(sim, options, None if holds == "trajectory" else end)
    if holds == "trajectory":
        stage.display = None  # It needs no trails.
    every = usual_interval(stage, look, file, end - sim.time) if every is None else every
    times = np.array([end]) if holds == "picture" else frame_times(file, sim.time, end, every)
    with progress("Filming", sim, end) as on_batch, writing(stage, file, look) as add_frame:
        for time in times.tolist():
            stage.advance_to(time, on_batch=on_batch)
            add_frame()
