"""Finds each particle's next event, putting off the exact work until that is nearly due."""

import numpy as np

from jostle.core.compiled import as_int, lean_kernel, prefetch
from jostle.core.validation import Floats
from jostle.sims.gas.engine import screen
from jostle.sims.gas.engine.event_times import Event, meeting, next_wall, sooner
from jostle.sims.gas.engine.flight import (
    flown,
)
from jostle.sims.gas.engine.layout import (
    LIKELY,
    LOOK_AGAIN,
    NEW_SHELL,
    EventArrays,
    Search,
    Space,
    Walls,
)
from jostle.sims.gas.engine.queue import NEVER, as_bits, as_time, schedule
from jostle.sims.gas.engine.shells import look_up, time_in_shell

_WORK_OF_A_LOOKUP = 4  # in events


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
            event = sooner(event, meeting(gas, search, space, polarity, i, other, now))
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
    for turn in range(count):
        slot = as_int(batch[turn])
        if _is_listed(search, polarity, slot):
            listed = as_int(search.slots[np.uint64(slot)].listed)
            screen.bounds(
                search, space, slot, search.neighbours[np.uint64(slot)], listed, False, now, turn
            )
    for slot in batch:
        record = search.slots[np.uint64(slot)]
        i, record.predicted = as_int(record.particle), clock.work
        x, v = flown(gas.motion, space, i, now)
        event = now + time_in_shell(search, space, as_int(slot), x, v), -1, NEW_SHELL, 0
        if not space.laps[0] or len(space.inner_walls):
            event = next_wall(gas, search, space, walls, i, x, event)
        _note(search, as_int(slot), event)
    for turn in range(count):
        slot = as_int(batch[turn])
        event, (best, second) = _pending(search, slot), screen.least_two(search, turn)
        bound, own = as_bits(now + screen.as_wait(search, best)), as_bits(event[0])
        settled = _is_listed(search, polarity, slot)
        if settled:
            runner_up = as_bits(now + screen.as_wait(search, second))
            likely = bound <= min(own, NEVER - 1)
            # Its last bit is set if the shell's end is what bounds it, and so reads as NEW_SHELL.
            latest = min(runner_up & ~1, (own - 1) | 1 if event[2] == NEW_SHELL else own & ~1)
            k = best & (screen.BATCH - 1) * likely
            partner = as_int(search.neighbours[np.uint64(slot), np.uint64(k)])
            if bound <= clock.horizon:
                if likely:
                    i = as_int(search.slots[np.uint64(slot)].particle)
                    event = sooner(event, meeting(gas, search, space, polarity, i, partner, now))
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
                time, tie, kind, _ = meeting(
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
