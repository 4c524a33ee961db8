"""The geometry of a contact between body i and either body j or a wall (a negative j)."""

import math

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, add, between, dot, norm, plus, row, times
from jostle.sims.nbody.contact.colliders import Colliders

SPHERE = -1  # A box's faces are -2, -3 (along x), -4, -5 (y), and -6, -7 (z).
NEVER = 2.0
SLOP = 1e-13  # of the lengths involved: a gap this small is rounding


@kernel
def wall_code(walls: int, k: int) -> int:
    return SPHERE if walls == 1 else -2 - k


@kernel
def touching_distance(radius: Floats, wall_size: float, i: int, j: int) -> float:
    return float(radius[i] + radius[j] if j >= 0 else wall_size - radius[i])


@kernel
def contact_size(radius: Floats, wall_size: float, i: int, j: int) -> float:
    """The length that an overlap is small against."""
    if j >= 0:
        return float(radius[i] + radius[j])
    return float(2 * radius[i] if radius[i] > 0 else 0.02 * wall_size)


@kernel
def gap(j: int, p: Vec, distance: float) -> tuple[float, Vec, float]:
    """At relative position p: the gap, the direction that widens it, and its curvature."""
    if j < SPHERE:
        axis, sign = (-2 - j) // 2, 1.0 if j % 2 else -1.0
        normal = (sign * (axis == 0), sign * (axis == 1), sign * (axis == 2))
        return distance + dot(normal, p), normal, 0.0
    r = norm(p)
    sign = 1.0 if j >= 0 else -1.0
    if r == 0:
        return -sign * distance, (0.0, 0.0, 0.0), 0.0
    return sign * (r - distance), times(sign / r, p), sign / r


@kernel
def closing_acceleration(normal: Vec, curvature: float, v: Vec, a: Vec) -> float:
    """The acceleration with which the gap closes."""
    return -dot(a, normal) - curvature * (dot(v, v) - dot(v, normal) ** 2)


@kernel
def time_of_impact(path: Floats, j: int, distance: float, any_overlap: bool) -> float:
    """The first t from 0 to 1 when the relative path Σ path[k] t^k closes the gap, else NEVER.

    Each advance is as long as a bound on the acceleration proves safe, so no contact is
    passed over, however brief. Those that start overlapped touch where they stand.
    """
    speed = bend = 0.0
    for k in range(1, len(path)):
        size = norm(row(path, k))
        speed += k * size
        bend += k * (k - 1) * size
    start = gap(j, row(path, 0), distance)[0]
    if start <= 0 and any_overlap:
        return 0.0
    if start > speed:
        return NEVER
    if start < 0:
        distance += start if j >= 0 else -start
    slop = SLOP * (distance + norm(row(path, 0)))
    if j == SPHERE:
        bend += speed * speed / distance
    elif j < SPHERE:
        bend = 0.0
        for k in range(2, len(path)):
            bend += k * (k - 1) * abs(path[k, (-2 - j) // 2])

    t = 0.0
    for _ in range(200):
        p = u = (0.0, 0.0, 0.0)
        for k in range(len(path) - 1, -1, -1):
            u = plus(p, t, u)
            p = plus(row(path, k), t, p)
        width, normal, _ = gap(j, p, distance)
        rate = dot(normal, u)
        if j == SPHERE:
            # (R² − r²) / 2R has the same zero as R − r, and no corner at the centre.
            width, rate = (distance**2 - dot(p, p)) / (2 * distance), -dot(p, u) / distance
        if width <= slop and rate < -slop:
            return t
        room = max(width, 0.0) + slop / 2
        root = math.sqrt(rate * rate + 2 * bend * room)
        t += 2 * room / (root - rate) if rate < 0 else (root + rate) / bend
        if not t <= 1:
            return NEVER
    return t  # It has been sliding along the surface.


@kernel
def shares(colliders: Colliders, i: int, j: int) -> tuple[float, float]:
    """How a change in their relative motion divides between the two."""
    if j < 0 or colliders.fixed[j]:
        return 1.0, 0.0
    if colliders.fixed[i]:
        return 0.0, 1.0
    total = colliders.inertia[i] + colliders.inertia[j]
    if total == 0:
        return 0.5, 0.5
    return colliders.inertia[j] / total, colliders.inertia[i] / total


@kernel
def part(array: Floats, i: int, j: int, split: tuple[float, float], by: float, along: Vec) -> None:
    """Raise the relative position or velocity by `by` in the direction `along`."""
    add(array, i, split[0] * by, along)
    if j >= 0:
        add(array, j, -split[1] * by, along)


@kernel
def restitution(colliders: Colliders, j: int) -> float:
    return colliders.restitution if j >= 0 else colliders.wall_restitution


@kernel
def reduced_inertia(colliders: Colliders, i: int, j: int) -> float:
    split = shares(colliders, i, j)
    return float(
        colliders.inertia[j] * split[1] if colliders.fixed[i] else colliders.inertia[i] * split[0]
    )


@kernel
def bounce(v: Floats, colliders: Colliders, i: int, j: int, normal: Vec, approach: float) -> float:
    """Apply the impulse of a collision; return the energy that it takes."""
    e = restitution(colliders, j)
    part(v, i, j, shares(colliders, i, j), (1 + e) * approach, normal)
    return reduced_inertia(colliders, i, j) * (1 - e * e) * approach * approach / 2


@kernel
def time_clear(x: Floats, v: Floats, a: Floats, colliders: Colliders, contacts: Integers) -> float:
    """How long no contact can close, at these speeds and accelerations."""
    least = np.inf
    for c in range(len(contacts)):
        i, j = contacts[c, 0], contacts[c, 1]
        distance = touching_distance(colliders.radius, colliders.wall_size, i, j)
        width = max(gap(j, between(x, i, j), distance)[0], 1e-300)
        least = min(
            least, width / (norm(between(v, i, j)) + math.sqrt(norm(between(a, i, j)) * width))
        )
    return least
