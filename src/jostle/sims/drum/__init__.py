"""A drumhead: a lattice of masses on springs, under tension."""

from jostle.sims.drum.checks import CHECKS
from jostle.sims.drum.model import Drum
from jostle.sims.drum.presets import PRESETS
from jostle.sims.drum.view.presenter import DrumPresenter
from jostle.view.plugin import Plugin

PLUGIN = Plugin(Drum, DrumPresenter, PRESETS, CHECKS)
