"""Event-driven collisions within a step, while each body moves on a parabola.

With its acceleration held, a body's path is exact and an elastic impulse keeps the energy,
wherever in the step it falls.
"""

from heapq import heappop, heappush

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.collisions import geometry
from jostle.sims.nbody.collisions.colliders import Colliders
from jostle.sims.nbody.vectors import Vec, add, between, dot, norm, plus, put, row, times

_JAMMED = 10_000  # bounces of one contact in one call
HOP = 2e-3  # of a contact's size: a lower bounce, over within a step, is resting
CREEP = 0.02  # of a contact's size in a step: slower approaches can be left to resting.py


@kernel
def _catch_up(x: Floats, v: Floats, a: Floats, since: Floats, i: int, now: float) -> None:
    t = now - since[i]
    put(x, i, plus(row(x, i), t, plus(row(v, i), t / 2, row(a, i))))
    put(v, i, plus(row(v, i), t, row(a, i)))
    since[i] = now


@kernel
def _relative(
    x: Floats, v: Floats, a: Floats, since: Floats, i: int, j: int, now: float
) -> tuple[Vec, Vec]:
    t = now - since[i]
    p = plus(row(x, i), t, plus(row(v, i), t / 2, row(a, i)))
    u = plus(row(v, i), t, row(a, i))
    if j >= 0:
        t = now - since[j]
        p = plus(p, -1.0, plus(row(x, j), t, plus(row(v, j), t / 2, row(a, j))))
        u = plus(u, -1.0, plus(row(v, j), t, row(a, j)))
    return p, u


@kernel
def _time_in_box(
    x: Floats, v: Floats, a: Floats, radius: float, boxes: Floats, i: int, span: float
) -> float:
    """How long body i surely stays in the box that its neighbours were found with."""
    for k in range(3):
        up, down = v[i, k] + max(a[i, k], 0.0) * span, -v[i, k] - min(a[i, k], 0.0) * span
        if up > 0:
            span = min(span, (boxes[i, k + 3] - radius - x[i, k]) / up)
        if down > 0:
            span = min(span, (x[i, k] - radius - boxes[i, k]) / down)
    return max(span, 0.0)


@kernel
def run_events(
    x: Floats,
    v: Floats,
    a: Floats,
    colliders: Colliders,
    boxes: Floats,
    contacts: Integers,
    starts: Integers,
    by_body: Integers,
    span: float,
    h: float,
    joined: Integers,
    log: Floats,
) -> tuple[float, int, int, float]:
    """Fly for `span` of a step `h`, or until the list of possible `contacts` may be stale.

    ``by_body[starts[i]:starts[i + 1]]`` are body i's contacts. Merging pairs are only noted, in
    `joined`. Each bounce takes a row of `log`: time, i, j and the normal. Returns the time flown,
    the rows used, the collisions between bodies, and the largest pressing acceleration over size
    among the contacts that were too gentle to bounce.
    """
    n, radius, wall_size = len(x), colliders.radius, colliders.wall_size
    since, path = np.zeros(n), np.empty((3, 3))
    versions, bounces = np.zeros(len(contacts), np.int64), np.zeros(len(contacts), np.int64)
    queue = [(np.inf, 0, 0)]  # time, contact (which breaks ties), version
    stale = [c for c in range(len(contacts))]  # noqa: C416 (Numba has no list of a range)
    now, end, logged, collisions, contact_rate2 = 0.0, span, 0, 0, 0.0

    while True:
        for c in stale:
            versions[c] += 1
            i, j = contacts[c, 0], contacts[c, 1]
            merging = colliders.merge and j >= 0
            p, u = _relative(x, v, a, since, i, j, now)
            b, left = between(a, i, j), end - now
            put(path, 0, p)
            put(path, 1, times(left, u))
            put(path, 2, times(left * left / 2, b))
            distance = geometry.touching_distance(radius, wall_size, i, j)
            t = geometry.time_of_impact(path, j, distance, merging)
            if t == geometry.NEVER or bounces[c] > _JAMMED:
                continue
            t *= left
            if not merging:
                size = geometry.contact_size(radius, wall_size, i, j)
                _, normal, curvature = geometry.gap(j, plus(p, t, plus(u, t / 2, b)), distance)
                approach = -dot(normal, plus(u, t, b))
                press = geometry.closing_acceleration(normal, curvature, plus(u, t, b), b)
                if approach <= 0 or approach <= min(press * h, 2 * press * HOP * size / approach):
                    contact_rate2 = max(contact_rate2, press / size)
                    continue
                # Inelastic bodies in a heap would bounce without end, ever more gently.
                e = colliders.restitution if j >= 0 else colliders.wall_restitution
                if e < 1 and approach * h < CREEP * size:
                    weight = norm(row(a, i)) + (norm(row(a, j)) if j >= 0 else 0.0)
                    if bounces[c] >= 2 or (approach < weight * h and t < h / 2):
                        continue
            heappush(queue, (now + t, c, versions[c]))
        stale.clear()

        when, c, version = heappop(queue)
        while when <= end and version != versions[c]:
            when, c, version = heappop(queue)
        if when > end:
            break
        now = when
        if logged == len(log):
            end = now
            break
        i, j = contacts[c, 0], contacts[c, 1]
        if colliders.merge and j >= 0:
            if joined[i] < 0 and joined[j] < 0:
                joined[i], joined[j] = j, i
                collisions += 1
                # The two fly on apart, with the right centre of mass, so that a crowd's
                # mergers can share one new search for neighbours.
                end = min(end, max(now, span * min(n, 1000) / 16_000))
            continue

        for k in (i, j):
            if k >= 0:
                _catch_up(x, v, a, since, k, now)
        distance = geometry.touching_distance(radius, wall_size, i, j)
        normal = geometry.gap(j, between(x, i, j), distance)[1]
        geometry.bounce(v, colliders, i, j, normal, max(-dot(normal, between(v, i, j)), 0.0))
        log[logged, 0], log[logged, 1], log[logged, 2] = now, i, j
        log[logged, 3], log[logged, 4], log[logged, 5] = normal
        logged += 1
        bounces[c] += 1
        collisions += j >= 0
        for k in (i, j):
            if k >= 0 and not colliders.fixed[k]:
                end = min(end, now + _time_in_box(x, v, a, radius[k], boxes, k, span))
                for place in range(starts[k], starts[k + 1]):
                    stale.append(by_body[place])

    for i in range(n):
        _catch_up(x, v, a, since, i, end)
    return end, logged, collisions, contact_rate2


@kernel
def closing_kick(change: Floats, h: float, log: Floats, colliders: Colliders, kick: Floats) -> None:
    """Set `kick` to what the `change` in acceleration over a step adds to the velocities.

    Without bounces it is Verlet's h change / 2. The part that came before a bounce is reflected
    by it, which makes the kick's work match the true path.
    """
    since = np.zeros(len(change))
    for entry in range(len(log)):
        now, i, j = log[entry, 0], int(log[entry, 1]), int(log[entry, 2])
        for k in (i, j):
            if k >= 0:
                add(kick, k, (now - since[k]) / 2, row(change, k))
                since[k] = now
        normal = log[entry, 3], log[entry, 4], log[entry, 5]
        geometry.bounce(kick, colliders, i, j, normal, -dot(normal, between(kick, i, j)))
    for i in range(len(change)):
        add(kick, i, (h - since[i]) / 2, row(change, i))
