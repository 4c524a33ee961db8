"""What each feature costs in each kind of n-body scene, in time and in accuracy.

The time is over that of the plain scene. In a planetary system the error is the moon's, against the
same system without its belt, over its distance. In a cluster it is that of energy + dissipated.
"""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.runs import advanced, cluster
from benchmarks.timing import Ratio
from jostle import NBody

CORE, FAR = 4, 500


def belt(count: int, mass: float) -> NBody:
    rng, sim = np.random.default_rng(count), NBody([[0, 0, 0]], units="astronomical")
    sim.add_orbit(0, [6, 1.3], [0.04, 0.03], mean_anomaly=[20, 200], mass=[8e-4, 5e-6])
    sim.add_orbit(2, 3e-3, 0.05, 20, mass=5e-8)
    a, e, tilt, *angles = rng.uniform([2, 0, 0, 0, 0, 0], [3.5, 0.15, 12, *[360] * 3], (count, 6)).T
    sim.add_orbit(0, a, e, tilt, *angles[:2], mean_anomaly=angles[2], mass=mass)
    return sim


SCENES: dict[str, tuple[Callable[[], NBody], float]] = {
    "4,000 tracers": (lambda: belt(4000, 0), 8),
    "500 asteroids": (lambda: belt(500, 1e-17), 4),
    "8,000 asteroids": (lambda: belt(8000, 1e-17), 1),
    "1,200 stars": (lambda: cluster(1200, 3), 1),
    "15,000 softened stars": (lambda: cluster(15_000, 3, softening=0.01), 1),
}


def _outliers(sim: NBody, **properties: float) -> np.ndarray:
    return sim.add(
        [[FAR, 0, 0], [FAR, 1, 0.05]], [[0, 0.5, 0], [0, -0.5, 0]], mass=1e-17, **properties
    )


def _merging(sim: NBody) -> None:
    sim.edit(np.flatnonzero(sim.mass), radius=2e-5)
    sim.set(on_contact="merge")


def _magnetised(sim: NBody) -> None:
    sim.set(k_e=0, B=(0, 1e-3, 0))
    sim.charge = sim.mass


def _skin(sim: NBody) -> None:
    sim.add_force("skin", pair="D*m1*m2*(1 - r/0.01)^4", cutoff=0.01, D=1e-3 / sim.mass.max())


FEATURES: dict[str, Callable[[NBody], object]] = {
    "relativity": lambda sim: sim.set(relativity=True, c=3e4),
    "a thrust": lambda sim: sim.add_force("push", force=("m*1e-4", "0", "0"), on=2),
    "typed drag": lambda sim: sim.add_force("air", force=("-m*b*vx", "-m*b*vy", "0"), b=1e-4),
    "a tide": lambda sim: sim.add_force("tide", potential="m*1e-4*(z^2 - x^2)*cos(t)"),
    "a typed pair force": _skin,
    "a magnetic field": _magnetised,
    "mergers": _merging,
    "walls": lambda sim: sim.set(boundary="box", boundary_size=3 * FAR),
    "a far spring": lambda sim: sim.spring(*_outliers(sim), 1e-17),
    "a far rod": lambda sim: sim.rod(*_outliers(sim)),
    "a far bounce": lambda sim: _outliers(sim, radius=0.2),
    "far nucleons": lambda sim: _outliers(sim, nuclear_charge=1e-9),
}


def _run(start: NBody, duration: float) -> tuple[float, NBody]:
    advanced(start, duration / 10)
    least = math.inf
    for _ in range(2):
        began, sim = time.perf_counter(), advanced(start, duration)
        least = min(least, time.perf_counter() - began)
    return least, sim


def rows() -> Iterator[object]:
    for scene, (make, duration) in SCENES.items():
        yield f"{scene}, to t = {duration}: {(plain := _run(make(), duration)[0]):.2f} s"
        for feature, add in FEATURES.items():
            core = (start := make()).subset(range(CORE))
            add(start)
            seconds, sim = _run(start, duration)
            if "stars" in scene:
                error = abs(sim.conserved().value / start.conserved().value - 1)
            else:
                add(core)
                got, want = (s.position[3] - s.position[2] for s in (sim, advanced(core, duration)))
                error = np.linalg.norm(got - want) / np.linalg.norm(want)
            most = 10 if feature == "relativity" else 3
            yield Ratio(f"with {feature}, error {error:.0e}", seconds / plain, at_most=most)
