"""Holds up bodies that rest or slide on each other, as RATTLE (Andersen 1983) does constraints."""

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import between, dot, norm
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.geometry import (
    SLOP,
    contact_size,
    gap,
    part,
    reduced_inertia,
    restitution,
    shares,
    touching_distance,
)

_SWEEPS = 100
_CONVERGED = 1e-6  # of the first sweep's largest correction
_NEAR = 0.1  # of a contact's size
_SHALLOW = 0.05  # Deeper overlaps were put there by the user, and are only kept from growing.


@kernel
def resolve_resting_contacts(
    start: tuple[Floats, Floats],
    x: Floats,
    v: Floats,
    colliders: Colliders,
    contacts: Integers,
    span: float,
) -> tuple[float, float]:
    """Undo what sank in during `span`, since the positions and velocities of the `start`.

    Returns the largest pressing acceleration over size, and the most energy that this can truly
    have taken: none where contacts are elastic, or were closed and still to begin with.
    """
    radius, wall_size, before = colliders.radius, colliders.wall_size, start[0]
    near = np.empty(len(contacts), np.int64)
    distances, sizes, floors, slops, first, second = np.empty((6, len(contacts)))
    count, deepest = 0, 0.0
    for c in range(len(contacts)):
        i, j = contacts[c, 0], contacts[c, 1]
        distance = touching_distance(radius, wall_size, i, j)
        size = contact_size(radius, wall_size, i, j)
        width = gap(j, between(x, i, j), distance)[0]
        if width < _NEAR * size and not (colliders.merge and j >= 0):
            near[count], distances[count], sizes[count] = c, distance, size
            floors[count] = min(gap(j, between(before, i, j), distance)[0], 0.0)
            slops[count] = 100 * SLOP * (distance + norm(between(x, i, -1)))
            first[count], second[count] = shares(colliders, i, j)
            if floors[count] - width > slops[count]:
                deepest = max(deepest, (floors[count] - width) / size)
            count += 1
    if deepest == 0:
        return 0.0, 0.0

    held = np.zeros(count)  # by how much each has been slowed
    # Push back along the starting normals, stop the approach, then mend what remains.
    for stage in range(3):
        target = 0.0
        for sweep in range(_SWEEPS if stage < 2 else 2):
            worst = 0.0
            for k in range(count):
                if stage > 0 and not held[k]:
                    continue
                i, j = contacts[near[k], 0], contacts[near[k], 1]
                split = first[k], second[k]
                width, normal, _ = gap(j, between(x, i, j), distances[k])
                if stage == 0 and floors[k] - width > slops[k]:
                    along = gap(j, between(before, i, j), distances[k])[1]
                    along = along if dot(along, normal) > 0.9 else normal
                    push = (floors[k] - width) / max(dot(along, normal), 0.9)
                    part(x, i, j, split, push, along)
                    part(v, i, j, split, push / span, along)
                    held[k], worst = held[k] + push / span, max(worst, push)
                elif stage == 1:
                    approach = max(-dot(normal, between(v, i, j)), 0.0)
                    part(v, i, j, split, approach, normal)
                    held[k], worst = held[k] + approach, max(worst, approach)
                elif stage == 2 and slops[k] < -width < _SHALLOW * sizes[k]:
                    part(x, i, j, split, -width, normal)
                    worst = max(worst, -width)
            if sweep == 0:
                target = _CONVERGED * worst
            if worst <= target:
                break
    most = 0.0
    for k in range(count):
        i, j = contacts[near[k], 0], contacts[near[k], 1]
        if held[k] and restitution(colliders, j) < 1:
            width, normal, _ = gap(j, between(before, i, j), distances[k])
            closing = (width - floors[k]) / span + abs(dot(normal, between(start[1], i, j)))
            most += reduced_inertia(colliders, i, j) * held[k] * closing
    return 2 * deepest / (span * span), most
