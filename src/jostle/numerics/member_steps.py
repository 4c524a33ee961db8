"""Steps many copies of one small system, each in a vector lane and at its own step.

The system is three programs for the interpreter of formulas, and a step is `one_step`'s. They share
one array, with a column for each lane. Its first rows hold a member, and end with the first three
parts of the step's room. Steps end just short of each switch or event, and cross it in a tiny one.
"""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Integers1D, Integers2D, Integers3D
from jostle.core.compiled import as_flag, as_index, called_kernel, entry, lean_kernel
from jostle.core.formulas.interpreter import run
from jostle.core.validation import Floats, Integers
from jostle.numerics import one_step
from jostle.numerics.one_step import A0, CARRY, DV, DX, ERROR, PARTS, H, V, X
from jostle.numerics.vectors import two_sum

RUNNING, ARRIVED, HAPPENED, LEFT = range(4)  # LEFT is for a method that can do more.
# A member's own rows. It begins with zeros, but for its IDEAL step, and NaN for its last VALUE.
STATUS, IDEAL, LAST_VALUE, _LAST_SIDE, _LAST, _FLOORED, _BEYOND, _TINY, _TURNS, _MARK = range(10)
# What `survey` finds. A step is at most 1 / RATE, and the next switch is 1 / SWITCH away. SIDE
# changes at each switch, and EDGE is set exactly on one. REACH is the rate of closing on a surface,
# and infinite to leave at once. CARE is a factor on the tolerance, DAMPING the rate of any stiff
# drag, and VALUE the event's.
RATE, SWITCH, SIDE, EDGE, REACH, CARE, DAMPING, VALUE, BEGAN, _PREVIOUS = range(10, 20)
_GOAL, _STEP, _TAKEN, _EXCESS, _PUSHED, _ERROR2, _GAIN2, _PLACE2, _ALLOWED, SLOTS = range(20, 30)
_MOST_TINY = 60  # steps in a row, which mean that it is sliding along a switch
_LOOK, _MOST_TURNS = 4096, 1e8  # between looks at its pace, and still to go
_ULP = 2.3e-16


class System(NamedTuple):
    """The rows from `live` to the member's end can be taken back. A copy of them comes before."""

    settle: Integers2D  # after each step
    forces: Integers3D  # for each part of the room that they may go to
    survey: Integers2D
    numbers: Floats1D  # what each row holds at first
    groups: Integers1D  # where each vector whose error is judged begins, and where the last ends
    judged: int  # how many of those are the bodies'
    live: int  # the time's row
    room: int  # Before it is the rounding of each velocity.
    size: int  # in coordinates
    moving: bool  # whether they depend on velocity
    perturbed: bool  # whether forces may cancel to rounding
    timed: bool  # and whether the rounding of the time is noise in them
    is_condition: bool


class _Lanes(NamedTuple):
    forces: Integers
    work: Floats


@called_kernel
def _accelerate(own: _Lanes, time: float, room: Floats, part: int) -> None:
    run(own.forces[part], own.work, own.work.shape[1])


@lean_kernel
def _no_more(own: _Lanes, time: float, room: Floats) -> None:
    pass


_begin, _, _by_a_pair, _ = one_step.stepper(_accelerate, _no_more)


@lean_kernel
def _ended(s: System, own: Floats, until: float) -> int:
    t, before, value = own[s.live], own[LAST_VALUE], own[VALUE]
    own[_TURNS] += 1
    if int(own[_TURNS]) % _LOOK == 0:
        if (t - max(own[_MARK], own[BEGAN])) * _MOST_TURNS < (until - t) * _LOOK:
            return LEFT
        own[_MARK] = t
    stiff = own[DAMPING] * own[_LAST] > 1 and own[DAMPING] * (until - t) > 3e4
    if stiff or not own[_LAST] * own[REACH] <= 1 or own[_TINY] > _MOST_TINY:
        return LEFT
    if before < 0 <= value or (before > 0 >= value and not s.is_condition):
        return HAPPENED
    return ARRIVED if t >= until else RUNNING


@lean_kernel
def _natural_time(room: Floats, k: int, rows: int) -> float:
    speed = push = 0.0
    for i in range(rows):
        speed, push = speed + abs(room[V, i, k]), push + abs(room[A0, i, k])
    return speed / push if speed and push else math.inf


@lean_kernel
def _plan(s: System, own: Floats, room: Floats, k: int, goal: tuple[float, float]) -> float:
    """Judge a member's last step by where it ended, and choose its next."""
    (until, tolerance), t, kept = goal, own[s.live], s.room + 3 * s.size - s.live
    if own[_LAST] and own[SIDE] != own[_LAST_SIDE] and not own[_FLOORED]:
        own[_BEYOND], own[_LAST] = t, 0.0
        for i in range(s.live, s.live + kept):
            own[i] = own[i - kept]
        return 0.0
    first, own[STATUS] = not own[_TURNS], _ended(s, own, until)
    own[LAST_VALUE], own[_LAST_SIDE], own[_LAST] = own[VALUE], own[SIDE], 0.0
    if own[STATUS] != RUNNING:
        return 0.0
    ideal = min(own[IDEAL], 1 / own[RATE])
    if first:
        ideal = min(ideal, _natural_time(room, k, s.groups[s.judged]))
    if ideal < 256 * _ULP * t and ideal < until - t:
        own[STATUS] = LEFT
        return 0.0
    # The first is tiny, since it may begin on a switch.
    h = min(ideal, 1 / own[SWITCH], (own[_BEYOND] - t) / 2 if own[_BEYOND] > t else ideal)
    floor = max(min(tolerance, 1e-10) * min(ideal, (t - own[BEGAN]) or ideal), 4 * _ULP * t)
    if own[EDGE]:  # Rounding may hold it there for a while.
        h = min(h, 4 * own[_PREVIOUS])
        floor = max(floor, h if h < 1e-7 * ideal else 0.0)
    own[IDEAL], own[_FLOORED] = ideal, first or h <= floor
    own[_GOAL] = min(t + (floor if own[_FLOORED] else h), until)
    return float(own[_GOAL] - t)


@called_kernel
def _errors(s: System, work: Floats, room: Floats, tolerance: float) -> None:
    """The square of each lane's error over that allowed, as for test particles."""
    h, care, excess, pushed2 = work[_STEP], work[CARE], work[_EXCESS], work[_PUSHED]
    error2, gain2, place2, n = work[_ERROR2], work[_GAIN2], work[_PLACE2], as_index(len(h))
    slight, rounding = (1e-4, 1e-34) if s.perturbed else (1e-8, 0.0)
    time, noise = work[s.live], 3e-17 * s.timed
    for k in range(n):
        excess[k] = pushed2[k] = 0.0
    for i in range(s.groups[s.judged]):
        a = room[A0, i]
        for k in range(n):
            pushed2[k] += a[k] * a[k]
    for group in range(len(s.groups) - 1):
        for k in range(n):
            error2[k] = gain2[k] = place2[k] = 0.0
        for i in range(s.groups[group], s.groups[group + 1]):
            x, v, a, dv, error = room[X, i], room[V, i], room[A0, i], room[DV, i], room[ERROR, i]
            for k in range(n):
                error2[k] += error[k] * error[k]
                place2[k] += x[k] * x[k]
            for k in range(n):
                gain2[k] += dv[k] * dv[k] + (h[k] * a[k]) ** 2 + slight * v[k] * v[k]
        body, least = (1e-31, 1e-30) if group < s.judged else (0.0, 1e-18)
        for k in range(n):
            share = tolerance * care[k] + noise * time[k] / h[k]
            allowed = max(share * share, least) * gain2[k] + 1e-300
            allowed += body * pushed2[k] * h[k] * h[k] + rounding * place2[k] / (h[k] * h[k])
            excess[k] += error2[k] / allowed


@lean_kernel
def _accept(s: System, own: Floats) -> bool:
    h, excess2, ideal = own[_STEP], own[_EXCESS], own[IDEAL]
    if own[_FLOORED] and not excess2 < math.inf:
        own[STATUS] = LEFT
        return False
    if not own[_FLOORED]:  # A step that was cut short says nothing against a longer one.
        allowed = h * one_step.growth(excess2, as_flag(False))
        if not excess2 <= 1:
            own[IDEAL] = allowed
            return False
        # Where steps are shrinking they will go on so (Gustafsson 1994), which spares failed ones.
        trend, own[_ALLOWED] = max(allowed / max(own[_ALLOWED], allowed), 0.5), allowed
        own[IDEAL] = max(allowed, ideal) if h < ideal / 2 else allowed * trend
    own[_LAST] = own[_PREVIOUS] = h
    own[_TINY] = own[_TINY] + 1 if h < 1e-6 * ideal else 0.0
    return True


@called_kernel
def _commit(s: System, work: Floats, room: Floats) -> None:
    kept, taken = s.room + 3 * s.size - s.live, work[_TAKEN]
    n, size = as_index(len(taken)), kept * len(taken)
    old, now = work[s.live - kept : s.live].reshape(size), work[s.live :][:kept].reshape(size)
    for i in range(as_index(size)):
        old[i] = now[i]
    time, goal = work[s.live], work[_GOAL]
    for k in range(n):
        time[k] = goal[k] if taken[k] else time[k]
    for i in range(s.size):
        x, carry, dx = room[X, i], room[CARRY, i], room[DX, i]
        for k in range(n):
            new, rest = two_sum(x[k], dx[k])
            x[k], carry[k] = (new, rest) if taken[k] else (x[k], carry[k])
        v, carry, dv = room[V, i], work[s.room - s.size + i], room[DV, i]
        for k in range(n):
            new, rest = two_sum(v[k], carry[k] + dv[k])
            v[k], carry[k] = (new, rest) if taken[k] else (v[k], carry[k])


@called_kernel
def _turn(s: System, work: Floats, goal: tuple[float, float]) -> None:
    width, lanes = work.shape[1], _Lanes(s.forces, work)
    room = work[s.room : s.room + PARTS * s.size].reshape((PARTS, s.size, width))
    run(s.settle, work, width)
    _begin(lanes, 0.0, room, as_flag(False))
    run(s.survey, work, width)
    h = work[_STEP]
    for k in range(width):
        h[k] = _plan(s, work[:, k], room, k, goal) if work[STATUS, k] == RUNNING else 0.0
    for i in range(s.size):
        out = room[H, i]
        for k in range(as_index(width)):
            out[k] = h[k]
    _by_a_pair(lanes, 0.0, room, s.moving)
    _errors(s, work, room, goal[1])
    for k in range(width):
        work[_TAKEN, k] = h[k] > 0 and _accept(s, work[:, k])
    _commit(s, work, room)


@called_kernel
def _through(
    s: System, members: Floats, tile: Integers, work: Floats, lanes: Integers, goal: Floats
) -> None:
    """Refill each lane as its member ends, until half are idle or the work allowed is done."""
    waiting, width = 0, len(lanes)
    while True:
        busy, spent = 0, goal[2] <= 0
        for k in range(width):
            if lanes[k] >= 0 and work[STATUS, k] != RUNNING:
                for i in range(members.shape[1]):
                    members[lanes[k], i] = work[i, k]
                lanes[k] = -1
            if lanes[k] < 0 and waiting < len(tile):
                lanes[k], waiting = tile[waiting], waiting + 1
                for i in range(members.shape[1]):
                    work[i, k] = members[lanes[k], i]
            busy += lanes[k] >= 0
        if spent or 2 * busy <= width:
            break
        _turn(s, work, (goal[0], goal[1]))
        goal[2] -= width + 8
    for k in range(width):
        for i in range(members.shape[1] if lanes[k] >= 0 else 0):
            members[lanes[k], i] = work[i, k]


@entry
def advance(
    s: System, members: Floats2D, tile: Integers1D, widest: int, goal: tuple[float, float, float]
) -> None:
    """Toward a time, to a tolerance, for about so many steps in all. Each row is a member."""
    left, running = np.empty(3), np.empty(len(tile), np.int64)
    left[0], left[1], left[2] = goal
    while left[2] > 0:
        count = 0
        for member in tile:
            running[count] = member
            count += members[member, STATUS] == RUNNING
        if not count:
            return
        lanes = np.empty(min(count, widest), np.int64)
        work = np.empty((len(s.numbers), len(lanes)))
        for k in range(len(lanes)):
            lanes[k] = -1
            for i in range(len(work)):
                work[i, k] = s.numbers[i]
        _through(s, members, running[:count], work, lanes, left)
