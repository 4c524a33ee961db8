"""A physics laboratory: watch it in a browser, script it in Python, run it in batch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jostle.core.errors import InputError, SimulationError

if TYPE_CHECKING:
    from jostle.core.framing import View
    from jostle.core.pool import set_threads
    from jostle.core.simulation import Simulation
    from jostle.files import load
    from jostle.sims import preset, presets
    from jostle.sims.asteroids.model import Asteroids
    from jostle.sims.drum.model import Drum
    from jostle.sims.gas.model import Gas
    from jostle.sims.heat.model import Heat
    from jostle.sims.nbody.model import NBody
    from jostle.sweeps import sweep
    from jostle.sweeps.ensembles import ensemble

__all__ = [
    "Asteroids", "Drum", "Gas", "Heat", "InputError", "NBody", "Simulation", "SimulationError",
    "View", "ensemble", "load", "preset", "presets", "set_threads", "sweep",
]  # fmt: skip

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Simulation": "jostle.core.simulation",
    "View": "jostle.core.framing",
    "ensemble": "jostle.sweeps.ensembles",
    "load": "jostle.files",
    **{n: f"jostle.sims.{n.lower()}" for n in ("Asteroids", "Drum", "Gas", "Heat", "NBody")},
    "preset": "jostle.sims",
    "presets": "jostle.sims",
    "set_threads": "jostle.core.pool",
    "sweep": "jostle.sweeps",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name[:1].isupper():
        for simulation in import_module("jostle.sims").simulations().values():
            if simulation.__name__ == name:
                return simulation
    raise AttributeError(f"module 'jostle' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
