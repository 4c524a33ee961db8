"""The short-range force among many bodies, summed over neighbours."""

from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.compiled import kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody import bvh
from jostle.sims.nbody.laws import profile, stiffness, well
from jostle.sims.nbody.records import Law
from jostle.sims.nbody.vectors import add, norm, plus, row

_POINTS_FOR_A_TASK = 256
_PAIRS_FOR_A_TASK = 4_000_000  # should all be in range; keeps Ctrl-C prompt
_LEAST_MOVE = 1e-7  # in s; below it the difference of two wells is rounding


class Sums(NamedTuple):
    """At each point, for a unit nuclear charge there and k_n = 1."""

    field: Floats
    energy: Floats
    stiffness: Floats
    missed: Floats  # the mean force over a step that the average of its two ends leaves out


@kernel
def _gather(
    points: Floats,
    boxes: Floats,
    chosen: Integers,
    tree: bvh.BoxTree,
    sources: Floats,
    before: Floats,
    charge: Floats,
    law: Law,
    options: tuple[bool, bool, bool],
    found: Integers,
    sums: Sums,
) -> None:
    code, table, reach = law
    field, energy, stiff, missed = sums
    among_themselves, with_energy, stepped = options
    for i in chosen:
        for k in range(bvh.overlapping(tree, boxes, i, found)):
            j = found[k]
            if among_themselves and i == j:
                continue
            d = plus(row(sources, j), -1.0, row(points, i))
            r = norm(d)
            s = r / reach
            V = profile(code, table, s)
            slope = stiffness(code, table, s) if s < 1 else 0.0
            stiff[i] += abs(charge[j]) * slope / reach
            if with_energy:
                energy[i] += charge[j] * reach * well(code, table, s)
            if r == 0:
                continue
            add(field, i, charge[j] * V / r, d)
            if stepped:
                s0 = norm(plus(row(before, j), -1.0, row(before, i))) / reach
                V0, moved = profile(code, table, s0), abs(s - s0)
                jumped = (s < 1) != (s0 < 1) or abs(V - V0) > 4 * slope * moved
                if jumped and moved > _LEAST_MOVE:
                    mean = (well(code, table, s) - well(code, table, s0)) / (s - s0)
                    add(missed, i, charge[j] * (mean - (V + V0) / 2) / r, d)


def _boxes(now: Floats, before: Floats, reach: float) -> Floats:
    return np.hstack([np.minimum(now, before) - reach / 2, np.maximum(now, before) + reach / 2])


def gather(
    sources: Floats,
    charge: Floats,
    law: Law,
    *,
    points: Floats | None = None,
    before: Floats | None = None,
    with_energy: bool = False,
) -> Sums:
    """Sums at `points`, or at the sources themselves, which stood at `before` a step ago."""
    options = (points is None, with_energy, before is not None)
    earlier = sources if before is None else before
    boxes = _boxes(sources, earlier, law.reach)
    tree = bvh.build(boxes)
    targets, order = sources, tree.order
    if points is not None:
        targets, order = points, np.arange(len(points), dtype=np.int64)
        boxes = _boxes(points, points, law.reach)
    n = len(targets)
    size = min(_POINTS_FOR_A_TASK, max(_PAIRS_FOR_A_TASK // (len(sources) + 1), 16))
    sums = Sums(np.zeros((n, 3)), np.zeros(n), np.zeros(n), np.zeros((n, 3)))

    def task(index: int) -> None:
        chosen = order[index * size : (index + 1) * size]
        found = np.empty(len(sources) + 1, dtype=np.int64)
        _gather(targets, boxes, chosen, tree, sources, earlier, charge, law, options, found, sums)

    pool.run(task, -(-n // size))
    return sums
