"""Holds up bodies that rest or slide on each other, as RATTLE (Andersen 1983) does constraints.

`press` finds the impulses that keep the gaps open through a drift, and `release` those that end all
approach after it. Both use projected Gauss–Seidel, and begin from the forces of the last step
(Catto 2005). Coulomb's law bounds each tangential impulse by μ times the normal one.
"""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.compiled import as_index, called_kernel, kernel, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, add, between, dot, minus, norm, plus, put, row, times
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact import lasting as kept
from jostle.sims.nbody.contact.colliders import LENGTH, SEGMENT, SIZE, Colliders
from jostle.sims.nbody.contact.geometry import part, tangential
from jostle.sims.nbody.contact.lasting import Lasting, Support
from jostle.sims.nbody.forces import rods
from jostle.sims.nbody.forces.rods import RodArrays

# A row of a table. Impulses are changes of relative velocity: PUSH along NORMAL, and RUB across.
# TARGET is the least normal velocity, STATIC the μ up to which it sticks, and BOOST over-relaxes.
_NORMAL, _SHARES, _TARGET, _PUSH, _RUB, _STATIC, _STUCK, _BOOST = 0, 3, 5, 6, 7, 10, 11, 12
# GUESS is half of the last step's impulse, and FLOWN whether the drift has already given both.
# STOPS is whether its sliding ends in this step, and BLOW the speed with which it came in.
_GUESS, _FLOWN, _STOPS, _BLOW = 13, 16, 17, 18
# The most speed that friction and the normal force can work against; the overlap that is to be
# eased, and the most that a pass may ease it by.
_SLIP, _CLOSING, _SUNK, _LIFT, _WIDTH = range(19, 24)
_MOST_SWEEPS = 3000, 150, 20  # among few contacts; and among many, to press and to release
_PLAIN_SWEEPS = 6  # at first and at last
_FEW_SWEEPS = 12_000  # times contacts: so much work is worth spending on the last digits
_ROUNDING, _TOLERANCE = 1e-13, 0.1  # of what a step adds to a velocity
_OVER_RELAXED, _MENDING_SWEEPS = 1.7, 4  # in a heap
_CLEAR = 1e100  # the gap of a point from a thin wall that it isn't at
_NEAR = 0.1  # of a contact's size
_SHALLOW = 0.05  # Deeper overlaps were put there by the user, and are only kept from growing.
_SPARED = 1e-3  # an overlap that is left alone in a heap, so that it can come to rest


class Pressed(NamedTuple):
    ends: Integers
    table: Floats
    scale: float  # of the velocities
    lost: float  # of energy, so far
    lifted: float  # what easing the overlaps has given


NOTHING = Pressed(kept.NONE.ends, np.empty((0, _WIDTH)), 0.0, 0.0, 0.0)


@lean_kernel
def _get(own: Floats, first: int) -> Vec:
    return own[first], own[first + 1], own[first + 2]


@lean_kernel
def _set(own: Floats, first: int, value: Vec) -> None:
    own[first], own[first + 1], own[first + 2] = value


@called_kernel
def _sweep(ends: Integers, table: Floats, v: Floats, sliding: float) -> float:
    """Returns the square of the largest change."""
    worst = 0.0
    for c in range(as_index(len(ends))):
        i, j, own = as_index(ends[c, 0]), ends[c, 1], table[c]
        normal = _get(own, _NORMAL)
        u = minus(row(v, i), row(v, as_index(j))) if j >= 0 else row(v, i)
        away = dot(normal, u)
        push = max(own[_PUSH] + own[_BOOST] * (own[_TARGET] - away), 0.0)
        if push == own[_PUSH] == 0:
            continue
        change, own[_PUSH] = times(push - own[_PUSH], normal), push
        if own[_STATIC]:
            rub = minus(_get(own, _RUB), plus(u, -away, normal))
            size2 = dot(rub, rub)
            own[_STUCK] = stuck = size2 < (own[_STATIC] * push) ** 2
            rub = rub if stuck else times(sliding * push / math.sqrt(size2 + 1e-300), rub)
            change = plus(change, 1.0, minus(rub, _get(own, _RUB)))
            _set(own, _RUB, rub)
        add(v, i, own[_SHARES], change)
        if j >= 0:
            add(v, as_index(j), -own[_SHARES + 1], change)
        worst = max(worst, dot(change, change))
    return worst


@called_kernel
def _hasten(table: Floats, v: Floats, memory: Floats, before: float) -> float:
    """Go on the way that the sweeps are going, by conjugate gradients (Silcowitz and others 2010).

    They crawl where a heavy body lies on a light one, or in a narrow wedge. `memory` holds where
    the last one began, and the way. Returns the square of its change; `before` is the one before.
    """
    count, size = 4 * len(table), 0.0
    for k in range(count):
        size += (table[k // 4, _PUSH + k % 4] - memory[0, k]) ** 2
    onward = size / before if size < before else 0.0
    for k in range(memory.shape[1]):
        line, place = divmod(k, 4) if k < count else divmod(k - count, 3)
        values = table[line, _PUSH:] if k < count else v[line]
        values[place] += onward * memory[1, k]
        memory[1, k] = (values[place] - memory[0, k]) * (before >= 0)
        memory[0, k] = values[place]
    return size * (before >= 0)


@kernel
def _solve(own: Pressed, v: Floats, sliding: float, links: RodArrays, h: float) -> None:
    """`links` have been factored."""
    work = _FEW_SWEEPS if len(own.ends) <= kept.FEW else _FEW_SWEEPS // 3
    thorough = min(work // max(len(own.ends), 1), _MOST_SWEEPS[0])
    most = max(thorough, _MOST_SWEEPS[1] if h else _MOST_SWEEPS[2])
    hasty = most if len(own.ends) <= kept.FEW else 0
    memory, before = np.zeros((2, (4 * len(own.ends) + v.size) * (hasty > 0))), 0.0
    for sweep in range(most):
        worst = _sweep(own.ends, own.table, v, sliding)
        if len(links.ends):
            worst = max(worst, rods.project(links, v, v[:0], h, np.inf))
        tolerance = _ROUNDING if sweep < thorough else 1e-3 if len(links.ends) else _TOLERANCE
        if worst <= (own.scale * tolerance) ** 2:
            break
        if _PLAIN_SWEEPS <= sweep < hasty - _PLAIN_SWEEPS:
            before = _hasten(own.table, v, memory, before if sweep > _PLAIN_SWEEPS else -1.0)


@called_kernel
def _mend(own: Pressed, chord: Floats, h: float, shift: Floats) -> None:
    """Find the `shift` that eases the overlaps. As a velocity, it would heat a heap."""
    shift[:] = 0.0
    for _ in range(_MENDING_SWEEPS):
        for c in range(len(own.ends)):
            i, j, mine = own.ends[c, 0], own.ends[c, 1], own.table[c]
            normal = _get(mine, _NORMAL)
            depth = mine[_SUNK] + h * (mine[_TARGET] - dot(normal, between(chord, i, j)))
            depth = min(depth - dot(normal, between(shift, i, j)), mine[_LIFT])
            if depth > 0:
                part(shift, i, j, (mine[_SHARES], mine[_SHARES + 1]), depth, normal)


@called_kernel
def _side(colliders: Colliders, j: int, starts: Floats, end: Vec, i: int) -> tuple[float, Vec]:
    """A thin wall as a plane, if a body has sunk through it or slides on it; else infinity."""
    wall, reach = colliders.walls[-1 - j], colliders.radius[i]
    p, before, left = geometry.on_segment(wall, row(starts, i))
    q, after, _ = geometry.on_segment(wall, end)
    side, margin = math.copysign(1.0, before), kept.AT_THE_END * wall[SIZE]
    if abs(before) - wall[SIZE] - reach > margin + 1e-6 * reach:
        p = p + (q - p) * before / (before - after) if before * after < 0 else np.inf
    beside = -margin <= p <= wall[LENGTH] + margin
    if beside and geometry.covered(colliders.walls, j, end):
        beside = not geometry.covered(colliders.walls, j, row(starts, i))
    return side * after - wall[SIZE] - reach if beside else np.inf, times(side, left)


@lean_kernel
def _set_friction(own: Floats, colliders: Colliders, u: Vec, fall: float, stuck: bool) -> None:
    """It can stick if it did, or if it comes in within the cone of friction, or all but at rest."""
    normal, static = _get(own, _NORMAL), colliders.static_friction
    stuck |= norm(tangential(u, normal)) <= static * (abs(dot(normal, u)) + 1e-3 * fall)
    own[_STATIC] = static if stuck else max(colliders.friction, 1e-300 * (static > 0))


@kernel
def press(
    start: tuple[Floats, Floats],
    end: tuple[Floats, Floats],
    a: Floats,
    colliders: Colliders,
    contacts: Integers,
    before: tuple[Lasting, Support],
    links: RodArrays,
    h: float,
) -> Pressed:
    """Undo what sank in a drift, by changing the positions and velocities at its `end`."""
    (x0, v0), (x, v), (lasting, support) = start, end, before
    places, count, scale, sunk = kept.places_among(lasting, contacts), 0, 0.0, False
    ends, table = np.empty(contacts.shape, np.int64), np.empty((len(contacts), _WIDTH))
    chord, change, lost = np.empty(x.shape), np.zeros(x.shape), 0.0
    many = len(lasting.ends) > kept.FEW
    for i in range(len(x)):
        put(chord, i, times(1 / h, minus(row(x, i), row(x0, i))))
        if not support.struck[i]:
            lost -= colliders.inertia[i] * h * dot(row(support.held, i), row(chord, i))
    for c in range(len(contacts)):
        i, j, place, own = contacts[c, 0], contacts[c, 1], places[c], table[count]
        size, other = geometry.contact_size(colliders, i, j), j if j >= 0 else i
        width, closing, _ = geometry.gap_at(colliders, x, i, j)
        flight = h * (norm(row(chord, i)) + norm(row(chord, other))) * bool(len(lasting.ends))
        thin = geometry.is_a(SEGMENT, colliders.walls, j)
        if (width > _NEAR * size + flight and not thin) or (colliders.merge and j >= 0):
            continue
        opening, normal, _ = geometry.gap_at(colliders, support.last if j < 0 else x0, i, j)
        if thin:
            flat, side = _side(colliders, j, support.last, row(x, i), i)
            if flat < np.inf or not colliders.radius[i]:  # A point can't rest on an end.
                width, normal, closing = min(flat, _CLEAR), side, side
            elif geometry.covered(colliders.walls, j, row(x, i)):
                continue
            elif geometry.covered(colliders.walls, j, row(support.last, i)):
                normal = closing
        heaped, struck = (
            kept.in_a_heap(colliders, support, i, j),
            support.struck[i] | support.struck[other],
        )
        normal = normal if dot(normal, closing) > 0.9 or heaped else closing
        overlap, u, w = max(-opening, 0.0), between(v0, i, j), between(chord, i, j)
        short = (-overlap - width) / max(dot(normal, closing), 0.9)
        sunk |= short > 100 * geometry.SLOP * (size + norm(row(x, i))) or place >= 0
        fall, split = (
            h * max(norm(row(a, i)), norm(row(a, other))),
            geometry.shares(colliders, i, j),
        )
        own[:] = 0.0
        _set(own, _NORMAL, normal)
        own[_SHARES], own[_SHARES + 1] = split
        own[_TARGET], own[_BLOW] = dot(normal, w) + short / h, max(-dot(normal, u), 0.0)
        blow = norm(between(v, i, j)) * struck
        own[_SLIP] = max(norm(tangential(u, normal)), norm(tangential(w, normal)), blow)
        if geometry.restitution(colliders, j) < 1:
            own[_CLOSING] = abs(dot(normal, u)) + max(opening, 0.0) / h + blow
        spared = _SPARED * size * (heaped or (many and j >= 0))
        own[_SUNK] = overlap - spared if heaped or many or overlap < _SHALLOW * size else -np.inf
        own[_LIFT], own[_BOOST] = h * fall, _OVER_RELAXED if heaped and many else 1.0
        _set_friction(own, colliders, u, fall, place >= 0 and lasting.forces[place, kept.STUCK] > 0)
        flown = j < 0 and support.neighbours[i] == 0
        if place >= 0 and not (flown and struck):
            own[_PUSH], own[_FLOWN] = h / 2 * lasting.forces[place, kept.PRESSURE], flown
            _set(
                own, _RUB, times(h / 2, tangential(kept.friction_of(lasting.forces, place), normal))
            )
            _set(own, _GUESS, plus(_get(own, _RUB), own[_PUSH], normal))
            part(change, i, j, split, 1.0 - flown, _get(own, _GUESS))
            later = plus(between(v, i, j), 2.0 * (not flown), _get(own, _RUB))
            own[_STOPS] = dot(tangential(u, normal), later) <= 0
        ends[count, 0], ends[count, 1], count = i, j, count + 1
        scale = max(scale, fall + 0.1 * norm(w))
    if not sunk:
        return Pressed(ends[:0], table[:0], scale, lost, 0.0)
    pressed = Pressed(ends[:count], table[:count], scale, 0.0, 0.0)
    for i in range(len(x)):
        add(change, i, 1.0, row(chord, i))
    if len(links.ends):
        rods.factor(links, x0, np.zeros(x.shape))
    for _ in range(4):  # At a corner, one wall may push a body through the next.
        _solve(pressed, change, colliders.friction, links, h)
        again = False
        for c in range(count):
            i, j = ends[c, 0], ends[c, 1]
            if table[c, _TARGET] * h < -_CLEAR / 2:
                flat, side = _side(
                    colliders, j, support.last, plus(row(x0, i), h, row(change, i)), i
                )
                if flat < 0:
                    table[c, _TARGET], again = dot(side, row(change, i)) - flat / h, True
        if not again:
            break
    for i in range(len(x)):
        gain = minus(row(change, i), row(chord, i))
        lost -= colliders.inertia[i] * dot(gain, plus(plus(row(v, i), 0.5, gain), -h, row(a, i)))
        add(x, i, h, gain)
        add(v, i, 1.0, gain)
    _mend(pressed, change, h, chord)
    lifted = 0.0
    for i in range(len(x)):
        add(x, i, 1.0, row(chord, i))
        lifted -= colliders.inertia[i] * dot(row(a, i), row(chord, i))
    return Pressed(pressed.ends, pressed.table, scale, lost, lifted)


@kernel
def release(
    pressed: Pressed,
    x: Floats,
    v: Floats,
    colliders: Colliders,
    links: RodArrays,
    h: float,
    usual: float,
) -> tuple[Lasting, float]:
    """At the end of the step. Returns the contacts that last, and the energy that they took.

    A step that was cut short of the `usual` says that much less of their forces.
    """
    (ends, table, scale, lost, lifted), before, count = pressed, v.copy(), 0
    for c in range(len(ends)):
        i, j, own = ends[c, 0], ends[c, 1], table[c]
        guess, began, split = (
            _get(own, _GUESS),
            _get(own, _NORMAL),
            (own[_SHARES], own[_SHARES + 1]),
        )
        if own[_FLOWN]:  # The drift gave its second half along the first normal.
            part(v, i, j, split, -1.0, guess)
        if not (own[_PUSH] or (norm(guess) and geometry.gap_at(colliders, x, i, j)[0] <= 0)):
            continue
        normal, rub = geometry.resting_normal(colliders, x, i, j), tangential(guess, began)
        part(v, i, j, split, 1.0, plus(rub, dot(guess, began), normal))
        _set(own, _RUB, plus(_get(own, _RUB), 1.0 * (own[_STATIC] > 0), rub))
        own[_PUSH], own[_TARGET] = own[_PUSH] + dot(guess, began), 0.0
        own[_STATIC] = colliders.static_friction if own[_STOPS] else own[_STATIC]
        _set(own, _NORMAL, normal)
        for k in range(_WIDTH):
            table[count, k] = own[k]
        ends[count, 0], ends[count, 1], count = i, j, count + 1
    if count and len(links.ends):
        rods.factor(links, x, np.zeros(x.shape))
    if count:
        _solve(
            Pressed(ends[:count], table[:count], scale, 0.0, 0.0), v, colliders.friction, links, 0.0
        )
    for i in range(len(v)):
        lost -= (
            colliders.inertia[i]
            * (dot(row(v, i), row(v, i)) - dot(row(before, i), row(before, i)))
            / 2
        )
    forces, most, lasting = np.empty((count, kept.WIDTH)), 0.0, 0
    for c in range(count):
        i, j, own = ends[c, 0], ends[c, 1], table[c]
        # What else the energy has changed by is the method's own error.
        slip = max(own[_SLIP], norm(tangential(between(v, i, j), _get(own, _NORMAL))))
        most += geometry.reduced_inertia(colliders, i, j) * (
            2 * norm(_get(own, _RUB)) * slip + own[_PUSH] * own[_CLOSING]
        )
        if own[_PUSH] > 0:
            steady, earlier = max(1 - own[_BLOW] / own[_PUSH], 1e-9), _get(own, _GUESS)
            force = plus(_get(own, _RUB), own[_PUSH], _get(own, _NORMAL))
            force = plus(times(steady / usual, force), 2 / h - 2 / usual, earlier)
            forces[lasting, kept.PRESSURE] = max(dot(force, _get(own, _NORMAL)), 0.0)
            forces[lasting, kept.STUCK] = own[_STUCK]
            force = times(1.0 * (colliders.static_friction > 0), force)
            _set(forces[lasting], kept.FRICTION, tangential(force, _get(own, _NORMAL)))
            ends[lasting, 0], ends[lasting, 1], lasting = i, j, lasting + 1
    return Lasting(ends[:lasting].copy(), forces[:lasting]), min(
        max(lost, -most), most
    ) - lifted * (most > abs(lifted))
