"""Crank–Nicolson by finite volumes; on a plate, by ADI (Douglas and Rachford 1956).

The Thomas algorithm solves for the heat that passes each face. What one cell loses its neighbour
then gains, however the solve rounds. Arrays are (line, cell) or (line, face) for the axis in hand.
"""

import numpy as np

from jostle.core.arrays import Floats2D
from jostle.core.compiled import entry, kernel
from jostle.core.validation import Floats


@kernel
def _factor(faces: Floats, inverse_capacity: Floats, h: float) -> Floats:
    """The inverse pivots, from sums of positive terms, so that a long step cancels nothing."""
    inverse = np.empty(faces.shape)
    for line in range(len(faces)):
        behind = 0.0
        for f in range(faces.shape[1]):
            resistance = 1 / (h * faces[line, f]) + behind
            ahead = inverse_capacity[line, f] if f < inverse_capacity.shape[1] else 0.0
            inverse[line, f] = 1 / (resistance + ahead)
            behind = ahead / (1 + ahead / resistance)
    return inverse


@kernel
def _solve(
    u: Floats,
    change: Floats,
    inverse_capacity: Floats,
    inverse: Floats,
    low: float,
    high: float,
    passed: Floats,
) -> float:
    """Add a backward Euler step from u + change to `change`; return the heat let in at the ends."""
    count, entered = u.shape[1], 0.0
    for line in range(len(u)):
        carried, before, change_before = 0.0, low, 0.0
        for f in range(count):
            drop = (before - u[line, f]) + (change_before - change[line, f])
            passed[f] = (drop + carried) * inverse[line, f]
            carried = passed[f] * inverse_capacity[line, f]
            before = u[line, f]
            change_before = change[line, f]
        onward = ((before - high) + change_before + carried) * inverse[line, count]
        entered -= onward
        for f in range(count - 1, -1, -1):
            here = passed[f] + inverse_capacity[line, f] * inverse[line, f] * onward
            change[line, f] += (here - onward) * inverse_capacity[line, f]
            onward = here
        entered += onward
    return entered


@kernel
def _explicit(
    u: Floats,
    faces: Floats,
    inverse_capacity: Floats,
    h: float,
    low: float,
    high: float,
    gain: Floats,
) -> None:
    """Set `gain` to a forward Euler step."""
    count = u.shape[1]
    for line in range(len(u)):
        inward = faces[line, 0] * (low - u[line, 0])
        for f in range(count):
            after = u[line, f + 1] if f + 1 < count else high
            onward = faces[line, f + 1] * (u[line, f] - after)
            gain[line, f] = h * (inward - onward) * inverse_capacity[line, f]
            inward = onward


@entry
def crank_nicolson(
    u: Floats2D,
    material: tuple[Floats2D, Floats2D, Floats2D, Floats2D],
    dt: float,
    ends: Floats2D,
    entered: float,
) -> float:
    """A step for each row of `ends`: half of it by backward Euler, and then as far again.

    A plate is split by Douglas's scheme, which leaves a steady state as it is. Returns `entered`,
    with the heat that has come in at the ends.
    """
    along_x, along_y, inverse_capacity, source = material
    plate, passed, h = len(along_y) > 0, np.empty(max(u.shape)), dt / 2
    across, down = _factor(along_x, inverse_capacity.T, h), _factor(along_y, inverse_capacity, h)
    gain, change = np.zeros(u.shape), np.zeros(u.shape)
    own, flat, gains = u.ravel(), change.ravel(), gain.ravel()
    warming, sources = inverse_capacity.ravel(), source.ravel()
    for step in range(len(ends)):
        left, right, bottom, top = ends[step, 0], ends[step, 1], ends[step, 2], ends[step, 3]
        if plate:
            _explicit(u, along_y, inverse_capacity, h, bottom, top, gain)
        for k in range(len(flat)):
            flat[k] = gains[k] + h * sources[k] * warming[k]
        entered += 2 * _solve(u.T, change.T, inverse_capacity.T, across, left, right, passed)
        if plate:
            for k in range(len(flat)):
                flat[k] -= gains[k]
            entered += 2 * _solve(u, change, inverse_capacity, down, bottom, top, passed)
        for k in range(len(flat)):
            own[k] += 2 * flat[k]
    return entered
