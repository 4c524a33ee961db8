"""Adds every other term to what the Hermite scheme has found of gravity and Coulomb's force.

Jerk and snap are differences along the predicted paths, so any term will do. Bodies with like
steps are taken together, with the partners that their pairs and springs need.
"""

import math

import numpy as np

from jostle.core.arrays import Floats2D, Integers1D, Integers2D
from jostle.core.compiled import as_flag, as_int, entry, kernel, lean_kernel
from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import column, dot, norm, plus, put, row
from jostle.sims.nbody.forces import Compiled, is_full
from jostle.sims.nbody.forces.compiled import (
    HARD,
    JUMP,
    RATES,
    SOFT,
    SWITCH,
    Subset,
    picked,
)
from jostle.sims.nbody.integrators import perturbations
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import (
    Arrays,
    Scene,
    predicted,
    relative,
    standing,
)

_DONE = -1.0
_QUICKER = 2.5  # A force of velocity is found from a predicted one, which costs an order.


@entry
def members_of(links: Integers2D, leader: int) -> Integers:
    """The leader is first."""
    members, count = np.full(at.MOST_MEMBERS, leader), 1
    for i in range(links.shape[1] if links[at.LEADER, leader] >= 0 else 0):
        if links[at.LEADER, i] == leader and i != leader:
            members[count], count = i, count + 1
    return members[:count]


@lean_kernel
def _enter(places: Integers, columns: Integers, count: int, i: int) -> int:
    if places[i] < 0:
        places[i], columns[count], count = count, i, count + 1
    return count


@kernel
def _company(scene: Scene, arrays: Arrays, chosen: Integers) -> tuple[Integers, Integers]:
    """The chosen bodies, and then their members and partners; and their pairs, as places there."""
    own, links, places = arrays.own, arrays.links, arrays.places
    columns, count, room, paired = np.empty(len(places), np.int64), 0, 0, 0
    for i in chosen:
        count = _enter(places, columns, count, i)
        room += links[at.COUNT, i] * (at.MOST_MEMBERS if links[at.LEADER, i] >= 0 else 1)
    pairs, starts = np.empty((room, 2), np.int64), np.empty(len(chosen) + 1, np.int64)
    for place, i in enumerate(chosen):
        members = members_of(links, i) if links[at.LEADER, i] >= 0 else chosen[place : place + 1]
        starts[place] = paired
        for member in members:
            count = _enter(places, columns, count, member)
        for k in (
            range(scene.links.starts[i], scene.links.starts[i + 1])
            if len(scene.links.others)
            else range(0)
        ):
            count = _enter(places, columns, count, scene.links.others[k])
        for k in range(links[at.COUNT, i] if len(scene.reach) else 0):
            j = as_int(arrays.neighbours[i, k])
            d, u = relative(own, arrays.now, i, j)
            reach = max(scene.reach[i], scene.reach[j])
            reach += 4 * own[at.STEP, i] * norm(u) * (min(scene.ranges[i], scene.ranges[j]) > 0)
            known = not standing(links, j) or dot(d, d) >= reach * reach
            for p in (
                range(starts[places[j]], starts[places[j] + 1])
                if 0 <= places[j] < place
                else range(0)
            ):
                known |= pairs[p, 1] == place
            if not known:
                count = _enter(places, columns, count, j)
                for member in members:
                    pairs[paired, 0], pairs[paired, 1] = places[member], places[j]
                    paired += 1
    columns = columns[:count]
    return columns, _with_dominant(scene, links, columns, len(chosen), pairs[:paired])


@kernel
def _with_dominant(
    scene: Scene, links: Integers, columns: Integers, chosen: int, pairs: Integers
) -> Integers:
    """Under relativity, a partner's pull depends on how deep it lies in a dominant mass's well."""
    heavy = 0
    for i in columns[chosen : len(columns) if len(scene.reach) else 0]:
        heavy += scene.reach[i] == np.inf and standing(links, i)
    if not heavy:
        return pairs
    more, count = np.empty((len(pairs) + heavy * (len(columns) - chosen), 2), np.int64), len(pairs)
    for p in range(count):
        more[p, 0], more[p, 1] = pairs[p, 0], pairs[p, 1]
    for j in range(chosen, len(columns)):
        dominant = scene.reach[columns[j]] == np.inf and standing(links, columns[j])
        for k in range(chosen, len(columns) if dominant else 0):
            if standing(links, columns[k]) and (scene.reach[columns[k]] < np.inf or k < j):
                more[count, 0], more[count, 1], count = k, j, count + 1
    return more[:count]


@kernel
def _differences(
    tables: Compiled,
    scene: Scene,
    arrays: Arrays,
    times: tuple[float, float],
    chosen: Integers,
    found: Floats,
    slots: Integers,
) -> None:
    own, links, (time, delta) = arrays.own, arrays.links, times
    (columns, pairs), yes = _company(scene, arrays, chosen), as_flag(True)
    forces = perturbations.restricted(
        tables, Subset(picked(scene.rows, columns), pairs, yes, yes, not yes)
    )
    room, power = np.empty((6, len(columns), 3)), np.empty((3, len(columns)))
    x, offset, v, rates = room[3], room[4], room[5], np.empty((len(columns), RATES))
    clock = arrays.clock[at.ORIGIN] + arrays.clock[at.EPOCHS] * arrays.clock[at.EPOCH] + time
    for side, shift in ((2, 0.0), (1, delta), (0, -delta)):
        for k, i in enumerate(columns):
            i = links[at.LEADER, i] if links[at.LEADER, i] >= 0 else i
            moved, speed = predicted(own, i, time + shift)
            put(x, k, column(own, at.X, i))
            put(offset, k, moved)
            put(v, k, speed)
        perturbations.pull(forces, x, offset, room[side])
        perturbations.push(forces, x, offset, v, clock + shift, room[side])
        for k in range(len(columns)):
            power[side, k] = forces.power[k]
    whole, scale = np.empty(x.shape), 1 / delta if delta else 0.0
    for k, i in enumerate(columns):
        put(whole, k, column(own, at.A, i))
    for k in range(len(chosen)):
        put(whole, k, plus(row(room[2], k), 1.0, row(found, slots[k])))
    # Seen from the earliest of the three times, a switch between them is still to come.
    perturbations.time_scales(forces, x, offset, v, clock - delta, whole, rates)
    for k, i in enumerate(columns):
        leader, share = links[at.LEADER, i], 1.0
        if leader >= 0:
            share = scene.strength[i] / own[at.STRENGTH, leader]
        place = arrays.places[leader] if leader >= 0 else k
        if not 0 <= place < len(chosen):
            continue
        out = found[slots[place]]
        switch = TURN / max(rates[k, SWITCH], rates[k, JUMP]) - delta
        smooth = switch > 1.1 * delta and norm(row(room[0], k)) + norm(row(room[1], k)) < np.inf
        for part in range(4 if leader < 0 else 3):  # A subsystem books its own losses.
            values = room[:3, k, part] if part < 3 else power[:, k]
            first, stride = (part, 3) if part < 3 else (at.TAKEN, 1)
            out[first] += share * values[2]
            if smooth:
                before, after = values[0] - values[2], values[1] - values[2]
                out[first + stride] += share * (after - before) * scale / 2
                out[first + 2 * stride] += share * (after + before) * scale * scale
        out[at.RATE2] += share * (_QUICKER * rates[k, HARD]) ** 2
        out[at.EDGE] = min(
            out[at.EDGE], scene.eta[i] / rates[k, SOFT], 0.8 * switch if smooth else 0.0
        )
    for i in columns:
        arrays.places[i] = -1


@entry(only=is_full)
def perturb(
    tables: Compiled, scene: Scene, arrays: Arrays, time: float, due: Integers1D, found: Floats2D
) -> None:
    """Just after `evaluate`. From a kernel, `tables` is None if there is no other term."""
    if tables is None:
        return
    deltas, chosen = np.empty(len(due)), np.empty(len(due), np.int64)
    slots = np.empty(len(due), np.int64)
    for place, i in enumerate(due):
        step = arrays.own[at.STEP, i]
        deltas[place] = (
            8.0 ** (math.frexp(step)[1] // 3) / 128 if 0 < step <= arrays.clock[at.EPOCH] else 0.0
        )
        if not (scene.perturbed[i] or arrays.links[at.LEADER, i] >= 0):
            deltas[place] = _DONE
    for first in range(len(due)):
        delta, count = deltas[first], 0
        for place in range(first, len(due) if delta != _DONE else 0):
            if deltas[place] == delta:
                chosen[count], slots[count], deltas[place], count = (
                    due[place],
                    place,
                    _DONE,
                    count + 1,
                )
        if count:
            _differences(tables, scene, arrays, (time, delta), chosen[:count], found, slots)
