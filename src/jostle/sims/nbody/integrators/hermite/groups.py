"""Hard binaries, tight groups and rods: subsystems that the others see as one (Aarseth 2003).

The heaviest member's column stands for the centre of mass. At the end of each of its steps, the
members catch up. They feel the tide of all the rest, and their nearest perturbers get the reaction.
"""

import math

import numpy as np

from jostle.core.arrays import FloatColumns, Floats2D, Integers1D, Integers2D
from jostle.core.compiled import as_flag, as_int, entry, kernel, lean_kernel
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    Vec,
    add,
    add_column,
    between,
    column,
    cross,
    dot,
    minus,
    norm,
    plus,
    put,
    put_column,
    row,
    times,
)
from jostle.sims.nbody.contact.mergers import Mergers
from jostle.sims.nbody.forces import Compiled
from jostle.sims.nbody.forces.compiled import Subset, picked
from jostle.sims.nbody.forces.tide import Tide, add_gradient
from jostle.sims.nbody.integrators import perturbations, subsystems
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import (
    Arrays,
    Scene,
    nudge,
    predicted,
    relative,
    standing,
)
from jostle.sims.nbody.integrators.hermite.perturbing import members_of
from jostle.sims.nbody.integrators.hermite.planning import block_step
from jostle.sims.nbody.integrators.hermite.surroundings import gradient, perturbers, survey
from jostle.sims.nbody.integrators.subsystems import Inside

ABSORBED = 1e200  # the step of a member that isn't the leader
# A tide is measured against the group's own pull, at its widest. The stricter limit is for forming.
_STRONGEST_TIDE, _NEAREST = (1e-4, 1e-3), (20.0, 10.0)  # the latter in the group's size
_USUAL_STEPS, _MOST_STEPS = 10_000, 300_000  # within one of the leader's
_GAUSS = math.sqrt(0.15)


@kernel
def _extent(scene: Scene, members: Integers, x: Floats, v: Floats) -> tuple[float, float]:
    """The size that they keep within (infinite if they can't be a group), and their top rate."""
    if scene.tied[members[0]]:
        return scene.tied[members[0]], 0.0
    m, size, rate2, energy = scene.strength[members], 0.0, 0.0, 0.0
    for i in range(len(m)):
        energy += m[i] * dot(row(v, i), row(v, i)) / 2
        for j in range(i):
            r = norm(between(x, i, j))
            size, rate2 = max(size, r), max(rate2, (m[i] + m[j]) / r**3)
            energy -= m[i] * m[j] / r if m[i] * m[j] else 0.0
    contact = scene.radius[members].sum() * scene.bodies_touch
    if len(m) > 2:
        size = 1.5 * size if energy <= 0 and contact < 1e-3 * size else np.inf
    else:
        d, u, mu = between(x, 0, 1), between(v, 0, 1), m[0] + m[1]
        a, latus = 1 / (2 / size - dot(u, u) / mu), dot(cross(d, u), cross(d, u)) / mu
        size, rate2 = a * (1 + math.sqrt(max(1 - latus / a, 0.0))), mu / a**3
        if not (a > 0 and latus * a / size > max(2 * contact, 1e-12 * a)):
            size = np.inf
    return size if size * size > 100 * scene.softening2 else np.inf, math.sqrt(abs(rate2))


@lean_kernel
def _isolated(
    scene: Scene, members: Integers, size: float, nearest: float, tide: float, formed: int
) -> bool:
    mass = reach = 0.0
    for i in members:
        mass, reach = mass + scene.strength[i], max(reach, scene.ranges[i])
    bound = scene.tied[members[0]] > 0 or tide * size**3 < _STRONGEST_TIDE[formed] * mass
    return bound and nearest > _NEAREST[formed] * size + 2 * reach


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


@entry
def find(scene: Scene, arrays: Arrays, i: int) -> Integers:
    """The smallest group that body i would gain by, with its leader first; or none."""
    own, links = arrays.own, arrays.links
    distance2, members = np.full(own.shape[1], np.inf), np.full(at.MOST_MEMBERS, i)
    for j in range(own.shape[1]):
        if j != i and standing(links, j):
            d = relative(own, arrays.now, i, j)[0]
            distance2[j] = dot(d, d)
    j = as_int(np.argmin(distance2))
    for count in range(2, at.MOST_MEMBERS + 1):
        if distance2[j] == np.inf or links[at.LEADER, j] >= 0 or not scene.ordinary[j]:
            break
        members[count - 1], reach2, distance2[j] = j, distance2[j], np.inf
        if scene.strength[j] > scene.strength[members[0]]:
            members[0], members[count - 1] = j, members[0]
        j, some = as_int(np.argmin(distance2)), members[:count]
        mass = scene.strength[some].sum()
        if mass > 0 and distance2[j] > _NEAREST[1] ** 2 * reach2:
            x, v, centre = _about_centre(scene, arrays, some)
            size, rate = _extent(scene, some, x, v)
            nearest, tide, outer_rate = survey(arrays, some, mass, centre, 0.0)
            # With nothing outside, there is nothing to gain but for a pair.
            worthwhile = rate > 4 * outer_rate and (outer_rate > 0 or count == 2)
            if worthwhile and _isolated(scene, some, size, nearest, tide, 0):
                return some
    return members[:0]


@entry
def form(scene: Scene, arrays: Arrays, members: Integers1D) -> None:
    """They have been corrected, and predicted anew, at the present."""
    own, leader = arrays.own, members[0]
    x, v, (place, motion) = _about_centre(scene, arrays, members)
    for k, i in enumerate(members):
        put_column(own, at.LOCAL_X, i, row(x, k))
        put_column(own, at.LOCAL_V, i, row(v, k))
        arrays.links[at.LEADER, i], own[at.STRENGTH, i], own[at.STEP, i] = leader, 0.0, ABSORBED
        arrays.links[at.PARTNER, i] = -1
    nudge(own, leader, place, motion)
    own[at.STRENGTH, leader] = scene.strength[members].sum()
    own[at.SIZE, leader] = _extent(scene, members, x, v)[0]


@entry
def dissolve(scene: Scene, own: FloatColumns, links: Integers2D, leader: int) -> Integers:
    members = members_of(links, leader)
    for i in members[::-1]:
        for k in range(at.LOCAL_X):
            own[k, i] = own[k, leader]
        nudge(own, i, column(own, at.LOCAL_X, i), column(own, at.LOCAL_V, i))
        links[at.LEADER, i], links[at.WAIT, i] = -1, 0
        own[at.STRENGTH, i], own[at.SIZE, i] = scene.strength[i], 0.0
        own[at.LOCAL_X : at.LOCAL_V + 3, i] = 0.0
    return members


@kernel
def _counted(
    tables: Compiled,
    rows: Integers,
    weights: Floats,
    own: Floats,
    leader: int,
    end: float,
    h: float,
) -> Floats:
    """The mean of the forces on single bodies at their centre, as a parabola about the `end`."""
    yes, room, f = as_flag(True), np.zeros((4, len(rows), 3)), np.zeros((3, 3))
    forces = perturbations.restricted(
        tables, Subset(rows, np.empty((0, 2), np.int64), yes, not yes, not yes)
    )
    middle, q = -h / 2, _GAUSS * h
    for node in range(3):
        since = middle + (node - 1) * q
        moved, speed = predicted(own, leader, own[at.SINCE, leader] + since)
        for k in range(len(rows)):
            put(room[0], k, column(own, at.X, leader))
            put(room[1], k, moved)
            put(room[2], k, speed)
        perturbations.pull(forces, room[0], room[1], room[3])
        perturbations.push(forces, room[0], room[1], room[2], end + since, room[3])
        for k in range(len(rows)):
            add(f, node, weights[k], row(room[3], k))
    for k in range(3):
        bend, slope = (f[0, k] - 2 * f[1, k] + f[2, k]) / (2 * q * q), (f[2, k] - f[0, k]) / (2 * q)
        f[0, k], f[1, k] = f[1, k] + middle * (bend * middle - slope), slope - 2 * bend * middle
        f[2, k] = bend
    return f


@kernel
def _outside(
    inside: Inside, scene: Scene, arrays: Arrays, members: Integers, h: float
) -> tuple[Tide, Integers]:
    tensor, tide = gradient(scene, arrays, members[0], h)
    others = perturbers(scene, arrays, members, h, tide)
    own, now, clock, leader = arrays.own, arrays.now, arrays.clock, members[0]
    time, paths, frame = own[at.SINCE, leader], np.zeros((len(others), 5, 3)), np.empty((4, 3))
    for k, j in enumerate(others):
        d, u = relative(own, now, leader, j)
        jerk = plus(column(own, at.JERK, j), time - own[at.SINCE, j], column(own, at.SNAP, j))
        put(paths[k], 0, d)
        put(paths[k], 1, u)
        put(
            paths[k],
            2,
            times(1 / 2, minus(column(now, at.ACCELERATION, j), column(own, at.A, leader))),
        )
        put(paths[k], 3, times(1 / 6, minus(jerk, column(own, at.JERK, leader))))
        paths[k, 4, 0] = own[at.STRENGTH, j]
        add_gradient(tensor, -own[at.STRENGTH, j], plus(d, -h / 2, u), scene.softening2)
    for power, factorial in enumerate((1, 1, 2, 6)):
        put(frame, power, times(1 / factorial, column(own, at.A + 3 * power, leader)))
    weights = picked(scene.strength, members) / own[at.STRENGTH, leader]
    end = clock[at.ORIGIN] + clock[at.EPOCHS] * clock[at.EPOCH] + time
    counted = _counted(inside.tables, picked(scene.rows, members), weights, own, leader, end, h)
    rest = np.zeros((len(others), 2, 3)), end, own[at.STRENGTH, leader], scene.softening2
    return Tide(weights, frame[:0], frame, counted, tensor, paths, *rest), others


@kernel
def _catch_up(inside: Inside, scene: Scene, arrays: Arrays, leader: int, h: float) -> int:
    """Bring the members on by `h`, to their leader. Returns the steps, or −1 if it can't."""
    own, members = arrays.own, members_of(arrays.links, leader)
    (outside, others), n = _outside(inside, scene, arrays, members, h), len(members)
    time, motion = own[at.SINCE, leader], np.zeros((4, n, 3))
    moved, speed = predicted(own, leader, time - h)
    for k, i in enumerate(members):
        put(motion[0], k, column(own, at.X, leader))
        put(motion[1], k, plus(speed, 1.0, column(own, at.LOCAL_V, i)))
        put(motion[2], k, plus(moved, 1.0, column(own, at.LOCAL_X, i)))
    merged = Mergers(np.arange(n), np.zeros((2, n, 3)))
    span = (outside.origin - h, h, as_int(_MOST_STEPS))
    found = subsystems.evolve(inside, picked(scene.rows, members), n, motion, merged, outside, span)
    if found.code != subsystems.DONE or found.collisions:
        return -1
    dx = dv = (0.0, 0.0, 0.0)
    for k, i in enumerate(members):
        x = plus(
            minus(row(motion[0], k), column(own, at.X, leader)), -1.0, column(own, at.CARRY, leader)
        )
        put_column(own, at.LOCAL_X, i, plus(x, 1.0, row(motion[2], k)))
        put_column(own, at.LOCAL_V, i, minus(row(motion[1], k), column(own, at.V, leader)))
        dx = plus(dx, outside.weights[k], column(own, at.LOCAL_X, i))
        dv = plus(dv, outside.weights[k], column(own, at.LOCAL_V, i))
    nudge(own, leader, dx, dv)
    own[at.WORK, leader] += found.dissipated
    for i in members:
        add_column(own, at.LOCAL_X, i, -1.0, dx)
        add_column(own, at.LOCAL_V, i, -1.0, dv)
    for k, j in enumerate(others):
        dv = times(scene.response[0, j], row(outside.reaction[k], 0))
        moment = row(outside.reaction[k], 1)
        nudge(own, j, plus(times(-scene.response[0, j], moment), own[at.SINCE, j] - time, dv), dv)
    return int(found.steps)


@entry
def holds(scene: Scene, arrays: Arrays, leader: int) -> bool:
    """Whether the group can last through its leader's coming step, which this may shorten."""
    own, members, still = arrays.own, members_of(arrays.links, leader), (0.0, 0.0, 0.0)
    x, v = np.empty((len(members), 3)), np.empty((len(members), 3))
    for k, i in enumerate(members):
        put(x, k, column(own, at.LOCAL_X, i))
        put(v, k, column(own, at.LOCAL_V, i))
    size, rate = _extent(scene, members, x, v)
    nearest, tide, _ = survey(
        arrays, members, own[at.STRENGTH, leader], (still, still), own[at.STEP, leader]
    )
    if not _isolated(scene, members, size, nearest, tide, 1):
        return False
    own[at.SIZE, leader], longest = size, own[at.STEP, leader]
    for j in perturbers(scene, arrays, members, -longest, tide):  # Its path must stay smooth.
        longest = min(longest, 2 * own[at.STEP, j] if own[at.STRENGTH, j] else np.inf)
    if len(members) > 2 and rate:  # One may be thrown out at any moment.
        longest = min(longest, 0.05 * nearest * math.sqrt(size / own[at.STRENGTH, leader]))
    if len(members) > 2 or scene.softening2:
        longest = min(longest, TURN * _USUAL_STEPS / rate)
    own[at.STEP, leader] = block_step(arrays.clock, longest)
    return True


@entry
def after_block(
    inside: Inside, scene: Scene, arrays: Arrays, due: Integers1D, elapsed: Floats2D
) -> Integers:
    """Catch up those that were due. Returns those that can't last, or −1 if one couldn't."""
    ending, found = np.empty(len(due), np.int64), 0
    for place, i in enumerate(due):
        h = elapsed[place, at.ELAPSED]
        if arrays.links[at.LEADER, i] == i and h > 0:
            steps = _catch_up(inside, scene, arrays, i, h)
            if steps < 0:
                return np.full(1, -1)
            arrays.own[at.STEP, i] = min(arrays.own[at.STEP, i], h * _USUAL_STEPS / steps)
            ending[found] = i
            found += not holds(scene, arrays, i)
    return ending[:found]


@entry
def seeing_in_part(arrays: Arrays, members: Integers1D) -> Integers:
    """The other bodies that have some of the members as neighbours, but not all."""
    member, partly = np.zeros((2, len(arrays.due)), np.bool_)
    member[members] = True
    for i in range(len(member)):
        seen = 0
        for k in range(arrays.links[at.COUNT, i]):
            seen += member[arrays.neighbours[i, k]]
        partly[i] = 0 < seen < len(members) and not member[i] and standing(arrays.links, i)
    return np.flatnonzero(partly)
