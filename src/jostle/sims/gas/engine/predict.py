"""Event prediction: a collision's time is a root of a quadratic (Alder and Wainwright 1959).

Each time is worked out from the last deflection, and not from now, so it never depends on when
it is asked for.
"""

import numpy as np

from jostle.core.compiled import as_int, lean_kernel, prefetch
from jostle.core.validation import Floats
from jostle.sims.gas.engine import inner_walls, screen
from jostle.sims.gas.engine.bonds import is_bonded
from jostle.sims.gas.engine.flight import (
    dot,
    flown,
    laps_in,
    less_laps,
    minus,
    moved,
    time_to_leave,
    time_to_plane,
    time_to_sphere,
    whole_laps,
)
from jostle.sims.gas.engine.layout import (
    CAPTURE,
    COLLISION,
    DIVIDER,
    ESCAPE,
    INNER_WALL,
    LIKELY,
    LOOK_AGAIN,
    NEW_SHELL,
    RADIUS,
    SINCE,
    WALL,
    WELL,
    EventArrays,
    Search,
    Space,
    Vector,
    Walls,
)
from jostle.sims.gas.engine.queue import NEVER, as_bits, as_time, schedule
from jostle.sims.gas.engine.shells import look_up, time_in_shell

_EDGE = 1e-6  # Within this share of a well's edge, the list of bonds tells the side.
_WALL_TIES = 1 << 31  # after all the particles'
_WORK_OF_A_LOOKUP = 4  # in events

Event = tuple[float, int, int, int]  # its time, tie, kind and partner


@lean_kernel
def _sooner(a: Event, b: Event) -> Event:
    return b if (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1])) else a


@lean_kernel
def _next_wall(
    gas: EventArrays, search: Search, space: Space, walls: Walls, i: int, here: Vector, event: Event
) -> Event:
    """Of those that it could reach from `here` within its shell."""
    since, radius, tie = gas.motion[i, SINCE], gas.motion[i, RADIUS], (i << 32) + _WALL_TIES
    (x, v), within = flown(gas.motion, space, i, since), radius + 2.01 * search.shell
    for k in range(space.dim):
        if not space.laps[k] and here[k] < within:
            wait = time_to_plane(max(x[k] - radius, 0.0), v[k], space.g[k])
            event = _sooner(event, (since + wait, tie + 2 * k, WALL, 2 * k))
        if k and not space.laps[k] and here[k] > space.box[k] - within:
            wait = time_to_plane(max(space.box[k] - radius - x[k], 0.0), -v[k], -space.g[k])
            event = _sooner(event, (since + wait, tie + 2 * k + 1, WALL, 2 * k + 1))
    if not space.laps[0] and (walls.speed or here[0] > walls.length - within):
        start = max(since, walls.since)
        y, u = flown(gas.motion, space, i, start)
        gap = walls.length + walls.speed * (start - walls.since) - radius - y[0]
        wait = time_to_plane(max(gap, 0.0), walls.speed - u[0], -space.g[0])
        event = _sooner(event, (start + wait, tie + 1, WALL, 1))
    if walls.divider >= 0 and abs(here[0] - walls.divider) < within:
        side = 1.0 if x[0] > walls.divider else -1.0
        gap = max(side * (x[0] - walls.divider) - radius, 0.0)
        wait = time_to_plane(gap, side * v[0], side * space.g[0])
        event = _sooner(event, (since + wait, tie + DIVIDER, WALL, DIVIDER + (side < 0)))
    if len(space.inner_walls):
        laps, tiles, tile = whole_laps(space, here), search.tiles, 0
        for k in range(2):
            place = int((here[k] / space.box[k] - laps[k]) * tiles.across)
            tile = tile * tiles.across + min(max(place, 0), tiles.across - 1)
        for row in tiles.walls[tiles.first[tile] : tiles.first[tile + 1]]:
            w = as_int(row[0])
            wall = inner_walls.image(space, w, laps[0] + row[1], laps[1] + row[2])
            wait = inner_walls.time_to_wall(wall, x, v, space.g, radius, here, within)
            event = _sooner(event, (since + wait, tie + DIVIDER + 1 + w, INNER_WALL, w))
    return event


@lean_kernel
def _meeting(
    gas: EventArrays,
    search: Search,
    space: Space,
    polarity: Floats | None,
    i: int,
    slot: int,
    now: float,
) -> Event:
    """With the particle in that slot. Both fall alike, so their relative motion is straight."""
    j, motion = as_int(search.slots[np.uint64(slot)].particle), gas.motion
    own, other = motion[np.uint64(i)], motion[np.uint64(j)]
    start, contact2 = max(own[SINCE], other[SINCE]), (own[RADIUS] + other[RADIUS]) ** 2
    (x, v), (y, w) = flown(motion, space, i, start), flown(motion, space, j, start)
    apart, u = minus(y, x), minus(w, v)
    laps, wait, kind = laps_in(space, moved(apart, now - start, u)), np.inf, COLLISION
    for k in range(len(search.images) + 1):
        extra = (0.0, 0.0, 0.0)
        if k:
            extra = search.images[k - 1, 0], search.images[k - 1, 1], search.images[k - 1, 2]
        d, what, radius2 = less_laps(space, apart, minus(laps, extra)), COLLISION, contact2
        inside = False
        if polarity is not None and polarity[i] > 0 and polarity[j] > 0:
            beyond = dot(d, d) - WELL * WELL * contact2
            inside = (
                is_bonded(motion, gas.bonds, i, j)
                if abs(beyond) < _EDGE * dot(d, d)
                else beyond < 0
            )
            if not inside:
                what, radius2 = CAPTURE, WELL * WELL * contact2
        t = time_to_sphere(d, u, radius2)
        if inside and t == np.inf:
            t, what = time_to_leave(d, u, WELL * WELL * contact2), ESCAPE
        if t < wait:
            wait, kind = t, what
    return start + wait, (min(i, j) << 32) + max(i, j), kind, slot


@lean_kernel
def _pending(search: Search, slot: int) -> Event:
    record = search.slots[np.uint64(slot)]
    return (
        as_time(search.queue.due[np.uint64(slot)]),
        record.tie,
        as_int(record.kind),
        as_int(record.partner),
    )


@lean_kernel
def _note(search: Search, slot: int, event: Event) -> None:
    record = search.slots[np.uint64(slot)]
    time, record.tie, record.kind, record.partner = event
    search.queue.due[np.uint64(slot)] = as_bits(time)


@lean_kernel
def _search_all(
    gas: EventArrays,
    search: Search,
    space: Space,
    polarity: Floats | None,
    slot: int,
    event: Event,
    now: float,
) -> Event:
    """The sooner of `event` and the first meeting, from an exact look at all that could be that."""
    record = search.slots[np.uint64(slot)]
    i, count, others = (
        as_int(record.particle),
        as_int(record.listed),
        search.neighbours[np.uint64(slot)],
    )
    if count < 0:
        count, others = look_up(search, space, slot, 1.0), search.grid.found
        search.clock[0].work += _WORK_OF_A_LOOKUP
    polar = False if polarity is None else polarity[i] > 0
    for first in range(0, count, screen.BATCH):
        some, size = others[first:], min(count - first, screen.BATCH)
        screen.bounds(search, space, slot, some, size, polar, now, screen.AT_ONCE)
        # The screen sees only the nearest image.
        limit = np.uint32(-1 if len(search.images) else screen.as_key(search, event[0] - now))
        hopeful = np.uint64(0)
        for k in range(size):
            key = search.keys[k]
            search.keys[hopeful] = key
            hopeful += np.uint64(np.uint32(key) <= limit)
        for k in range(hopeful):
            other = as_int(some[np.uint64(search.keys[k] & (screen.BATCH - 1))])
            event = _sooner(event, _meeting(gas, search, space, polarity, i, other, now))
    return event


@lean_kernel
def _is_listed(search: Search, polarity: Floats | None, slot: int) -> bool:
    """Whether one pass of the screen will all but settle its next event."""
    record = search.slots[np.uint64(slot)]
    polar = False if polarity is None else polarity[record.particle] > 0
    return (record.listed >= 0) & (len(search.images) == 0) & (not polar)


@lean_kernel
def predict(
    gas: EventArrays,
    search: Search,
    space: Space,
    walls: Walls,
    polarity: Floats | None,
    count: int,
    now: float,
) -> None:
    """Schedule the next event of so many in the `batch`. Each stage takes them all in turn."""
    clock, batch = search.clock[0], search.batch[:count]
    for slot in batch:
        record = search.slots[np.uint64(slot)]
        i, record.predicted = as_int(record.particle), clock.work
        x, v = flown(gas.motion, space, i, now)
        event = now + time_in_shell(search, space, as_int(slot), x, v), -1, NEW_SHELL, 0
        if not space.laps[0] or len(space.inner_walls):
            event = _next_wall(gas, search, space, walls, i, x, event)
        _note(search, as_int(slot), event)
    for turn in range(count):
        slot = as_int(batch[turn])
        if _is_listed(search, polarity, slot):
            listed = as_int(search.slots[np.uint64(slot)].listed)
            screen.bounds(
                search, space, slot, search.neighbours[np.uint64(slot)], listed, False, now, turn
            )
    for turn in range(count):
        slot = as_int(batch[turn])
        event, (best, second) = _pending(search, slot), screen.least_two(search, turn)
        bound, own = as_bits(now + screen.as_wait(search, best)), as_bits(event[0])
        settled = _is_listed(search, polarity, slot)
        if settled:
            # Its last bit says whether the shell's end is what bounds it.
            runner_up, likely = (
                as_bits(now + screen.as_wait(search, second)),
                bound <= min(own, NEVER - 1),
            )
            latest = min(runner_up & ~1, (own - 1) | 1 if event[2] == NEW_SHELL else own & ~1)
            k = best & (screen.BATCH - 1) * likely
            partner = as_int(search.neighbours[np.uint64(slot), np.uint64(k)])
            if bound <= clock.horizon:
                if likely:
                    i = as_int(search.slots[np.uint64(slot)].particle)
                    event = _sooner(event, _meeting(gas, search, space, polarity, i, partner, now))
                settled = as_bits(event[0]) < runner_up
            elif event[2] == NEW_SHELL:  # The usual case, without a branch on the result.
                kind = NEW_SHELL + likely * (LIKELY - NEW_SHELL)
                event = as_time(min(bound, own)), latest | (likely - 1), kind, partner
            elif likely:
                event = as_time(bound), latest, LIKELY, partner
        if not settled:
            event = _search_all(gas, search, space, polarity, slot, event, now)
        _note(search, slot, event)
        schedule(search.queue, clock, (max(as_bits(event[0]), as_bits(now)), event[1], slot))


@lean_kernel
def confirm(
    gas: EventArrays, search: Search, space: Space, polarity: Floats | None, count: int
) -> tuple[int, int]:
    """Find the exact times of the picked slots' likely events, which then don't wait on each other.

    Returns how many are still due soon, and how many are `idle`.
    """
    slots, due, picked = search.slots, search.queue.due, search.queue.scratch
    kept, idle = np.uint64(0), np.uint64(0)
    for k in range(count):
        if k + 24 < count:
            prefetch(slots, picked[np.uint64(k + 24)])
            ahead = slots[np.uint32(picked[np.uint64(k + 16)])]
            prefetch(slots, ahead.partner)
            prefetch(gas.motion, ahead.particle)
            ahead = slots[np.uint32(picked[np.uint64(k + 8)])]
            prefetch(gas.motion, slots[min(ahead.partner, np.uint32(len(slots) - 1))].particle)
        slot = np.uint32(picked[k])
        record = slots[slot]
        if record.kind == LIKELY:
            record.kind = LOOK_AGAIN
            if slots[record.partner].deflected <= record.predicted:
                bound, i = as_time(due[slot]), as_int(record.particle)
                time, tie, kind, _ = _meeting(
                    gas, search, space, polarity, i, as_int(record.partner), bound
                )
                if as_bits(time) < record.tie:
                    due[slot], record.tie, record.kind = max(as_bits(time), due[slot]), tie, kind
            else:  # The others can't come sooner than they could, and it may well be hit by then.
                due[slot], record.kind = max(record.tie, due[slot]), record.tie & NEW_SHELL
                record.tie = -1
        picked[kept] = search.queue.idle[idle] = slot
        soon = due[slot] <= search.clock[0].horizon
        kept += np.uint64(soon & (record.kind > NEW_SHELL))
        idle += np.uint64(soon & (record.kind <= NEW_SHELL))
    return as_int(kept), as_int(idle)
