"""An atmosphere of two gases."""

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.core.validation import Floats
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count, steady_temperature
from jostle.view.charts import Plot, TimeChart, Trace, curve
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset

_KINDS = ("light", "heavy")
_BINS = 24


class AtmosphereSetup(RandomSetup):
    count: int = count(2000)
    heavy_mass: float = START(4.0, "Heavy mass", Slider(1, 10), "{mass}", ge=1)
    """The light particles have a mass of 1."""


def _law(sim: Gas, species: int) -> tuple[Floats, Floats]:
    """Heights, and the share of this species for each unit of height."""
    y = (np.arange(200) + 0.5) / 200 * (sim.box[1] - 1) + 0.5
    energy = -sim.mass[sim.species == species][0] * sim.parameters.g[1] * y
    weights = np.exp((energy.min() - energy) / steady_temperature(sim))
    return y, weights / (weights.sum() * (y[1] - y[0]))


def _heights(sim: Gas) -> dict[str, float]:
    found = {}
    for k, name in enumerate(_KINDS):
        y, share = _law(sim, k)
        found[f"height_{name}"] = float(sim.position[sim.species == k, 1].mean())
        found[f"settled_{name}"] = float(np.average(y, weights=share))
    return found


def _densities(sim: Gas) -> list[Plot]:
    y, share = _law(sim, 0)
    filled, width, curves = y[share > 0.01 * share.max()][[0, -1]] + [-1e-9, 1e-9], sim.box[0], []
    for k, name in enumerate(_KINDS):
        counts, edges = np.histogram(sim.position[sim.species == k, 1], _BINS, tuple(filled))
        (y, share), step = _law(sim, k), edges[1] - edges[0]
        shown, total = (y >= filled[0]) & (y <= filled[1]), np.count_nonzero(sim.species == k)
        curves += [
            curve(name, edges[1:] - step / 2, counts / (width * step), "dots"),
            curve(f"settled, {name}", y[shown], total * share[shown] / width, "theory"),
        ]
    curves = curves[::2] + curves[1::2]
    return [Plot("Density", "Height ({length})", "Particles per area", curves, from_zero=True)]


_HEIGHTS = TimeChart(
    "Mean height",
    "Height ({length})",
    [
        *(Trace(f"height_{name}", name) for name in _KINDS),
        *(Trace(f"settled_{name}", f"settled, {name}", True) for name in _KINDS),
    ],
    from_zero=True,
)


def _unless_thin(sim: Gas) -> str:
    crowding = np.mean([_law(sim, k)[1].max() for k in range(len(_KINDS))]) * sim.box[1]
    thin = crowding * sim.state.fluid.packing < 0.12
    return "" if thin else "It is for a thin gas, and this one piles up."


@preset(
    "gas/barometric",
    poster_time=1500,
    probes=_heights,
    plots=_densities,
    charts=(_HEIGHTS,),
    premises=moment(follows="g temperature thermostat piston piston_speed", unless=_unless_thin),
)
def atmosphere(setup: AtmosphereSetup) -> Gas:
    r"""The barometric law
    Under gravity a gas thins with height, and a heavy gas thins faster.

    Each particle flies in a parabola, and only the quick ones get high. Yet the gas is no colder up
    there: climbing slows them by just as much as the sorting favours speed. Each kind settles as if
    the other were absent. Near the floor the discs take up some room, which the law leaves out.
    $ n(y)=n_0\,e^{-mgy/T}
    - Double the temperature. Each gas stands twice as high.
    - Turn gravity upside down, or switch it off.
    - Switch off the thermostat and reset. The fall itself warms the gas.
    """
    heavy = np.arange(setup.count) % 2
    sim = Gas.fill(
        setup.count,
        0.002,
        mass=np.where(heavy, setup.heavy_mass, 1),
        species=np.array(_KINDS)[heavy],
        aspect=1.22,
        thermostat=True,
        seed=setup.seed,
    )
    sim.set(g=(0, -float(f"{10 / sim.box[1]:.2g}")))
    sim.view = View(
        speed=0.15 * sim.box[1],
        display={"color_by": "species"},
        featured=("g", "temperature", "heavy_mass", "thermostat"),
    )
    return sim
