"""Chooses a body's next step, and its next sum of the far force."""

import math

from jostle.core.compiled import as_int, lean_kernel, vector_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import column, dot, norm
from jostle.sims.nbody.integrators.hermite.arrays import (
    CONTACT,
    COUNT,
    CRACKLE,
    EDGE,
    EPOCH,
    FAR,
    FAR_DUE,
    FAR_RATE2,
    FAR_SINCE,
    FAR_SPAN,
    JERK,
    MISSED,
    NOW,
    PARTNER,
    QUICKEST,
    RATE2,
    SNAP,
    STEP,
    STRAIN,
    STRENGTH,
    A,
    Arrays,
    Scene,
    relative,
)
from jostle.sims.nbody.integrators.hermite.forces import coupling
from jostle.sims.nbody.integrators.hermite.touching import may_touch, time_clear_of_others

_AARSETH = 0.6  # of `eta`
_FAR_ETA = 0.65  # of `eta`
# Steps between sums of the far force. What its extrapolation missed must be made up before an
# encounter has changed the body's course.
_MOST_NEAR_STEPS = 16
_BOUND = 0.65  # of the step, for a binary: its errors add up, and it may hold much of the energy
WEAKEST_QUADRUPOLE = 1e-5  # that counts, as a share of the acceleration of the body that feels it
_FOLLOWING = 8  # times the step of that pair
_LEAST_AT_A_SWITCH, _CLOSED_IN = 1e-9, 2.0**-10  # of the ideal step
_CHATTERING = 10
_SHORTEST = 2.0**-51  # of the epoch
BRIEF = 2.0**-44  # of it: a pair at shorter steps is about to run out of them


@lean_kernel
def _ideal_step(eta: float, rate2: float, a: float, j: float, s: float, c: float) -> float:
    """By its pairs, and then by Aarseth's criterion, which rounding mustn't be let to run away."""
    by_pairs = eta / math.sqrt(rate2)
    if s == 0:
        return by_pairs
    aarseth = _AARSETH * eta * math.sqrt((a / s + (j / s) ** 2) / (j / s * (c / s) + 1))
    return min(by_pairs, max(aarseth, by_pairs / 8))


@lean_kernel
def block_step(clock: Floats, ideal: float) -> float:
    """The longest that is no more than `ideal` and fits the time, or 0 if there is none."""
    step = clock[EPOCH]
    while step > ideal or clock[NOW] != step * math.floor(clock[NOW] / step):
        step /= 2
        if step < _SHORTEST * clock[EPOCH]:
            return 0.0
    return float(step)


@lean_kernel
def _round_time(clock: Floats, within: float) -> float:
    """A coming time that many others will share, no further on than `within`."""
    if clock[NOW] + within >= clock[EPOCH]:
        return float(clock[EPOCH])
    grain = clock[EPOCH] * 2.0 ** (math.frexp(within / clock[EPOCH])[1] - 2)
    return grain * math.floor((clock[NOW] + within) / grain)


@lean_kernel
def _care(scene: Scene, arrays: Arrays, i: int, j: int) -> float:
    """Note its partner, and return a factor on its step, which is small deep in a narrow orbit.

    An error there is a share of the potential energy, which is far above the orbit's own.
    """
    own = arrays.own
    paired = j >= 0 and scene.ordinary[i] and scene.ordinary[j]
    arrays.links[PARTNER, i] = j if paired and i < scene.sources else -1
    if j < 0 or scene.flat:
        return 1.0
    d, u = relative(own, arrays.now, i, j)
    mu = coupling(scene, own, i, j) + coupling(scene, own, j, i)
    binding = 1 - dot(u, u) * math.sqrt(dot(d, d) + scene.softening2) / (2 * mu) if mu > 0 else -1.0
    depth = math.sqrt(math.sqrt(math.sqrt(min(max(2 * abs(binding), 1e-7), 1.0))))
    return depth * (_BOUND if binding > 0 and own[STRENGTH, j] < 1e3 * own[STRENGTH, i] else 1.0)


@lean_kernel
def _beside_pairs(arrays: Arrays, i: int, a: float, ideal: float) -> float:
    """`ideal`, shortened so as to follow the whirl of any pair whose spread it feels."""
    own, links = arrays.own, arrays.links
    for place in range(links[COUNT, i]):
        j = as_int(arrays.neighbours[i, place])
        k = links[PARTNER, j]
        if _FOLLOWING * own[STEP, j] < ideal and k >= 0 and k != i and links[PARTNER, k] == j:
            d, width = relative(own, arrays.now, i, j)[0], relative(own, arrays.now, j, k)[0]
            reduced = 1 / (1 / own[STRENGTH, j] + 1 / own[STRENGTH, k])
            if reduced * dot(width, width) > WEAKEST_QUADRUPOLE * a * dot(d, d) ** 2:
                ideal = _FOLLOWING * own[STEP, j]
    return ideal


@vector_kernel
def plan(
    scene: Scene, arrays: Arrays, i: int, found: Floats, longest: float, caution: float
) -> None:
    """Choose its next step, and its next sum of the far force."""
    own, clock, renewed = arrays.own, arrays.clock, found[FAR_SPAN] >= 0
    if scene.dt:
        ideal = own[STEP, i] = own[FAR_DUE, i] = scene.dt
    else:
        a = norm(column(own, A, i))
        if renewed:
            j, s = norm(column(own, FAR + 3, i)), norm(column(own, FAR + 6, i))
            span = found[FAR_SPAN]
            c = math.sqrt(found[MISSED + 6] ** 2 + found[MISSED + 7] ** 2 + found[MISSED + 8] ** 2)
            ideal = _ideal_step(
                _FAR_ETA * scene.eta[i], found[FAR_RATE2], a, j, s, c / span if span else 0.0
            )
            own[FAR_DUE, i] = _round_time(clock, ideal)
        j, s = norm(column(own, JERK, i)), norm(column(own, SNAP, i))
        c = norm(column(own, CRACKLE, i))
        ideal = caution * _ideal_step(
            scene.eta[i] * _care(scene, arrays, i, int(found[QUICKEST])), found[RATE2], a, j, s, c
        )
        ideal = _beside_pairs(arrays, i, a, ideal)
        usual = min(ideal, clock[EPOCH])
        least = max(_LEAST_AT_A_SWITCH * usual, 2 * BRIEF * clock[EPOCH])
        own[STRAIN, i] = 0.98 * own[STRAIN, i] + (found[EDGE] < least)
        if own[STRAIN, i] > _CHATTERING:  # as under dry friction
            clock[CONTACT] = usual * _CLOSED_IN
        longest = min(longest, max(found[EDGE], least))
        step = own[STEP, i] = block_step(clock, min(ideal, longest, own[FAR_DUE, i] - clock[NOW]))
        latest = own[FAR_SINCE, i] + _MOST_NEAR_STEPS * ideal / caution
        if latest < own[FAR_DUE, i]:
            own[FAR_DUE, i] = max(
                _round_time(clock, max(latest - clock[NOW], step)), clock[NOW] + step
            )
    # A contact is closed in on, so that the leapfrog need only take a moment.
    brief = own[STEP, i] if scene.dt else _CLOSED_IN * min(ideal, clock[EPOCH] / 16)
    touching = may_touch(scene, arrays, i, brief)
    if renewed and (scene.bodies_touch or len(scene.reach)):
        clear = time_clear_of_others(scene, arrays, i, own[FAR_DUE, i] - clock[NOW], brief)
        touching |= clear == 0
        if 0 < clear < own[FAR_DUE, i] - clock[NOW]:
            own[FAR_DUE, i] = max(_round_time(clock, clear), clock[NOW] + own[STEP, i])
    if touching:
        clock[CONTACT] = max(clock[CONTACT], own[STEP, i] * (1 if scene.dt else 2))
    arrays.next_times[i] = clock[NOW] + own[STEP, i]
