"""Block steps (Makino and Aarseth 1992) of sixth order (Nitadori and Makino 2008).

Each body's step is the epoch over a power of two. Those that are due are predicted, with all that
they must see, and corrected. Times count from the epoch's start, so they are always exact.
"""

import numpy as np

from jostle.core.arrays import Floats2D, Integers1D
from jostle.core.compiled import as_int, entry, larger, lean_kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import column, dot, put_column, two_sum
from jostle.sims.nbody.forces import Compiled, is_full
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import (
    Arrays,
    Scene,
    predict,
    predict_all,
    relative,
    standing,
)
from jostle.sims.nbody.integrators.hermite.forces import FALL2, evaluate
from jostle.sims.nbody.integrators.hermite.perturbing import perturb
from jostle.sims.nbody.integrators.hermite.planning import BRIEF, plan

# Why `run` has returned. A block that is OPEN has been predicted, and is the caller's to finish.
ENDED, OPEN, LOOKING, TOUCHING, STUCK = range(5)
_SHARED = 25_000  # pairs in a block that is worth sharing among threads
_BETWEEN_LOOKS = 16


@lean_kernel
def _gains(h: float, a: float, da: float, j: float, dj: float, s: float) -> tuple[float, float]:
    """In position, less h v, and in velocity. Of the ends' values, a, j and s are sums."""
    dv = h * (a / 2 + h * (h * s / 120 - dj / 10))
    return h * (dv / 2 + h * (h * j / 120 - da / 10)), dv


@lean_kernel
def correct(own: Floats, i: int, time: float, found: Floats) -> None:
    h = found[at.ELAPSED] = time - own[at.SINCE, i]
    for k in range(3):
        a0, j0, s0 = own[at.A + k, i], own[at.JERK + k, i], own[at.SNAP + k, i]
        a1, j1, s1 = found[k], found[3 + k], found[6 + k]
        dx, dv = _gains(h, a1 + a0, a1 - a0, j1 + j0, j1 - j0, s1 + s0)
        if h > 0:
            own[at.CRACKLE + k, i] = (
                (60 * (a1 - a0) / h - (24 * j0 + 36 * j1)) / h + (9 * s1 - 3 * s0)
            ) / h
        if found[at.FAR_SPAN] >= 0:
            a, j, s = found[at.MISSED + k], found[at.MISSED + 3 + k], found[at.MISSED + 6 + k]
            missed_x, missed_v = _gains(found[at.FAR_SPAN], a, a, j, j, s)
            dx, dv, a1, j1, s1 = dx + missed_x, dv + missed_v, a1 + a, j1 + j, s1 + s
        moved = h * own[at.V + k, i] + (own[at.CARRY + k, i] + dx)
        own[at.X + k, i], own[at.CARRY + k, i] = two_sum(own[at.X + k, i], moved)
        own[at.V + k, i] += dv
        own[at.A + k, i], own[at.JERK + k, i], own[at.SNAP + k, i] = a1, j1, s1
    p0, p1 = column(own, at.POWER, i), (found[at.TAKEN], found[at.TAKEN + 1], found[at.TAKEN + 2])
    own[at.WORK, i] += _gains(h, p1[0] + p0[0], 0.0, 0.0, p1[1] - p0[1], p1[2] + p0[2])[1]
    put_column(own, at.POWER, i, p1)
    own[at.SINCE, i] = time


@lean_kernel
def _closely_bound(scene: Scene, arrays: Arrays, i: int) -> bool:
    own = arrays.own
    for k in range(arrays.links[at.COUNT, i]):
        j = as_int(arrays.neighbours[i, k])
        d, u = relative(own, arrays.now, i, j)
        mu, r2 = own[at.STRENGTH, i] + own[at.STRENGTH, j], dot(d, d)
        quick = (FALL2 * mu * (8 * own[at.STEP, i] / scene.eta[i]) ** 2) ** 2 > r2**3
        if quick and own[at.STRENGTH, j] > 0 and dot(u, u) ** 2 * r2 < 4 * mu * mu:
            return True
    return False


@lean_kernel
def _turn_epoch(scene: Scene, arrays: Arrays) -> None:
    own, clock, votes = arrays.own, arrays.clock, 0
    clock[at.NOW], clock[at.EPOCHS] = 0.0, clock[at.EPOCHS] + 1
    for i in range(len(scene.voting)):
        own[at.SINCE, i] = own[at.FAR_SINCE, i] = 0.0
        arrays.now[at.STAMP, i] = -1.0
        if scene.voting[i] and standing(arrays.links, i):
            votes += 1 if own[at.STEP, i] >= clock[at.EPOCH] / 16 else -1
    if votes > 0 and scene.dt == 0 and clock[at.EPOCH] < clock[at.CEILING]:
        clock[at.ORIGIN] += clock[at.EPOCHS] * clock[at.EPOCH]
        clock[at.EPOCHS], clock[at.EPOCH] = 0, 2 * clock[at.EPOCH]


@entry
def correct_all(arrays: Arrays, time: float, rows: Integers1D, found: Floats2D) -> None:
    for place, i in enumerate(rows):
        correct(arrays.own, i, time, found[place])
        arrays.now[at.STAMP, i] = -1.0


@entry
def finish(scene: Scene, arrays: Arrays, count: int) -> int:
    """Correct those that are due, and plan their next steps."""
    own, links, due, outcome = arrays.own, arrays.links, arrays.due[:count], ENDED
    correct_all(arrays, arrays.clock[at.NOW], due, arrays.found)
    if arrays.clock[at.NOW] == arrays.clock[at.EPOCH]:
        _turn_epoch(scene, arrays)
    for i in due:
        predict(own, i, arrays.clock[at.NOW], arrays.now)
    for place, i in enumerate(due):
        plan(scene, arrays, i, arrays.found[place], 2 * own[at.STEP, i], 1.0)
        if scene.ordinary[i] and links[at.LEADER, i] < 0 and scene.dt == 0:
            links[at.WAIT, i] = links[at.WAIT, i] - 1 if links[at.WAIT, i] > 0 else _BETWEEN_LOOKS
            if links[at.WAIT, i] == 0 and _closely_bound(scene, arrays, i):
                links[at.WAIT, i], outcome = -1, LOOKING
        if (
            own[at.STEP, i] < BRIEF * arrays.clock[at.EPOCH]
            and arrays.found[place, at.QUICKEST] >= 0
        ):
            links[at.WAIT, i], outcome = -2 - arrays.found[place, at.QUICKEST], LOOKING
    return outcome


@entry
def begin(scene: Scene, arrays: Arrays, rows: Integers1D, found: Floats2D) -> None:
    """Give those bodies first steps, which are short since their crackle isn't known."""
    for place, i in enumerate(rows):
        plan(scene, arrays, i, found[place], np.inf, 0.25)


@pair_kernel
def _least(values: Floats) -> float:
    negated = -1e300
    for i in range(np.uint64(len(values))):
        negated = larger(negated, -values[i])
    return -negated


@lean_kernel
def _open_block(scene: Scene, arrays: Arrays, time: float) -> tuple[int, int, bool]:
    """List and predict those that are due. Returns how many, their pairs, and if a group is one."""
    own, links, now, due = arrays.own, arrays.links, arrays.now, arrays.due
    count = near = far = grouped = 0
    for i in range(np.uint64(len(due))):
        if arrays.next_times[i] == time:
            due[count], count, near = i, count + 1, near + links[at.COUNT, i]
            far, grouped = far + (time >= own[at.FAR_DUE, i]), grouped + (links[at.LEADER, i] >= 0)
    everyone = far > 0 or near > scene.solids
    if everyone:
        predict_all(arrays, time, scene.solids)
    for place in range(count):
        i = due[place]
        for k in range(-1, 0 if everyone else links[at.COUNT, i]):
            j = as_int(arrays.neighbours[i, k]) if k >= 0 else i
            for other in (j, links[at.PARTNER, j]):
                if other >= 0 and now[at.STAMP, other] != time:
                    predict(own, other, time, now)
    return count, 20 * count + 2 * near + (far + 2 * everyone) * scene.sources, grouped > 0


@entry(only=is_full)
def run(
    tables: Compiled | None, scene: Scene, arrays: Arrays, limit: float, most: int, budget: int
) -> tuple[int, int, int, int]:
    """Take block steps. Returns why it stopped, how many it began, the last's size, the work."""
    own, clock, taken, count, work = arrays.own, arrays.clock, 0, 0, 0
    for i in range(own.shape[1]):
        arrays.next_times[i], arrays.now[at.STAMP, i] = own[at.SINCE, i] + own[at.STEP, i], -1.0
    while taken < most and work < budget:
        if clock[at.CONTACT] > 0:
            return TOUCHING, taken, count, work
        time = _least(arrays.next_times)
        if time <= clock[at.NOW]:
            return STUCK, taken, count, work
        if clock[at.ORIGIN] + clock[at.EPOCHS] * clock[at.EPOCH] + time > limit:
            break
        clock[at.NOW] = time
        count, pairs, grouped = _open_block(scene, arrays, time)
        taken, work = taken + 1, work + pairs + own.shape[1] // 10
        if grouped or pairs > _SHARED:
            return OPEN, taken, count, work
        evaluate(scene, arrays, time, arrays.due[:count], arrays.found)
        perturb(tables, scene, arrays, time, arrays.due[:count], arrays.found)  # type: ignore[arg-type]
        if finish(scene, arrays, count) == LOOKING:
            return LOOKING, taken, count, work
    return ENDED, taken, count, work
