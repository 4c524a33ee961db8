"""All that a simulation in another package needs. docs/extending.md has the contracts."""

from jostle.core import colors, pool
from jostle.core.attributes import ArrayAttribute
from jostle.core.checks import Checks, UnavailableError
from jostle.core.compiled import kernel, pair_kernel
from jostle.core.errors import InputError, SimulationError
from jostle.core.framing import View
from jostle.core.parameters import Parameters, Slider, Vector, parameter
from jostle.core.quantities import Cell, Column, Conserved, Coordinate, Measurement, StateArray
from jostle.core.simulation import Columns, Simulation
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, per_particle, require_memory, stored
from jostle.view import colormaps
from jostle.view.charts import Figure, Gauges, Plot, TimeChart, Trace, curve
from jostle.view.inspector import Action, Fact, Facts, Inspector
from jostle.view.layers import (
    Arrows,
    Bars,
    Labels,
    Legend,
    Lines,
    Points,
    Scene,
    Surface,
    Tracks,
    TrailDisplay,
)
from jostle.view.plugin import Plugin
from jostle.view.premises import OVERLAY, Premises
from jostle.view.presenter import Presenter
from jostle.view.presets import Notes, Preset, RandomSetup, Setup, preset
from jostle.view.stage import Stage
from jostle.view.tools import Gesture, Tool

__all__ = [
    "OVERLAY", "Action", "ArrayAttribute", "Arrays", "Arrows", "Bars", "Cell", "Checks", "Column",
    "Columns", "Conserved", "Coordinate", "Fact", "Facts", "Figure", "Floats", "Gauges", "Gesture",
    "InputError", "Inspector", "Keys", "Labels", "Legend", "Lines", "Measurement", "Notes",
    "Parameters", "Plot", "Plugin", "Points", "Premises", "Presenter", "Preset", "RandomSetup",
    "Scene", "Setup", "Simulation", "SimulationError", "Slider", "Stage", "StateArray", "Surface",
    "TimeChart", "Tool", "Trace", "Tracks", "TrailDisplay", "UnavailableError", "Vector", "View",
    "colormaps", "colors", "curve", "kernel", "pair_kernel", "parameter", "per_particle", "pool",
    "preset", "require_memory", "stored",
]  # fmt: skip
