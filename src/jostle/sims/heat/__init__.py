"""The heat equation, in a rod or a plate."""

from jostle.sims.heat.model import Heat
from jostle.sims.heat.presets import PRESETS

SIMULATION = Heat

__all__ = ["PRESETS", "SIMULATION", "Heat"]
