"""A gas of hard discs or spheres, followed from collision to collision."""

from jostle.sims.gas.checks import CHECKS
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets import PRESETS
from jostle.sims.gas.view.presenter import GasPresenter
from jostle.view.plugin import Plugin

PLUGIN = Plugin(Gas, GasPresenter, PRESETS, CHECKS)
