"""A lesson's knobs and unknowns, and the start that they make."""

import hashlib
import math
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from jostle.core.errors import InputError, invalid, located
from jostle.core.formulas.syntax import parse
from jostle.core.framing import View
from jostle.core.lesson import Knob, Lesson, Unknown
from jostle.core.observables import Typed
from jostle.core.parameters import START, Parameters, Slider
from jostle.core.simulation import AnySimulation
from jostle.view.controls import Control, Kind, describe


class _Number(Parameters):
    value: float = START(0.0, "Value")


def same_name(name: str) -> str:
    """Case, spacing, accents and punctuation don't count, so a pupil needn't type it alike."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return "".join(filter(str.isalnum, letters)) or letters.strip()


def _drawn(name: str, unknown: Unknown, pupil: str) -> float:
    """With no `pupil`, the middle. Marks depend on this never changing."""
    digest = hashlib.sha256(f"{name} {same_name(pupil)}".encode()).digest()
    share = int.from_bytes(digest[:4]) % 1001 / 1000 if pupil else 0.5
    return float(f"{unknown.low * (1 - share) + unknown.high * share:.14g}")


def shown(view: View) -> dict[str, float]:
    knobs = view.lesson.knobs if view.lesson else {}
    return {name: view.knobs.get(name, knob.value) for name, knob in knobs.items()}


def values(view: View) -> dict[str, float]:
    unknowns = view.lesson.unknowns if view.lesson else {}
    return shown(view) | {name: _drawn(name, each, view.pupil) for name, each in unknowns.items()}


def controls(lesson: Lesson | None, sim: AnySimulation) -> list[Control]:
    def control(name: str, knob: Knob) -> Control:
        slider = Slider(knob.low, knob.high, "log" if 0 < 20 * knob.low <= knob.high else "linear")
        plain = replace(
            describe(_Number(), sim.units)[0], help="Changing it starts again.", allows_zero=False
        )
        kind: Kind = "integer" if knob.whole else "number"
        return replace(plain, name=name, kind=kind, label=knob.label, unit=knob.unit, slider=slider)

    return [control(*each) for each in lesson.knobs.items()] if lesson else []


def turned(view: View, name: str, value: object) -> View:
    assert view.lesson is not None
    knob = view.lesson.knobs[name]
    with located(knob.label):
        try:
            knob = Knob.model_validate(dict(knob) | dict(_Number.of({"value": value})))
        except ValidationError as error:
            raise invalid(error) from None
    return view.model_copy(update={"knobs": view.knobs | {name: knob.value}})


def rules(lesson: Lesson | None, sim: AnySimulation) -> dict[str, str]:
    """Its `start`. An unknown that is named for a parameter sets that, or a vector's size."""
    if lesson is None:
        return {}
    own, ruled = dict(lesson.start), {name.partition("[")[0] for name in lesson.start}
    for name in lesson.unknowns.keys() & sim.parameters.declared().keys() - ruled:
        if not isinstance(value := getattr(sim.parameters, name), tuple):
            own[name] = name
        elif all(type(part) is float for part in value) and (size := math.hypot(*value)):
            own |= {f"{name}[{k}]": f"{part / size!r}*{name}" for k, part in enumerate(value)}
    return own


def secret(lesson: Lesson | None, sim: AnySimulation) -> dict[str, str]:
    """The rules that use an unknown."""
    unknowns = lesson.unknowns.keys() if lesson else set()
    own = rules(lesson, sim) if unknowns else {}
    return {name: text for name, text in own.items() if unknowns & parse(text).names.keys()}


def in_play(view: View, sim: AnySimulation) -> bool:
    """Whether an unknown shapes the start, as the knobs now stand."""
    unknowns = view.lesson.unknowns if view.lesson else {}
    tried = [
        shown(view) | {name: _drawn(name, each, pupil) for name, each in unknowns.items()}
        for pupil in ("", "one", "another")
    ]
    return any(
        len({Typed(text, sim, given=given)(sim) for given in tried}) > 1
        for text in secret(view.lesson, sim).values()
    )


def assign(sim: AnySimulation, formulas: Mapping[str, str], given: Mapping[str, float]) -> None:
    found = dict[str, Any]()
    for name, text in formulas.items():
        if not math.isfinite(value := Typed(text, sim, given=given)(sim)):
            raise InputError(f"The lesson's formula for {name} has no finite value here.")
        found[name] = value
    sim.adjust(found)


def begin(sim: AnySimulation, view: View) -> AnySimulation:
    """A copy of a start, as that view's knobs and pupil make it."""
    start = sim.copy()
    if own := rules(view.lesson, sim):
        assign(start, own, values(view))
    return start
