"""A binary under weak tides."""

import math

from jostle.core.compiled import vector_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import (
    add_column,
    column,
    dot,
    minus,
    norm,
    plus,
    put_column,
)
from jostle.sims.nbody.integrators import kepler
from jostle.sims.nbody.integrators.extrapolation import A, V, X
from jostle.sims.nbody.integrators.few_body.forces import (
    Group,
    pull,
)

_MOST_STEPS = 1e7
_STEPS_FOR_A_RADIAN = 8.618 / (2 * math.pi)  # far from any resonance with the orbit


@vector_kernel
def evolve_binary(tides: Group, room: Floats, start: float, duration: float) -> None:
    """For two members under weak tides: Kepler drifts, and kicks at Gauss's two nodes.

    This is SABA2 of Laskar and Robutel (2001). `tides` has no pairs.
    """
    x, v, m = room[X], room[V], tides.strength
    d, u = minus(column(x, 0, 1), column(x, 0, 0)), minus(column(v, 0, 1), column(v, 0, 0))
    mu, centre, motion = m[0] + m[1], (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    turned = duration * math.sqrt(max(2 / norm(d) - dot(u, u) / mu, 0.0) ** 3 * mu)
    kicks = (
        2 * (int(min(turned * _STEPS_FOR_A_RADIAN, _MOST_STEPS)) + 1)
        if len(tides.perturbers)
        else 0
    )
    time, h = 0.0, 2 * duration / max(kicks, 1)
    for k in range(kicks + 1):
        node = h * (k // 2 + 0.5 + (k % 2 - 0.5) / math.sqrt(3)) if k < kicks else duration
        d, u = kepler.drift(d, u, mu, node - time)
        centre = plus(centre, node - time, motion)
        for i in range(2, room.shape[2]):
            add_column(x, 0, i, node - time, column(v, 0, i))
        put_column(x, 0, 0, plus(centre, -m[1] / mu, d))
        put_column(x, 0, 1, plus(centre, m[0] / mu, d))
        if k < kicks:
            time = node
            pull(tides, start + time, room)
            first, second = column(room[A], 0, 0), column(room[A], 0, 1)
            u = plus(u, h / 2, minus(second, first))
            motion = plus(plus(motion, h / 2 * m[0] / mu, first), h / 2 * m[1] / mu, second)
            for i in range(2, room.shape[2]):
                add_column(v, 0, i, h / 2, column(room[A], 0, i))
    put_column(v, 0, 0, plus(motion, -m[1] / mu, u))
    put_column(v, 0, 1, plus(motion, m[0] / mu, u))
