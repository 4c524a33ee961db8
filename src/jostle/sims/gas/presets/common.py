"""Pieces that several presets are built from."""

from typing import Any

from numpy.typing import ArrayLike

from jostle.core.parameters import Slider, parameter
from jostle.sims.gas.model import Gas


def count(default: int) -> Any:
    return parameter(
        default,
        "Particles",
        "How many particles the box holds. The box grows with them.",
        slider=Slider(500, 50_000, "log"),
        group="Start",
        ge=200,
    )


def packing(default: float) -> Any:
    return parameter(
        default,
        "Packing",
        "The share of the box that the particles fill.",
        slider=Slider(0.02, 0.55),
        group="Start",
        ge=0.005,
        le=0.6,
    )


def relabelled(gas: Gas, species: ArrayLike, color: ArrayLike | None = None, **changes: Any) -> Gas:
    """The same particles, given species and colours that depend on where they are."""
    kept = {
        name: value for name, value in gas.parameters if name not in ("temperature", "polarity")
    }
    motion = gas.position, gas.velocity, gas.radius, gas.box, gas.mass
    return Gas(*motion, color, species, **kept | changes)


def steady_temperature(gas: Gas) -> float:
    """For theory: the thermostat's, about which the measured one jitters. It is never 0."""
    return (
        gas.parameters.temperature if gas.parameters.thermostat else gas.state.temperature
    ) or 1e-9
