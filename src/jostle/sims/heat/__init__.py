"""The heat equation, in a rod or a plate."""

from jostle.sims.heat.checks import CHECKS
from jostle.sims.heat.model import Heat
from jostle.sims.heat.presets import PRESETS
from jostle.sims.heat.view.presenter import HeatPresenter
from jostle.view.plugin import Plugin

PLUGIN = Plugin(Heat, HeatPresenter, PRESETS, CHECKS)
