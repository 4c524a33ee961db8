"""What the pupil's notebook can record."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from jostle.core.errors import InputError
from jostle.core.observables import Typed
from jostle.view import knobs
from jostle.view.controls import describe
from jostle.view.stage import AnyStage


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    unit: str = ""
    group: str = "Measurements"


def columns(stage: AnyStage) -> list[Column]:
    sim, lesson, preset = stage.sim, stage.view.lesson, stage.preset
    settings = [
        *knobs.controls(lesson, sim),
        *(describe(sim.setup, sim.units) if sim.setup else ()),
        *stage.presenter.controls(sim),
    ]
    found = [
        Column("time", "Time", sim.units.time, "Instruments"),
        Column("stopwatch", "Stopwatch", sim.units.time, "Instruments"),
        *(
            Column(f.name, f.label, f.unit, "Instruments")
            for f in stage.presenter.instruments(stage)
        ),
        *(Column(name, name) for name in stage.view.measure),
        *(
            Column(name, each.label, sim.units.label(each.unit))
            for name, each in sim.measurements.items()
            if not name.endswith("_error")
        ),
        *(
            Column(trace.key, f"{chart.title}: {trace.label}")
            for chart in (preset.charts if preset else ())
            for trace in chart.traces
            if not trace.theory
        ),
    ]
    hidden = {name.partition("[")[0] for name in knobs.secret(lesson, sim)}
    for c in (each for each in settings if each.name not in hidden):
        if c.kind in ("number", "integer"):
            found.append(Column(c.name, c.label, c.unit, "Settings"))
        elif c.kind == "vector":
            found += [
                Column(f"{c.name}[{p.index}]", f"{c.label} {p.label}", c.unit, "Settings")
                for p in c.parts
            ]
    first, labels = dict[str, Column](), lesson.labels if lesson else {}
    found = [each for each in found if not (lesson and each.key in lesson.unknowns)]
    for each in found:  # A gas's temperature is both, and the measured one counts.
        named = Column(each.key, labels[each.key], "", each.group) if each.key in labels else each
        first.setdefault(each.key, named)
    return list(first.values())


def given_to_formulas(stage: AnyStage, stopwatch: float = math.nan) -> dict[str, float]:
    """What a lesson's formulas know beyond an event's."""
    sim = stage.sim
    found = (sim.setup.numbers() if sim.setup else {}) | knobs.values(stage.view)
    for name, text in stage.view.measure.items():
        found[name] = evaluated(text, stage, {})
    return found | {"stopwatch": stopwatch}


def evaluated(text: str, stage: AnyStage, given: Mapping[str, float]) -> float:
    with suppress(InputError):  # Its body may have been deleted.
        return Typed(text, stage.sim, given=given)(stage.sim)
    return math.nan
