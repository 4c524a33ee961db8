"""Heat's declared parameters."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from jostle.core.errors import InputError
from jostle.core.parameters import Parameters, Slider, parameter

SIDES = ("left", "right", "bottom", "top")
LARGEST = 1e100
_SCHEDULE_POINTS = 20_001
_MEANINGS = (
    "it must be 'insulated', a temperature, a function of time, or rows of (time, temperature)"
)


def _checked_end(value: Any) -> Any:
    if isinstance(value, str) and value.strip().casefold() in ("insulated", ""):
        return "insulated"
    try:
        rows = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(_MEANINGS) from None
    if rows.ndim and (rows.ndim != 2 or rows.shape[1] != 2 or (np.diff(rows[:, 0]) <= 0).any()):
        raise ValueError(f"{_MEANINGS}, with the times rising")
    if not (rows.size and (abs(rows) < LARGEST).all()):
        raise ValueError("it must be finite")
    return tuple(map(tuple, rows.tolist())) if rows.ndim else float(rows)


End = Annotated[
    float | Literal["insulated"] | tuple[tuple[float, float], ...], BeforeValidator(_checked_end)
]


def tabulated(side: str, function: Callable[[float], float], start: float, end: float) -> list[Any]:
    """Rows of (time, temperature), without those that lie on a straight line."""
    times = np.linspace(start, end, _SCHEDULE_POINTS)
    try:
        values = np.array([float(function(t)) for t in times.tolist()])
    except Exception as error:
        raise InputError(f"The function for {side} raised {error!r}.") from error
    bent = ~(abs(np.diff(values, 2)) <= 1e-14 * abs(values).max())
    return list(np.stack([times, values], axis=1)[np.pad(bent, 1, constant_values=True)].tolist())


def _end(side: str) -> Any:
    help = "Slide to hold it at a temperature, or insulate it."
    return parameter(
        "insulated", f"{side} end", help, slider=Slider(0, 1), group="Ends", blank="insulated"
    )


def _transfer(side: str) -> Any:
    return parameter(
        None,
        f"{side} end's contact",
        "The heat that flows to it for each degree of difference from its surroundings.",
        slider=Slider(0.1, 100, "log"),
        group="Ends",
        blank="perfect",
        gt=0,
    )


class HeatParameters(Parameters):
    diffusivity: float = parameter(
        1.0,
        "Diffusivity",
        "The conductivity over the heat capacity, before each cell's own factors.",
        unit="{length}²/{time}",
        slider=Slider(0.01, 100, "log"),
        group="Material",
        ge=0,
        le=1e30,
    )
    length: float = parameter(
        1.0, "Length", "Along x.", unit="{length}", group=None, ge=1e-30, le=1e30
    )
    left: End = _end("Left")
    right: End = _end("Right")
    bottom: End = _end("Bottom")
    top: End = _end("Top")
    left_transfer: float | None = _transfer("Left")
    right_transfer: float | None = _transfer("Right")
    bottom_transfer: float | None = _transfer("Bottom")
    top_transfer: float | None = _transfer("Top")
    swing: float = parameter(
        0.0,
        "Left end's swing",
        "Adds this times sin(2πt / period) to its temperature.",
        slider=Slider(0, 0.5),
        group="Ends",
    )
    period: float = parameter(
        0.1,
        "Swing's period",
        "The time of one swing.",
        unit="{time}",
        slider=Slider(0.01, 1, "log"),
        group="Ends",
        gt=0,
    )
    cells: int = parameter(
        200,
        "Cells",
        "Sets the cell size, and keeps the heat.",
        slider=Slider(4, 1000, "log"),
        group="Numerics",
        ge=1,
    )
    method: Literal["auto", "crank-nicolson"] = parameter(
        "auto",
        "Method",
        "Auto is right for any step. Plain Crank–Nicolson rings on rough data.",
        group="Numerics",
    )
    dt: float | None = parameter(
        None,
        "Time step",
        "Crank–Nicolson's step. For auto, only the length of one Step.",
        unit="{time}",
        slider=Slider(1e-6, 1, "log"),
        group="Numerics",
        gt=0,
    )
    tolerance: float = parameter(
        1e-8,
        "Tolerance",
        "Of each inner step, as a share of the range of temperatures.",
        group=None,
        ge=1e-11,
        le=1e-2,
    )
    tabulated_until: dict[str, float] = parameter(
        {}, "Tabulated until", "Where the table of each end's function runs out.", group=None
    )
    horizon: float = parameter(
        10.0, "Horizon", "How far ahead an end's function of time is tabulated.", group=None, gt=0
    )

    @model_validator(mode="after")
    def _a_swing_needs_a_temperature(self) -> Self:
        if self.swing and self.left == "insulated":
            raise ValueError("The left end can't swing while it is insulated. Set swing to 0.")
        return self
