"""Collision rules: hard cores, square wells, and thermal walls (Tehver and others 1998)."""

import math

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.engine.bonds import set_bond
from jostle.sims.gas.engine.layout import (
    CAPTURE,
    COLLISION,
    COLLISIONS,
    COLOR,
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
    Grid,
    V,
    Walls,
)

_LEAST_SINE = 1e-7  # A pair that slides along a well's edge is turned in by at least this angle.


@lean_kernel
def add_kinetic(tally: Floats, now: float, gain: float) -> None:
    tally[KINETIC_SUM] += tally[KINETIC] * (now - tally[KINETIC_SINCE])
    tally[KINETIC], tally[KINETIC_SINCE] = tally[KINETIC] + gain, now


@lean_kernel
def minimum_image(motion: Floats, grid: Grid, i: int, j: int, k: int) -> float:
    """From i to the nearest image of j, along axis k."""
    d = motion[j, k] - motion[i, k]
    if grid.periodic[k] and abs(d) > grid.box[k] / 2:
        d -= math.copysign(grid.box[k], d)
    return float(d)


@lean_kernel
def _blend(gas: EventArrays, i: int, j: int) -> None:
    motion, traits = gas.motion, gas.traits
    alike = (motion[i, RADIUS] == motion[j, RADIUS]) & (traits[i, MASS] == traits[j, MASS])
    for k in range(COLOR, COLOR + 3):
        passed = (0.5 if alike else 0.25) * (traits[j, k] - traits[i, k])
        traits[i, k] += passed
        traits[j, k] -= passed


@lean_kernel
def collide(
    gas: EventArrays, grid: Grid, polarity: Floats | None, i: int, j: int, kind: int, now: float
) -> None:
    """The impulse along the line of centres. The depth of a well is polarity[i] polarity[j]."""
    motion, mass_i, mass_j = gas.motion, gas.traits[i, MASS], gas.traits[j, MASS]
    d = (
        minimum_image(motion, grid, i, j, 0),
        minimum_image(motion, grid, i, j, 1),
        minimum_image(motion, grid, i, j, 2),
    )
    b = r2 = u2 = 0.0
    for k in range(3):
        u = motion[j, V + k] - motion[i, V + k]
        b, r2, u2 = b + d[k] * u, r2 + d[k] * d[k], u2 + u * u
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
    on_i, on_j = impulse / (r2 * mass_i), impulse / (r2 * mass_j)
    for k in range(3):
        motion[i, V + k] -= on_i * d[k]
        motion[j, V + k] += on_j * d[k]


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


@lean_kernel
def wall_area(grid: Grid, length: float) -> float:
    depth = grid.box[2] if grid.dim == 3 else 1.0
    area = 2 * grid.box[1] * depth
    if not grid.periodic[1]:
        area += 2 * length * (depth + (grid.box[1] if grid.dim == 3 else 0.0))
    return float(area)


@lean_kernel
def hit_wall(gas: EventArrays, grid: Grid, walls: Walls, i: int, side: int, now: float) -> None:
    motion, tally, mass = gas.motion, gas.tally, gas.traits[i, MASS]
    k, inward = side // 2, -1.0 if side % 2 else 1.0
    before = motion[i, V], motion[i, V + 1], motion[i, V + 2]
    speed = walls.speed if side == 1 else 0.0
    temperature = walls.left_temperature if side == 0 else walls.right_temperature
    slide = 0.0
    if side < 2 and temperature >= 0:
        # Fast particles reach a wall more often, so the normal speed is Rayleigh's, not Gauss's.
        spread, slide = math.sqrt(temperature / mass), -inward * walls.slide
        size, angle = spread * _rayleigh(gas.counters), 2 * math.pi * _uniform(gas.counters)
        motion[i, V] = speed + inward * spread * _rayleigh(gas.counters)
        motion[i, V + 1] = slide + size * math.cos(angle)
        motion[i, V + 2] = size * math.sin(angle) if grid.dim == 3 else 0.0
    else:
        motion[i, V + k] = 2 * speed - before[k]

    length = walls.length + walls.speed * (now - walls.since)
    tally[WALL_IMPULSE] += mass * abs(motion[i, V + k] - before[k]) / wall_area(grid, length)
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
