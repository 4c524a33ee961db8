"""The stage's bodies and selection, and its picture's coordinates, which may be turning."""

from typing import cast

import numpy as np

from jostle.core.stage import Stage
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.scene import turned_about_z


def bodies_of(stage: Stage) -> NBody:
    return cast(NBody, stage.sim)


def rows_with(stage: Stage, ids: Integers) -> Integers:
    """Of those bodies that are still there."""
    present = bodies_of(stage).ids
    rows = np.searchsorted(present, ids)
    inside = rows < len(present)
    found: Integers = rows[inside][present[rows[inside]] == ids[inside]]
    return found


def rows_of(stage: Stage) -> Integers:
    return rows_with(stage, stage.selection)


def select(stage: Stage, rows: Integers) -> None:
    stage.selection = bodies_of(stage).ids[rows]


def to_picture(stage: Stage, vectors: Floats) -> Floats:
    return turned_about_z(vectors, -stage.view.spin * stage.sim.time)


def to_world(stage: Stage, vectors: Floats) -> Floats:
    return turned_about_z(vectors, stage.view.spin * stage.sim.time)


def places(stage: Stage, rows: Integers | slice) -> Floats:
    return to_picture(stage, bodies_of(stage).state.position[rows])


def _carried(stage: Stage, place: Floats) -> Floats:
    arrow: Floats = stage.view.spin * np.array([-place[1], place[0], 0])
    return arrow


def arrow_of(stage: Stage, row: int) -> Floats:
    """How far across the picture a body would go in a second of playback."""
    velocity = to_picture(stage, bodies_of(stage).state.velocity[row])
    return (velocity - _carried(stage, places(stage, slice(row, row + 1))[0])) * stage.view.speed


def velocity_for(stage: Stage, place: Floats, arrow: Floats) -> Floats:
    """The reverse of `arrow_of`."""
    return to_world(stage, arrow / stage.view.speed + _carried(stage, place))
