"""A Plummer sphere, in the units where G = M = 1 and E = −1/4."""

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator
from jostle.sims.nbody.setup.arrangements import PLUMMER_SCALE, plummer_sphere
from jostle.view.charts import Plot, TimeChart, Trace, curve
from jostle.view.premises import Premises
from jostle.view.presets import RandomSetup, preset


class ClusterSetup(RandomSetup):
    count: int = START(1000, "Stars", log(100, 100_000), ge=2)
    """How many stars share the cluster's mass."""
    warmth: float = START(1.0, "Starting speeds", Slider(0, 1.5), ge=0)
    """As a share of those that hold the cluster steady."""


def _profile(sim: NBody) -> list[Plot]:
    distance = np.linalg.norm(sim.position - np.median(sim.position, axis=0), axis=1)
    r = np.linspace(0, 3, 61)
    within = np.append(0, np.cumsum(np.histogram(distance, r, weights=sim.mass)[0]))
    plummer = r**3 / (r**2 + PLUMMER_SCALE**2) ** 1.5
    curves = [
        curve("measured", r, within, "line"),
        curve("Plummer", r, plummer, "theory"),
    ]
    return [Plot("Mass within a radius", "Radius ({length})", "Mass ({mass})", curves)]


def _virial(sim: NBody) -> dict[str, float]:
    now = sim.measure()
    ratio = {"virial": -2 * now["kinetic"] / now["potential"]} if now["potential"] else {}
    return ratio | {"steady_virial": 1.0}


def _unless_steady(sim: NBody) -> str:
    steady = abs(sim.setup.warmth - 1) < 0.05
    if steady and sim.time > 0.75 * len(sim.mass) / np.log(len(sim.mass) + 2):
        return "Encounters between its stars have had time to reshape it."
    return "" if steady else "Plummer's model is for starting speeds of 1."


def _unless_bound(sim: NBody) -> str:
    # K and −U begin as warmth² / 4 and G / 2.
    bound = sim.setup.warmth**2 < 1.3 * sim.parameters.G
    return "" if bound else "A swarm that sheds so many stars is never steady."


@preset(
    "nbody/star-cluster",
    plots=_profile,
    probes=_virial,
    applies=lambda sim: len(sim.mass) > 0,
    premises={
        "Mass within a radius": Premises(unless=_unless_steady),
        "Virial ratio": Premises(at_start="G", unless=_unless_bound),
    },
    charts=(
        TimeChart(
            "Virial ratio",
            "2K / −U",
            [Trace("virial", "measured"), Trace("steady_virial", "steady", True)],
            from_zero=True,
        ),
    ),
)
def experiment(setup: ClusterSetup) -> NBody:
    r"""A star cluster
    Every star moves, and yet the swarm keeps its shape.

    The stars are drawn from Plummer's model of a globular cluster, in which their motion just
    balances their gravity. In any such steady swarm the kinetic energy is half the size of the
    potential energy: the virial theorem, by which astronomers weigh clusters.
    $ M(r)=\frac{M r^3}{(r^2+a^2)^{3/2}}
    $ 2K=-U
    - Start with no speed. It collapses, rebounds, and finds the virial balance again.
    - Halve G. Then 2K = −2U, and the cluster is no longer bound.
    """
    x, v, color = plummer_sphere(generator(setup.seed, setup.count), setup.count, setup.warmth)
    sim = NBody(
        x,
        v,
        1 / setup.count,
        color=color,
        softening=0.01,
        step_angle=0.04,
        device="auto",
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.9,
        speed=0.4,
        trail=0.8,
        display={"look": "glows", "trails": False},
        featured=("count", "warmth", "G", "color_by", "trails"),
    )
    return sim
