"""The geometry of a contact between body i and either body j or a wall (a negative j)."""

import math

import numpy as np

from jostle.core.arrays import Floats2D, Integers2D
from jostle.core.compiled import called_kernel, entry, kernel, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, add, between, dot, norm, plus, row, times
from jostle.sims.nbody.contact.colliders import (
    ALONG,
    KIND,
    LENGTH,
    NORMAL,
    PLANE,
    SEGMENT,
    SIZE,
    SPHERE,
    START,
    Colliders,
)

NEVER = 2.0
SLOP = 1e-13  # of the lengths involved: a gap this small is rounding


@lean_kernel
def reach_of(radius: Floats, i: int, j: int) -> float:
    return float(radius[i] + radius[j] if j >= 0 else radius[i])


@lean_kernel
def contact_size(colliders: Colliders, i: int, j: int) -> float:
    """The length that an overlap is small against."""
    reach = reach_of(colliders.radius, i, j)
    return float(reach if j >= 0 else 2 * reach if reach > 0 else 0.02 * colliders.wall_size)


@lean_kernel
def is_a(kind: int, walls: Floats, j: int) -> bool:
    return j < 0 and walls[-1 - j, KIND] == kind


@lean_kernel
def on_segment(wall: Floats, p: Vec) -> tuple[float, float, Vec]:
    """How far p is along it and to its left, and the direction of that side."""
    x, y, c, s = p[0] - wall[START], p[1] - wall[START + 1], wall[ALONG], wall[ALONG + 1]
    return x * c + y * s, y * c - x * s, (-s, c, 0.0)


@called_kernel
def _to_a_wall(wall: Floats, p: Vec, reach: float) -> tuple[float, Vec, float]:
    if wall[KIND] == PLANE:
        normal = wall[NORMAL], wall[NORMAL + 1], wall[NORMAL + 2]
        return (wall[SIZE] - reach) + dot(normal, p), normal, 0.0
    if wall[KIND] == SPHERE:
        r = norm(p)
        return (wall[SIZE] - reach) - r, times(-1 / r if r else 0.0, p), -1 / r if r else 0.0
    along, across, left = on_segment(wall, p)
    beyond = along - min(max(along, 0.0), wall[LENGTH])
    if not beyond:
        return abs(across) - wall[SIZE] - reach, times(math.copysign(1.0, across), left), 0.0
    r = math.sqrt(beyond * beyond + across * across)
    normal = plus(times(across / r, left), beyond / r, (left[1], -left[0], 0.0))
    return r - wall[SIZE] - reach, normal, 1 / r


@lean_kernel
def gap(walls: Floats, j: int, p: Vec, reach: float) -> tuple[float, Vec, float]:
    """At relative position p: the gap, the direction that widens it, and its curvature."""
    if j < 0:
        return _to_a_wall(walls[-1 - j], p, reach)
    r = norm(p)
    inverse = 1 / r if r else 0.0
    return r - reach, times(inverse, p), inverse


@lean_kernel
def gap_at(colliders: Colliders, x: Floats, i: int, j: int) -> tuple[float, Vec, float]:
    return gap(colliders.walls, j, between(x, i, j), reach_of(colliders.radius, i, j))


@lean_kernel
def resting_normal(colliders: Colliders, x: Floats, i: int, j: int) -> Vec:
    """A point rests only on a segment's side, even at its very end."""
    if is_a(SEGMENT, colliders.walls, j) and not colliders.radius[i]:
        _, across, left = on_segment(colliders.walls[-1 - j], row(x, i))
        return times(math.copysign(1.0, across), left)
    return gap_at(colliders, x, i, j)[1]


@called_kernel
def covered(walls: Floats, j: int, p: Vec) -> bool:
    """Whether p is off an end of segment j that joins another wall, and beside that one."""
    if not is_a(SEGMENT, walls, j):
        return False
    wall = walls[-1 - j]
    along = on_segment(wall, p)[0]
    if 0 <= along <= wall[LENGTH]:
        return False
    end = plus(
        (wall[START], wall[START + 1], 0.0),
        wall[LENGTH] * (along > 0),
        (wall[ALONG], wall[ALONG + 1], 0.0),
    )
    for k in range(len(walls)):
        joined = abs(_to_a_wall(walls[k], end, 0.0)[0]) <= 2 * max(
            wall[SIZE], walls[k, SIZE] * (walls[k, KIND] == SEGMENT)
        )
        if joined and _to_a_wall(walls[k], p, 0.0)[2] <= 0:
            return True
    return False


@called_kernel
def clear_of_walls(walls: Floats, p: Vec, reach: float) -> float:
    least = np.inf
    for k in range(len(walls)):
        least = min(least, _to_a_wall(walls[k], p, reach)[0])
    return least


@entry
def clearances(colliders: Colliders, x: Floats2D) -> Floats:
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = clear_of_walls(colliders.walls, row(x, i), colliders.radius[i])
    return out


@lean_kernel
def closing_acceleration(normal: Vec, curvature: float, v: Vec, a: Vec) -> float:
    """The acceleration with which the gap closes."""
    return -dot(a, normal) - curvature * (dot(v, v) - dot(v, normal) ** 2)


@kernel
def time_of_impact(path: Floats, walls: Floats, j: int, reach: float, any_overlap: bool) -> float:
    """The first t from 0 to 1 when the relative path Σ path[k] t^k closes the gap, else NEVER.

    Each advance is as long as a bound on the acceleration proves safe, so no contact is
    passed over, however brief. Those that start overlapped touch where they stand.
    """
    speed = bend = 0.0
    for k in range(1, len(path)):
        size = norm(row(path, k))
        speed += k * size
        bend += k * (k - 1) * size
    start = gap(walls, j, row(path, 0), reach)[0]
    if start <= 0 and any_overlap:
        return 0.0
    if start > speed:
        return NEVER
    reach += min(start, 0.0)
    inside, size = (
        is_a(SPHERE, walls, j),
        max(walls[-1 - j, SIZE], walls[-1 - j, LENGTH]) if j < 0 else 0.0,
    )
    distance, slop = size - reach, SLOP * (abs(size - reach) + norm(row(path, 0)))
    if inside:
        bend += speed * speed / distance
    elif j < 0:
        flat, normal = is_a(PLANE, walls, j), gap(walls, j, row(path, 0), reach)[1]
        if is_a(SEGMENT, walls, j):
            flat = speed < on_segment(walls[-1 - j], row(path, 0))[0] < size - speed
        bend = 0.0 if flat else bend
        for k in range(2, len(path) * flat):
            bend += k * (k - 1) * abs(dot(row(path, k), normal))

    t = 0.0
    for _ in range(200):
        p = u = (0.0, 0.0, 0.0)
        for k in range(len(path) - 1, -1, -1):
            u = plus(p, t, u)
            p = plus(row(path, k), t, p)
        width, normal, _ = gap(walls, j, p, reach)
        rate = dot(normal, u)
        if inside:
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


@lean_kernel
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


@lean_kernel
def part(array: Floats, i: int, j: int, split: tuple[float, float], by: float, along: Vec) -> None:
    """Raise the relative position or velocity by `by` in the direction `along`."""
    add(array, i, split[0] * by, along)
    if j >= 0:
        add(array, j, -split[1] * by, along)


@lean_kernel
def restitution(colliders: Colliders, j: int) -> float:
    return colliders.restitution if j >= 0 else colliders.wall_restitution


@lean_kernel
def reduced_inertia(colliders: Colliders, i: int, j: int) -> float:
    split = shares(colliders, i, j)
    return float(
        colliders.inertia[j] * split[1] if colliders.fixed[i] else colliders.inertia[i] * split[0]
    )


@lean_kernel
def tangential(u: Vec, normal: Vec) -> Vec:
    return plus(u, -dot(u, normal), normal)


@kernel
def rub(v: Floats, colliders: Colliders, i: int, j: int, normal: Vec, impulse: float) -> float:
    """Coulomb's friction in a collision with that normal `impulse`. Returns the energy taken."""
    slip = tangential(between(v, i, j), normal)
    speed = norm(slip)
    if not (speed and colliders.static_friction):
        return 0.0
    slowed = speed if speed <= colliders.static_friction * impulse else colliders.friction * impulse
    part(v, i, j, shares(colliders, i, j), -slowed / speed, slip)
    return reduced_inertia(colliders, i, j) * slowed * (speed - slowed / 2)


@kernel
def bounce(v: Floats, colliders: Colliders, i: int, j: int, normal: Vec, approach: float) -> float:
    """Apply the normal impulse of a collision; return the energy that it takes."""
    e = restitution(colliders, j)
    part(v, i, j, shares(colliders, i, j), (1 + e) * approach, normal)
    return reduced_inertia(colliders, i, j) * (1 - e * e) * approach * approach / 2


@kernel
def time_clear(x: Floats, v: Floats, a: Floats, colliders: Colliders, contacts: Integers) -> float:
    """How long no contact can close, at these speeds and accelerations."""
    least = np.inf
    for c in range(len(contacts)):
        i, j = contacts[c, 0], contacts[c, 1]
        width = max(gap_at(colliders, x, i, j)[0], 1e-300)
        least = min(
            least, width / (norm(between(v, i, j)) + math.sqrt(norm(between(a, i, j)) * width))
        )
    return least


@entry
def any_rests(
    x: Floats2D, v: Floats2D, a: Floats2D, colliders: Colliders, contacts: Integers2D
) -> bool:
    """Whether some contact is closed, and pressed, with no motion across it."""
    for c in range(len(contacts)):
        i, j = contacts[c, 0], contacts[c, 1]
        (width, normal, curvature), u = gap_at(colliders, x, i, j), between(v, i, j)
        size = contact_size(colliders, i, j)
        press = closing_acceleration(normal, curvature, u, between(a, i, j))
        if width < 1e-9 * size and dot(normal, u) ** 2 < 1e-18 * press * size:
            return True
    return False


@entry
def choose_sides(
    colliders: Colliders, x: Floats2D, v: Floats2D, a: Floats2D, within: float
) -> None:
    """For bodies `within` so many thicknesses of a segment's line.

    They go to the side that they leave by, or else are pressed from.
    """
    for k in range(len(colliders.walls)):
        wall = colliders.walls[k]
        for i in range(len(x) if wall[KIND] == SEGMENT else 0):
            along, across, left = on_segment(wall, row(x, i))
            if (
                abs(across) < within * wall[SIZE]
                and -wall[SIZE] < along < wall[LENGTH] + wall[SIZE]
                and not colliders.fixed[i]
            ):
                leaving, pressed = dot(row(v, i), left), dot(row(a, i), left)
                side = (
                    leaving if abs(leaving) > 1e-3 * norm(row(v, i)) else -pressed or left[1] or 1.0
                )
                add(x, i, math.copysign(wall[SIZE], side) - across, left)
