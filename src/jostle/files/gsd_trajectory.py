"""Trajectories as HOOMD's .gsd."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from gsd import hoomd

from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.files.atomic import replacing
from jostle.files.particles import ParticleData
from jostle.view.stage import AnyStage


def _snapshot(sim: AnySimulation) -> Any:
    frame, snapshot = ParticleData.of(sim), hoomd.Frame()
    # Its box is about the origin, and must hold every particle.
    centre, sides = np.zeros(3), np.full(3, 2.5 * abs(frame.position).max(initial=0) or 1.0)
    if cell := sim.cell:
        centre[: frame.dim], sides[: frame.dim] = (cell.low + cell.high) / 2, cell.high - cell.low
    sides[frame.dim :] = 0
    values = {"position": frame.position - centre, "velocity": frame.velocity}
    values |= {name: frame.others[name] for name in ("mass", "charge") if name in frame.others}
    values |= {"diameter": 2 * frame.others["radius"]} if "radius" in frame.others else {}
    for name, array in values.items():
        if abs(array).max(initial=0) > np.finfo(np.float32).max / 4:
            raise InputError(f"A {name} is too large for .gsd's single precision. Use .xyz.")
        setattr(snapshot.particles, name, array)
    snapshot.configuration.step = sim.steps
    snapshot.configuration.dimensions, snapshot.configuration.box = frame.dim, [*sides, 0, 0, 0]
    snapshot.particles.N = len(frame.ids)
    snapshot.particles.types, snapshot.particles.typeid = frame.species, frame.kind
    snapshot.log = {"time": np.array([sim.time]), "particles/id": np.array(frame.ids)}
    return snapshot


@contextmanager
def writing(stage: AnyStage, path: Path, _: object) -> Iterator[Callable[[], object]]:
    with replacing(path) as file, hoomd.open(file.name, "w") as trajectory:
        yield lambda: trajectory.append(_snapshot(stage.sim))
