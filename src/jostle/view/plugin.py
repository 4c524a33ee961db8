"""All that one simulation brings, whether it is ours or another package's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jostle.core.checks import Check
from jostle.core.simulation import AnySimulation
from jostle.view.presenter import Presenter, presenter_of
from jostle.view.presets import Preset


@dataclass(frozen=True)
class Plugin:
    """Making one pairs the simulation with its presenter."""

    simulation: type[AnySimulation]
    presenter: type[Presenter[Any]]
    presets: Sequence[Preset]
    checks: Sequence[Check] = ()

    def __post_init__(self) -> None:
        presenter = self.presenter()
        presenter_of.register(self.simulation, lambda sim: presenter)
