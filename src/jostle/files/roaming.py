"""The camera of a film that was given none: it frames the whole run, not only its start."""

from contextlib import suppress
from typing import Any

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.framing import View
from jostle.core.simulation import AnySimulation
from jostle.view.layers import Scene
from jostle.view.presenter import presenter_of
from jostle.view.stage import AnyStage

_MOMENTS = 60
# A look ahead repeats the run, so it ends at about a second's work.
_MOST_STEPS, _MOST_PAIRS = 300_000, 3e8


class RoamingStage(AnyStage):
    def __init__(self, sim: AnySimulation, chosen: View, end: float) -> None:
        """What the `chosen` view sets stays as it is."""
        scout: Any = sim.copy()
        most = min(_MOST_STEPS, _MOST_PAIRS / max(len(scout.position), 1) ** 2)
        last, moments = scout.steps + most, [scout.copy()]
        with suppress(SimulationError):
            for time in np.linspace(scout.time, end, _MOMENTS + 1)[1:] if most > _MOMENTS else ():
                if not scout.advance_to(time, pause=lambda: scout.steps > last):
                    break
                moments.append(scout.copy())
        view = presenter_of(sim).view_of_a_run(moments)
        super().__init__(sim, view.model_copy(update=chosen.model_dump(exclude_unset=True)))
        self._seen_until = moments[-1].time

    @staticmethod
    def is_wanted(stage: AnyStage, chosen: View) -> bool:
        placed = {"center", "radius"} & chosen.model_fields_set
        return stage.presenter.wanders and not (placed or stage.scene().focus)

    def scene(self) -> Scene:
        """Beyond the look ahead, the camera backs away as far as it must."""
        x = self.sim.position
        if self.sim.time > self._seen_until and len(x):
            distance = np.linalg.norm(x - self.view.center[: x.shape[1]], axis=1)
            reach = np.quantile(distance, 1 if len(x) <= 20 else 0.9)
            self.camera = {"radius": max(self.seen.radius, float(reach))}
        return super().scene()
