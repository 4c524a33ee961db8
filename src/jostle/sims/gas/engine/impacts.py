"""Collision rules: hard cores, square wells, and thermal walls (Tehver and others 1998)."""

import math

import numpy as np

from jostle.core.arrays import Floats1D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.engine.bonds import set_bond
from jostle.sims.gas.engine.flight import dot, flown, minimum_image, minus, moved, set_off
from jostle.sims.gas.engine.inner_walls import away_from_any_image
from jostle.sims.gas.engine.layout import (
    CAPTURE,
    COLLISION,
    COLLISIONS,
    COLOR,
    DIVIDER,
    DRAWS,
    HEAT,
    KINETIC,
    KINETIC_SINCE,
    KINETIC_SUM,
    MASS,
    RADIUS,
    VIRIAL,
    WALL_DRAG,
    WALL_HEAT,
    WALL_IMPULSE,
    WORK,
    EventArrays,
    Space,
    V,
    Vector,
    Walls,
)

_LEAST_SINE = 1e-7  # A pair that slides along a well's edge is turned in by at least this angle.
_LEAST_HOP = 1e-9  # in radii. One that lay still on a floor would bounce without end.


@entry
@lean_kernel
def add_kinetic(tally: Floats1D, now: float, gain: float) -> None:
    tally[KINETIC_SUM] += tally[KINETIC] * (now - tally[KINETIC_SINCE])
    tally[KINETIC], tally[KINETIC_SINCE] = tally[KINETIC] + gain, now


@lean_kernel
def _blend(gas: EventArrays, i: int, j: int) -> None:
    a, b = gas.traits[np.uint64(i)], gas.traits[np.uint64(j)]
    alike = (gas.motion[np.uint64(i), RADIUS] == gas.motion[np.uint64(j), RADIUS]) & (
        a[MASS] == b[MASS]
    )
    for k in range(COLOR, COLOR + 3):
        passed = (0.5 if alike else 0.25) * (b[k] - a[k])
        a[k], b[k] = a[k] + passed, b[k] - passed


@lean_kernel
def collide(
    gas: EventArrays, space: Space, polarity: Floats | None, i: int, j: int, kind: int, now: float
) -> None:
    """The impulse along the line of centres. The depth of a well is polarity[i] polarity[j]."""
    motion, mass_i, mass_j = (
        gas.motion,
        gas.traits[np.uint64(i), MASS],
        gas.traits[np.uint64(j), MASS],
    )
    (x, v), (y, w) = flown(motion, space, i, now), flown(motion, space, j, now)
    d, u = minimum_image(space, minus(y, x)), minus(w, v)
    b, r2, u2 = dot(d, u), dot(d, d), dot(u, u)
    reduced = mass_i * mass_j / (mass_i + mass_j)

    after = -b  # the new value of b
    if kind == COLLISION:
        gas.counters[COLLISIONS] += 1
        _blend(gas, i, j)
    elif polarity is not None:
        gain = polarity[i] * polarity[j] * (1 if kind == CAPTURE else -1)
        squared = b * b + 2 * gain * r2 / reduced
        if squared > 0:
            after = -math.sqrt(squared) if kind == CAPTURE else math.sqrt(squared)
            set_bond(motion, gas.bonds, i, j, kind == CAPTURE)
            add_kinetic(gas.tally, now, gain)
        else:
            after = -max(abs(b), _LEAST_SINE * math.sqrt(r2 * u2))

    impulse = reduced * (after - b)
    gas.tally[VIRIAL] += impulse
    set_off(motion, i, x, moved(v, -impulse / (r2 * mass_i), d), now)
    set_off(motion, j, y, moved(w, impulse / (r2 * mass_j), d), now)


@lean_kernel
def _uniform(counters: Integers) -> float:
    """Above 0 and up to 1, by Steele, Lea and Flood's SplitMix64."""
    z = np.uint64(counters[DRAWS]) + np.uint64(0x9E3779B97F4A7C15)
    counters[DRAWS] = np.int64(z)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float((z ^ (z >> np.uint64(31))) >> np.uint64(11)) + 1) / 2.0**53


@lean_kernel
def _rayleigh(counters: Integers) -> float:
    return math.sqrt(-2 * math.log(_uniform(counters)))


@entry
@lean_kernel
def wall_area(space: Space, length: float) -> float:
    area = 2 * space.box[1] * space.box[2]
    if not space.laps[1]:
        area += 2 * length * (space.box[2] + (space.box[1] if space.dim == 3 else 0.0))
    return area


@lean_kernel
def _bounce(
    gas: EventArrays, space: Space, i: int, normal: Vector, speed: float, least: float, now: float
) -> None:
    """Off a mirror that moves at `speed` along its `normal`, parting at the `least` speed."""
    x, v = flown(gas.motion, space, i, now)
    closing, pressing = speed - dot(v, normal), max(-dot(space.g, normal), 0.0)
    parting = max(closing, least, math.sqrt(2 * pressing * _LEAST_HOP * gas.motion[i, RADIUS]))
    set_off(gas.motion, i, x, moved(v, closing + parting, normal), now)
    gas.tally[HEAT] += gas.traits[i, MASS] * (parting - closing) * (parting + closing) / 2
    # Its path unfolded in the mirror is as long as if there were no wall.
    behind = 0.0
    for k in range(space.dim):
        behind += (x[k] - gas.origins[i, k]) * normal[k]
    for k in range(space.dim):
        gas.origins[i, k] += 2 * behind * normal[k]


@lean_kernel
def hit_inner_wall(gas: EventArrays, space: Space, i: int, w: int, now: float) -> None:
    x, v = flown(gas.motion, space, i, now)
    d = away_from_any_image(space, w, x)
    normal = moved((0.0, 0.0, 0.0), 1 / math.sqrt(dot(d, d)), d)
    # Rounding could leave one that slides along a slanting wall still closing on it.
    _bounce(gas, space, i, normal, 0.0, 1e-12 * math.sqrt(dot(v, v)), now)


@lean_kernel
def hit_wall(gas: EventArrays, space: Space, walls: Walls, i: int, side: int, now: float) -> None:
    motion, tally, mass = gas.motion, gas.tally, gas.traits[i, MASS]
    k, inward = side // 2 % 3, -1.0 if side % 2 else 1.0
    before, speed = flown(motion, space, i, now)[1], walls.speed if side == 1 else 0.0
    normal = inward * (k == 0), inward * (k == 1), inward * (k == 2)
    _bounce(gas, space, i, normal, -speed, 1e-12 * abs(speed), now)
    if side >= DIVIDER:
        return
    temperature, slide = walls.left_temperature if side == 0 else walls.right_temperature, 0.0
    if side < 2 and temperature >= 0:
        # Fast particles reach a wall more often, so the normal speed is Rayleigh's, not Gauss's.
        spread, slide = math.sqrt(temperature / mass), -inward * walls.slide
        size, angle = spread * _rayleigh(gas.counters), 2 * math.pi * _uniform(gas.counters)
        motion[i, V] = speed + inward * spread * _rayleigh(gas.counters)
        motion[i, V + 1] = slide + size * math.cos(angle)
        motion[i, V + 2] = size * math.sin(angle) if space.dim == 3 else 0.0

    length = walls.length + walls.speed * (now - walls.since)
    tally[WALL_IMPULSE] += mass * abs(motion[i, V + k] - before[k]) / wall_area(space, length)
    if side < 2 and (temperature >= 0 or speed != 0):
        gain = 0.0
        for axis in range(3):
            gain += mass * (motion[i, V + axis] ** 2 - before[axis] ** 2) / 2
        drag = mass * (motion[i, V + 1] - before[1])
        work = speed * mass * (motion[i, V] - before[0]) + slide * drag
        heat = gain - work if temperature >= 0 else 0.0
        add_kinetic(tally, now, gain)
        tally[WORK] += work
        tally[HEAT] += heat
        tally[WALL_HEAT + side] += heat
        tally[WALL_DRAG + side] += drag
