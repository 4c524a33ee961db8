"""Two gases leak through a hole that is smaller than a free path."""

import math

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import Premises
from jostle.view.presets import RandomSetup, preset

_MASSES = {"light": 1.0, "heavy": 9.0}


class EffusionSetup(RandomSetup):
    count: int = count(1000)
    hole: float = START(9.0, "Width of the hole", Slider(4, 60), "{length}", ge=2, le=100)
    """A free path starts at about 28. A particle is 1 across, which leaves it that much less."""


def _walls(width: float, height: float, hole: float) -> tuple[tuple[float, ...], ...]:
    x = width / 2
    return (x, 0, x, (height - hole) / 2), (x, (height + hole) / 2, x, height)


def _knudsen(sim: Gas) -> dict[str, float]:
    (width, height), hole = sim.box, sim.setup.hole
    found: dict[str, float] = {}
    for k, (name, mass) in enumerate(_MASSES.items()):
        rate = (hole - 1) / math.sqrt(2 * math.pi * mass) / ((width / 2 - 1) * (height - 1))
        share = -math.expm1(-2 * rate * sim.time) / 2
        found[f"effused_{name}"] = share * np.count_nonzero(sim.species == k)
    return found


def _unless_narrow(sim: Gas) -> str:
    return "Through so wide a hole, the gas flows." if sim.setup.hole > 14 else ""


_THROUGH = TimeChart(
    "Through the hole",
    "Count on the right",
    [
        *(Trace(f"right_{name}", name) for name in _MASSES),
        *(Trace(f"effused_{name}", f"Knudsen, {name}", True) for name in _MASSES),
    ],
    from_zero=True,
)


@preset(
    "gas/effusion",
    poster_time=2500,
    probes=_knudsen,
    charts=(_THROUGH,),
    premises=Premises(unless=_unless_narrow),
)
def leak(setup: EffusionSetup) -> Gas:
    r"""Effusion
    Light particles find a small hole three times as often as heavy ones.

    The hole is narrower than a free path, so nothing flows toward it: a particle passes only if it
    happens to fly there. At one temperature the speeds go as one over the root of the mass, which
    here is 1 or 9. That is Graham's law, and uranium was first enriched by it. The two outer walls
    hold the temperature, since those that escape are the quick ones.
    $ \frac{dN}{dt}=w\,(n_\text{left}-n_\text{right})\sqrt{\frac{T}{2\pi m}}
    - Widen the hole past a free path. The gas then flows, and drags the heavy ones along.
    - Draw more walls, and make a second stage.
    """
    kind = np.arange(setup.count) % 2
    mass, species = np.array([*_MASSES.values()])[kind], np.array([*_MASSES])[kind]
    left = Gas.fill(setup.count, 0.01, mass=mass, species=species, aspect=0.61, seed=setup.seed)
    width, height = left.box * [2, 1]
    sim = Gas(
        left.position,
        left.velocity,
        0.5,
        (width, height),
        mass,
        species=species,
        inner_walls=_walls(width, height, setup.hole),
        left_temperature=1,
        right_temperature=1,
        seed=setup.seed,
    )
    sim.view = View(
        speed=0.7 * height,
        display={"color_by": "species"},
        featured=("hole", "count", "color_by"),
    )
    return sim
