"""What a format would leave out of a simulation, in words."""

from typing import Any

from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.files import recipes
from jostle.files.formats import Format

_MOST_NAMED = 6


def settings(sim: AnySimulation, kept: tuple[str, ...] = ()) -> list[str]:
    """The parameters that would come back with other values, but for those that are `kept`."""
    fields = sim.parameters.declared()
    usual = sim.parameters.of(
        {name: getattr(sim.parameters, name) for name in kept if name in fields}
    )
    changed = recipes.differences(sim.parameters, usual)
    return [f"{fields[name].title}{_value(value)}" for name, value in changed.items()]


def _value(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, float | int | str):
        return ""
    return f" = {value}" if isinstance(value, str) else f" = {value:.4g}"


def _listed(parts: list[str]) -> str:
    more = [f"{len(parts) - _MOST_NAMED} more"] if len(parts) > _MOST_NAMED + 1 else []
    *most, last = parts[:_MOST_NAMED] + more if more else parts
    return f"{', '.join(most)} and {last}" if most else last


def in_words(sim: AnySimulation, kind: Format) -> str:
    if kind.module == "state":
        return "It opens again just as it is."
    if not kind.largest or (kind.module in ("table", "workbook") and not sim.columns):
        return "For other programs: jostle can't open it."
    lost = ["the lesson"] * bool(sim.view.lesson) + ["the time"] * (sim.time > 0)
    if kind.module == "scene":
        if not sim.columns:
            whole = recipes.is_its_presets_run(sim)
            return "" if whole else "It holds only a preset's start, with your settings."
        lost = ["the preset's theory"] * bool(sim.origin and (sim.origin.edited or sim.time))
    elif kind.holds == "trajectory":
        if sim.kind not in ("nbody", "gas"):
            return "For other programs: jostle can't open it."
        lost = settings(sim, ("units", "G", "temperature", "polarity", "boundary"))
        named = kind.module == "gsd_trajectory" and any(getattr(sim, "name", ()))
        lost += ["the names"] * named + ["the colours", "the view"]
    elif kind.module in ("table", "workbook"):
        lost = [*settings(sim, ("units", "cells", "length")), *lost, "the view"]
    else:
        try:
            lost = kind.code.left_out(sim) + lost * (kind.module == "universe")
        except InputError as refusal:
            return str(refusal)
    return f"It leaves out {_listed(lost)}." if lost else ""
