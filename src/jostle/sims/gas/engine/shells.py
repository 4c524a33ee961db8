"""Neighbour lists (Donev, Torquato and Stillinger 2005; Smallenburg 2022).

Each particle stays within a shell, and can meet only those whose shells overlap its own. Leaving
the shell is an event, which makes a new one. A particle with too many neighbours to list, such as
a giant, looks them up in the grid each time.
"""

import math

import numpy as np

from jostle.core import lanes
from jostle.core.compiled import as_int, lean_kernel
from jostle.core.lanes import spread
from jostle.sims.gas.engine.flight import (
    dot,
    falls,
    less_laps,
    minimum_image,
    minus,
    moved,
    time_to_leave,
    whole_laps,
)
from jostle.sims.gas.engine.grid import enter, gather, leave
from jostle.sims.gas.engine.layout import Search, Space, Vector
from jostle.sims.gas.engine.screen import nearest, rows_of

_FOR_FALLING = 0.15  # the share of a shell that a parabola may part from its tangent by


@lean_kernel
def _centre(search: Search, slot: int) -> Vector:
    shell = search.shells[np.uint64(slot)]
    return shell[0] * search.unit, shell[1] * search.unit, shell[2] * search.unit


@lean_kernel
def time_in_shell(search: Search, space: Space, slot: int, x: Vector, v: Vector) -> float:
    """It may be less than the true time."""
    d, radius = minimum_image(space, minus(x, _centre(search, slot))), search.shell
    if not falls(space):
        return time_to_leave(d, v, radius * radius)
    bending = math.sqrt(2 * _FOR_FALLING * radius / math.sqrt(dot(space.g, space.g)))
    inner2 = ((1 - _FOR_FALLING) * radius) ** 2
    return min(time_to_leave(d, v, inner2), bending) if dot(d, d) < inner2 else 0.0


@lean_kernel
def look_up(search: Search, space: Space, slot: int, slack: float) -> int:
    """Fill the grid's `found` with the neighbours, pad it for the lanes, and say how many."""
    own, found, nothing = search.shells[np.uint64(slot)], search.grid.found, len(search.slots)
    count = gather(search.grid, _centre(search, slot), own[3] * search.unit, slack)
    for k in range(lanes.WIDTH):
        found[np.uint64(count + k)] = nothing
    x, y, z, radius = spread(own[0]), spread(own[1]), spread(own[2]), spread(own[3])
    for k in range(0, count, lanes.WIDTH):
        px, py, pz, other = lanes.columns(search.shells, rows_of(found, k, 4, 0))
        dx, dy = nearest(search, space, 0, px - x), nearest(search, space, 1, py - y)
        dz, contact = nearest(search, space, 2, pz - z), (radius + other) * spread(slack)
        lanes.store(search.keys, k, dx * dx + dy * dy + dz * dz - contact * contact)
    kept = np.uint64(0)
    for k in range(count):
        found[kept] = j = found[k]
        kept += np.uint64((search.keys[k] < 0) & (j != slot))
    for k in range(lanes.WIDTH):
        found[kept + np.uint64(k)] = nothing
    return as_int(kept)


@lean_kernel
def _strike_off(search: Search, owner: int, slot: int) -> None:
    record, listed = search.slots[np.uint64(owner)], search.neighbours[np.uint64(owner)]
    place = np.int32(0)
    for k in range(len(listed)):
        place = np.int32(place + (np.int32(k + 1) if listed[k] == np.int32(slot) else np.int32(0)))
    if place and record.listed > 0:
        record.listed -= 1
        listed[np.uint64(place - 1)] = listed[np.uint64(record.listed)]
        listed[np.uint64(record.listed)] = len(search.slots)


@lean_kernel
def _add(search: Search, owner: int, slot: int) -> None:
    record, listed = search.slots[np.uint64(owner)], search.neighbours[np.uint64(owner)]
    if 0 <= record.listed < len(listed):
        listed[np.uint64(record.listed)] = slot
        record.listed += 1
    else:
        record.listed = -1


@lean_kernel
def new_shell(search: Search, space: Space, slot: int, x: Vector, v: Vector) -> None:
    record, listed = search.slots[np.uint64(slot)], search.neighbours[np.uint64(slot)]
    found, marks, old = search.grid.found, search.marks, max(as_int(record.listed), 0)
    if record.listed < 0:
        for k in range(look_up(search, space, slot, 1.001)):
            _strike_off(search, found[k], slot)
    if record.cell >= 0:
        leave(search.grid, slot, record.cell)
    x = moved(x, search.lead / math.sqrt(dot(v, v) + 1e-300), v)
    x = less_laps(space, x, whole_laps(space, x))
    for k in range(3):
        search.shells[np.uint64(slot), k] = x[k] / search.unit
    count = look_up(search, space, slot, 1.0)
    record.cell = enter(search.grid, slot, as_int(record.level), _centre(search, slot))

    # Most neighbours stay so, and only the others' lists change.
    changed, gained = search.keys, np.uint64(0)
    for k in range(old):
        marks[np.uint32(listed[k])] = 1
    for k in range(count):
        changed[gained] = j = found[k]
        gained += np.uint64(marks[np.uint32(j)] == 0)
        marks[np.uint32(j)] = 0
    lost = gained
    for k in range(old):
        changed[lost] = j = listed[k]
        lost += np.uint64(marks[np.uint32(j)])
        marks[np.uint32(j)] = 0
    for k in range(gained):
        _add(search, changed[k], slot)
    for k in range(gained, lost):
        _strike_off(search, changed[k], slot)
    for k in range(len(listed)):
        listed[k] = found[min(k, count)]
    record.listed = count if count <= len(listed) else -1
