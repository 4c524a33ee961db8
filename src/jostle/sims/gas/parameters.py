"""Gas's declared parameters."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from jostle.core.parameters import Parameters, Slider, parameter


def _wall_temperature(side: str) -> Any:
    return parameter(
        None,
        f"{side} wall's temperature",
        "The wall sends particles back at this temperature. Without one, it is a mirror.",
        unit="{energy}",
        slider=Slider(0.1, 10, "log"),
        group="Walls",
        blank="mirror",
        gt=0,
    )


class GasParameters(Parameters):
    temperature: float = parameter(
        1.0,
        "Temperature",
        "Setting it scales every velocity at once. The thermostat holds it here.",
        unit="{energy}",
        slider=Slider(0.1, 10, "log"),
        group="Heat",
        ge=0,
    )
    thermostat: bool = parameter(
        False, "Thermostat", "Scales the velocities back to the temperature.", group="Heat"
    )
    boundary: Literal["walls", "periodic", "channel"] = parameter(
        "walls",
        "Boundary",
        "A channel has walls left and right, and is periodic along them.",
        group="Walls",
    )
    divider: bool = parameter(False, "Divider", "A wall across the middle.", group="Walls")
    piston: float = parameter(
        1.0,
        "Piston",
        "Where the right wall goes, as a share of the box's length.",
        slider=Slider(0.2, 1),
        group="Walls",
        gt=0,
        le=1,
    )
    piston_speed: float = parameter(
        0.3,
        "Piston's speed",
        "Well below the speed of sound, the gas stays in equilibrium.",
        unit="{length}/{time}",
        slider=Slider(0.02, 5, "log"),
        group="Walls",
        gt=0,
    )
    left_temperature: float | None = _wall_temperature("Left")
    right_temperature: float | None = _wall_temperature("Right")
    wall_speed: float = parameter(
        0.0,
        "Sliding speed",
        "How fast a channel's two walls slide past each other.",
        unit="{length}/{time}",
        slider=Slider(0, 4),
        group="Walls",
    )
    polarity: tuple[Annotated[float, Field(ge=0, le=1)], ...] = parameter(
        (0.0,),
        "Polarity of",
        "Two particles bond in proportion to the product of their polarities.",
        slider=Slider(0, 1),
        group="Bonds",
    )
    bond_strength: float = parameter(
        1.0,
        "Bond strength",
        "The energy of a bond between two fully polar particles.",
        unit="{energy}",
        slider=Slider(0.1, 10, "log"),
        group="Bonds",
        ge=0,
    )
    seed: int = parameter(0, "Seed", "For heated walls and new dye.", group=None, ge=0)

    @field_validator("polarity", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        if isinstance(value, str):
            return value.strip("()[] ").split(",")
        return [value] if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _walls_exist(self) -> Self:
        heated = self.left_temperature or self.right_temperature
        if self.boundary == "periodic" and (heated or self.divider or self.piston < 1):
            raise ValueError("A divider, a piston or a heated wall needs walls or a channel.")
        if self.wall_speed and self.boundary != "channel":
            raise ValueError("Sliding walls need the boundary 'channel'.")
        if self.wall_speed and not all(self.wall_temperatures):
            raise ValueError("Sliding walls need a temperature above 0.")
        if self.divider and self.piston <= 0.5:
            raise ValueError("The piston can't pass the divider, at 0.5. Lift the divider first.")
        return self

    @property
    def wall_temperatures(self) -> tuple[float | None, float | None]:
        """A mirror can't drag the gas, so a sliding wall always has one."""
        rough = self.temperature if self.wall_speed else None
        return self.left_temperature or rough, self.right_temperature or rough
