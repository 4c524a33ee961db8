"""What a preset's theory takes for granted. Where that fails, it is withdrawn in words."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

from jostle.core.parameters import presentation
from jostle.core.simulation import AnySimulation

OVERLAY = "overlay"  # stands for a chart's title


@dataclass(frozen=True)
class Premises:
    """By default, a theory is for the preset's own run: its parameters, and no edit.

    The parameters under "Numerics" never count, since their errors are what a theory shows up.
    """

    follows: str = ""  # the names of parameters that it allows for, whenever they are set
    at_start: str = ""  # and of those that it allows for unless they are set in mid-run
    only: str | None = None  # the parameters that matter, if most don't
    of_the_moment: bool = False  # whether it holds for the present state, however that came about
    unless: Callable[[Any], str] = lambda sim: ""  # any reason of its own why it doesn't hold

    def broken(self, sim: AnySimulation, idle: Container[str]) -> str:
        """Why the theory doesn't hold, if it doesn't. `idle` parameters have no effect."""
        assert sim.origin is not None
        origin, fields = sim.origin, sim.origin.built.declared()
        names = [
            name
            for name in (fields if self.only is None else self.only.split())
            if (
                name in origin.late
                or getattr(sim.parameters, name, None) != getattr(origin.built, name)
            )
            and name not in idle
            and name not in self.follows.split()
            and presentation(fields[name]).group != "Numerics"
        ]
        for name in names:
            built = getattr(origin.built, name)
            if getattr(sim.parameters, name, None) != built and name not in self.at_start.split():
                said = _spoken(presentation(fields[name]).blank if built is None else built)
                return f"It is for “{fields[name].title}” {said}."
        if not self.of_the_moment:
            if not origin.known:
                return "The file doesn't record whether this run was edited."
            if origin.edited:
                return "It is for the preset's own start, with no edits."
            for name in origin.late.intersection(names):
                return f"“{fields[name].title}” has changed in mid-run. Reset to bring it back."
        return self.unless(sim)


ALWAYS = Premises(only="", of_the_moment=True)


def moment(**given: Any) -> Premises:
    return Premises(of_the_moment=True, **given)


def _spoken(value: Any) -> str:
    if isinstance(value, bool):
        return "switched on" if value else "switched off"
    if isinstance(value, tuple | dict):
        return "at 0" if value and not any(value) else "as the preset has it"
    return f"at {value:.4g}".replace("-", "−") if isinstance(value, float | int) else f"as {value}"
