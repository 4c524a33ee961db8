"""The starts of the n-body runs that 0.2.0 saved, one for each kind of history that it kept."""

import numpy as np
from skies import belt, cluster, with_moon
from support import ROOT

import jostle
from jostle import NBody


def _tracers(**parameters):
    sim = with_moon(0, **parameters)
    sim.add(*belt(20), mass=0)
    return sim


def _typed():
    sim = NBody([[0, 0], [1, 0], [3, 1]], [[0, 0], [0, 1], [-0.2, 0]], name=["", "", "ship"])
    sim.add_force("thrust", force=("T*vx/speed", "T*vy/speed"), on="ship", T=0.1)
    sim.add_force("trap", potential="k*r^2/2", k=0.3)
    sim.add_force("morse", pair="(1 - exp(1 - r))^2", cutoff=3)
    sim.set(B="B0*(1 + x^2)", B0=0.5, relativity=True, c=100)
    sim.charge = [0, 0.5, 0]
    return sim


def _linked():
    sim = NBody([[0, 0], [1, 0], [2, 0]], fixed=[True, False, False], G=0, g=(0, -9.8))
    sim.rod(0, 1)
    sim.spring(1, 2, 50, damping=0.1)
    return sim


def _gas():
    x = np.indices((11, 11)).reshape(2, -1).T - 5.0
    return NBody(x, np.sin(x[:, ::-1] + x), 1e-3, radius=0.3, drag=1e-4, softening=0.2)


# Each with the prefix of its history, and how near a new run of today it must end.
RUNS = {
    "hermite": (lambda: cluster(110, 3, 1e-3), "hermite.", 1e-5),
    "blocks": (lambda: cluster(150, softening=0.1, method="tree"), "blocks.", 1e-3),
    "adaptive": (_gas, "leapfrog.", 1e-3),
    "tracers": (_tracers, "tracers.", 1e-9),
    "map": (lambda: _tracers(integrator="wisdom-holman", dt=0.004), "wisdom_holman.", 1e-5),
    "rk4": (lambda: NBody(np.eye(3), softening=0.3, integrator="rk4"), "runge_kutta.", 1e-9),
    "typed": (_typed, "radau.", 1e-9),
    "links": (_linked, "radau.", 1e-9),
    "lesson": (
        lambda: jostle.load(ROOT / "tests/stored/lesson-0.2.0.toml"),
        "radau.",
        1e-9,
    ),
}
