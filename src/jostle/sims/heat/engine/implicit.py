"""Backward Euler by finite volumes; on a plate, by ADI (Douglas and Rachford 1956).

The Thomas algorithm solves for the heat that passes each face. What one cell loses its neighbour
then gains, however the solve rounds. Arrays are (line, cell) or (line, face) for the axis in hand.
"""

import numpy as np

from jostle.core.compiled import kernel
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
    change: Floats,
    faces: Floats,
    inverse_capacity: Floats,
    h: float,
    low: float,
    high: float,
    gain: Floats,
) -> None:
    """Set `gain` to a forward Euler step from u + change."""
    count = u.shape[1]
    for line in range(len(u)):
        inward = faces[line, 0] * (low - u[line, 0] - change[line, 0])
        for f in range(count):
            after = u[line, f + 1] + change[line, f + 1] if f + 1 < count else high
            onward = faces[line, f + 1] * (u[line, f] + change[line, f] - after)
            gain[line, f] = h * (inward - onward) * inverse_capacity[line, f]
            inward = onward


@kernel
def backward_euler(
    u: Floats,
    material: tuple[Floats, Floats, Floats, Floats],
    h: float,
    ends: Floats,
    reflect: bool,
    change: Floats,
    entered: float,
) -> float:
    """Steps of `h`, one for each row of `ends`. Adds to `change`, and to the heat `entered`.

    A plate is split by Douglas's scheme, which leaves a steady state as it is. With `reflect`,
    each step goes on as far again, which makes it Crank–Nicolson's step of 2h; it then
    changes `u` itself, so that the result doesn't depend on where a batch ends.
    """
    along_x, along_y, inverse_capacity, source = material
    plate, passed = len(along_y) > 0, np.empty(max(u.shape))
    across, down = _factor(along_x, inverse_capacity.T, h), _factor(along_y, inverse_capacity, h)
    gain, weight = np.zeros(u.shape), 1.0 + reflect
    flat = change.ravel()
    gains = gain.ravel()
    warming = inverse_capacity.ravel()
    sources = source.ravel()
    for step in range(len(ends)):
        left, right, bottom, top = ends[step, 0], ends[step, 1], ends[step, 2], ends[step, 3]
        if plate:
            _explicit(u, change, along_y, inverse_capacity, h, bottom, top, gain)
        for k in range(len(flat)):
            flat[k] += gains[k] + h * sources[k] * warming[k]
        entered += weight * _solve(u.T, change.T, inverse_capacity.T, across, left, right, passed)
        if plate:
            for k in range(len(flat)):
                flat[k] -= gains[k]
            entered += weight * _solve(u, change, inverse_capacity, down, bottom, top, passed)
        if reflect:
            own = u.ravel()
            for k in range(len(flat)):
                own[k], flat[k] = own[k] + 2 * flat[k], 0.0
    return entered
