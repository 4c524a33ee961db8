"""Takes a viewer through a lesson's steps, and lets a teacher write one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from jostle.core.errors import InputError, located, reason_of
from jostle.core.lesson import Camera, Lesson, Step
from jostle.files import lessons
from jostle.session import starts
from jostle.session.playback import Playback
from jostle.view import knobs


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
            if knobs.shown(playback.view).get(name) != value:
                playback.set(name, value)
        if step.camera:
            _point(playback, step.camera)
        if step.set or step.run is not None or step.predict:
            playback.reset()
            playback.playing = False
    playback.lesson_step = index


def require_name(playback: Playback) -> None:
    if not playback.view.pupil and playback.personal:
        raise InputError("Give your name first. Each pupil has something different to measure.")


def require_run(playback: Playback) -> None:
    """In a step that has a Run button, a row is of settings that have been run."""
    steps, made = playback.view.lesson.steps if playback.view.lesson else [], playback.made
    runs = any(each.run is not None for k, each in enumerate(steps) if k == playback.lesson_step)
    if runs and not (made.untouched and playback.sim.time > made.first.time):
        raise InputError("These settings haven't been run yet. Press Run, and then Record.")


def run(playback: Playback) -> None:
    """From the start, with the stopwatch going."""
    until = _step(playback, playback.lesson_step).run
    require_name(playback)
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


def _in_the_editor(place: Sequence[str | int]) -> str:
    part, *rest = place or ["lesson"]
    if part in ("steps", "knobs", "unknowns") and rest:
        which = rest[0] + 1 if isinstance(rest[0], int) else rest[0]
        return ", ".join([f"{str(part)[:-1].title()} {which}", *map(str, rest[1:2])])
    return str(part).replace("_", " ").capitalize()


def write(playback: Playback, parts: dict[str, Any] | None, title: str = "") -> None:
    old = playback.view.lesson or Lesson()
    if old.pupils_copy:
        raise InputError("This is a pupil's copy of the lesson, which can't be edited.")
    try:
        lesson = None if parts is None else Lesson.model_validate(parts)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{_in_the_editor(problem['loc'])}: {reason_of(problem)}.") from None
    lesson = lesson and _with_cameras(lesson, playback)
    anew = lesson and (lesson.start, lesson.knobs, lesson.unknowns) != (
        old.start,
        old.knobs,
        old.unknowns,
    )
    changes: dict[str, Any] = {"lesson": lesson, "title": title or playback.view.title} | (
        {"knobs": {}} if anew else {}
    )
    (trial := starts.draft(playback)).view = playback.view.model_copy(update=changes)
    for place, check in lessons.checks(trial, lesson) if lesson else ():
        with located(_in_the_editor(place)):
            check()
    if anew and knobs.rules(lesson, playback.sim):
        playback.turn(trial.view)
    else:
        playback.set_view(trial.view)
    work = playback.made.work
    work.document = replace(
        work.document, title=work.document.title and (title or work.document.title)
    )
    playback.lesson_step, playback.shows_theory = None, not (lesson and lesson.hide_theory)
