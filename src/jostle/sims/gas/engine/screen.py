"""A lower bound on the time to each neighbour, in single precision and four at a time.

Nearly always, only the neighbour with the least bound then needs an exact look. Tracks are seen
from a frame in free fall, where they are straight.
"""

import math
from typing import Any

import numpy as np

from jostle.core import lanes
from jostle.core.compiled import as_int, lean_kernel
from jostle.core.lanes import Lanes, spread
from jostle.sims.gas.engine.flight import dot, falls, flown, minimum_image, moved
from jostle.sims.gas.engine.layout import EventArrays, Indices, Search, Space, Vector

MARGIN = 2e-6  # of the box, added to each reach. It covers all the rounding of singles.
BATCH = 64  # neighbours, whose places in it go in the low bits of their bounds
AT_ONCE = 4  # particles that are predicted in step, so that their waits overlap
_CROSSINGS = 2.0  # of the box at the frame's speed, before the epoch is renewed


@lean_kernel
def set_track(search: Search, space: Space, slot: int, x: Vector, v: Vector, now: float) -> None:
    clock, track = search.clock[0], search.tracks[np.uint64(slot)]
    if dot(v, v) > clock.speed * clock.speed:
        clock.expires = -1.0
    t = now - clock.epoch
    if falls(space):
        x, v = moved(x, -t * t / 2, space.g), moved(v, -t, space.g)
    x, per_length = minimum_image(space, moved(x, -t, v)), 1 / search.unit
    per_speed = clock.period * per_length
    for k in range(3):
        track[k], track[4 + k] = x[k] * per_length, v[k] * per_speed


@lean_kernel
def renew(gas: EventArrays, search: Search, space: Space, now: float) -> None:
    """Begin an epoch, with a speed that no particle is near."""
    clock, fastest = search.clock[0], max(math.sqrt(dot(space.g, space.g)) * search.unit, 1e-200)
    for i in range(len(gas.motion)):
        v = flown(gas.motion, space, i, now)[1]
        fastest = max(fastest, dot(v, v))
    clock.epoch, clock.speed = now, 2 * math.sqrt(fastest)
    clock.rate, clock.period = clock.speed / search.unit, search.unit / clock.speed
    for slot in range(len(gas.motion)):
        x, v = flown(gas.motion, space, as_int(search.slots[slot].particle), now)
        set_track(search, space, slot, x, v, now)
    clock.expires = now + _CROSSINGS / clock.rate


@lean_kernel
def nearest(search: Search, space: Space, k: int, d: Lanes) -> Lanes:
    laps = lanes.rint(d * spread(space.laps[k] * search.unit))
    return d - laps * spread(space.box[k] / search.unit)


@lean_kernel
def rows_of(slots: Indices, first: int, width: int, offset: int) -> Any:
    at = np.uint64(first)
    a, b, c, d = (
        slots[at],
        slots[at + np.uint64(1)],
        slots[at + np.uint64(2)],
        slots[at + np.uint64(3)],
    )
    return width * a + offset, width * b + offset, width * c + offset, width * d + offset


@lean_kernel
def bounds(
    search: Search,
    space: Space,
    slot: int,
    others: Indices,
    count: int,
    polar: bool,
    now: float,
    turn: int,
) -> None:
    """Fill `keys` for up to a `BATCH` of others. Each lane's least two go in `least`."""
    own, t = search.tracks[np.uint64(slot)], (now - search.clock[0].epoch) * search.clock[0].rate
    x, y, z, reach = spread(own[0]), spread(own[1]), spread(own[2]), spread(own[3])
    vx, vy, vz, elapsed = spread(own[4]), spread(own[5]), spread(own[6]), spread(t)
    # Made of a variable, the slack stays in a register. A constant would be rebuilt at each turn.
    slack, tags = spread(MARGIN + 0 * t), lanes.counters(0)
    first = second = spread(np.inf)
    for k in range(0, count, lanes.WIDTH):
        px, py, pz, other = lanes.columns(search.tracks, rows_of(others, k, 8, 0))
        ux, uy, uz, _ = lanes.columns(search.tracks, rows_of(others, k, 8, 4))
        ux, uy, uz = ux - vx, uy - vy, uz - vz
        dx = nearest(search, space, 0, px - x + elapsed * ux)
        dy = nearest(search, space, 1, py - y + elapsed * uy)
        dz = nearest(search, space, 2, pz - z + elapsed * uz)
        b, u2, contact = dx * ux + dy * uy + dz * uz, ux * ux + uy * uy + uz * uz, reach + other
        gap = dx * dx - contact * contact + dy * dy + dz * dz
        wait = lanes.not_negative(gap) / (lanes.sqrt(b * b - u2 * gap) - b)
        if not polar:  # Inside a well, a pair that parts has an event too.
            wait = lanes.nan_where(slack < b, wait)
        key, tags = lanes.tagged(wait, tags, BATCH - 1), lanes.counted_on(tags)
        lanes.store(search.keys, k, key)
        first, second = lanes.least(first, key), lanes.least(second, lanes.greatest(first, key))
    lanes.store(search.least, 2 * lanes.WIDTH * turn, first)
    lanes.store(search.least, 2 * lanes.WIDTH * turn + lanes.WIDTH, second)


@lean_kernel
def least_two(search: Search, turn: int) -> tuple[int, int]:
    first = lanes.load(search.least, 2 * lanes.WIDTH * turn)
    second = lanes.load(search.least, 2 * lanes.WIDTH * turn + lanes.WIDTH)
    best = lanes.lowest(first)
    return best, lanes.lowest(lanes.where(lanes.has_bits(first, best), second, first))


@lean_kernel
def as_key(search: Search, wait: float) -> int:
    """No neighbour with a greater key can come within this wait."""
    return as_int(np.float32(min(wait * search.clock[0].rate, 1e38)).view(np.int32)) | (BATCH - 1)


@lean_kernel
def as_wait(search: Search, key: int) -> float:
    return np.int32(key & -BATCH).view(np.float32) * search.clock[0].period
