"""What a trajectory's frame holds."""

from dataclasses import dataclass

import numpy as np

from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import Floats, Integers, in_3d


@dataclass(frozen=True)
class ParticleData:
    dim: int
    position: Floats  # (N, 3)
    velocity: Floats
    ids: Integers
    species: list[str]
    kind: Integers  # each particle's place in `species`
    others: Columns  # such as mass, charge and radius, where there are any

    @classmethod
    def of(cls, sim: AnySimulation) -> "ParticleData":
        table = sim.table()
        axes = [axis for axis in "xyz" if axis in table]
        x, v = (in_3d(np.column_stack([table[p + axis] for axis in axes])) for p in ("", "v"))
        species, kind = np.unique(table.get("species", np.full(len(x), "A")), return_inverse=True)
        ids = np.arange(len(x)) if sim.ids is None else sim.ids
        # A merger may leave none with a charge, but a trajectory keeps its columns.
        names = [
            name for name in ("mass", "charge", "radius") if name in table or name in sim.arrays
        ]
        others = {name: table.get(name, np.zeros(len(x))) for name in names}
        others |= {"name": table["name"]} if "name" in table else {}
        return cls(len(axes), x, v, ids, species.tolist() or ["A"], kind, others)
