"""A pair that is barely perturbed: Kepler's solution, with kicks from all the other terms.

The kicks fall at Gauss's nodes in the universal anomaly, which is Sundman's time, so a periapsis
of any depth is smooth (Mikkola 1997). A pair that turns many times is averaged: one revolution
with its perturbation scaled up stands for many (compare Mikkola and Aarseth 1996), and as those
are whole, it keeps its phase. Any other bodies fly straight between the same kicks.
"""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import called_kernel, kernel, lean_kernel
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats
from jostle.numerics.vectors import (
    Vec,
    add,
    between,
    dot,
    norm,
    plus,
    put,
    row,
    separation,
    times,
    two_sum,
)
from jostle.sims.nbody.forces import Compiled, accelerate, accelerate_moving, quickest, rates, tide
from jostle.sims.nbody.forces.compiled import HARD, JUMP, RATES, SOFT, SWITCH
from jostle.sims.nbody.integrators import kepler

_NODES, _WEIGHTS = (np.array(np.polynomial.legendre.leggauss(4)) + [[1], [0]]) / 2  # noqa: RUF005
_ARC = 1.4  # radians of anomaly for each set of nodes
_SLOW = 0.1  # radians that a perturbation may change by meanwhile
_MOST_ARCS = 1_000_000
HEAD_ON = 1e-18  # the periapsis distance, over the present one
# Parts of `room`. Bodies are at _X + _MOVED, with both of the pair at their centre.
_X, _MOVED, _V, _OFFSET, _U, _A = range(6)
# Numbers in `orbit`. _BETA is minus twice its energy, which near periapsis _D and _DV can't hold.
_D, _DV, _BETA, _ELAPSED, _LOST, _STRENGTH, _KICKS = 0, 3, *range(6, 11)


class _Pair(NamedTuple):
    i: int
    j: int
    mu: float
    share: float  # Their centre is this share of the way from i to j.
    start: float
    room: Floats
    orbit: Floats


@lean_kernel
def _relative(orbit: Floats) -> tuple[Vec, Vec]:
    return (orbit[_D], orbit[_D + 1], orbit[_D + 2]), (orbit[_DV], orbit[_DV + 1], orbit[_DV + 2])


@called_kernel
def _turn(pair: _Pair, X: float) -> float:
    """Along the orbit by that anomaly. Returns the time that it takes."""
    orbit = pair.orbit
    d, u, time = kepler.along(*_relative(orbit), orbit[_BETA], pair.mu, X)
    speed2 = 2 * pair.mu / norm(d) - orbit[_BETA]
    if speed2 > 10 * abs(orbit[_BETA]):  # Near a deep periapsis, rounding would change the orbit.
        u = times(math.sqrt(speed2) / norm(u), u)
    else:  # Any rift between the two would widen with each turn.
        orbit[_BETA] = 2 * pair.mu / norm(d) - dot(u, u)
    for k in range(3):
        orbit[_D + k], orbit[_DV + k] = d[k], u[k]
    return time


@called_kernel
def _anomaly(pair: _Pair, time: float) -> float:
    d, u = _relative(pair.orbit)
    return kepler.anomaly(norm(d), dot(d, u), pair.orbit[_BETA], pair.mu, time)


@called_kernel
def _fly(pair: _Pair, outside: tide.Tide, h: float) -> None:
    """Move the centre and the others, in the frame that the field gives them."""
    since, dx = pair.start - outside.origin + pair.orbit[_ELAPSED], (0.0, 0.0, 0.0)
    dv = dx
    for node in range(len(_NODES) if len(outside.frame) else 0):
        a = times(h * _WEIGHTS[node], tide.polynomial(outside.frame, since + h * _NODES[node]))
        dx, dv = plus(dx, h * (1 - _NODES[node]), a), plus(dv, 1.0, a)
    for k in range(pair.room.shape[1]):
        add(pair.room[_MOVED], k, 1.0, plus(dx, h, row(pair.room[_V], k)))
        add(pair.room[_V], k, 1.0, dv)
    pair.orbit[_ELAPSED] += h


@lean_kernel
def _spread(pair: _Pair, centres: Floats, relative: Vec, out: Floats) -> None:
    for k in range(len(out)):
        put(out, k, row(centres, k))
    add(out, pair.i, -pair.share, relative)
    add(out, pair.j, 1 - pair.share, relative)


@called_kernel
def _kick(pair: _Pair, forces: Compiled, h: float) -> None:
    """By the midpoint rule. `forces` lacks the pair's own attraction."""
    (i, j, mu, share, start, room, orbit), outside = pair, forces.tide
    x, offset, v, a, (d, u) = room[_X], room[_OFFSET], room[_U], room[_A], _relative(orbit)
    time, power = start + orbit[_ELAPSED], 0.0
    frame = tide.polynomial(outside.frame, start - outside.origin + orbit[_ELAPSED])
    _spread(pair, room[_MOVED], d, offset)
    _spread(pair, room[_V], u, v)
    for sweep in range(2 if forces.moving and h else 1):
        for k in range(len(v) * sweep):
            add(v, k, h / 2, row(a, k))
        accelerate(forces, x, offset, a)
        power = accelerate_moving(forces, x, offset, v, time, a)
        for k in range(len(a)):
            add(a, k, -1.0, frame)
    if len(outside.perturbers):
        tide.react(outside, x, offset, time, h)
    apart = between(a, j, i)
    centre = plus(row(a, i), share, apart)
    for k in range(len(a)):
        add(room[_V], k, h, centre if k in (i, j) else row(a, k))
    for k in range(3):
        orbit[_DV + k] += h * apart[k]
    orbit[_BETA] -= h * dot(apart, plus(times(2.0, u), h, apart))
    orbit[_STRENGTH] = max(norm(apart) * dot(d, d) / mu, orbit[_STRENGTH])
    orbit[_LOST], orbit[_KICKS] = orbit[_LOST] + h * power, orbit[_KICKS] + 1


@called_kernel
def _follow(pair: _Pair, forces: Compiled, time: float, rate: float, turns: float) -> None:
    """For a `time`. Each kick counts `turns` times, and the clock stands unless that is −1."""
    orbit, last = pair.orbit, False
    for _ in range(_MOST_ARCS):
        if last or not orbit[_STRENGTH] < 1:
            return
        d, u = _relative(orbit)
        beta, r = abs(orbit[_BETA]), norm(d)
        X = min(_ARC / math.sqrt(max(beta, 2.5 * pair.mu / r - 1.5 * beta)), _SLOW / (rate * r))
        last = not kepler.along(d, u, orbit[_BETA], pair.mu, X)[2] < time
        X, share = _anomaly(pair, time) if last else X, 0.0
        for node in range(len(_NODES) + 1):
            if node < len(_NODES):
                h, share = _turn(pair, X * (_NODES[node] - share)), _NODES[node]
            else:
                h = _turn(pair, _anomaly(pair, time) if last else X * (1 - share))
            time -= h
            if turns < 0:
                _fly(pair, forces.tide, h)
            if node < len(_NODES):
                _kick(pair, forces, abs(turns) * _WEIGHTS[node] * X * norm(_relative(orbit)[0]))
    orbit[_STRENGTH] = np.inf


@lean_kernel
def _period(pair: _Pair) -> float:
    beta = pair.orbit[_BETA]
    return 2 * math.pi * pair.mu / (beta * math.sqrt(beta)) if beta > 0 else np.inf


@lean_kernel
def _clear(pair: _Pair, nearest: float) -> bool:
    d, u = _relative(pair.orbit)
    return kepler.periapsis(d, u, pair.mu)[1] > max(nearest, HEAD_ON * norm(d))


@kernel
def _evolve(
    pair: _Pair, forces: Compiled, duration: float, bounds: tuple[float, float, int]
) -> bool:
    (nearest, weak, most), room, orbit = bounds, pair.room, pair.orbit
    found, zero = np.zeros((room.shape[1], RATES)), 0.0
    _kick(pair, forces, zero)
    for k in range(len(found)):  # Only what changes as the whole moves, and not with their whirl.
        put(room[_A], k, plus(row(room[_A], pair.i), pair.share, between(room[_A], pair.j, pair.i)))
    rates(forces, room[_X], room[_OFFSET], room[_V], pair.start, room[_A], found)
    rate = max(quickest(found, HARD), quickest(found, SOFT))
    if max(quickest(found, SWITCH), quickest(found, JUMP), rate / most) * duration > TURN:
        return False
    if duration > 4 * _period(pair):
        _follow(pair, forces, _period(pair), zero, zero)  # to learn the strength
    while orbit[_KICKS] < most and orbit[_STRENGTH] < weak and _clear(pair, nearest):
        period, left = _period(pair), duration - orbit[_ELAPSED]
        turns = np.floor(min(left / 2, _SLOW / rate, period * weak / orbit[_STRENGTH]) / period)
        if not turns >= 2:
            _follow(pair, forces, min(left, 4 * period), rate, zero - 1)
            if left <= 4 * period:
                return bool(orbit[_STRENGTH] < weak and _clear(pair, nearest))
            continue
        span, flown, whole = 2 * turns * period, 0.0, 0.0
        for node in (0.5 - 0.5 / math.sqrt(3), 0.5 + 0.5 / math.sqrt(3)):
            _fly(pair, forces.tide, node * span - flown)
            period, flown = _period(pair), node * span
            _follow(pair, forces, period, zero, turns)
            # An orbit that has shrunk would have gained phase in the turns that were left out.
            whole += turns * period + (turns - 1) * (_period(pair) - period) / 2
        _fly(pair, forces.tide, whole - flown)
    return False


@kernel
def follow_pair(
    forces: Compiled,
    p: int,
    motion: Floats,
    start: float,
    duration: float,
    bounds: tuple[float, float, int],
) -> tuple[int, float]:
    """Move pair p of ``forces.newton``, and the rest. `motion` is as in `Progress`.

    `bounds` are the least periapsis distance, the strongest perturbation and the most kicks.
    Returns the kicks and the energy dissipated, or no kicks and no change if it is beyond those.
    """
    own, x, v, offset = forces.newton, motion[0], motion[1], motion[2]
    i, j, first, second = own.ends[p, 0], own.ends[p, 1], own.coupling[p, 0], own.coupling[p, 1]
    mu, room, orbit = first + second, np.zeros((_A + 1, len(x), 3)), np.zeros(_KICKS + 1)
    if own.softening2 or own.flat or min(first, second) < 0:
        return 0, 0.0
    pair = _Pair(i, j, mu, first / mu, start, room, orbit)
    d, u = separation(x, offset, j, i), between(v, j, i)
    for k in range(3):
        orbit[_D + k], orbit[_DV + k] = d[k], u[k]
    orbit[_BETA] = 2 * mu / norm(d) - dot(u, u)
    for k in range(len(x)):
        source, share = (i, pair.share) if k in (i, j) else (k, 0.0)
        put(room[_X], k, row(x, source))
        put(room[_MOVED], k, plus(row(offset, source), share, d))
        put(room[_V], k, plus(row(v, source), share, u))
    own.coupling[p, 0] = own.coupling[p, 1] = 0.0
    done = _evolve(pair, forces, duration, bounds)
    own.coupling[p, 0], own.coupling[p, 1] = first, second
    if not done:
        return 0, 0.0
    d, u = _relative(orbit)
    _spread(pair, room[_V], u, v)
    for k in range(len(x)):
        share = -pair.share if k == i else (1 - pair.share) * (k == j)
        for axis in range(3):
            centre, rest = two_sum(room[_X, k, axis], room[_MOVED, k, axis])
            x[k, axis], offset[k, axis] = two_sum(centre, rest + share * d[axis])
            motion[3, k, axis] = 0.0
    return int(orbit[_KICKS]), orbit[_LOST]
