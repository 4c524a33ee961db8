"""Free flight: a straight line or, under gravity, a parabola."""

import math

import numpy as np

from jostle.core.arrays import Floats2D
from jostle.core.compiled import entry, lean_kernel, multiply_add
from jostle.core.validation import Floats
from jostle.sims.gas.engine.layout import SINCE, Space, V, Vector


@lean_kernel
def dot(a: Vector, b: Vector) -> float:
    return multiply_add(a[2], b[2], multiply_add(a[1], b[1], a[0] * b[0]))


@lean_kernel
def moved(a: Vector, t: float, b: Vector) -> Vector:
    return multiply_add(t, b[0], a[0]), multiply_add(t, b[1], a[1]), multiply_add(t, b[2], a[2])


@lean_kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@lean_kernel
def falls(space: Space) -> bool:
    return (space.g[0] != 0) | (space.g[1] != 0) | (space.g[2] != 0)


@lean_kernel
def laps_in(space: Space, d: Vector) -> Vector:
    return (
        np.rint(d[0] * space.laps[0]),
        np.rint(d[1] * space.laps[1]),
        np.rint(d[2] * space.laps[2]),
    )


@lean_kernel
def less_laps(space: Space, d: Vector, laps: Vector) -> Vector:
    return (
        multiply_add(-laps[0], space.box[0], d[0]),
        multiply_add(-laps[1], space.box[1], d[1]),
        multiply_add(-laps[2], space.box[2], d[2]),
    )


@lean_kernel
def minimum_image(space: Space, d: Vector) -> Vector:
    return less_laps(space, d, laps_in(space, d))


@lean_kernel
def whole_laps(space: Space, x: Vector) -> Vector:
    """Those that take a place back into the box."""
    return (
        np.floor(x[0] * space.laps[0]),
        np.floor(x[1] * space.laps[1]),
        np.floor(x[2] * space.laps[2]),
    )


@lean_kernel
def flown(motion: Floats, space: Space, i: int, time: float) -> tuple[Vector, Vector]:
    """A particle's position and velocity at that time."""
    row = motion[np.uint64(i)]
    x, v, t = (row[0], row[1], row[2]), (row[V], row[V + 1], row[V + 2]), time - row[SINCE]
    if falls(space):
        return moved(x, t, moved(v, t / 2, space.g)), moved(v, t, space.g)
    return moved(x, t, v), v


@lean_kernel
def set_off(motion: Floats, i: int, x: Vector, v: Vector, now: float) -> None:
    row = motion[np.uint64(i)]
    row[0], row[1], row[2], row[SINCE] = x[0], x[1], x[2], now
    row[V], row[V + 1], row[V + 2] = v


@entry
@lean_kernel
def catch_up_all(motion: Floats2D, space: Space, now: float) -> None:
    for i in range(len(motion)):
        x, v = flown(motion, space, i, now)
        set_off(motion, i, x, v, now)


@lean_kernel
def time_to_sphere(d: Vector, u: Vector, radius2: float) -> float:
    """Until |d + u t|² comes down to `radius2`. The cross product stays exact from far away."""
    b, cross = (
        dot(d, u),
        (d[1] * u[2] - d[2] * u[1], d[2] * u[0] - d[0] * u[2], d[0] * u[1] - d[1] * u[0]),
    )
    r2, u2 = dot(d, d), dot(u, u)
    discriminant = u2 * radius2 - dot(cross, cross)
    # An approach of under 1e-12 radians would be lost in rounding, and recur for ever.
    if (b < 0) & (discriminant > 0) & (b * b > 1e-24 * r2 * u2):
        return max(r2 - radius2, 0.0) / (math.sqrt(discriminant) - b)
    return np.inf


@lean_kernel
def time_to_leave(d: Vector, u: Vector, radius2: float) -> float:
    """From inside, until |d + u t|² comes up to `radius2`."""
    b, u2 = dot(d, u), dot(u, u)
    return (math.sqrt(b * b + u2 * max(radius2 - dot(d, d), 0.0)) - b) / u2 if u2 > 0 else np.inf


@lean_kernel
def time_to_plane(gap: float, v: float, a: float) -> float:
    """Until gap + v t + a t² / 2 comes down through 0."""
    discriminant = v * v - 2 * a * gap
    if discriminant >= 0 and v < 0 <= gap:
        return 2 * gap / (math.sqrt(discriminant) - v)
    if discriminant >= 0 and a < 0 <= v:
        return (v + math.sqrt(discriminant)) / -a
    return np.inf
