"""Outside forces that depend on velocity or time: magnetism, drag and an alternating field."""

import math

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.records import Surroundings
from jostle.sims.nbody.vectors import add, cross, dot, norm, plus, put, row, times


@kernel
def add_outside(v: Floats, t: float, outside: Surroundings, a: Floats) -> float:
    """Add their accelerations to `a`, and return the power that they take from the bodies."""
    _, gyration, drive, frequency, friction, quadratic, inertia = outside
    phase = math.cos(frequency * t)
    power = 0.0
    for i in range(len(v)):
        u = row(v, i)
        rate = friction[i] * (norm(u) if quadratic else 1.0)
        working = plus(times(phase, row(drive, i)), -rate, u)
        add(a, i, 1.0, plus(working, 1.0, cross(u, row(gyration, i))))
        power -= inertia[i] * dot(working, u)
    return power


@kernel
def half_step(v: Floats, t: float, h: float, opening: bool, outside: Surroundings) -> float:
    """Apply them for half of a step `h` that opens or closes at `t`; return the energy taken.

    The two halves that meet between drifts make one of Boris's rotations, which keeps the speed.
    """
    _, gyration, drive, frequency, friction, quadratic, inertia = outside
    kick = h / 2 * math.cos(frequency * t)
    taken = 0.0
    for i in range(len(v)):
        u = row(v, i)
        before = dot(u, u)
        if not opening:
            u = plus(u, kick, row(drive, i))
        w = times(h / 2, row(gyration, i))
        axis = times(1 / (1 + math.sqrt(1 + dot(w, w))), w)  # tan of half the angle atan |w|
        u = plus(u, 2 / (1 + dot(axis, axis)), cross(plus(u, 1.0, cross(u, axis)), axis))
        slowing = friction[i] * h / 2
        u = times(1 / (1 + slowing * norm(u)) if quadratic else math.exp(-slowing), u)
        if opening:
            u = plus(u, kick, row(drive, i))
        put(v, i, u)
        taken += inertia[i] * (before - dot(u, u)) / 2
    return taken


@kernel
def outside_rate(v: Floats, a: Floats, outside: Surroundings) -> float:
    """The quickest of their rates of turning, slowing and alternating."""
    _, gyration, drive, frequency, friction, quadratic, _ = outside
    quickest = 0.0
    for i in range(len(v)):
        slowing = friction[i]
        if quadratic:
            push = norm(row(a, i)) + norm(row(drive, i))
            slowing = 2 * slowing * norm(row(v, i)) + math.sqrt(slowing * push)
        quickest = max(quickest, slowing, norm(row(gyration, i)))
    return max(quickest, frequency)
