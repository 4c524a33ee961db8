"""The leapfrog's drift, with continuous collision detection over swept boxes (Ericson 2005)."""

from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.compiled import kernel
from jostle.core.errors import SimulationError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody import bvh
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.collisions.colliders import Colliders
from jostle.sims.nbody.collisions.events import run_events
from jostle.sims.nbody.collisions.geometry import wall_code
from jostle.sims.nbody.collisions.resting import resolve_resting_contacts
from jostle.sims.nbody.vectors import norm, row

_USUAL_CONTACTS = 24  # for each body; with more, a shorter span is cheaper
_MOST_CONTACTS = 5_000_000  # beyond the usual ones
_MOST_BOUNCES = 50_000  # in one call of a kernel, so that Ctrl-C is heard
_MOST_LOGS = 200  # A step with more bounces than these hold is far too long for any force.


class Drift(NamedTuple):
    bodies: Bodies  # fewer, after a merger
    x: Floats
    v: Floats
    a: Floats
    collisions: int
    log: Floats  # of the bounces, for `closing_kick`
    dissipated: float
    contact_rate2: float  # the largest pressing acceleration over size among resting contacts


@kernel
def _swept_boxes(
    x: Floats, v: Floats, a: Floats, radius: Floats, span: float, boxes: Floats
) -> float:
    """Box each path, with a margin for where bounces may take it; return the margin."""
    margin = 0.0
    for i in range(len(x)):
        margin += span * (norm(row(v, i)) + span * norm(row(a, i)) / 2) / len(x)
    for i in range(len(x)):
        for k in range(3):
            # A parabola stays within the triangle of its ends and where their tangents meet.
            middle = span * v[i, k] / 2
            end = 2 * middle + span * span * a[i, k] / 2
            boxes[i, k] = x[i, k] + min(0.0, middle, end) - radius[i] - margin
            boxes[i, k + 3] = x[i, k] + max(0.0, middle, end) + radius[i] + margin
    return margin


@kernel
def _list_contacts(
    tree: bvh.BoundingVolumes, boxes: Floats, colliders: Colliders, contacts: Integers
) -> int:
    """Fill `contacts` with what may touch; return how many, or -1 if they don't fit."""
    radius, fixed, pairs = colliders.radius, colliders.fixed, colliders.bodies_touch
    found = np.empty(len(boxes) + 1, np.int64)
    count = 0
    for i in range(len(boxes)):
        near = bvh.overlapping(tree, boxes, i, found) if pairs and radius[i] > 0 else 0
        if count + near + colliders.walls > len(contacts):
            return -1
        for k in range(near):
            j = found[k]
            if (j > i or radius[j] == 0) and not (fixed[i] and fixed[j]):
                contacts[count, 0], contacts[count, 1] = i, j
                count += 1
        for k in range(0 if fixed[i] else colliders.walls):
            outward = boxes[i, k // 2 + 3] if k % 2 == 0 else -boxes[i, k // 2]
            if colliders.walls == 1 or outward >= colliders.wall_size:
                contacts[count, 0], contacts[count, 1] = i, wall_code(colliders.walls, k)
                count += 1
    return count


@kernel
def _index_by_body(contacts: Integers, starts: Integers, by_body: Integers) -> None:
    for c in range(len(contacts)):
        for side in range(2):
            if contacts[c, side] >= 0:
                starts[contacts[c, side] + 2] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for c in range(len(contacts)):
        for side in range(2):
            if contacts[c, side] >= 0:
                by_body[starts[contacts[c, side] + 1]] = c
                starts[contacts[c, side] + 1] += 1


def _possible_contacts(
    colliders: Colliders, x: Floats, v: Floats, a: Floats, span: float
) -> tuple[Floats, Integers, float]:
    """The boxes and contacts for `span`, or for a part of it that has fewer."""
    n = len(x)
    boxes, room = np.empty((n, 6)), _USUAL_CONTACTS * n + 64
    while True:
        margin = _swept_boxes(x, v, a, colliders.radius, span, boxes)
        if not np.isfinite(margin):
            raise SimulationError("The motion has overflowed. Use a shorter step.")
        tree = bvh.build(boxes if colliders.bodies_touch else boxes[:0])
        contacts = np.empty((room, 2), dtype=np.int64)
        count = _list_contacts(tree, boxes, colliders, contacts)
        if count >= 0:
            return boxes, contacts[:count], span
        if margin > 0.2 * colliders.radius.mean():
            span /= 2
        elif room < _MOST_CONTACTS + _USUAL_CONTACTS * n:
            room *= 2
        else:
            raise SimulationError(
                f"More than {_MOST_CONTACTS:,} pairs of bodies overlap. "
                "Make the radii smaller, or set on_contact to 'pass'."
            )


def drift_with_collisions(
    bodies: Bodies, colliders: Colliders, dim: int, x: Floats, v: Floats, a: Floats, h: float
) -> Drift:
    """Move for `h` with the accelerations held at `a`."""
    left, span, collisions, dissipated, contact_rate2 = h, h, 0, 0.0, 0.0
    logs = [np.empty((0, 6))]
    while left > 0:
        pool.check_cancelled()
        boxes, contacts, span = _possible_contacts(colliders, x, v, a, min(span, left))
        starts = np.zeros(len(x) + 2, dtype=np.int64)
        by_body = np.empty(2 * len(contacts), dtype=np.int64)
        _index_by_body(contacts, starts, by_body)

        x0, v0, x, v = x, v, x.copy(), v.copy()
        joined = np.full(len(x), -1, dtype=np.int64)
        log = np.empty((min(8 * len(x) + 1000, _MOST_BOUNCES), 6))
        flown, logged, count, gentle = run_events(
            x, v, a, colliders, boxes, contacts, starts, by_body, span, h, joined, log
        )
        if logged and len(logs) < _MOST_LOGS:
            log[:logged, 0] += h - left
            logs.append(log[:logged])
        sunk = resolve_resting_contacts(x0, x, v, colliders, contacts, flown) if flown > 0 else 0.0
        work = (a * (x - x0) - (v - v0) * (v + v0) / 2).sum(axis=1)
        dissipated += float((bodies.inertia * work).sum())
        left = left - flown
        collisions = collisions + count
        contact_rate2 = max(contact_rate2, gentle, sunk)

        first = np.flatnonzero(joined > np.arange(len(x)))
        if len(first):
            bodies, (x, v, a) = bodies.merged(np.stack([first, joined[first]], 1), dim, [x, v, a])
            colliders = Colliders(bodies.radius, bodies.inertia, bodies.fixed, *colliders[3:])
            del logs[1:]  # Their indices no longer hold.
    return Drift(bodies, x, v, a, collisions, np.concatenate(logs), dissipated, contact_rate2)
