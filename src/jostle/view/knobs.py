"""A lesson's own settings, and the start that they make."""

import math
from collections.abc import Mapping
from dataclasses import replace

from pydantic import ValidationError

from jostle.core.errors import InputError, invalid, located
from jostle.core.lesson import Knob, Lesson
from jostle.core.observables import Typed
from jostle.core.parameters import START, Parameters, Slider
from jostle.core.simulation import AnySimulation
from jostle.view.controls import Control, Kind, describe
from jostle.view.presenter import presenter_of


class _Number(Parameters):
    value: float = START(0.0, "Value")


def values(lesson: Lesson | None) -> dict[str, float]:
    return {name: knob.value for name, knob in lesson.knobs.items()} if lesson else {}


def controls(lesson: Lesson | None, sim: AnySimulation) -> list[Control]:
    def control(name: str, knob: Knob) -> Control:
        slider = Slider(knob.low, knob.high, "log" if 0 < 20 * knob.low <= knob.high else "linear")
        plain = replace(
            describe(_Number(), sim.units)[0], help="Changing it starts again.", allows_zero=False
        )
        kind: Kind = "integer" if knob.whole else "number"
        return replace(plain, name=name, kind=kind, label=knob.label, unit=knob.unit, slider=slider)

    return [control(*each) for each in lesson.knobs.items()] if lesson else []


def turned(lesson: Lesson, name: str, value: object) -> Lesson:
    knob = lesson.knobs[name]
    with located(knob.label):
        try:
            knob = Knob.model_validate(dict(knob) | dict(_Number.of({"value": value})))
        except ValidationError as error:
            raise invalid(error) from None
    return lesson.model_copy(update={"knobs": lesson.knobs | {name: knob}})


def assign(sim: AnySimulation, formulas: Mapping[str, str], given: Mapping[str, float]) -> None:
    found = {name: Typed(text, sim, given=given)(sim) for name, text in formulas.items()}
    for name in (name for name, value in found.items() if not math.isfinite(value)):
        raise InputError(f"The lesson's formula for {name} has no finite value here.")
    presenter_of(sim).assign(sim, found)
