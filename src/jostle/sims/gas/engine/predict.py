"""Event prediction: a collision's time is a root of a quadratic (Alder and Wainwright 1959)."""

import math

import numpy as np

from jostle.core.compiled import lean_kernel, prefetch
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.engine.bonds import is_bonded
from jostle.sims.gas.engine.grid import IMAGE_BITS, IMAGE_MASK, gather
from jostle.sims.gas.engine.layout import (
    CAPTURE,
    CELL,
    COLLISION,
    COUNT,
    CROSSING,
    DIVIDER,
    ESCAPE,
    KIND,
    LEVEL,
    LOOK_AGAIN,
    PARTNER,
    RADIUS,
    SEEN,
    SINCE,
    WALL,
    WELL,
    EventArrays,
    Grid,
    V,
    Walls,
)
from jostle.sims.gas.engine.schedule import as_bits, build_tournament

_EDGE = 1e-6  # Within this share of a well's edge, the list of bonds tells the side.
_GRAZE = 1e-24  # An approach this slight, squared, would be lost in rounding and recur for ever.


@lean_kernel
def catch_up(motion: Floats, i: int, now: float) -> None:
    elapsed = now - motion[i, SINCE]
    for k in range(3):
        motion[i, k] += elapsed * motion[i, V + k]
    motion[i, SINCE] = now


@lean_kernel
def _next_boundary(
    gas: EventArrays, grid: Grid, walls: Walls, i: int, now: float
) -> tuple[float, int, int]:
    """The wait until it leaves its cell or meets a wall, and that event's kind and side."""
    motion, level, radius = gas.motion, gas.links[i, LEVEL], gas.motion[i, RADIUS]
    wait, kind, side = np.inf, LOOK_AGAIN, 0
    if grid.horizon[level] < np.inf:
        speed2 = motion[i, V] ** 2 + motion[i, V + 1] ** 2 + motion[i, V + 2] ** 2
        wait = grid.horizon[level] / math.sqrt(speed2)
    for k in range(grid.dim):
        x, v = motion[i, k], motion[i, V + k]
        up = int(v > 0)
        edge, slowness = gas.links[i, CELL + k] + up, 1 / abs(v)
        sign = 2.0 * up - 1
        t = max(sign * (edge * grid.size[level, k] - x), 0.0) * slowness
        passable = grid.periodic[k] | ((edge > 0) & (edge < grid.shape[level, k]))
        if passable & (t < wait):
            wait, kind, side = t, CROSSING, 2 * k + up
        if not grid.periodic[k]:
            t = max(sign * (up * grid.box[k] - x) - radius, 0.0) * slowness
            if (t < wait) & ((k > 0) | (up == 0)):
                wait, kind, side = t, WALL, 2 * k + up
    if not grid.periodic[0]:
        x, v = motion[i, 0], motion[i, V]
        gap = walls.length + walls.speed * (now - walls.since) - radius - x
        t = max(gap, 0.0) / (v - walls.speed)
        if (v > walls.speed) & (t < wait):
            wait, kind, side = t, WALL, 1
        if walls.divider >= 0 and v * (walls.divider - x) > 0:
            t = max(abs(walls.divider - x) - radius, 0.0) / abs(v)
            if t < wait:
                wait, kind = t, DIVIDER
    return wait, kind, side


@lean_kernel
def _relative(
    motion: Floats, shifts: Floats, code: int, own: tuple[float, ...], now: float
) -> tuple[int, float, float, float]:
    """A neighbour's index and, with d and u its relative position and velocity, d·u, d² and u²."""
    j, image = np.uint64(code >> IMAGE_BITS), np.uint64(code & IMAGE_MASK)
    elapsed = now - motion[j, SINCE]
    dx = motion[j, 0] - own[0] + shifts[image, 0] + elapsed * motion[j, V]
    dy = motion[j, 1] - own[1] + shifts[image, 1] + elapsed * motion[j, V + 1]
    dz = motion[j, 2] - own[2] + shifts[image, 2] + elapsed * motion[j, V + 2]
    ux, uy, uz = motion[j, V] - own[3], motion[j, V + 1] - own[4], motion[j, V + 2] - own[5]
    b, r2 = dx * ux + dy * uy + dz * uz, dx * dx + dy * dy + dz * dz
    return code >> IMAGE_BITS, b, r2, ux * ux + uy * uy + uz * uz


@lean_kernel
def predict(
    gas: EventArrays,
    grid: Grid,
    walls: Walls,
    polarity: Floats | None,
    found: Integers,
    i: int,
    now: float,
) -> float:
    """Note the next event of particle i, which has caught up with `now`; return its time."""
    motion, shifts = gas.motion, grid.shifts
    wait, kind, partner = _next_boundary(gas, grid, walls, i, now)
    x, y, z, radius = motion[i, 0], motion[i, 1], motion[i, 2], motion[i, RADIUS]
    vx, vy, vz = motion[i, V], motion[i, V + 1], motion[i, V + 2]
    polar = polarity is not None and polarity[i] > 0
    ahead = wait if wait < np.inf else 0.0
    move, reach = (ahead * vx, ahead * vy, ahead * vz), radius * (WELL if polar else 1.0)

    count = gather(grid, gas.heads, gas.after, (x, y, z), move, reach, 1.0, found)
    own = x, y, z, vx, vy, vz
    if not polar:
        # Keep only those on a collision course, again without a branch.
        for entry in range(count):
            prefetch(motion, found[np.uint64(entry)] >> IMAGE_BITS)
        kept = 0
        for entry in range(count):
            code = found[np.uint64(entry)]
            j, b, r2, u2 = _relative(motion, shifts, code, own, now)
            found[np.uint64(kept)] = code
            kept += (b < 0) & (b * b > u2 * (r2 - (radius + motion[np.uint64(j), RADIUS]) ** 2))
        count = kept

    for entry in range(count):
        j, b, r2, u2 = _relative(motion, shifts, found[np.uint64(entry)], own, now)
        contact2 = (radius + motion[j, RADIUS]) ** 2

        # They meet a sphere of radius R at the roots of u² t² + 2 b t + r² − R² = 0.
        t, what, excess, inside = np.inf, COLLISION, r2 - contact2, False
        if polarity is not None and polar and polarity[j] > 0:
            beyond = r2 - WELL * WELL * contact2
            inside = beyond < 0
            if abs(beyond) < _EDGE * r2:
                inside = is_bonded(motion, gas.bonds, i, j)
            if not inside:
                what, excess = CAPTURE, beyond
        discriminant = b * b - u2 * excess
        if (b < 0) & (discriminant > 0) and b * b > _GRAZE * r2 * u2:
            t = max(excess, 0.0) / (math.sqrt(discriminant) - b)
        elif inside and u2 > 0:
            beyond = min(r2 - WELL * WELL * contact2, 0.0)
            t, what = (math.sqrt(b * b - u2 * beyond) - b) / u2, ESCAPE
        # The order in which neighbours are found is not saved, so it must not break ties.
        if t < wait or (t == wait and kind >= COLLISION and j < partner):
            wait, kind, partner = t, what, j

    gas.links[i, KIND], gas.links[i, PARTNER] = kind, partner
    gas.links[i, SEEN] = gas.links[partner, COUNT] if kind >= COLLISION else 0
    return now + wait


@lean_kernel
def catch_up_all(motion: Floats, now: float) -> None:
    for i in range(len(motion)):
        catch_up(motion, i, now)


@lean_kernel
def predict_all(
    gas: EventArrays, grid: Grid, walls: Walls, polarity: Floats | None, found: Integers, now: float
) -> None:
    count = len(gas.motion)
    for i in range(count):
        gas.due[count + i] = as_bits(predict(gas, grid, walls, polarity, found, i, now))
    build_tournament(gas.due, gas.winner)
