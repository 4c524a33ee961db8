"""The sandbox: selecting bodies, and what can be done with them."""

from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.editing import Action, Editor, Inspector
from jostle.core.errors import InputError, unknown
from jostle.core.scene import Scene
from jostle.core.simulation import AnySimulation
from jostle.core.stage import Stage
from jostle.core.tools import Gesture
from jostle.sims.nbody.sandbox import fields, gestures, inspector, marks
from jostle.sims.nbody.sandbox.selection import bodies_of, rows_of, select
from jostle.sims.nbody.scene import shown_radius

_TILT_IN_3D = 55.0
_MOST_SET_IN_ORBIT = 5000


class Sandbox(Editor):
    includes = True

    def pick(self, stage: Stage, point: int | None, adding: bool) -> None:
        clicked = np.array([] if point is None else [point], dtype=np.int64)
        stage.selection = np.setxor1d(stage.selection, clicked) if adding else clicked

    def use(self, stage: Stage, tool: str, gesture: Gesture) -> None:
        gestures.BY_TOOL[tool](stage, gesture)

    def actions(self, stage: Stage) -> list[Action]:
        flat = bodies_of(stage).dim == 2
        return [
            Action("all", "Select all", "Select every body.", "a"),
            Action("sweep", "Sweep up", "Delete the bodies that have left for good."),
            Action("3d", "To 3D", "Let the bodies leave the plane.")
            if flat
            else Action("2d", "To 2D", "Flatten the world, dropping z."),
        ]

    def act(self, stage: Stage, action: str) -> None:
        sim, rows = bodies_of(stage), rows_of(stage)
        if action == "all":
            stage.selection = sim.ids
        elif action == "sweep":
            if not sim.sweep_up(stage.view.radius):
                raise InputError("No body has escaped: none beyond the view is leaving for good.")
        elif action in ("2d", "3d"):
            sim.set_dim(int(action[0]))
        elif not len(rows):
            raise InputError("Nothing is selected.")
        elif action == "follow":
            following = stage.display.follow == str(sim.ids[rows[0]])
            chosen = "nothing" if following else str(sim.ids[rows[0]])
            stage.display = stage.display.changed({"follow": chosen})
        elif action == "clone":
            width = np.ptp(sim.position[rows, 0]) + 2 * shown_radius(sim.state)[rows].max()
            select(stage, sim.clone(rows, np.eye(sim.dim)[0] * (width + stage.seen.radius / 15)))
        elif action == "orbit" and len(rows) > _MOST_SET_IN_ORBIT:
            raise InputError(f"At most {_MOST_SET_IN_ORBIT:,} bodies can be set in orbit at once.")
        elif action == "fix":
            sim.fix(rows, not sim.fixed[rows].all())
        elif action == "delete":
            sim.remove(rows)
            select(stage, rows[:0])
        elif action in ("stop", "reverse", "orbit"):
            getattr(sim, action)(rows)
        else:
            raise unknown("action", action, [each.name for each in self.actions(stage)])

    def inspect(self, stage: Stage) -> Inspector | None:
        return inspector.inspect(stage) if len(rows_of(stage)) else None

    def edit(self, stage: Stage, name: str, value: Any) -> None:
        (inspector.edit if len(rows_of(stage)) else super().edit)(stage, name, value)

    def selected(self, stage: Stage) -> AnySimulation:
        rows = rows_of(stage)
        return bodies_of(stage).subset(rows) if len(rows) else super().selected(stage)

    def include(self, stage: Stage, other: Any) -> None:
        select(stage, bodies_of(stage).include(other))

    def fit(self, stage: Stage) -> None:
        flat, view = bodies_of(stage).dim == 2, stage.view
        if flat != view.flat:
            level = {"tilt": 0 if flat else _TILT_IN_3D, "turn": 0, "center": (*view.center[:2], 0)}
            if stage.sim.parameters.boundary == "box":  # A cube needs more room than a square.
                level["radius"] = view.radius * (1 / 1.55 if flat else 1.55)
            stage.view, stage.camera = view.model_copy(update={"flat": flat, **level}), {}
            stage.restart_trails()

    def dress(self, stage: Stage, scene: Scene) -> Scene:
        if stage.display.field != "none":
            scene = fields.added_to(scene, stage)
        layers = [*scene.layers, *marks.layers(stage)]
        return replace(scene, layers=layers, attentive=scene.attentive or stage.display.axes)
