"""The stage's bodies and selection, and its picture's coordinates, which may be turning."""

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.view.scene import turned_about_z
from jostle.view.stage import Stage


def rows_with(stage: Stage[NBody], ids: Integers) -> Integers:
    """Of those bodies that are still there."""
    present = stage.sim.ids
    rows = np.searchsorted(present, ids)
    inside = rows < len(present)
    return rows[inside][present[rows[inside]] == ids[inside]]


def rows_of(stage: Stage[NBody]) -> Integers:
    return rows_with(stage, stage.selection)


def select(stage: Stage[NBody], rows: Integers) -> None:
    stage.selection = stage.sim.ids[rows]


def to_picture(stage: Stage[NBody], vectors: Floats) -> Floats:
    return turned_about_z(vectors, -stage.view.spin * stage.sim.time)


def to_world(stage: Stage[NBody], vectors: Floats) -> Floats:
    return turned_about_z(vectors, stage.view.spin * stage.sim.time)


def places(stage: Stage[NBody], rows: Integers | slice) -> Floats:
    return to_picture(stage, stage.sim.state.wrapped[rows])


def _carried(stage: Stage[NBody], place: Floats) -> Floats:
    return stage.view.spin * np.array([-place[1], place[0], 0])


def arrow_of(stage: Stage[NBody], row: int) -> Floats:
    """How far across the picture a body would go in a second of playback."""
    velocity = to_picture(stage, stage.sim.state.velocity[row])
    return (velocity - _carried(stage, places(stage, slice(row, row + 1))[0])) * stage.view.speed


def velocity_for(stage: Stage[NBody], place: Floats, arrow: Floats) -> Floats:
    """The reverse of `arrow_of`."""
    return to_world(stage, arrow / stage.view.speed + _carried(stage, place))
