"""The bodies and the parameters, in the plain form that kernels take."""

from typing import NamedTuple

from jostle.core.validation import Flags, Floats, Integers


class Law(NamedTuple):
    """The nuclear force's profile."""

    code: int
    table: Floats  # rows: V, its integral from s = 1, and its smoothed slope
    reach: float


class Surroundings(NamedTuple):
    """Outside forces that depend on velocity or time, for each unit of inertia."""

    active: bool
    gyration: Floats  # (N, 3): q B / inertia
    drive: Floats  # (N, 3): the amplitude of the alternating q E / inertia
    frequency: float
    friction: Floats  # (N,): c / inertia
    quadratic: bool
    inertia: Floats


class Solids(NamedTuple):
    """What collisions need."""

    radius: Floats
    inertia: Floats
    fixed: Flags
    restitution: float
    merge: bool
    walls: int  # how many: 0, 1 for the sphere, or a box's faces
    wall_size: float
    wall_restitution: float


class Pairs(NamedTuple):
    """The forces among few bodies, listed pair by pair."""

    ends: Integers  # (P, 2)
    coupling: Floats  # (P, 4): long-range on i and on j, then nuclear on i and on j
    softening2: float
    flat: bool
    law: Law
    uniform: Floats  # (N, 3): the acceleration from the steady outside fields
