"""An endless field of rocks, seen from a ship's bow."""

from jostle.sims.asteroids.checks import CHECKS
from jostle.sims.asteroids.model import Asteroids
from jostle.sims.asteroids.presets import PRESETS
from jostle.sims.asteroids.view import AsteroidsPresenter
from jostle.view.plugin import Plugin

PLUGIN = Plugin(Asteroids, AsteroidsPresenter, PRESETS, CHECKS)
