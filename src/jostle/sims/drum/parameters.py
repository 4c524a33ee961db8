"""Drum's declared parameters."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from jostle.core.formulas.constants import Use, WithFormulas
from jostle.core.formulas.syntax import components, parse
from jostle.core.parameters import FORMULAS, Group, Slider, log

Axis = Literal["x", "y", "z"]
AXES: tuple[Axis, ...] = ("x", "y", "z")
_LATTICE, _DRIVE, _NUMERICS = Group("Lattice"), Group("Drive"), Group("Numerics")


STARTS = ("displacement", "velocity")
PLACES = ("x", "y", "r")  # as shares of the width, from a corner; r is from the middle


def _checked_start(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    if isinstance(value, str | int | float):
        if len(parts := components(value := str(value).strip())) not in (1, 3):
            raise ValueError("it must be one formula, for z, or three")
        for part in parts:
            parse(part)
    return value


_Start = Annotated[str | None, BeforeValidator(_checked_start)]


class DrumParameters(WithFormulas):
    stiffness: float = _LATTICE(1.0, "Stiffness", log(0.1, 10), "{mass}/{time}²", gt=0, le=1e100)
    """Of each bond."""
    tension: float = _LATTICE(0.5, "Tension", Slider(0, 1), ge=0, le=1)
    """0 is pure springs, which resist only stretching; 1 is a pure stretched mesh."""
    damping: float = _LATTICE(0.0, "Damping", log(0.001, 10), "1/{time}", ge=0, le=1e50)
    """Each mass feels a force of this times its velocity."""
    drive: float = _DRIVE(0.0, "Driving force", log(0.001, 10), "{mass}·{length}/{time}²")
    """The amplitude of a force along z at the driven point."""
    drive_frequency: float = _DRIVE(
        1.0, "Driving frequency", log(0.2, 5), "rad/{time}", gt=0, le=1e50
    )
    """The force goes as cos ωt."""
    point_x: float = _DRIVE(0.36, "Driven point x", Slider(0, 1), ge=0, le=1)
    """Where the drum is driven and heard, as a share of its width."""
    point_y: float = _DRIVE(0.29, "Driven point y", Slider(0, 1), ge=0, le=1)
    """Where the drum is driven and heard, as a share of its depth."""
    displacement: _Start = FORMULAS(None, "Start", blank="none")
    """The height z, as a formula of x, y and r. Three formulas give all of x, y and z."""
    velocity: _Start = FORMULAS(None, "Starting velocity", blank="none")
    """Along z, as a formula of x, y and r."""

    method: Literal["exact", "rk4", "verlet"] = _NUMERICS("exact", "Method")
    """Exact has no step error. The others show what a step does."""
    dt: float = _NUMERICS(0.05, "Time step", log(0.005, 2), "{time}", gt=0)
    """The step of Runge–Kutta and Verlet."""

    def formulas(self) -> Iterator[Use]:
        for name in (name for name in STARTS if getattr(self, name)):
            yield from (Use(name, part, PLACES) for part in components(getattr(self, name)))
