"""Finds where a few lasting contacts change, so that no long step passes over that moment."""

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import dot, norm, row
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact.colliders import LENGTH, SEGMENT, SIZE, Colliders
from jostle.sims.nbody.contact.lasting import AT_THE_END, FEW, PRESSURE, STUCK, Lasting, friction_of
from jostle.sims.nbody.integrators.impulses import BLOW, PUSH, Pressed

_LEAST_COSINE = np.cos(0.03)  # of the turn of a normal within a step


@kernel
def passed_one(pressed: Pressed, colliders: Colliders, x0: Floats, x: Floats, rigid: bool) -> bool:
    """Whether a wall bore a body past its end, or rods brought one in with no bounce."""
    for c in range(len(pressed.ends)):
        i, j, own = pressed.ends[c, 0], pressed.ends[c, 1], pressed.table[c]
        if rigid and own[PUSH] > 0 and own[BLOW] > pressed.scale:
            return True
        if not (own[PUSH] > 0 and geometry.is_a(SEGMENT, colliders.walls, j)):
            continue
        wall = colliders.walls[-1 - j]
        if colliders.radius[i]:
            turned = dot(
                geometry.gap_at(colliders, x0, i, j)[1], geometry.gap_at(colliders, x, i, j)[1]
            )
            if turned < _LEAST_COSINE:
                return True
        else:
            beyond = (
                abs(geometry.on_segment(wall, row(x, i))[0] - wall[LENGTH] / 2) - wall[LENGTH] / 2
            )
            if beyond > 4 * AT_THE_END * wall[SIZE]:
                return True
    return False


@kernel
def time_to_let_go(before: Lasting, after: Lasting, static: float, h: float) -> float:
    """Until a contact lifts off or slips, if its forces go on changing as they did in a step."""
    soonest = np.inf
    for c in range(len(after.ends) * (len(before.ends) == len(after.ends) <= FEW)):
        if before.ends[c, 0] != after.ends[c, 0] or before.ends[c, 1] != after.ends[c, 1]:
            return np.inf
        old, new = before.forces[c, PRESSURE], after.forces[c, PRESSURE]
        if before.forces[c, STUCK] and after.forces[c, STUCK]:
            old -= norm(friction_of(before.forces, c)) / static
            new -= norm(friction_of(after.forces, c)) / static
        if old - new > 1e-9 * after.forces[c, PRESSURE]:
            soonest = min(soonest, h * (new / (old - new) - 0.5))  # They are means over a step.
    return soonest
