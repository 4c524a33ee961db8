"""The contacts that bore a force in the last step, and what they make of the next."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Flags1D, Floats2D, Integers1D, Integers2D
from jostle.core.compiled import entry, kernel, lean_kernel
from jostle.core.errors import InputError
from jostle.core.storage import Arrays
from jostle.core.validation import Floats, Integers, stored
from jostle.numerics.vectors import Vec, between, dot, norm, row
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact.colliders import ALONG, LENGTH, SEGMENT, SIZE, Colliders

# A row of `forces`, as relative accelerations. STUCK is 1 where friction holds.
PRESSURE, FRICTION, STUCK, WIDTH = 0, 1, 4, 5
PACKED = 2  # lasting contacts with other bodies
AT_THE_END = 4.0  # a segment's thicknesses, beyond its end
_SINKING = 5.0  # step angles, of the time to fall through a contact's size
_JOSTLING = 25.0  # step angles, that a contact within a heap may turn by
FEW = 32  # lasting contacts. Among more, a pair that touches is part of a heap.
_OVERSHOOT = 1 + 1e-7


class Lasting(NamedTuple):
    ends: Integers2D  # (K, 2), in the order of their first ends
    forces: Floats2D


NONE = Lasting(np.empty((0, 2), np.int64), np.empty((0, WIDTH)))


class Support(NamedTuple):
    """Of each body, through one drift."""

    neighbours: Integers1D  # how many lasting contacts it has with other bodies
    held: Floats2D  # the acceleration from the walls that it rests on, if it has none of those
    struck: Flags1D  # whether it has bounced since, which ends that
    last: Floats2D  # where it did, or else where it began


@lean_kernel
def friction_of(forces: Floats, c: int) -> Vec:
    return forces[c, FRICTION], forces[c, FRICTION + 1], forces[c, FRICTION + 2]


@entry
def add_forces(
    lasting: Lasting, colliders: Colliders, x: Floats2D, but: Integers1D, a: Floats2D
) -> None:
    """On all bodies, or on all `but` those that have a number there."""
    for c in range(len(lasting.ends)):
        i, j = lasting.ends[c, 0], lasting.ends[c, 1]
        if not (len(but) and but[i]):
            normal, split = (
                geometry.resting_normal(colliders, x, i, j),
                geometry.shares(colliders, i, j),
            )
            geometry.part(a, i, j, split, lasting.forces[c, PRESSURE], normal)
            geometry.part(a, i, j, split, 1.0, friction_of(lasting.forces, c))


@entry
def support_of(lasting: Lasting, colliders: Colliders, x: Floats2D) -> Support:
    neighbours, held = np.zeros(len(x), np.int64), np.zeros(x.shape)
    for c in range(len(lasting.ends)):
        for side in range(2 * (lasting.ends[c, 1] >= 0)):
            neighbours[lasting.ends[c, side]] += 1
    add_forces(lasting, colliders, x, neighbours, held)
    return Support(neighbours, held, np.zeros(len(x), np.bool_), x.copy())


@kernel
def places_among(lasting: Lasting, contacts: Integers) -> Integers:
    """Of each of the `contacts`, which are in the same order; or −1."""
    places, first = np.empty(len(contacts), np.int64), 0
    for c in range(len(contacts)):
        while first < len(lasting.ends) and lasting.ends[first, 0] < contacts[c, 0]:
            first += 1
        places[c], k = -1, first
        while k < len(lasting.ends) and lasting.ends[k, 0] == contacts[c, 0]:
            places[c], k = k if lasting.ends[k, 1] == contacts[c, 1] else places[c], k + 1
    return places


@lean_kernel
def in_a_heap(colliders: Colliders, support: Support, i: int, j: int) -> bool:
    """Whether its impacts are left to the solver, where they would bounce on without end."""
    packed = support.neighbours[i] >= PACKED and (j < 0 or support.neighbours[j] >= PACKED)
    return packed and geometry.restitution(colliders, j) < 1


@lean_kernel
def _time_to_cover(distance: float, u: float, b: float) -> float:
    root = u + math.sqrt(max(u * u + 2 * b * distance, 0.0))
    return 2 * distance / root if root > 0 and u * u + 2 * b * distance > 0 else np.inf


@lean_kernel
def _time_to_the_end(wall: Floats, p: Vec, v: Vec, a: Vec) -> float:
    """First to the very end, where another wall may begin, and then to just beyond."""
    along, least, margin = geometry.on_segment(wall, p)[0], np.inf, AT_THE_END * wall[SIZE]
    for sign, left in ((1.0, wall[LENGTH] - along), (-1.0, along)):
        u, b = (
            (v[0] * wall[ALONG] + v[1] * wall[ALONG + 1]),
            (a[0] * wall[ALONG] + a[1] * wall[ALONG + 1]),
        )
        if left >= -margin:
            distance = (
                left * (1 - 1e-6 * (left > 1e5 * margin)) if left > margin else left + 2 * margin
            )
            least = min(least, _time_to_cover(distance, sign * u, sign * b))
    return least


@entry
def pace(
    lasting: Lasting, colliders: Colliders, x: Floats2D, v: Floats2D, a: Floats2D, angle: float
) -> tuple[float, float]:
    """The longest step; and the time until a body stops sliding, or slides off a wall."""
    whole, neighbours = a.copy(), support_of(lasting, colliders, x).neighbours
    add_forces(lasting, colliders, x, neighbours[:0], whole)
    rate, change = 0.0, np.inf
    for c in range(len(lasting.ends)):
        i, j = lasting.ends[c, 0], lasting.ends[c, 1]
        size = geometry.contact_size(colliders, i, j)
        weight = max(norm(row(a, i)), norm(row(a, j)) if j >= 0 else 0.0)
        rate = max(rate, math.sqrt(weight / size) / _SINKING)
        crowded = max(neighbours[i], neighbours[j] if j >= 0 else 0)
        if crowded >= PACKED or (crowded and len(lasting.ends) > FEW):
            rate = max(rate, norm(between(v, i, j)) / size / _JOSTLING)
            continue
        slip = geometry.tangential(between(v, i, j), geometry.resting_normal(colliders, x, i, j))
        curvature = min(abs(geometry.gap_at(colliders, x, i, j)[2]), 2 / size)
        rate = max(rate, norm(slip) * curvature, math.sqrt(weight * curvature))
        slowing = -dot(slip, between(whole, i, j))
        if slowing > 0 and colliders.friction and not lasting.forces[c, STUCK]:
            stop = _OVERSHOOT * dot(slip, slip) / slowing
            change = min(change, stop if stop * rate > 1e-4 * angle else np.inf)
        grain = len(lasting.ends) > FEW and colliders.bodies_touch and colliders.radius[i] > 0
        still = lasting.forces[c, STUCK] or dot(slip, slip) < 1e-12 * weight * size
        if geometry.is_a(SEGMENT, colliders.walls, j) and not (grain or still):
            change = min(
                change, _time_to_the_end(colliders.walls[-1 - j], row(x, i), slip, row(whole, i))
            )
    return angle / rate, change


def packed(lasting: Lasting, prefix: str) -> Arrays:
    own = {f"{prefix}contacts": lasting.ends, f"{prefix}contact_forces": lasting.forces}
    return own if len(lasting.ends) else {}


def unpacked(arrays: Arrays, prefix: str, colliders: Colliders) -> Lasting:
    if f"{prefix}contacts" not in arrays:
        return NONE
    ends = stored(arrays, f"{prefix}contacts", -1, 2, least=-len(colliders.walls)).astype(np.int64)
    if ends.max(initial=0) >= len(colliders.radius) or ends[:, 0].min(initial=0) < 0:
        raise InputError("Its contacts aren't of these bodies.")
    return Lasting(ends, stored(arrays, f"{prefix}contact_forces", len(ends), WIDTH).astype(float))
