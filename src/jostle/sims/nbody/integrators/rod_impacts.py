"""What the bounces of a drift or an instant come to, where rods join the bodies.

Rods, and whatever they rest on, take up part of a blow, so it must be that much harder to give
the same rebound.
"""

import numpy as np

from jostle.core.arrays import Floats2D, Integers2D
from jostle.core.compiled import entry, kernel
from jostle.core.validation import Floats, Integers
from jostle.numerics.graphs import connected
from jostle.numerics.vectors import dot, minus, norm, plus, put, row, times
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.forces.rods import RodArrays, nearest_motion
from jostle.sims.nbody.integrators.impulses import (
    BOOST,
    NORMAL,
    SHARES,
    WIDTH,
    Pressed,
    set_vector,
    solve,
)


@kernel
def _allowed(
    change: Floats, x: Floats, colliders: Colliders, resting: Integers, links: RodArrays
) -> Floats:
    """The nearest change of velocities that stretches no rod, and closes no `resting` contact."""
    allowed, scale = nearest_motion(links, x, change, 0.0), 0.0
    table = np.zeros((len(resting), WIDTH))
    for c in range(len(resting)):
        i, j, own = resting[c, 0], resting[c, 1], table[c]
        set_vector(own, NORMAL, geometry.resting_normal(colliders, x, i, j))
        (own[SHARES], own[SHARES + 1]), own[BOOST] = geometry.shares(colliders, i, j), 1.0
    for i in range(len(x)):
        scale = max(scale, 1e-3 * norm(row(allowed, i)))
    if len(resting):
        solve(Pressed(resting, table, scale, 0.0, 0.0), allowed, 0.0, links, 0.0)
    return allowed


@entry
def share_bounces(
    start: tuple[Floats2D, Floats2D, Floats2D],
    end: tuple[Floats2D, Floats2D],
    colliders: Colliders,
    touching: Integers2D,
    resting: Integers2D,
    links: RodArrays,
    h: float,
) -> float:
    """Change the `end` of a drift of free bodies. Returns the factor on the energy that it lost."""
    (x0, v0, a), (x, v), count = start, end, 0
    touching = np.concatenate((touching, resting))
    pairs = np.empty((len(touching) + 2 * len(links.ends), 2), np.int64)
    for k in range(len(pairs)):
        if k < len(touching):
            i, j = touching[k, 0], touching[k, 1]
        else:
            rod, side = divmod(k - len(touching), 2)
            i, j = links.ends[rod, 0], links.ends[rod, 1 + side]
        if j >= 0 and not (colliders.fixed[i] or colliders.fixed[j]):
            pairs[count, 0], pairs[count, 1], count = i, j, count + 1
    groups, chord = connected(len(x), pairs[:count]), np.empty(x.shape)
    for i in range(len(x)):  # From here on, `x` and `v` hold what the bounces changed.
        put(chord, i, plus(row(v0, i), h / 2, row(a, i)))
        put(x, i, minus(times(1 / h if h else 0.0, minus(row(x, i), row(x0, i))), row(chord, i)))
        put(v, i, minus(row(v, i), plus(row(v0, i), h, row(a, i))))
    blow = _allowed(v, x0, colliders, resting, links)
    detour = _allowed(x, x0, colliders, resting, links)
    sums, weighted, weights = np.zeros((len(x), 2, 2)), 0.0, 1e-300
    for i in range(len(x)):
        came = plus(row(v0, i), h, row(a, i))
        for k, u in enumerate((row(v, i), row(blow, i))):
            sums[groups[i], k, 0] += colliders.inertia[i] * dot(u, u)
            sums[groups[i], k, 1] += colliders.inertia[i] * dot(u, came)
    for i in range(len(x)):
        own = sums[groups[i]]
        gain = own[0, 0] / own[0, 1] / (own[1, 0] / own[1, 1])
        gain = gain if 0 < gain < 1e6 else 1.0
        weight = colliders.inertia[i] * dot(row(v, i), row(v, i))
        weighted, weights = weighted + weight * gain, weights + weight
        put(v, i, plus(plus(row(v0, i), h, row(a, i)), gain, row(blow, i)))
        put(chord, i, plus(row(chord, i), gain, row(detour, i)))
    chord = nearest_motion(links, x0, chord, h)
    for i in range(len(x)):
        put(x, i, plus(row(x0, i), h, row(chord, i)))
    return weighted / weights
