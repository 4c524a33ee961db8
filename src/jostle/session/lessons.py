"""Takes a viewer through a lesson's steps, and lets a teacher write one."""

from typing import Any

from pydantic import ValidationError

from jostle.core.errors import InputError, invalid, located
from jostle.core.lesson import Camera, Lesson, Step
from jostle.files import lessons
from jostle.session import starts
from jostle.session.playback import Playback


def _step(playback: Playback, index: int | None) -> Step:
    lesson = playback.view.lesson
    if lesson is None or index is None or not 0 <= index < len(lesson.steps):
        raise InputError("This experiment has no such step.")
    return lesson.steps[index]


def _point(playback: Playback, camera: Camera) -> None:
    moved = camera.model_dump(exclude_none=True)
    if camera.center:
        moved["center"] = (*camera.center, 0.0)[:3]
    playback.view, playback.camera = playback.view.model_copy(update=moved), {}
    playback.last_look = None


def go_to(playback: Playback, index: int, resuming: bool) -> None:
    """A page that comes back finds the steps so far applied, unless there is work to keep."""
    _step(playback, index)
    fresh = playback.lesson_step is None and playback.made.revision == playback.made.work.kept
    wanted = range(index + 1) if resuming and fresh else () if resuming else [index]
    for step in (_step(playback, each) for each in wanted):
        for name, value in step.set.items():
            playback.set(name, value)
        if step.camera:
            _point(playback, step.camera)
        if step.set or step.run is not None or step.predict:
            playback.reset()
            playback.playing = False
    playback.lesson_step = index


def run(playback: Playback) -> None:
    """From the start, with the stopwatch going."""
    until = _step(playback, playback.lesson_step).run
    playback.reset()
    playback.errand = playback.sim.time + until if isinstance(until, float) else until
    playback.stopwatch, playback.playing = playback.stopwatch.pressed(playback.sim.time), True


def _with_cameras(lesson: Lesson, playback: Playback) -> Lesson:
    """A camera that says nothing stands for the teacher's, as it is now."""
    seen = playback.seen
    angles = {} if seen.flat else {"tilt": seen.tilt, "turn": seen.turn}
    now = {"camera": Camera(center=list(seen.center), radius=seen.radius, **angles)}
    steps = [s.model_copy(update=now) if s.camera == Camera() else s for s in lesson.steps]
    return lesson.model_copy(update={"steps": steps})


def write(playback: Playback, parts: dict[str, Any] | None) -> None:
    try:
        lesson = None if parts is None else Lesson.model_validate(parts)
    except ValidationError as error:
        raise invalid(error) from None
    lesson = lesson and _with_cameras(lesson, playback)
    (trial := starts.draft(playback)).view = playback.view.model_copy(update={"lesson": lesson})
    for place, check in lessons.checks(trial, lesson) if lesson else ():
        with located(f"Step {int(place[1]) + 1}, {place[2]}" if place[0] == "steps" else place[0]):
            check()
    old = playback.view.lesson or Lesson()
    if lesson and lesson.start and (lesson.start, lesson.knobs) != (old.start, old.knobs):
        playback.turn(lesson)
    else:
        playback.set_view(trial.view)
    playback.lesson_step, playback.shows_theory = None, not (lesson and lesson.hide_theory)
