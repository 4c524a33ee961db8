"""A vapour of square-well discs gathers into a drop."""

import math

import numpy as np

from jostle.core.framing import View
from jostle.sims.gas.engine.layout import WELL
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count, steady_temperature
from jostle.view.charts import Plot, TimeChart, Trace, curve
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset

_REACH = 5.0


class VapourSetup(RandomSetup):
    count: int = count(500)


def _boltzmann(sim: Gas) -> float:
    """How much likelier a lone pair is to be within its well."""
    depth = sim.parameters.bond_strength * sim.parameters.polarity[0] ** 2
    return math.exp(min(depth / steady_temperature(sim), 20))


def largest_drop(sim: Gas) -> int:
    """How many particles the largest cluster of bonds joins."""
    labels, (i, j) = np.arange(len(sim.mass)), sim.bonds.T
    while (labels[i] != labels[j]).any():
        np.minimum.at(labels, np.maximum(labels[i], labels[j]), np.minimum(labels[i], labels[j]))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return int(np.bincount(labels).max())


def _clusters(sim: Gas) -> dict[str, float]:
    total = len(sim.mass)
    wells = math.pi * (WELL**2 - 1) * total / sim.box.prod()
    return {
        "largest_drop": largest_drop(sim) / total,
        "neighbours": 2 * len(sim.bonds) / total,
        "vapour_neighbours": wells * _boltzmann(sim),
    }


def _correlation(sim: Gas) -> list[Plot]:
    r, g = sim.pair_correlation(min(_REACH, 0.45 * sim.box.min()), 40)
    high = _boltzmann(sim)
    thin = curve("thin vapour", [0, 1, 1, WELL, WELL, _REACH], [0, 0, high, high, 1, 1], "theory")
    return [
        Plot("Pair correlation", "r ({length})", "g(r)", [curve("measured", r, g, "line"), thin])
    ]


@preset(
    "gas/condensation",
    poster_time=1500,
    probes=_clusters,
    plots=_correlation,
    premises=moment(follows="temperature thermostat bond_strength polarity boundary"),
    charts=(
        TimeChart(
            "Bonds of a particle",
            "Mean count",
            [Trace("neighbours", "measured"), Trace("vapour_neighbours", "thin vapour", True)],
            from_zero=True,
        ),
        TimeChart(
            "Largest drop", "Share of all", [Trace("largest_drop", "measured")], from_zero=True
        ),
    ),
)
def drop(setup: VapourSetup) -> Gas:
    r"""Condensation
    A cold vapour beads into droplets, which join into one drop.

    Two discs within 1.5 diameters hold a bond. In a thin vapour, Boltzmann's factor tells how often
    they do, and the dashed lines follow from it. Here it asks for more neighbours than fit around a
    disc, so no vapour can last. Small droplets lose particles more easily than large ones, and in
    the end the largest takes all. Its g(r) has a liquid's shells.
    $ g(r)=e^{\varepsilon/T}\quad(\sigma<r<1.5\,\sigma,\text{ thin vapour})
    - Heat it to 2. The drop boils away, and the measurements meet the dashed lines.
    - Cool it slowly, and find where the drop returns.
    - Switch on gravity, with walls, for a puddle.
    """
    sim = Gas.fill(
        setup.count,
        0.15,
        temperature=0.45,
        mass=1,
        aspect=1.22,
        boundary="periodic",
        polarity=1,
        thermostat=True,
        seed=setup.seed,
    )
    sim.view = View(speed=50, featured=("temperature", "bond_strength", "g", "boundary", "bonds"))
    return sim
