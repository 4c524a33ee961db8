"""A small cluster with no softening, left until its core falls in and makes binaries."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, log
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator
from jostle.sims.nbody.setup.arrangements import plummer_sphere
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Layer, Points
from jostle.view.premises import ALWAYS, OVERLAY, Premises
from jostle.view.presets import RandomSetup, preset

_HALF_MASS_RADIUS, _CORE_RADIUS = 0.769, 0.4  # of Plummer's model, where E = −1/4
_MOST = 1000
_HARD = 10  # times kT, which is 1 / 6N


class CollapseSetup(RandomSetup):
    count: int = START(200, "Stars", log(50, _MOST), ge=20, le=_MOST)
    """With more, each encounter is weaker, and the collapse comes later."""
    seed: int = START(3, "Seed", ge=0)
    """Picks the random start."""


def collapse_time(count: int) -> float:
    """15.7 of Spitzer's half-mass relaxation times (Cohn 1980)."""
    return float(15.7 * 0.138 * count * _HALF_MASS_RADIUS**1.5 / np.log(0.4 * count))


def _distances(values: Floats) -> Floats:
    return np.sqrt(sum((part - part[:, None]) ** 2 for part in values.T))


def hard_binaries(sim: NBody) -> tuple[Integers, Floats]:
    """Pairs of nearest neighbours that are tightly bound, and their binding energies."""
    r, m, i = _distances(sim.position), sim.mass, np.arange(len(sim.mass))
    r[i, i] = np.inf
    j = r.argmin(axis=1)
    speed2 = ((sim.velocity - sim.velocity[j]) ** 2).sum(axis=1)
    binding = m * m[j] * (sim.parameters.G / r[i, j] - speed2 / (2 * (m + m[j])))
    hard = (j[j] == i) & (i < j) & (binding > _HARD / (6 * sim.setup.count))
    return np.stack([i, j], axis=1)[hard], binding[hard]


def _probes(sim: NBody) -> dict[str, float]:
    # Casertano and Hut (1985): each star is weighted by the density out to its sixth neighbour.
    density = np.partition(_distances(sim.position), 6, axis=1)[:, 6] ** -3
    r = np.linalg.norm(sim.position - np.average(sim.position, 0, density), axis=1)
    values = {
        "core_radius": float(np.average(r, weights=density)),
        "half_mass_radius": float(np.median(r)),
        "binding": float(hard_binaries(sim)[1].sum()),
        "cluster_binding": 0.25,
    }
    if (left := 1 - sim.time / collapse_time(sim.setup.count)) > 0:
        values["similar_core_radius"] = _CORE_RADIUS * left**0.53
    return values


def _rings(sim: NBody) -> list[Layer]:
    x = sim.state.position[hard_binaries(sim)[0]].mean(axis=1)
    return [
        Points(
            x, np.tile(colors.GREEN, (len(x), 1)), np.zeros(len(x)), np.full(len(x), 9.0), "ring"
        )
    ]


def _unless_collapsing(sim: NBody) -> str:
    return "It ends at the collapse." if sim.time >= collapse_time(sim.setup.count) else ""


@preset(
    "nbody/core-collapse",
    poster_time=12,
    overlay=_rings,
    probes=_probes,
    applies=lambda sim: len(sim.mass) > 6 and sim.mass.all(),
    premises={OVERLAY: ALWAYS, "Size": Premises(unless=_unless_collapsing)},
    charts=(
        TimeChart(
            "Size",
            "Radius ({length})",
            [
                Trace("core_radius", "core"),
                Trace("half_mass_radius", "half of the stars"),
                Trace("similar_core_radius", "core, in theory", True),
            ],
            from_zero=True,
        ),
        TimeChart(
            "Binding energy",
            "Energy ({energy})",
            [Trace("binding", "in binaries"), Trace("cluster_binding", "whole cluster", True)],
            from_zero=True,
        ),
    ),
)
def experiment(setup: CollapseSetup) -> NBody:
    r"""Core collapse
    A cluster's core loses heat, gets hotter, and falls in until binaries stop it.

    Close passes carry energy outward. A core that loses energy shrinks and so speeds up, which
    makes it lose more. In the crush, three stars meet and leave two bound: a ring marks each such
    binary. Every later pass tightens it and heats the rest, and the collapse ends. The theory is
    for very many stars; with few, the time varies by tens of percent from seed to seed.
    $ t_{rh}=0.138\,\frac{N}{\ln 0.4N}\sqrt{\frac{r_h^3}{GM}}
    $ r_c\propto\Big(1-\frac t{15.7\,t_{rh}}\Big)^{0.53}
    - Double the count. How much later is the collapse?
    - Set a softening of 0.05. No tight binary can form.
    """
    rng = generator(setup.seed, setup.count)
    x, v, color = plummer_sphere(rng, setup.count)
    start = NBody(x, v, 1 / setup.count).measure()
    # Scaled so that this very sample is in balance, with the standard energy.
    x, v = x * -2 * start["potential"], v / (4 * start["kinetic"]) ** 0.5
    sim = NBody(x, v, 1 / setup.count, color=color)
    sim.view = View(
        center=(0, 0, 0),
        radius=2.4,
        speed=2.5,
        trail=0.7,
        display={"look": "glows", "trails": True},
        featured=("count", "seed", "softening", "integrator", "trails"),
    )
    return sim
