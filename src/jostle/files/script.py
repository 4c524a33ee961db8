"""A Python script that rebuilds a simulation."""

from pprint import pformat
from typing import Any

from jostle.core.simulation import AnySimulation
from jostle.files import recipes
from jostle.view.presenter import presenter_of

STATE_FILE = "jostle-state.npz"


def _call(function: str, *given: Any, **named: Any) -> str:
    """Every value is written by `repr`, so a name stays text whatever it holds."""
    parts = [*map(repr, given), *(f"{name}={value!r}" for name, value in named.items())]
    if len(line := f"{function}({', '.join(parts)})") <= 90:
        return line
    parts[len(given) :] = (
        f"{name}="
        + pformat(value, width=88, compact=True).replace("\n", "\n" + " " * (len(name) + 5))
        for name, value in named.items()
    )
    return "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])


def script(sim: AnySimulation, start: AnySimulation | None) -> tuple[str, bool]:
    """The script, and whether it needs `STATE_FILE`. `start` is one that only time has changed."""
    recipe = None if start is None else recipes.of(start)
    arguments = sim.arguments() if recipe is None else None
    shown = sim.view if arguments is None else presenter_of(sim).view_for_a_table(sim)
    view = _call("jostle.View", **shown.model_dump(exclude_unset=True, exclude_none=True))
    if recipe is not None and sim.origin is not None:
        lines = [f"sim = {_call('jostle.preset', sim.origin.preset.name, **recipe)}"]
        lines += [f"sim.advance_to({sim.time!r})"] * (sim.time > 0) + [f"sim.view = {view}"]
    elif arguments is not None:
        made = _call(f"jostle.{type(sim).__name__}", **arguments, **recipes.changed_parameters(sim))
        lines = [f"sim = {made}", *[f"sim.start_clock({sim.time!r})"] * (sim.time > 0)]
        lines += [f"sim.view = {view}"]
    else:
        lines = [f"sim = jostle.load({STATE_FILE!r})"]
    return "\n".join(["import jostle", "", *lines, "sim.show()", ""]), len(lines) == 1
