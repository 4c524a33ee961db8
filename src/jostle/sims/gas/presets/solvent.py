"""Like dissolves like."""

import numpy as np

from jostle.core.framing import View
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import ALWAYS
from jostle.view.presets import RandomSetup, preset


class SolventSetup(RandomSetup):
    count: int = count(2500)


@preset(
    "gas/oil-and-water",
    poster_time=150,
    probes=lambda sim: {"at_random": 1.0},
    premises=ALWAYS,
    charts=(
        TimeChart(
            "Mixing",
            "Share of full entropy",
            [Trace("mixing", "measured"), Trace("at_random", "at random", True)],
            from_zero=True,
        ),
        TimeChart("Bonds", "Count", [Trace("bonds", "bonds")], from_zero=True),
    ),
)
def experiment(setup: SolventSetup) -> Gas:
    r"""Oil and water
    Water bonds to water, and squeezes the oil out.

    Two polar particles within 1.5 diameters hold a bond, a simple stand-in for a hydrogen bond. The
    solute starts with no polarity, like oil. Nothing repels it, but each particle of it in the
    water takes the place of some bonds, so the water closes ranks. A polar solute bonds as well as
    water does, and stays dissolved.
    $ U=-\varepsilon\,p_a\,p_b\quad(\sigma<r<1.5\,\sigma)
    - Raise the solute's polarity to 1, like alcohol's, and it dissolves.
    - Heat it until the bonds can't hold the two apart.
    """
    species = np.where(np.arange(setup.count) < 0.62 * setup.count, "water", "solute")
    sim = Gas.fill(
        setup.count,
        0.45,
        temperature=0.55,
        mass=1,
        species=species,
        aspect=1.22,
        boundary="periodic",
        polarity=(1, 0),
        thermostat=True,
        seed=setup.seed,
    )
    sim.view = View(
        speed=18,
        display={"color_by": "species"},
        featured=("polarity", "temperature", "bond_strength", "bonds"),
    )
    return sim
