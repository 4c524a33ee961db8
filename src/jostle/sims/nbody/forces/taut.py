"""Rods that are pulled straight: a chain whose nails are its full length apart, or a braced bar.

They would need an infinite tension to bear any load across them. But each bead can only be at one
place between the two ends, so that takes their place as its constraint.
"""

from __future__ import annotations

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.typed import Links

LENGTH, REPLACED = 2, 3
_STRAIGHT = 1e-6  # radians


class MeasuredRods(Links):
    """A system's own copy of them. Each row has its LENGTH too, and whether it is REPLACED."""

    beads: Floats  # rows of the ids of a bead and of the two ends, and its share of the way


def measured(
    p: NBodyParameters, bodies: Bodies, x: Floats, lengths: Floats | None = None
) -> NBodyParameters:
    """With `MeasuredRods`. By default their lengths are as they now stand."""
    if not p.rods:
        return p
    ends, table = p.rods.among(bodies)
    lengths = p.distances(x, ends) if lengths is None else lengths
    both, order = np.vstack([ends, ends[:, ::-1]]), np.argsort(-np.tile(lengths, 2), kind="stable")
    d = x[both[:, 1]] - x[both[:, 0]]
    d -= p.period * np.rint(d / p.period) if p.period else 0
    ways = np.floor(d / (np.linalg.norm(d, axis=1, keepdims=True) + 1e-300) / _STRAIGHT + 0.382)
    spans = [
        (i, (*way,), j, k % len(ends))
        for (i, j), way, k in zip(
            both[order].tolist(), ways[order].tolist(), order.tolist(), strict=True
        )
    ]
    shortest = {(i, way): (j, rod) for i, way, j, rod in spans}
    beads, replaced = dict[int, tuple[int, int, float]](), np.zeros(len(ends), bool)
    pinned = {*np.flatnonzero(bodies.fixed).tolist()}

    def straighten(first: int, way: tuple[float, ...], last: set[int]) -> list[int]:
        """The beads from the `first` body to one of the `last`, if rods lead straight there."""
        path, rods = [first], list[int]()
        while (step := shortest.get((path[-1], way))) and len(rods) < len(ends):
            path.append(step[0])
            rods.append(step[1])
            if step[0] in last:
                between = zip(
                    path[1:-1], np.cumsum(lengths[rods]) / lengths[rods].sum(), strict=False
                )
                new = {i: (first, path[-1], s) for i, s in between if not bodies.fixed[i]}
                if new and not new.keys() & beads.keys():
                    beads.update(new)
                    replaced[rods] = True
                    return [*new]
                break
        return []

    leaving = dict[int, list[tuple[float, ...]]]()
    for i, way in shortest:
        leaving.setdefault(i, []).append(way)
    for i in (waiting := sorted(pinned)):
        for way in leaving.get(i, ()):
            pinned.update(new := straighten(i, way, pinned))
            waiting += new
    for i, way, j, rod in spans:
        if shortest[i, way][0] != j and not replaced[rod]:
            straighten(i, way, {j})
    replaced |= np.isin(ends, [*pinned]).all(axis=1)
    rods = MeasuredRods.of(np.column_stack([table[:, :2], lengths, replaced]))
    rods.beads = np.reshape(
        [(*bodies.ids[[i, j, k]], s) for i, (j, k, s) in beads.items()], (-1, 4)
    )
    return p.model_copy(update={"rods": rods})
