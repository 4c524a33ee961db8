"""The temperatures at a time within one of the `windows`."""

import math

import numpy as np

from jostle.core.arrays import Floats3D
from jostle.core.compiled import entry
from jostle.core.validation import Floats
from jostle.numerics import chebyshev
from jostle.sims.heat.engine.windows import RATIO, TIMES

_ANALYSIS = chebyshev.analysis(len(TIMES), ends=True)


@entry
def interpolated(window: Floats3D, time: float, level: float) -> Floats:
    """`time` is in units of the window's first. `level` is added."""
    angle = math.acos(min(max(2 * math.log(time) / math.log(RATIO) - 1, -1.0), 1.0))
    weights, u = np.zeros(len(window)), np.zeros(window.shape[1:])
    for k in range(len(window)):
        polynomial = math.cos(k * angle)
        for n in range(len(window)):
            weights[n] += polynomial * _ANALYSIS[k, n]
    cells, nodes = u.reshape(u.size), window.reshape(len(window), u.size)
    for n in range(len(window)):
        weight, node = weights[n], nodes[n]
        for i in range(len(cells)):
            cells[i] += weight * node[i]
    for i in range(len(cells)):
        cells[i] += level
    return u
