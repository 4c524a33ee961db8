"""Acceleration, jerk and snap, by the neighbour scheme of Ahmad and Cohen (1973).

A body's neighbours are summed at each of its steps. The rest change slowly, so their force is
extrapolated, and summed anew only at every few.
"""

import math

import numpy as np

from jostle.core.arrays import Floats2D, Integers1D
from jostle.core.compiled import (
    as_int,
    entry,
    larger,
    lean_kernel,
    pair_kernel,
    pair_term,
)
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, column, dot, minus, norm, plus
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import Arrays, Scene, relative

# An orbit adds up its errors where a flyby doesn't, so free fall counts as this much quicker.
FALL2 = 30.0
_UNRESOLVED = 1 / 200  # a source's step over that of the body that it pulls
Sums = tuple[float, ...]  # A, JERK and SNAP; the quickest pair's rate², and the tide
_NOTHING: Sums = (0.0,) * 11


@lean_kernel
def coupling(scene: Scene, own: Floats, i: int, j: int) -> float:
    """Body i falls toward body j at this over the square of their distance."""
    return float(
        scene.response[0, i] * own[at.STRENGTH, j] + scene.response[1, i] * scene.charge[j]
    )


@pair_term
def _with_pair(
    s: Sums, d: Vec, u: Vec, b: Vec, c: float, mine: float, R2: float, flat: bool
) -> Sums:
    """Add c d / Rⁿ and its rates, for a separation d with the rates u and b."""
    n, inverse2 = 2.0 if flat else 3.0, 1 / R2
    power = inverse2 if flat else inverse2 * math.sqrt(inverse2)
    w, u2 = c * power, u[0] * u[0] + u[1] * u[1] + u[2] * u[2]
    alpha = n * inverse2 * (d[0] * u[0] + d[1] * u[1] + d[2] * u[2])
    gamma = (n + 2) / n * alpha * alpha - n * inverse2 * (
        u2 + d[0] * b[0] + d[1] * b[1] + d[2] * b[2]
    )
    once, twice, bend = w * alpha, 2 * w * alpha, w * gamma
    return (
        s[0] + w * d[0], s[1] + w * d[1], s[2] + w * d[2],
        s[3] + w * u[0] - once * d[0], s[4] + w * u[1] - once * d[1], s[5] + w * u[2] - once * d[2],
        s[6] + w * b[0] - twice * u[0] + bend * d[0],
        s[7] + w * b[1] - twice * u[1] + bend * d[1],
        s[8] + w * b[2] - twice * u[2] + bend * d[2],
        larger(s[9], u2 * inverse2 + FALL2 * (abs(c) + mine) * power),
        s[10] + w,
    )  # fmt: skip


@pair_term
def _with_body(
    s: Sums, scene: Scene, arrays: Arrays, i: int, j: int, sign: float, h: float
) -> Sums:
    """For a step or span `h` of body i."""
    own, now, links = arrays.own, arrays.now, arrays.links
    c = coupling(scene, own, i, j)
    if c == 0:
        return s
    d, u = relative(own, now, i, j)
    b = minus(column(now, at.ACCELERATION, j), column(now, at.ACCELERATION, i))
    k = links[at.PARTNER, j]
    if own[at.STEP, j] < _UNRESOLVED * h and k >= 0 and k != i and links[at.PARTNER, k] == j:
        # The rates of a pair's whirl say nothing of a long step, so take their centre of mass's.
        (width, whirl), mu = relative(own, now, j, k), own[at.STRENGTH, j] + own[at.STRENGTH, k]
        share = own[at.STRENGTH, k] / mu if dot(whirl, whirl) * norm(width) < 3 * mu else 0.0
        u = plus(u, share, whirl)
        b = plus(b, share, minus(column(now, at.ACCELERATION, k), column(now, at.ACCELERATION, j)))
    R2 = scene.softening2 + dot(d, d)
    return _with_pair(s, d, u, b, sign * c, abs(own[at.STRENGTH, i]), R2, scene.flat)


@pair_kernel
def _distances(scene: Scene, arrays: Arrays, i: int, out: Floats) -> None:
    """The squares of those to the sources, shortened for the heavy ones."""
    wide, lightness = arrays.wide, scene.lightness
    x, y, z = plus(column(arrays.own, at.X, i), 1.0, column(arrays.now, at.OFFSET, i))
    for j in range(np.uint64(len(out))):
        dx, dy = wide[0, j] + wide[3, j] - x, wide[1, j] + wide[4, j] - y
        dz = wide[2, j] + wide[5, j] - z
        out[j] = lightness[j] * (dx * dx + dy * dy + dz * dz)


@pair_term
def _far_sums(s: Sums, scene: Scene, arrays: Arrays, i: int, c: Floats, flat: bool) -> Sums:
    wide, now, eps2 = arrays.wide, arrays.now, scene.softening2
    x, offset = column(arrays.own, at.X, i), column(now, at.OFFSET, i)
    v, a = column(now, at.VELOCITY, i), column(now, at.ACCELERATION, i)
    mine = abs(arrays.own[at.STRENGTH, i])
    for j in range(np.uint64(len(c))):
        dx = (wide[0, j] - x[0]) + (wide[3, j] - offset[0])
        dy = (wide[1, j] - x[1]) + (wide[4, j] - offset[1])
        dz = (wide[2, j] - x[2]) + (wide[5, j] - offset[2])
        u = wide[6, j] - v[0], wide[7, j] - v[1], wide[8, j] - v[2]
        b = wide[9, j] - a[0], wide[10, j] - a[1], wide[11, j] - a[2]
        R2 = eps2 + dx * dx + dy * dy + dz * dz
        s = _with_pair(s, (dx, dy, dz), u, b, c[j], mine, R2 if c[j] != 0 else 1e300, flat)
    return s


@pair_kernel
def _renew(
    scene: Scene, arrays: Arrays, i: int, span: float, room: Floats, fresh: Integers, out: Floats
) -> None:
    """Choose the neighbours anew, and sum the rest."""
    own, listed = arrays.own, arrays.neighbours[i]
    _distances(scene, arrays, i, room)
    count, reach2 = 0, own[at.REACH2, i]
    for j in range(len(room)):
        if room[j] < reach2 and j != i and arrays.wide[12, j] ** 2 + scene.charge[j] ** 2 > 0:
            fresh[count], count = j, count + 1
    while count > len(listed):  # Keep those within the mean distance, until they fit.
        total, most, before, count = 0.0, 0.0, count, 0
        for k in range(before):
            total, most = total + math.sqrt(room[fresh[k]]), max(most, room[fresh[k]])
        own[at.REACH2, i] = reach2 = min((total / before) ** 2, most)
        for k in range(before):
            fresh[count], count = fresh[k], count + (room[fresh[k]] < reach2)
    if len(listed) < len(room):  # It aims at half of the room.
        own[at.REACH2, i] *= min((len(listed) / 2 / (count + 0.5)) ** 0.5, 1.5)

    falls, charged = scene.response[0, i], scene.response[1, i]
    for j in range(np.uint64(len(room))):
        room[j] = falls * arrays.wide[12, j] + charged * scene.charge[j]
    quick = _NOTHING
    if i < len(room):
        room[i] = 0.0
    for k in range(count):
        room[fresh[k]] = 0.0
    for j in range(len(room)):
        if arrays.wide[13, j] < _UNRESOLVED * span and room[j] != 0:
            quick, room[j] = _with_body(quick, scene, arrays, i, j, 1.0, span), 0.0
    far = (
        _far_sums(quick, scene, arrays, i, room, True)
        if scene.flat
        else _far_sums(quick, scene, arrays, i, room, False)
    )

    # The extrapolation was for those that were far before.
    moved, old, new, before = _NOTHING, 0, 0, arrays.links[at.COUNT, i]
    while old < before or new < count:
        was = listed[old] if old < before else len(room)
        comes = fresh[new] if new < count else len(room)
        if was != comes:
            moved = _with_body(
                moved, scene, arrays, i, min(was, comes), 1.0 if comes < was else -1.0, span
            )
        old, new = old + (was <= comes), new + (comes <= was)
    for k in range(count):
        listed[k] = fresh[k]
    arrays.links[at.COUNT, i] = count
    for k in range(9):
        out[at.MISSED + k], own[at.FAR + k, i] = far[k] + moved[k] - out[at.MISSED + k], far[k]
    out[at.RATE2], out[at.FAR_RATE2] = max(out[at.RATE2], moved[9]), far[9] + 2 * abs(far[10])


@entry
@pair_kernel
def evaluate(scene: Scene, arrays: Arrays, time: float, due: Integers1D, found: Floats2D) -> None:
    """They and their neighbours have been predicted; all the sources, if one's FAR_DUE has come."""
    own = arrays.own
    room, fresh = np.empty(scene.sources), np.empty(scene.sources, np.int64)
    for place in range(len(due)):
        i, out, near = due[place], found[place], _NOTHING
        out[at.QUICKEST], out[at.EDGE], out[at.TAKEN :] = -1, 1e300, 0.0
        for k in range(arrays.links[at.COUNT, i]):
            j, quickest = as_int(arrays.neighbours[i, k]), near[9]
            near = _with_body(near, scene, arrays, i, j, 1.0, own[at.STEP, i])
            out[at.QUICKEST] = j if near[9] > quickest else out[at.QUICKEST]
        t = time - own[at.FAR_SINCE, i]
        for k in range(3):
            a, jerk, s = own[at.FAR + k, i], own[at.FAR + 3 + k, i], own[at.FAR + 6 + k, i]
            out[at.MISSED + k], out[at.MISSED + 3 + k] = a + t * (jerk + t / 2 * s), jerk + t * s
            out[at.MISSED + 6 + k] = s
        for k in range(9):
            out[k] = near[k] + out[at.MISSED + k]
        out[at.RATE2], out[at.FAR_SPAN] = near[9] + 2 * abs(near[10]), -1.0
        if time >= own[at.FAR_DUE, i]:
            _renew(scene, arrays, i, t, room, fresh, out)
            out[at.FAR_SPAN], own[at.FAR_SINCE, i] = t, time
