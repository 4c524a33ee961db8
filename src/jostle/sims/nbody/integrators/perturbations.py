"""All the terms but gravity and Coulomb's force, on any subset of the bodies."""

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import called_kernel, entry, kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import add, minus, norm, plus, put, row
from jostle.sims.nbody.forces import Compiled, accelerate, accelerate_moving, among, is_full, rates
from jostle.sims.nbody.forces.compiled import RATES, Subset


@kernel
def restricted(tables: Compiled, subset: Subset) -> Compiled:
    return among(tables, subset, tables.tide)


@called_kernel
def pull(forces: Compiled, x: Floats, offset: Floats, a: Floats) -> None:
    accelerate(forces, x, offset, a)


@called_kernel
def push(forces: Compiled, x: Floats, offset: Floats, v: Floats, t: float, a: Floats) -> float:
    return accelerate_moving(forces, x, offset, v, t, a)


@called_kernel
def time_scales(
    forces: Compiled, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> None:
    rates(forces, x, offset, v, t, a, found)


@entry(only=is_full)
def measured(
    tables: Compiled, subset: Subset, x: Floats2D, v: Floats2D, t: float, field: Floats2D
) -> tuple[Floats, Floats]:
    """The accelerations and the rates of those bodies, which the `field` accelerates too."""
    forces, zeros, a = restricted(tables, subset), np.zeros(x.shape), np.empty(x.shape)
    pull(forces, x, zeros, a)
    push(forces, x, zeros, v, t, a)
    found, whole = np.zeros((len(x), RATES)), a.copy()
    for i in range(len(field)):
        add(whole, i, 1.0, row(field, i))
    time_scales(forces, x, zeros, v, t, whole, found)
    return a, found


@entry(only=is_full)
def kick(
    tables: Compiled,
    subset: Subset,
    x: Floats2D,
    v: Floats2D,
    t: float,
    spans: Floats1D,
    given: Floats2D,
) -> float:
    """Each for its span, by the implicit midpoint rule, beside what the field has just `given`.

    Returns the energy dissipated.
    """
    forces, room = restricted(tables, subset), np.zeros((4, len(x), 3))
    zeros, steady, a, middle = room[0], room[1], room[2], room[3]
    pull(forces, x, zeros, steady)
    for sweep in range(20):
        settled = sweep > 0
        for i in range(len(x)):
            new = plus(plus(row(v, i), -0.5, row(given, i)), spans[i] / 2, row(a, i))
            settled &= norm(minus(new, row(middle, i))) <= 1e-6 * spans[i] * norm(row(a, i))
            put(middle, i, new)
        if settled:
            break
        for i in range(len(x)):
            put(a, i, row(steady, i))
        push(forces, x, zeros, middle, t, a)
    dissipated = 0.0
    for i in range(len(x)):
        add(v, i, spans[i], row(a, i))
        dissipated += spans[i] * forces.power[i]
    return dissipated
