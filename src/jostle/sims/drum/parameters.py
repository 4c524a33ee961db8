"""Drum's declared parameters."""

from typing import Literal

from jostle.core.parameters import Parameters, Slider, parameter

Axis = Literal["x", "y", "z"]
AXES: tuple[Axis, ...] = ("x", "y", "z")


class DrumParameters(Parameters):
    stiffness: float = parameter(
        1.0,
        "Stiffness",
        "Of each bond.",
        unit="{mass}/{time}²",
        slider=Slider(0.1, 10, "log"),
        group="Lattice",
        gt=0,
        le=1e100,
    )
    tension: float = parameter(
        0.5,
        "Tension",
        "0 is pure springs, which resist only stretching; 1 is a pure stretched mesh.",
        slider=Slider(0, 1),
        group="Lattice",
        ge=0,
        le=1,
    )
    damping: float = parameter(
        0.0,
        "Damping",
        "Each mass feels a force of this times its velocity.",
        unit="1/{time}",
        slider=Slider(0.001, 10, "log"),
        group="Lattice",
        ge=0,
        le=1e50,
    )
    drive: float = parameter(
        0.0,
        "Driving force",
        "The amplitude of a force along z at the driven point.",
        unit="{mass}·{length}/{time}²",
        slider=Slider(0.001, 10, "log"),
        group="Drive",
    )
    drive_frequency: float = parameter(
        1.0,
        "Driving frequency",
        "The force goes as cos ωt.",
        unit="rad/{time}",
        slider=Slider(0.2, 5, "log"),
        group="Drive",
        gt=0,
        le=1e50,
    )
    point_x: float = parameter(
        0.36,
        "Driven point x",
        "Where the drum is driven and heard, as a share of its width.",
        slider=Slider(0, 1),
        group="Drive",
        ge=0,
        le=1,
    )
    point_y: float = parameter(
        0.29,
        "Driven point y",
        "Where the drum is driven and heard, as a share of its depth.",
        slider=Slider(0, 1),
        group="Drive",
        ge=0,
        le=1,
    )
    method: Literal["exact", "rk4", "verlet"] = parameter(
        "exact",
        "Method",
        "Exact has no step error. The others show what a step does.",
        group="Numerics",
    )
    dt: float = parameter(
        0.05,
        "Time step",
        "The step of Runge–Kutta and Verlet.",
        unit="{time}",
        slider=Slider(0.005, 2, "log"),
        group="Numerics",
        gt=0,
    )
