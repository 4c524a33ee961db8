"""The names and units of the gas's measurements."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from jostle.core.errors import InputError
from jostle.core.quantities import Measurement

_ENERGY, _DIFFUSIVITY = "{energy}", "{length}²/{time}"


def declared(dim: int, species: tuple[str, ...]) -> dict[str, Measurement]:
    volume, area = ("{length}²", "{length}") if dim == 2 else ("{length}³", "{length}²")
    stress = f"{_ENERGY}/{volume}"
    exact = {
        "temperature": Measurement("Temperature", _ENERGY),
        "recent_pressure": Measurement("Pressure now", stress),
        "kinetic": Measurement("Kinetic energy", _ENERGY),
        "potential": Measurement("Potential energy", _ENERGY),
        "energy": Measurement("Total energy", _ENERGY),
        "work": Measurement("Work done on the gas", _ENERGY),
        "heat": Measurement("Heat given to the gas", _ENERGY),
        "collisions": Measurement("Collisions"),
        "bonds": Measurement("Bonds"),
        "particles": Measurement("Particles"),
        "volume": Measurement("Volume", volume),
        "packing": Measurement("Packing"),
        "msd": Measurement("Mean squared displacement", "{length}²"),
        "left": Measurement("Particles on the left"),
        "right": Measurement("Particles on the right"),
        "mixing_entropy": Measurement("Entropy of mixing"),
        "mixing": Measurement("Mixing"),
    }
    estimated = {
        "pressure": Measurement("Pressure", stress),
        "diffusion": Measurement("Diffusion coefficient", _DIFFUSIVITY),
        "heat_flux": Measurement("Heat flux", f"{_ENERGY}/({area}·{{time}})"),
        "conductivity": Measurement("Thermal conductivity", f"{{length}}/({area}·{{time}})"),
        "shear_stress": Measurement("Shear stress", stress),
        "viscosity": Measurement("Viscosity", f"{{mass}}·{{length}}/({area}·{{time}})"),
    }
    for name in species:
        called = f"species {name}" if name.isdigit() else name
        exact[f"left_{name}"] = Measurement(f"Count of {called} on the left")
        exact[f"right_{name}"] = Measurement(f"Count of {called} on the right")
        exact[f"flux_{name}"] = Measurement(f"Flux of {called}", f"1/({area}·{{time}})")
        estimated[f"diffusion_{name}"] = Measurement(f"Diffusion of {called}", _DIFFUSIVITY)
    errors = {f"{k}_error": Measurement(f"{m.label}, error", m.unit) for k, m in estimated.items()}
    return exact | estimated | errors


def _of_a_particle(array: str, axis: int | None, sim: Any, particle: float) -> float:
    vectors = getattr(sim, array)
    if not (isinstance(particle, float) and particle.is_integer() and 0 <= particle < len(vectors)):
        raise InputError(f"A particle's index is from 0 to {len(vectors) - 1}; got {particle!r}.")
    vector = [*vectors[int(particle)].tolist(), 0.0]
    return math.hypot(*vector) if axis is None else float(vector[axis])


# What an event's or a measurement's formula can ask.
FUNCTIONS: dict[str, Callable[..., float]] = {
    **{k: partial(_of_a_particle, "position", axis) for axis, k in enumerate("xyz")},
    **{f"v{k}": partial(_of_a_particle, "velocity", axis) for axis, k in enumerate("xyz")},
    "speed": partial(_of_a_particle, "velocity", None),
}
