"""Limits on an adaptive step that both integrators share."""

import math
from typing import NamedTuple

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.vectors import between, norm

# A step this much shorter than the longest is a fall into an infinite force.
STALLED = 1e-14
# Bodies that fly apart allow ever longer steps. This many times the first keeps them finite.
CEILING = 1e12


class Signs(NamedTuple):
    """What a leapfrog step shows about how long it should have been."""

    angle: float  # the most that an orbit turned: on a circle, h |Δa| / v is its square
    change: float  # the largest change in a long-range acceleration
    peak: float  # the largest such acceleration
    fastest: float  # the highest speed in the group's frame
    outside: float  # the quickest rate of the outside forces
    ringing: float  # the highest angular frequency of the nuclear force
    crossing: float  # see `crossing_time`
    pressed: float = 0.0  # see `Flight`


class StalledError(Exception):
    """The step has shrunk to nothing."""


@kernel
def crossing_time(x: Floats, v: Floats, a: Floats, wall_size: float, time: float) -> float:
    """A step for when no force asks for one: the time to cross the walls, or else the group."""
    about = -1 if wall_size > 0 else 0
    size, speed, push = wall_size, 0.0, 0.0
    for i in range(len(x)):
        if about == 0:
            size = max(size, norm(between(x, i, 0)))
        speed = max(speed, norm(between(v, i, about)))
        push = max(push, norm(between(a, i, about)))
    return time_to_cross(size, speed, push, time)


@kernel
def time_to_cross(size: float, speed: float, push: float, time: float) -> float:
    if size > 0 and speed + push > 0:
        return size / (speed + math.sqrt(push * size))
    return max(1.0, time / 1000)
