"""Heat's declared parameters."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, model_validator
from pydantic.json_schema import SkipJsonSchema

from jostle.core.formulas.constants import Text, Use, WithFormulas, number_or_formula
from jostle.core.formulas.syntax import parse
from jostle.core.parameters import FORMULAS, HIDDEN, Group, Slider, log, parameter
from jostle.sims.heat.sampling import LARGEST

SIDES = ("left", "right", "bottom", "top")
FIELDS = ("initial", "conductivity", "capacity", "source")
NODES = 16  # A saved function is rows of a time and so many of Chebyshev's coefficients.
_MEANINGS = (
    "it must be 'insulated', a number, a function or formula of t, or rows of (t, temperature)"
)


def _checked_end(value: Any) -> Any:
    if callable(value):
        return value
    if isinstance(value, str) and value.strip().casefold() in ("insulated", ""):
        return "insulated"
    if isinstance(value, str) and get_close_matches(value.casefold(), ["insulated"], 1, 0.7):
        raise ValueError(_MEANINGS)
    if isinstance(value := number_or_formula(value), str):
        return value
    try:
        rows = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(_MEANINGS) from None
    if rows.ndim and (
        rows.shape[1:] not in ((2,), (NODES + 1,)) or (np.diff(rows[:, 0]) <= 0).any()
    ):
        raise ValueError(f"{_MEANINGS}, with the times rising")
    if not (rows.size and (abs(rows) < LARGEST).all()):
        raise ValueError("it must be finite")
    return tuple(map(tuple, rows.tolist())) if rows.ndim else float(rows)


End = Annotated[
    float | str | tuple[tuple[float, ...], ...] | SkipJsonSchema[Callable[[float], float]],
    BeforeValidator(_checked_end),
    PlainSerializer(lambda end: "function" if callable(end) else end),
]
_MATERIAL, _ENDS, _NUMERICS = Group("Material"), Group("Ends"), Group("Numerics")


def _end(side: str) -> Any:
    help = "Slide to hold it at a temperature, type a formula of t, or insulate it."
    return parameter(
        "insulated",
        f"{side} end",
        help,
        slider=Slider(0, 1),
        group="Ends",
        blank="insulated",
        formulas=True,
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


class HeatParameters(WithFormulas):
    diffusivity: float = _MATERIAL(
        1.0, "Diffusivity", log(0.01, 100), "{length}²/{time}", ge=0, le=1e30
    )
    """The conductivity over the heat capacity, before each cell's own factors."""
    length: float = HIDDEN(1.0, "Length", unit="{length}", ge=1e-30, le=1e30)
    """Along x."""
    left: End = _end("Left")
    right: End = _end("Right")
    bottom: End = _end("Bottom")
    top: End = _end("Top")
    left_transfer: float | None = _transfer("Left")
    right_transfer: float | None = _transfer("Right")
    bottom_transfer: float | None = _transfer("Bottom")
    top_transfer: float | None = _transfer("Top")
    swing: float = _ENDS(0.0, "Left end's swing", Slider(0, 0.5))
    """Adds this times sin(2πt / period) to its temperature."""
    period: float = _ENDS(0.1, "Swing's period", log(0.01, 1), "{time}", gt=0)
    """The time of one swing."""
    initial: Text = FORMULAS(None, "Start", blank="none")
    """The temperature, as a formula of x, and of y in a plate."""
    source: Text = FORMULAS(None, "Source", blank="none")
    """The heat that is made in each unit of size and of time: a formula of x, y and t."""
    conductivity: Text = FORMULAS(None, "Conductivity", blank="none")
    """A factor on the diffusivity, as a formula of x and y."""
    capacity: Text = FORMULAS(None, "Heat capacity", blank="none")
    """As a formula of x and y."""

    cells: int = _NUMERICS(200, "Cells", log(4, 1000), ge=1)
    """Sets the cell size, and keeps the heat."""
    method: Literal["auto", "crank-nicolson"] = _NUMERICS("auto", "Method")
    """Auto is right for any step. Plain Crank–Nicolson rings on rough data."""
    dt: float | None = _NUMERICS(None, "Time step", log(1e-6, 1), "{time}", gt=0)
    """Crank–Nicolson's step. For auto, only the length of one Step."""
    tolerance: float = HIDDEN(1e-8, "Tolerance", ge=1e-11, le=1e-2)
    """To which an end's function is followed, as a share of its range."""
    tabulated_until: dict[str, float] = HIDDEN({}, "Tabulated until")
    """Where the table runs out that a file holds in place of an end's function."""
    horizon: float | None = HIDDEN(None, "Horizon", gt=0)
    """How far ahead saving tabulates an end's function."""

    def formulas(self) -> Iterator[Use]:
        for side in SIDES:
            if isinstance(end := getattr(self, side), str) and end != "insulated":
                yield Use(f"The {side} end", end, ("t",))
        for name in FIELDS:
            if text := getattr(self, name):
                yield Use(name, text, ("x", "y", "t") if name == "source" else ("x", "y"))

    @property
    def timed_source(self) -> bool:
        return self.source is not None and "t" in parse(self.source).names

    @model_validator(mode="after")
    def _a_swing_needs_a_temperature(self) -> Self:
        if self.swing and self.left == "insulated":
            raise ValueError("The left end can't swing while it is insulated. Set swing to 0.")
        return self
