"""Collisions that happen at one instant, resolved together so that none comes first.

These are the generalised reflections of Smith and others (2012): they keep a symmetry, and still
let Newton's cradle work, since only the contacts that are closing take part.
"""

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import Vec, between, dot
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.geometry import (
    bounce,
    part,
    reduced_inertia,
    restitution,
    rub,
    shares,
)

# A row of a log is a bounce: its time, i, j, the normal, and 1 if it is the last of an impact.
TIME, FIRST, SECOND, NORMAL, LAST, WIDTH = 0, 1, 2, 3, 6, 7
TOGETHER = 1e-9  # of a contact's size: one this near to closing is part of the same instant
_SWEEPS, _CLOSING = 200, 1e-6


@kernel
def note(log: Floats, place: int, time: float, i: int, j: int, normal: Vec) -> None:
    log[place, TIME], log[place, FIRST], log[place, SECOND], log[place, LAST] = time, i, j, 0
    log[place, NORMAL], log[place, NORMAL + 1], log[place, NORMAL + 2] = normal


@kernel
def _entry(log: Floats, k: int, v: Floats) -> tuple[int, int, Vec, float]:
    i, j = int(log[k, FIRST]), int(log[k, SECOND])
    normal = log[k, NORMAL], log[k, NORMAL + 1], log[k, NORMAL + 2]
    return i, j, normal, -dot(normal, between(v, i, j))


@kernel
def impact(v: Floats, colliders: Colliders, log: Floats, pushing: bool) -> float:
    """Bounce the contacts in `log`, and return the energy lost. Unless `pushing`, they pull too."""
    lost = 0.0
    if len(log) > 1:
        gained, before, worst = np.zeros(len(log)), np.empty(len(log)), 0.0
        for k in range(len(log)):
            before[k] = _entry(log, k, v)[3]
        # Balls in a row may close by rounding. They must still pass a blow on one by one.
        least = _CLOSING * before.max() if pushing else -np.inf
        # Stop them all, by projected Gauss–Seidel, and then give back a share of each impulse.
        for _ in range(_SWEEPS):
            worst = 0.0
            for k in range(len(log)):
                i, j, normal, approach = _entry(log, k, v)
                change = max(approach, -gained[k]) if pushing else approach
                change *= before[k] >= least
                part(v, i, j, shares(colliders, i, j), change, normal)
                gained[k], worst = gained[k] + change, max(worst, abs(change))
            if worst <= 1e-15 * np.abs(before).max():
                break
        solved = worst <= 1e-12 * np.abs(before).max()
        for k in range(len(log)):
            i, j, normal, _ = _entry(log, k, v)
            e = restitution(colliders, j)
            part(v, i, j, shares(colliders, i, j), gained[k] * (e if solved else -1.0), normal)
            lost += reduced_inertia(colliders, i, j) * (1 - e * e) * gained[k] * before[k] / 2
        for k in range(len(log) * (solved and pushing)):
            i, j, normal, _ = _entry(log, k, v)
            lost += rub(v, colliders, i, j, normal, gained[k] * (1 + restitution(colliders, j)))
        if solved:
            return lost
        lost = 0.0  # A jammed crowd is taken one contact at a time.
    for k in range(len(log)):
        i, j, normal, approach = _entry(log, k, v)
        lost += bounce(v, colliders, i, j, normal, max(approach, 0.0) if pushing else approach)
        if pushing and approach > 0:
            lost += rub(v, colliders, i, j, normal, approach * (1 + restitution(colliders, j)))
    return lost
