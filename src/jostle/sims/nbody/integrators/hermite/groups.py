"""Hard binaries and tight groups, which the other bodies see as one (compare Aarseth 2003).

The heaviest member's column stands for the centre of mass. At the end of each of its steps, the
members catch up: by Kepler's solution if they are a pair, and else at adaptive steps. They feel
the tides of their perturbers, which get the reaction.
"""

import math

import numpy as np

from jostle.core.compiled import as_int, kernel, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    Vec,
    add,
    between,
    column,
    cross,
    dot,
    minus,
    nearest2,
    norm,
    plus,
    put,
    put_column,
    row,
    times,
)
from jostle.sims.nbody.integrators import extrapolation
from jostle.sims.nbody.integrators.few_body.binary import evolve_binary
from jostle.sims.nbody.integrators.few_body.forces import COUPLING, Group, no_walls
from jostle.sims.nbody.integrators.few_body.steps import DONE, evolve, room_for
from jostle.sims.nbody.integrators.hermite.arrays import (
    ACCELERATION,
    COUNT,
    ELAPSED,
    JERK,
    LEADER,
    LOCAL_V,
    LOCAL_X,
    NOW,
    PARTNER,
    SINCE,
    SIZE,
    SNAP,
    STEP,
    STRENGTH,
    WAIT,
    A,
    Arrays,
    Scene,
    nudge,
    relative,
    standing,
)
from jostle.sims.nbody.integrators.hermite.forces import FALL2
from jostle.sims.nbody.integrators.hermite.planning import WEAKEST_QUADRUPOLE, block_step
from jostle.sims.nbody.setup.laws import Law

ABSORBED = 1e200  # the step of a member that isn't the leader
_MOST_MEMBERS = 12
# A tide is measured against the group's own pull, at its widest. The stricter limit is for forming.
_STRONGEST_TIDE, _NEAREST = (1e-4, 1e-3), (20.0, 10.0)  # the latter in the group's size
# Weaker tides are left out. That of a far heavier body is steady, and so adds up.
_WEAKEST_TIDE, _WEAKEST_STEADY_TIDE, _FAR_HEAVIER = 1e-6, 1e-10, 100.0
_WEAK_TIDE = 2e-5  # Up to this, kicks will do for a pair.
_MOST_TURNING = 5000.0  # radians that the quickest pair may turn in a step, unless by Kepler
_MOST_STEPS = 10_000_000  # far more than the limits above allow


@kernel
def _extent(scene: Scene, members: Integers, x: Floats, v: Floats) -> tuple[float, float]:
    """The size that they keep within (infinite if they can't be a group), and their top rate."""
    m, size, rate2, energy = scene.strength[members], 0.0, 0.0, 0.0
    for i in range(len(m)):
        energy += m[i] * dot(row(v, i), row(v, i)) / 2
        for j in range(i):
            r = norm(between(x, i, j))
            size, rate2 = max(size, r), max(rate2, (m[i] + m[j]) / r**3)
            energy -= m[i] * m[j] / r if m[i] * m[j] else 0.0
    contact = scene.radius[members].sum() * scene.bodies_touch
    if len(m) > 2:
        size = 1.5 * size if energy <= 0 and contact == 0 else np.inf
    else:
        d, u, mu = between(x, 0, 1), between(v, 0, 1), m[0] + m[1]
        a, latus = 1 / (2 / size - dot(u, u) / mu), dot(cross(d, u), cross(d, u)) / mu
        size, rate2 = a * (1 + math.sqrt(max(1 - latus / a, 0.0))), mu / a**3
        if not (a > 0 and latus * a / size > max(2 * contact, 1e-12 * a)):
            size = np.inf
    return size if size * size > 100 * scene.softening2 else np.inf, math.sqrt(abs(rate2))


@kernel
def _surroundings(
    scene: Scene, arrays: Arrays, members: Integers, centre: tuple[Vec, Vec], h: float
) -> tuple[float, float, float]:
    """Over a coming `h`: the nearest other body, the tide Σ 2 G m / d³, and the quickest rate.

    `centre` is the position and velocity of the centre of mass, from the first member.
    """
    own, nearest, tide, rate2 = arrays.own, np.inf, 0.0, 0.0
    outside, mass = np.ones(own.shape[1], np.bool_), scene.strength[members].sum()
    outside[members] = False
    for j in range(own.shape[1]):
        if outside[j] and standing(arrays.links, j):
            d, u = relative(own, arrays.now, members[0], j)
            u = minus(u, centre[1])
            r2 = nearest2(minus(d, centre[0]), u, h)
            nearest = min(nearest, r2)
            if own[STRENGTH, j]:
                power = 1 / (r2 * math.sqrt(r2))
                tide += 2 * abs(own[STRENGTH, j]) * power
                rate2 = max(rate2, dot(u, u) / r2 + FALL2 * (abs(own[STRENGTH, j]) + mass) * power)
    return math.sqrt(nearest), tide, math.sqrt(rate2)


@lean_kernel
def _isolated(size: float, mass: float, nearest: float, tide: float, formed: int) -> bool:
    return nearest > _NEAREST[formed] * size and tide * size**3 < _STRONGEST_TIDE[formed] * mass


@kernel
def _about_centre(
    scene: Scene, arrays: Arrays, members: Integers
) -> tuple[Floats, Floats, tuple[Vec, Vec]]:
    m, n = scene.strength[members], len(members)
    x, v, place, motion = np.empty((n, 3)), np.empty((n, 3)), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for k in range(n):
        d, u = relative(arrays.own, arrays.now, members[0], members[k])
        put(x, k, d)
        put(v, k, u)
        place, motion = plus(place, m[k] / m.sum(), d), plus(motion, m[k] / m.sum(), u)
    for k in range(n):
        add(x, k, -1.0, place)
        add(v, k, -1.0, motion)
    return x, v, (place, motion)


@kernel
def find(scene: Scene, arrays: Arrays, i: int) -> Integers:
    """The smallest group that body i would gain by, with its leader first; or none."""
    own, links = arrays.own, arrays.links
    distance2, members = np.full(own.shape[1], np.inf), np.full(_MOST_MEMBERS, i)
    for j in range(own.shape[1]):
        if j != i and standing(links, j):
            d = relative(own, arrays.now, i, j)[0]
            distance2[j] = dot(d, d)
    j = as_int(np.argmin(distance2))
    for count in range(2, _MOST_MEMBERS + 1):
        if distance2[j] == np.inf or links[LEADER, j] >= 0 or not scene.ordinary[j]:
            break
        members[count - 1], reach2, distance2[j] = j, distance2[j], np.inf
        if scene.strength[j] > scene.strength[members[0]]:
            members[0], members[count - 1] = j, members[0]
        j, some = as_int(np.argmin(distance2)), members[:count]
        mass = scene.strength[some].sum()
        if mass > 0 and distance2[j] > _NEAREST[1] ** 2 * reach2:
            x, v, centre = _about_centre(scene, arrays, some)
            size, rate = _extent(scene, some, x, v)
            nearest, tide, outer_rate = _surroundings(scene, arrays, some, centre, 0.0)
            # With nothing outside, there is nothing to gain but for a pair.
            worthwhile = rate > 4 * outer_rate and (outer_rate > 0 or count == 2)
            if worthwhile and _isolated(size, mass, nearest, tide, 0):
                return some
    return members[:0]


@kernel
def form(scene: Scene, arrays: Arrays, members: Integers) -> None:
    """They have been corrected, and predicted anew, at the present."""
    own, leader = arrays.own, members[0]
    x, v, (place, motion) = _about_centre(scene, arrays, members)
    for k, i in enumerate(members):
        put_column(own, LOCAL_X, i, row(x, k))
        put_column(own, LOCAL_V, i, row(v, k))
        arrays.links[LEADER, i], own[STRENGTH, i], own[STEP, i] = leader, 0.0, ABSORBED
        arrays.links[PARTNER, i] = -1
    nudge(own, leader, place, motion)
    own[STRENGTH, leader], own[SIZE, leader] = (
        scene.strength[members].sum(),
        _extent(scene, members, x, v)[0],
    )


@kernel
def dissolve(scene: Scene, own: Floats, links: Integers, leader: int) -> Integers:
    members = members_of(links, leader)
    for i in members[::-1]:
        for k in range(LOCAL_X):
            own[k, i] = own[k, leader]
        nudge(own, i, column(own, LOCAL_X, i), column(own, LOCAL_V, i))
        links[LEADER, i], links[WAIT, i], own[STRENGTH, i], own[SIZE, i] = (
            -1,
            0,
            scene.strength[i],
            0.0,
        )
        own[LOCAL_X : LOCAL_V + 3, i] = 0.0
    return members


@kernel
def members_of(links: Integers, leader: int) -> Integers:
    """The leader is first."""
    members = np.flatnonzero(links[LEADER] == leader)
    place = np.argmax(members == leader)
    members[0], members[place] = leader, members[0]
    return members


@kernel
def _perturbers(scene: Scene, arrays: Arrays, members: Integers, h: float) -> Integers:
    own, leader, m = arrays.own, members[0], scene.strength[members]
    size, mass, chosen, count = own[SIZE, leader], m.sum(), np.empty(own.shape[1], np.int64), 0
    quadrupole = m[0] * (mass - m[0]) / mass * size * size
    for j in range(own.shape[1]):
        d, u = relative(own, arrays.now, leader, j)
        d, strength = plus(d, -h / 2, u), abs(own[STRENGTH, j])
        weakest = _WEAKEST_STEADY_TIDE if strength > _FAR_HEAVIER * mass else _WEAKEST_TIDE
        r2, a = dot(d, d), column(own, A, j)
        tidal = (2 * strength / (weakest * mass)) ** 2 > (r2 / (size * size)) ** 3
        turned = (scene.response[0, j] * quadrupole / (WEAKEST_QUADRUPOLE * r2 * r2)) ** 2 > dot(
            a, a
        )
        chosen[count] = j
        count += (tidal | turned) & (j != leader) & standing(arrays.links, j)
    return chosen[:count]


@kernel
def catch_up(scene: Scene, arrays: Arrays, leader: int, time: float, h: float, law: Law) -> bool:
    """Bring the members on by `h`, to `time`. Says False if two have hit head-on."""
    members = members_of(arrays.links, leader)
    others = _perturbers(scene, arrays, members, h)
    own, now, n = arrays.own, arrays.now, len(members)
    m, paths = scene.strength[members], np.zeros((len(others), 5, 3))
    ends, pairs = np.empty((n * (n - 1) // 2, 2), np.int64), np.zeros((n * (n - 1) // 2, 6))
    room, p = room_for(n + len(others)), 0
    for i in range(n):
        put_column(room[extrapolation.X], 0, i, column(own, LOCAL_X, members[i]))
        put_column(room[extrapolation.V], 0, i, column(own, LOCAL_V, members[i]))
        for j in range(i):
            ends[p, 0], ends[p, 1] = i, j
            pairs[p, COUPLING], pairs[p, COUPLING + 1] = m[j], m[i]
            p += m[i] + m[j] > 0
    tide = 0.0
    for k, j in enumerate(others):
        d, u = relative(own, now, leader, j)
        tide += 2 * abs(own[STRENGTH, j]) / norm(d) ** 3
        jerk = plus(column(own, JERK, j), time - own[SINCE, j], column(own, SNAP, j))
        put(paths[k], 0, d)
        put(paths[k], 1, u)
        put(
            paths[k],
            2,
            times(1 / 2, minus(column(now, ACCELERATION, j), column(now, ACCELERATION, leader))),
        )
        put(paths[k], 3, times(1 / 6, minus(jerk, column(own, JERK, leader))))
        paths[k, 4, 0], paths[k, 4, 1] = own[STRENGTH, j], scene.response[0, j]
    p *= n > 2 or scene.softening2 > 0 or tide * own[SIZE, leader] ** 3 > _WEAK_TIDE * m.sum()
    group = Group(
        ends[:p],
        pairs[:p],
        scene.softening2,
        False,
        law,
        0.0,
        m,
        paths,
        no_walls(),
        np.empty((0, 3)),
    )
    if p == 0:
        evolve_binary(group, room, -h, h)
    elif evolve(group, room, -h, h, as_int(_MOST_STEPS))[0] != DONE:
        return False

    x, v, dx, dv = room[extrapolation.X], room[extrapolation.V], (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for i in range(n):
        dx, dv = (
            plus(dx, m[i] / m.sum(), column(x, 0, i)),
            plus(dv, m[i] / m.sum(), column(v, 0, i)),
        )
    nudge(own, leader, dx, dv)
    for i in range(n):
        put_column(own, LOCAL_X, members[i], minus(column(x, 0, i), dx))
        put_column(own, LOCAL_V, members[i], minus(column(v, 0, i), dv))
    for k, j in enumerate(others):
        dv = column(v, 0, n + k)
        nudge(own, j, plus(column(x, 0, n + k), own[SINCE, j] - time, dv), dv)
    return True


@kernel
def holds(scene: Scene, arrays: Arrays, leader: int) -> bool:
    """Whether the group can last through its leader's coming step, which this may shorten."""
    own, members, still = arrays.own, members_of(arrays.links, leader), (0.0, 0.0, 0.0)
    x, v = np.empty((len(members), 3)), np.empty((len(members), 3))
    for k, i in enumerate(members):
        put(x, k, column(own, LOCAL_X, i))
        put(v, k, column(own, LOCAL_V, i))
    size, rate = _extent(scene, members, x, v)
    nearest, tide, _ = _surroundings(scene, arrays, members, (still, still), own[STEP, leader])
    if not _isolated(size, own[STRENGTH, leader], nearest, tide, 1):
        return False
    own[SIZE, leader], longest = size, own[STEP, leader]
    for j in _perturbers(scene, arrays, members, -longest):  # Its path must be smooth for so long.
        longest = min(longest, 2 * own[STEP, j] if own[STRENGTH, j] else np.inf)
    if len(members) > 2:  # One may be thrown out at any moment.
        longest = min(longest, 0.05 * nearest * math.sqrt(size / own[STRENGTH, leader]))
    if len(members) > 2 or scene.softening2:
        longest = min(longest, _MOST_TURNING / rate)
    own[STEP, leader] = block_step(arrays.clock, longest)
    return True


@kernel
def after_block(scene: Scene, arrays: Arrays, count: int, law: Law) -> Integers:
    """Catch up the groups that were due. Returns those that can't last, or −1 after a hit."""
    ending, found = np.empty(count, np.int64), 0
    for place in range(count):
        i = arrays.due[place]
        if arrays.links[LEADER, i] == i:
            if not catch_up(scene, arrays, i, arrays.clock[NOW], arrays.found[place, ELAPSED], law):
                return np.full(1, -1)
            ending[found] = i
            found += not holds(scene, arrays, i)
    return ending[:found]


@kernel
def seeing_in_part(arrays: Arrays, members: Integers) -> Integers:
    """The other bodies that have some of the members as neighbours, but not all."""
    member, partly = np.zeros((2, len(arrays.due)), np.bool_)
    member[members] = True
    for i in range(len(member)):
        seen = 0
        for k in range(arrays.links[COUNT, i]):
            seen += member[arrays.neighbours[i, k]]
        partly[i] = 0 < seen < len(members) and not member[i] and standing(arrays.links, i)
    return np.flatnonzero(partly)
