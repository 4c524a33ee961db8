"""What a hand does to the drum in the lab."""

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.drum.state import State
from jostle.sims.drum.view import scene
from jostle.view.tools import Gesture, Tool

TOOLS = (
    Tool("lift", "Lift", "Drag a mass up or down. Pause first, to set several.", "hold"),
    Tool("slide", "Slide", "Drag a mass within the plane. Pause first, to set several.", "hold"),
    Tool("mallet", "Mallet", "Click to strike."),
    Tool("outline", "Outline", "Draw a closed loop, to cut the drum to it.", "hold"),
)


def seen_at(state: State, gesture: Gesture) -> tuple[int, int]:
    """The free mass nearest to the line of sight at the gesture's start."""
    sight = gesture.start - gesture.eye
    missed = np.linalg.norm(np.cross(scene.places(state)[1:-1, 1:-1] - gesture.eye, sight), axis=-1)
    i, j = np.unravel_index(np.where(state.lattice.free, missed, np.inf).argmin(), missed.shape)
    return int(i), int(j)


def dragged(state: State, gesture: Gesture, lifting: bool) -> Floats:
    """The motion with the grabbed mass moved as the pointer has, and held still."""
    i, j = seen_at(state, gesture)
    place, count = scene.places(state)[i + 1, j + 1], len(state.lattice.free)
    if lifting:
        sights = gesture.path[[0, -1]] - gesture.eye
        # The heights at which the two lines of sight pass nearest to the vertical through it.
        reach = (
            sights[:, :2]
            @ (place - gesture.eye)[:2]
            / np.maximum((sights[:, :2] ** 2).sum(1), 1e-12)
        )
        move = np.array([0, 0, np.diff(reach * sights[:, 2])[0]])
    else:
        move = np.diff(gesture.on_level(place[2])[[0, -1]], axis=0)[0]
    # On a fine lattice, one mass alone would be a needle.
    grip = state.lattice.bump(np.array([i + 1, j + 1]), 0.01 if count <= 40 else count / 25)
    motion = state.motion
    motion[0] += np.clip(move, -count, count)[:, None, None] * grip
    motion[1] *= 1 - grip
    return motion
