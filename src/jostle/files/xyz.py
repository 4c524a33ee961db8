"""Trajectories as extended XYZ, which ASE and OVITO read."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from jostle.core.simulation import AnySimulation
from jostle.files.atomic import replacing
from jostle.files.particles import ParticleData
from jostle.view.stage import AnyStage

_NAMES = {"mass": "masses", "charge": "initial_charges", "radius": "radius"}


def _text(sim: AnySimulation) -> str:
    frame = ParticleData.of(sim)
    # X is the symbol for what is no element.
    properties = "species:S:1:pos:R:3:velo:R:3:id:I:1:type:I:1"
    columns = [*frame.position.T.tolist(), *frame.velocity.T.tolist()]
    columns += [frame.ids.tolist(), frame.kind.tolist()]
    for name, values in frame.others.items():
        if name == "name":
            properties += ":name:S:1"
            columns.append([re.sub(r"\s", "_", text) or "_" for text in values.tolist()])
        else:
            properties += f":{_NAMES[name]}:R:1"
            columns.append(values.tolist())
    heading, periodic = f"Properties={properties} Time={sim.time!r}", [False] * 3
    if cell := sim.cell:
        low, sides = np.append(cell.low, -0.5)[:3], np.append(cell.high - cell.low, 1)[:3]
        lattice, origin = (" ".join(map(repr, a.ravel().tolist())) for a in (np.diag(sides), low))
        heading = f'Lattice="{lattice}" Origin="{origin}" {heading}'
        periodic = [*cell.periodic, False][:3]
    heading += f' pbc="{" ".join("T" if wraps else "F" for wraps in periodic)}"'
    rows = ("X " + " ".join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([str(len(frame.ids)), heading, *rows, ""])


@contextmanager
def writing(stage: AnyStage, path: Path, _: object) -> Iterator[Callable[[], object]]:
    with replacing(path) as file:
        yield lambda: file.write(_text(stage.sim).encode())
