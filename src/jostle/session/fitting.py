"""Opens a preset with no more particles than this device can play."""

import math

from jostle import sims
from jostle.core.errors import warn
from jostle.core.parameters import presentation
from jostle.core.simulation import AnySimulation
from jostle.view.stage import Clock, Stage

_TRIAL, _LONGEST_TRIAL = 0.1, 0.2  # seconds of play, and of computing
_FRAMES = 20  # a second, at least
_MOST_LOAD, _AIM = 1.1, 0.7  # as shares of the device's time


def _load(stage: Stage[AnySimulation], clock: Clock) -> float:
    """The seconds that one second of play takes."""
    start, began = stage.sim.time, clock()
    stage.advance_to(start + _TRIAL * stage.view.speed, _LONGEST_TRIAL)
    played, computed = (stage.sim.time - start) / stage.view.speed, clock()
    stage.scene()
    return (computed - began) / max(played, 1e-9) + _FRAMES * (clock() - computed)


def _least_load(sim: AnySimulation, clock: Clock, trials: int) -> float:
    stage, load = Stage(sim.copy()), math.inf
    stage.clock = clock
    for _ in range(trials):
        if load >= _MOST_LOAD:
            load = min(load, _load(stage, clock))
    return load


def playable(name: str, clock: Clock) -> AnySimulation:
    sim = sims.preset(name)
    field = sim.setup.declared().get("count") if sim.setup else None
    if field is None or (slider := presentation(field).slider) is None:
        return sim
    count = field.default
    for trials in (3, 1):  # The first trials also load and optimise the kernels.
        if count <= slider.low or (load := _least_load(sim, clock, trials)) < _MOST_LOAD:
            break
        count = int(max(float(f"{count * _AIM / load:.2g}"), slider.low))
        sim = sims.preset(name, count=count)
    if count < field.default:
        what = str(field.title).lower()
        warn(f"It has {count:,} {what}, not {field.default:,}, so that this device keeps up.")
    return sim
