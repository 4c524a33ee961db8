"""Bodies under gravity, Coulomb's force and a nuclear force."""

from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets import PRESETS

SIMULATION = NBody

__all__ = ["PRESETS", "SIMULATION", "NBody"]
