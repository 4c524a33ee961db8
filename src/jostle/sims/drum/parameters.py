"""Drum's declared parameters."""

from typing import Literal

from jostle.core.parameters import Group, Parameters, Slider, log

Axis = Literal["x", "y", "z"]
AXES: tuple[Axis, ...] = ("x", "y", "z")
_LATTICE, _DRIVE, _NUMERICS = Group("Lattice"), Group("Drive"), Group("Numerics")


class DrumParameters(Parameters):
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
    method: Literal["exact", "rk4", "verlet"] = _NUMERICS("exact", "Method")
    """Exact has no step error. The others show what a step does."""
    dt: float = _NUMERICS(0.05, "Time step", log(0.005, 2), "{time}", gt=0)
    """The step of Runge–Kutta and Verlet."""
