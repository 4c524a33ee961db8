"""A lesson, which travels in a simulation's view. docs/lessons.md explains each part."""

from collections.abc import Callable
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_Line = Annotated[str, Field(max_length=1000)]
_Text = Annotated[str, Field(max_length=20_000)]
_Names = Annotated[list[_Line], Field(max_length=200)]
_Value = bool | int | float | _Line | Annotated[list[float | _Line], Field(max_length=3)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Knob(_Part):
    """A setting of the lesson's own, which its `start` uses."""

    label: _Line
    value: float
    low: float
    high: float
    unit: _Line = ""
    whole: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not (self.low <= self.value <= self.high and self.low < self.high):
            raise ValueError(f"its value must be from {self.low:g} to {self.high:g}")
        if self.whole and not self.value.is_integer():
            raise ValueError("its value must be a whole number")
        return self


class Unknown(_Part):
    """A value that differs from pupil to pupil, and that they are to measure."""

    low: float
    high: float

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.low < self.high:
            raise ValueError("its low must be below its high")
        return self


class Camera(_Part):
    center: Annotated[list[float], Field(min_length=2, max_length=3)] | None = None
    radius: Annotated[float, Field(gt=0)] | None = None
    tilt: float | None = None
    turn: float | None = None


class Graph(_Part):
    x: _Line
    y: _Line


class Step(_Part):
    title: _Line = ""
    text: _Text = ""
    set: Annotated[dict[_Line, _Value], Field(max_length=50)] = {}
    camera: Camera | None = None
    run: Annotated[float, Field(gt=0)] | _Line | None = None  # for a time, or until an event
    goal: _Line = ""
    predict: _Text = ""
    ask: _Text = ""
    choices: Annotated[list[_Line], Field(max_length=12)] = []
    answer: float | _Line | None = None  # a number, a formula, or one of the choices
    within: Annotated[float, Field(ge=0)] = 0.05  # a share of the answer
    plot: Graph | None = None  # It begins a new table in the notebook.

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if self.predict and self.ask:
            raise ValueError("a step can have predict or ask, but not both")
        if self.choices and not (self.predict or self.ask):
            raise ValueError("choices need a question, in predict or ask")
        if self.answer is not None and not (self.predict or self.ask):
            raise ValueError("an answer needs a question, in predict or ask")
        return self


class Lesson(_Part):
    id: _Line = ""  # Without one, the title stands in.
    summary: _Line = ""
    text: _Text = ""
    teacher: _Text = ""
    controls: _Names | None = None  # None shows all, as for the next two.
    tools: _Names | None = None
    charts: _Names | None = None
    hide_theory: bool = False
    knobs: Annotated[dict[_Line, Knob], Field(max_length=12)] = {}
    unknowns: Annotated[dict[_Line, Unknown], Field(max_length=12)] = {}
    start: Annotated[dict[_Line, _Line], Field(max_length=100)] = {}
    columns: _Names = []
    labels: Annotated[dict[_Line, _Line], Field(max_length=50)] = {}
    theory: Annotated[dict[_Line, _Line], Field(max_length=50)] = {}
    steps: Annotated[list[Step], Field(max_length=100)] = []
    pupils_copy: bool = False  # which has no teacher's page and no answers, and can't be edited
    hand_in: _Line = ""  # the class server's link that it came by

    def rewritten(self, change: Callable[[str], str]) -> Self:
        """With each formula changed."""

        def of(step: Step) -> Step:
            own = {"run": step.run, "goal": step.goal}
            own |= {} if step.answer in step.choices else {"answer": step.answer}
            return step.model_copy(update={k: change(v) for k, v in own.items() if type(v) is str})

        tables = {
            k: {n: change(v) for n, v in getattr(self, k).items()} for k in ("start", "theory")
        }
        return self.model_copy(update=tables | {"steps": [*map(of, self.steps)]})
