"""The view that a simulation carries with it, and saves."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from jostle.core.lesson import Lesson


class View(BaseModel):
    """How a simulation is first shown: framing, pace and the controls that matter."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    title: str = Field(default="", max_length=200)  # in place of its preset's or its kind's
    summary: str = Field(default="", max_length=1000)  # likewise
    center: tuple[float, float, float] = (0, 0, 0)
    radius: float = Field(default=1, gt=0)
    wide: float = Field(default=1, ge=0.01, le=100)  # it takes in so many radii to each side
    flat: bool = True  # a 2D world, which pans but doesn't orbit
    locked: bool = False  # the camera doesn't move at all
    tilt: float = 0  # degrees from looking straight down the z axis
    turn: float = 0  # degrees that the camera has gone round the z axis
    spin: float = 0  # the view turns about z at this angular speed
    speed: float = Field(default=1, gt=0)  # simulated time for each second of playback
    trail: float = Field(default=1, gt=0)  # simulated time that a trail spans
    paused: bool = False  # whether the lab opens it so
    rate: float = Field(default=1, ge=1e-3, le=1e3)  # the lab's speed box, a factor on `speed`
    pause_at: float | None = None  # where the story ends
    event: str = Field(
        default="", max_length=1000
    )  # a formula, at which the lab and batch runs stop
    measure: dict[str, str] = Field(
        default={}, max_length=50
    )  # formulas by name, to chart and record
    scales: dict[str, float] = {}  # usual sizes, which hold arrows and colour bars steady
    display: dict[str, Any] = {}
    tool: str | None = None  # the one in hand at the start
    featured: tuple[str, ...] = ()  # names of the controls that aren't folded away
    lesson: Lesson | None = None
    knobs: dict[str, float] = {}  # the lesson's that have been turned
    recipe: dict[str, int | float | str] = {}  # what a scene made it from, such as a gas's `n`
    pupil: str = Field(default="", exclude=True)  # whose name the lesson's unknowns are drawn from
    # What only a saved state holds: the lab's "notebook", and the "start" that Reset goes back to.
    attached: dict[str, bytes] = Field(default={}, exclude=True, repr=False)

    def rewritten(self, change: Callable[[str], str]) -> Self:
        """With each formula changed. A measurement whose formula comes out empty is dropped."""
        measure = {name: new for name, text in self.measure.items() if (new := change(text))}
        lesson = self.lesson and self.lesson.rewritten(lambda text: change(text) or text)
        fields = {"event": change(self.event), "measure": measure, "lesson": lesson}
        return self.model_copy(update={k: v for k, v in fields.items() if v != getattr(self, k)})
