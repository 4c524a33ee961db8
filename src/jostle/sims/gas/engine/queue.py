"""The event queue: a short sorted list of what is due soon, refilled by a scan of all the times.

Most predictions lie beyond its horizon, and cost one store. The list also says which particles
are about to be needed, so that they can be fetched from memory ahead of time. An entry whose slot
has since been given another event is passed over.
"""

from typing import Any

import numpy as np

from jostle.core.compiled import as_int, lean_kernel
from jostle.core.validation import Integers
from jostle.sims.gas.engine.layout import COLLISION, Queue

NEVER = int(np.float64(np.inf).view(np.int64))
_SHARE = 16  # One particle in so many is due within the horizon.
_LONGEST_SHIFT = 16  # Beyond this, sorting by insertion leaves an entry to the heap.
_ONE = np.uint64(1)

Entry = tuple[int, int, int]


@lean_kernel
def as_bits(time: float) -> int:
    return as_int(np.float64(time).view(np.int64))


@lean_kernel
def as_time(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@lean_kernel
def entry_at(table: Integers, k: int) -> Entry:
    row = table[np.uint64(k)]
    return row[0], row[1], row[2]


@lean_kernel
def halves(bits: int) -> tuple[int, int]:
    return bits & 0xFFFFFFFF, bits >> 32


@lean_kernel
def _put(table: Integers, k: int, entry: Entry) -> None:
    row = table[np.uint64(k)]
    row[0], row[1], row[2] = entry


@lean_kernel
def _before(a: Entry, b: Entry) -> bool:
    return (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))


@lean_kernel
def _rise(heap: Integers, k: int, entry: Entry) -> None:
    while k and _before(entry, entry_at(heap, (k - 1) >> 1)):
        _put(heap, k, entry_at(heap, (k - 1) >> 1))
        k = (k - 1) >> 1
    _put(heap, k, entry)


@lean_kernel
def _drop_top(heap: Integers, size: int) -> None:
    """The heap has `size` entries left."""
    k = 0
    while 2 * k + 1 < size:
        child = 2 * k + 1 + _before(entry_at(heap, 2 * k + 2), entry_at(heap, 2 * k + 1))
        _put(heap, k, entry_at(heap, child))
        k = child
    if k < size:
        _rise(heap, k, entry_at(heap, size))


@lean_kernel
def forget(clock: Any) -> None:
    clock.next = clock.sorted = clock.heaped = 0
    clock.horizon = -1


@lean_kernel
def schedule(queue: Queue, clock: Any, entry: Entry) -> None:
    queue.due[np.uint64(entry[2])] = entry[0]
    if entry[0] <= clock.horizon:
        _rise(queue.heap, clock.heaped, (entry[0], entry[1], entry[2] * (1 + (1 << 32))))
        clock.heaped += 1
        if clock.heaped == len(queue.heap) - 1:
            forget(clock)


@lean_kernel
def pick(queue: Queue, clock: Any, now: float) -> tuple[int, float]:
    """Move the horizon on, and list the slots due by then. Returns how many, and none is before."""
    due, picked, size, count = queue.due, queue.scratch, len(queue.due), np.uint64(0)
    clock.width *= min(max((size / _SHARE + 8) / (clock.handled + 1), 0.5), 2.0)
    clock.width = min(max(clock.width, 1e-15 * now, 1e-200), 1e200)
    forget(clock)
    while not count and now < np.inf:
        clock.horizon = horizon = as_bits(now + clock.width)
        for slot in range(size):
            picked[count] = slot
            count += np.uint64(due[slot] <= horizon)
        if not count:
            now = np.inf
            for slot in range(size):
                now = min(now, as_time(due[slot]))
    clock.handled = count
    return as_int(count), now


@lean_kernel
def sort(queue: Queue, clock: Any, slots: Any, total: int, now: float) -> None:
    """A counting sort puts those that were picked nearly in order, and insertion finishes."""
    due, soon, size = queue.due, queue.soon, len(queue.due)
    picked, counts, buckets = (
        queue.scratch[: size + 1],
        queue.scratch[size + 1 :],
        min(4 * total + 1, size),
    )
    scale = (buckets - 1) / (as_time(clock.horizon) - now)
    counts[: buckets + 1] = 0
    for k in range(total):
        counts[np.uint64((as_time(due[np.uint32(picked[k])]) - now) * scale) + _ONE] += 1
    running = np.int32(0)
    for k in range(buckets):
        running += counts[k]
        counts[k] = running
    for k in range(total):
        slot = np.uint32(picked[k])
        bucket = np.uint64((as_time(due[slot]) - now) * scale)
        record = slots[slot]
        partner = as_int(record.partner if record.kind >= COLLISION else slot)
        _put(soon, counts[bucket], (due[slot], record.tie, as_int(slot) + (partner << 32)))
        counts[bucket] += 1
    kept = 0
    for k in range(total):
        entry, place = entry_at(soon, k), kept
        if kept > _LONGEST_SHIFT and _before(entry, entry_at(soon, kept - _LONGEST_SHIFT)):
            _rise(queue.heap, clock.heaped, entry)
            clock.heaped += 1
            continue
        while place and _before(entry, entry_at(soon, place - 1)):
            _put(soon, place, entry_at(soon, place - 1))
            place -= 1
        _put(soon, place, entry)
        kept += 1
    # Most meetings are foreseen by both, and one entry serves the two.
    unique, last = 0, (-1, -1, -1)
    for k in range(kept):
        entry = entry_at(soon, k)
        _put(soon, unique, entry)
        unique, last = unique + ((entry[0] != last[0]) | (entry[1] != last[1])), entry
    clock.sorted = unique


@lean_kernel
def take(queue: Queue, clock: Any, until: int) -> Entry:
    """The next entry, which may be outdated. If none is due by `until`, its slot is -1."""
    entry = entry_at(queue.soon, clock.next) if clock.next < clock.sorted else (NEVER, 0, -1)
    heaped = clock.heaped and _before(entry_at(queue.heap, 0), entry)
    entry = entry_at(queue.heap, 0) if heaped else entry
    if entry[0] > until:
        return entry[0], 0, -1
    if heaped:
        clock.heaped, clock.handled = clock.heaped - 1, clock.handled + 1
        _drop_top(queue.heap, clock.heaped)
    else:
        clock.next += 1
    return entry
