"""Rows for the pupil's notebook, and fits to them."""

import math
from collections.abc import Sequence

import numpy as np

from jostle.core.errors import InputError
from jostle.files.notebooks import Cell
from jostle.numerics import fits
from jostle.session import lessons, protocol, reports
from jostle.session.playback import Playback
from jostle.view.columns import columns, evaluated, given_to_formulas


def _known(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _theories(playback: Playback, reading: protocol.Reading) -> dict[str, float | None]:
    """Where a chart sets one theory beside one measurement, or a figure does."""
    found = {}
    for chart in reports.charts(playback):
        measured, theory = (
            [t.key for t in chart.traces if t.theory == is_it] for is_it in (False, True)
        )
        if len(measured) == 1 and theory:
            for key in (measured[0], theory[0].removesuffix("_theory")):
                found[key] = reading.values.get(theory[0])
    return found | {figure.key: figure.theory for figure in reading.figures}


def record(playback: Playback, keys: Sequence[str]) -> protocol.Recorded:
    sim, lesson, stopwatch = playback.sim, playback.view.lesson, playback.stopwatch
    lessons.require_name(playback)
    lessons.require_run(playback)
    reading = reports.reading(playback, with_theory=True)
    playback.note(last_reading=reading.follows)  # No chart has seen it.
    given = given_to_formulas(playback, stopwatch.reading(sim.time))
    values: dict[str, float | None] = {}
    for name, value in playback.values().items():
        parts = enumerate(value) if isinstance(value, list) else [(None, value)]
        values |= {
            name if k is None else f"{name}[{k}]": part
            for k, part in parts
            if type(part) in (int, float)
        }
    values |= {each.name: each.value for each in playback.presenter.instruments(playback)}
    values |= {**reading.values, **given, "time": sim.time, "stopwatch_error": stopwatch.error}
    theories = _theories(playback, reading)
    for name, text in lesson.theory.items() if lesson else ():
        theories[name] = evaluated(text, playback, given)
    labels = {each.key: each.label for each in columns(playback)}
    if lesson and lesson.unknowns:
        values = {
            key: value
            for key, value in values.items()
            if key.removesuffix("_error") in labels.keys() - lesson.unknowns.keys()
        }
    cells = {
        key: Cell(
            *map(_known, (values.get(key), values.get(f"{key}_error") or None, theories.get(key)))
        )
        for key in keys
    }
    unknown = [labels[key] for key, cell in cells.items() if cell.value is None and key in labels]
    if playback.pointer is None and any(key.startswith("probe_") for key in labels.keys() & keys):
        raise InputError("Point at the place to probe, and press N to record it.")
    if lesson and unknown:
        raise InputError(f"{unknown[0]} has no value yet. Run it first, or for longer.")
    return protocol.Recorded("recorded", cells)


def fit(wanted: protocol.Fit) -> protocol.Fitted:
    x, y, x_error, y_error = np.array(wanted.points, dtype=float).reshape(-1, 4).T
    try:
        with np.errstate(all="ignore"):
            found = (fits.line if wanted.law == "line" else fits.power_law)(x, y, x_error, y_error)
    except InputError as error:
        return protocol.Fitted("fitted", wanted.id, [], str(error))
    return protocol.Fitted("fitted", wanted.id, [*map(_known, found)], "")
