"""Files that take a frame at a time: pictures, films and trajectories."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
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
from jostle.files.roaming import RoamingStage
from jostle.render.look import Look
from jostle.view.presenter import framing
from jostle.view.stage import AnyStage, Stage

Cue = tuple[Floats, Callable[[], None]]  # times, and what to do at each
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


def open_film(
    files: ExitStack, stage: AnyStage, look: Look, path: Path, end: float, every: float | None
) -> Cue:
    """Open a file on `files`, for a run to `end`."""
    kind, start = formats.to_write(path, stage.sim), stage.sim.time
    if kind.holds == "picture":
        return np.array([end]), files.enter_context(kind.code.writing(stage, path, look))
    usual = stage.view.speed / look.fps if kind.holds == "film" else (end - start) / 100 or 1.0
    every = usual if every is None else span(every, "every", allow_zero=False)
    if (frames := (end - start) / every) > _MOST_FRAMES:
        raise InputError(
            f"{path} would have {frames:,.0f} frames; the most is {_MOST_FRAMES:,}. "
            "Give a longer time between frames."
        )
    return sample_times(start, end, every, 8), files.enter_context(
        kind.code.writing(stage, path, look)
    )


def follow(cues: Iterable[Cue], advance_to: Callable[[float], object]) -> None:
    """Stop at each cue's times, in order."""
    waiting = [(iter(times.tolist()), act) for times, act in cues]
    due = [next(times, np.inf) for times, _ in waiting]
    while (time := min(due, default=np.inf)) < np.inf:
        advance_to(time)
        for k, (times, act) in enumerate(waiting):
            if due[k] == time:
                act()
                due[k] = next(times, np.inf)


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
    with ExitStack() as files, progress("Filming", sim, end) as on_batch:
        cue = open_film(files, stage, look, file, end, every)
        follow([cue], lambda time: stage.advance_to(time, on_batch=on_batch))
