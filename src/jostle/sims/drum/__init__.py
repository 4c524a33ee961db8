"""A drumhead: a lattice of masses on springs, under tension."""

from jostle.sims.drum.model import Drum
from jostle.sims.drum.presets import PRESETS

SIMULATION = Drum

__all__ = ["PRESETS", "SIMULATION", "Drum"]
