"""Protons and neutrons that cool and bind."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, log
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator
from jostle.sims.nbody.setup.arrangements import lattice_ball
from jostle.view.charts import Plot, curve
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset

_BOND = 0.4 * 2 ** (1 / 6)  # the bottom of the Lennard-Jones well, in s


class NucleiSetup(RandomSetup):
    count: int = START(200, "Nucleons", log(20, 1000), ge=2, le=5000)
    """Half are protons, and half neutrons."""


def _spacing(sim: NBody) -> list[Plot]:
    x, reach = sim.position, sim.parameters.nuclear_range
    distance = np.linalg.norm(x[:: len(x) // 200 + 1, None] - x, axis=2)
    counts, edges = np.histogram(distance[distance > 0], 50, (0, 1.25 * reach))
    curves = [
        curve("measured", ((edges[1:] + edges[:-1]) / 2), counts, "line"),
        curve("bottom of the well", [_BOND * reach] * 2, [0, int(counts.max())], "theory"),
    ]
    return [Plot("Distances to neighbours", "Distance ({length})", "Count", curves)]


@preset(
    "nbody/nuclei",
    poster_time=20,
    plots=_spacing,
    applies=lambda sim: len(sim.mass) > 0,
    premises=moment(
        only="nuclear_law", unless=lambda sim: "There is no well." * (sim.parameters.k_n <= 0)
    ),
)
def experiment(setup: NucleiSetup) -> NBody:
    r"""Nuclei forming
    A short, strong attraction binds what a long repulsion drives apart.

    Protons (red) and neutrons (blue) attract at short range and repel when pressed together;
    protons also repel at any distance. As drag carries off the heat, they condense into drops. Each
    nucleon binds only to its neighbours but each proton repels all the others, which is why nuclei
    can't grow without limit. This is a classical picture: real nuclei are quantum.
    $ U=4k_nR\Big[\Big(\frac\sigma r\Big)^{12}-\Big(\frac\sigma r\Big)^6\Big]+\frac{k_eq_iq_j}{r}
    - Once they have formed, raise the Coulomb constant until the largest split: fission.
    - Set the drag to 0 and reset. With nowhere for the heat to go, few bind.
    """
    rng, count = generator(setup.seed, setup.count), setup.count
    wall = 0.6 * np.sqrt(count) + 0.5
    proton = rng.permutation(count) % 2 == 0
    sim = NBody(
        lattice_ball(count, 2, 0.8 * (wall - 0.5)) + rng.uniform(-0.1, 0.1, (count, 2)),
        rng.normal(0, 0.8, (count, 2)),
        charge=proton,
        nuclear_charge=1,
        radius=0.21,
        color=np.where(proton[:, None], colors.RED, colors.BLUE),
        G=0,
        k_e=0.06,
        nuclear_law="lennard-jones",
        on_contact="pass",
        boundary="sphere",
        boundary_size=wall,
        drag=0.08,
        step_angle=0.05,
    )
    sim.view = View(speed=1.5, trail=1, featured=("count", "k_e", "k_n", "drag", "nuclear_law"))
    return sim
