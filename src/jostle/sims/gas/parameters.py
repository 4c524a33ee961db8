"""Gas's declared parameters."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from jostle.core.parameters import HIDDEN, Group, Parameters, Slider, Vector, log, parameter

MOST_INNER_WALLS = 1000
_FORCES = Group("Gravity")
_HEAT, _WALLS, _BONDS = Group("Heat"), Group("Walls"), Group("Bonds")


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
    temperature: float = _HEAT(1.0, "Temperature", log(0.1, 10), "{energy}", ge=0)
    """Setting it scales every velocity at once. A thermostat then holds it."""
    thermostat: bool = _HEAT(False, "Thermostat")
    """Scales the velocities back to the temperature."""
    boundary: Literal["walls", "periodic", "channel"] = _WALLS("walls", "Boundary")
    """A channel has walls left and right, and is periodic along them."""
    divider: bool = _WALLS(False, "Divider")
    """A wall across the middle."""
    piston: float = _WALLS(1.0, "Piston", Slider(0.2, 1), gt=0, le=1)
    """Where the right wall goes, as a share of the box's length."""
    piston_speed: float = _WALLS(0.3, "Piston's speed", log(0.02, 5), "{length}/{time}", gt=0)
    """Well below the speed of sound, the gas stays in equilibrium."""
    left_temperature: float | None = _wall_temperature("Left")
    right_temperature: float | None = _wall_temperature("Right")
    wall_speed: float = _WALLS(0.0, "Sliding speed", Slider(0, 4), "{length}/{time}")
    """How fast a channel's two walls slide past each other."""
    inner_walls: tuple[tuple[float, float, float, float], ...] = HIDDEN((), "Inner walls")
    """Each is x and y at its start, and then at its end."""
    g: Vector = _FORCES((0.0, 0.0, 0.0), "Gravity", Slider(-0.1, 0.1), "{length}/{time}²")
    """The acceleration of every particle in flight."""
    polarity: tuple[Annotated[float, Field(ge=0, le=1)], ...] = _BONDS(
        (0.0,), "Polarity of", Slider(0, 1)
    )
    """Two particles bond in proportion to the product of their polarities."""
    bond_strength: float = _BONDS(1.0, "Bond strength", log(0.1, 10), "{energy}", ge=0)
    """The energy of a bond between two fully polar particles."""
    seed: int = HIDDEN(0, "Seed", ge=0)
    """For heated walls and new dye."""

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
        if len(self.inner_walls) > MOST_INNER_WALLS:
            raise ValueError(f"A gas can have at most {MOST_INNER_WALLS:,} inner walls.")
        if any(wall[:2] == wall[2:] for wall in self.inner_walls):
            raise ValueError("An inner wall must end somewhere other than where it starts.")
        if self.divider and self.piston <= 0.5:
            raise ValueError("The piston can't pass the divider, at 0.5. Lift the divider first.")
        return self

    def periodic(self, dim: int) -> tuple[bool, ...]:
        return (self.boundary == "periodic", *[self.boundary != "walls"] * (dim - 1))

    @property
    def wall_temperatures(self) -> tuple[float | None, float | None]:
        """A mirror can't drag the gas, so a sliding wall always has one."""
        rough = self.temperature if self.wall_speed else None
        return self.left_temperature or rough, self.right_temperature or rough
