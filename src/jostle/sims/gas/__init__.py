"""A gas of hard discs or spheres, followed from collision to collision."""

from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets import PRESETS

SIMULATION = Gas

__all__ = ["PRESETS", "SIMULATION", "Gas"]
