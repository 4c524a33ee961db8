"""Chooses a body's next step, and its next sum of the far force."""

import math

from jostle.core.compiled import as_int, lean_kernel, vector_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import column, dot, norm
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import Arrays, Scene, relative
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
    step = clock[at.EPOCH]
    while step > ideal or clock[at.NOW] != step * math.floor(clock[at.NOW] / step):
        step /= 2
        if step < _SHORTEST * clock[at.EPOCH]:
            return 0.0
    return float(step)


@lean_kernel
def _round_time(clock: Floats, within: float) -> float:
    """A coming time that many others will share, no further on than `within`."""
    if clock[at.NOW] + within >= clock[at.EPOCH]:
        return float(clock[at.EPOCH])
    grain = clock[at.EPOCH] * 2.0 ** (math.frexp(within / clock[at.EPOCH])[1] - 2)
    return grain * math.floor((clock[at.NOW] + within) / grain)


@lean_kernel
def _care(scene: Scene, arrays: Arrays, i: int, j: int) -> float:
    """Note its partner, and return a factor on its step, which is small deep in a narrow orbit.

    An error there is a share of the potential energy, which is far above the orbit's own.
    """
    own = arrays.own
    paired = j >= 0 and scene.ordinary[i] and scene.ordinary[j]
    arrays.links[at.PARTNER, i] = j if paired and i < scene.sources else -1
    if j < 0 or scene.flat:
        return 1.0
    d, u = relative(own, arrays.now, i, j)
    mu = coupling(scene, own, i, j) + coupling(scene, own, j, i)
    binding = 1 - dot(u, u) * math.sqrt(dot(d, d) + scene.softening2) / (2 * mu) if mu > 0 else -1.0
    depth = math.sqrt(math.sqrt(math.sqrt(min(max(2 * abs(binding), 1e-7), 1.0))))
    return depth * (
        _BOUND if binding > 0 and own[at.STRENGTH, j] < 1e3 * own[at.STRENGTH, i] else 1.0
    )


@lean_kernel
def _beside_pairs(arrays: Arrays, i: int, a: float, ideal: float) -> float:
    """`ideal`, shortened so as to follow the whirl of any pair whose spread it feels."""
    own, links = arrays.own, arrays.links
    for place in range(links[at.COUNT, i]):
        j = as_int(arrays.neighbours[i, place])
        k = links[at.PARTNER, j]
        if _FOLLOWING * own[at.STEP, j] < ideal and k >= 0 and k != i and links[at.PARTNER, k] == j:
            d, width = relative(own, arrays.now, i, j)[0], relative(own, arrays.now, j, k)[0]
            reduced = 1 / (1 / own[at.STRENGTH, j] + 1 / own[at.STRENGTH, k])
            if reduced * dot(width, width) > WEAKEST_QUADRUPOLE * a * dot(d, d) ** 2:
                ideal = _FOLLOWING * own[at.STEP, j]
    return ideal


@vector_kernel
def plan(
    scene: Scene, arrays: Arrays, i: int, found: Floats, longest: float, caution: float
) -> None:
    """Choose its next step, and its next sum of the far force."""
    own, clock, renewed = arrays.own, arrays.clock, found[at.FAR_SPAN] >= 0
    if scene.dt:
        ideal = own[at.STEP, i] = own[at.FAR_DUE, i] = scene.dt
    else:
        a = norm(column(own, at.A, i))
        if renewed:
            j, s = norm(column(own, at.FAR + 3, i)), norm(column(own, at.FAR + 6, i))
            span = found[at.FAR_SPAN]
            c = math.sqrt(
                found[at.MISSED + 6] ** 2 + found[at.MISSED + 7] ** 2 + found[at.MISSED + 8] ** 2
            )
            ideal = _ideal_step(
                _FAR_ETA * scene.eta[i], found[at.FAR_RATE2], a, j, s, c / span if span else 0.0
            )
            own[at.FAR_DUE, i] = _round_time(clock, ideal)
        j, s = norm(column(own, at.JERK, i)), norm(column(own, at.SNAP, i))
        c = norm(column(own, at.CRACKLE, i))
        ideal = caution * _ideal_step(
            scene.eta[i] * _care(scene, arrays, i, int(found[at.QUICKEST])),
            found[at.RATE2],
            a,
            j,
            s,
            c,
        )
        ideal = _beside_pairs(arrays, i, a, ideal)
        usual = min(ideal, clock[at.EPOCH])
        least = max(_LEAST_AT_A_SWITCH * usual, 2 * BRIEF * clock[at.EPOCH])
        own[at.STRAIN, i] = 0.98 * own[at.STRAIN, i] + (found[at.EDGE] < least)
        if own[at.STRAIN, i] > _CHATTERING:  # as under dry friction
            clock[at.CONTACT] = usual * _CLOSED_IN
        longest = min(longest, max(found[at.EDGE], least))
        step = own[at.STEP, i] = block_step(
            clock, min(ideal, longest, own[at.FAR_DUE, i] - clock[at.NOW])
        )
        latest = own[at.FAR_SINCE, i] + _MOST_NEAR_STEPS * ideal / caution
        if latest < own[at.FAR_DUE, i]:
            own[at.FAR_DUE, i] = max(
                _round_time(clock, max(latest - clock[at.NOW], step)), clock[at.NOW] + step
            )
    # A contact is closed in on, so that the leapfrog need only take a moment.
    brief = own[at.STEP, i] if scene.dt else _CLOSED_IN * min(ideal, clock[at.EPOCH] / 16)
    touching = may_touch(scene, arrays, i, brief)
    if renewed and (scene.bodies_touch or len(scene.reach)):
        clear = time_clear_of_others(scene, arrays, i, own[at.FAR_DUE, i] - clock[at.NOW], brief)
        touching |= clear == 0
        if 0 < clear < own[at.FAR_DUE, i] - clock[at.NOW]:
            own[at.FAR_DUE, i] = max(_round_time(clock, clear), clock[at.NOW] + own[at.STEP, i])
    if touching:
        clock[at.CONTACT] = max(clock[at.CONTACT], own[at.STEP, i] * (1 if scene.dt else 2))
    arrays.next_times[i] = clock[at.NOW] + own[at.STEP, i]
