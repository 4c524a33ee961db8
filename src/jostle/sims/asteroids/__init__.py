"""An endless field of rocks, seen from a ship's bow."""

from jostle.sims.asteroids.model import Asteroids
from jostle.sims.asteroids.presets import PRESETS

SIMULATION = Asteroids

__all__ = ["PRESETS", "SIMULATION", "Asteroids"]
