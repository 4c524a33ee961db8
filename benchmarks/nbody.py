"""The direct sum against pytreegrav and REBOUND, and Gauss–Radau against IAS15."""

from collections.abc import Iterator
from importlib import metadata

import numpy as np
import pytreegrav
import rebound

import jostle
from benchmarks.timing import Ratio, race

COUNT = 8192


def as_rebound(sim: jostle.NBody) -> rebound.Simulation:
    peer = rebound.Simulation()
    peer.G = sim.parameters.G
    for mass, x, v in zip(sim.mass, sim.position, sim.velocity, strict=True):
        motion = {**dict(zip("xyz", x, strict=False))}
        peer.add(m=mass, **motion, **{f"v{k}": part for k, part in zip("xyz", v, strict=False)})
    if not sim.mass.all():  # Its tracers come last.
        peer.N_active = int(np.count_nonzero(sim.mass))
    return peer


def direct_sum() -> Iterator[object]:
    cluster = jostle.preset("nbody/star-cluster", count=COUNT)
    x, mass = np.array(cluster.position), np.array(cluster.mass)
    double = jostle.NBody(x, mass=mass, method="direct")
    single = jostle.NBody(x, mass=mass, method="direct", precision="single")
    charged = jostle.NBody(x, mass=mass, charge=np.resize([1, -1], COUNT) / COUNT, method="direct")
    peer = as_rebound(double)
    peer.integrator, peer.dt = "leapfrog", 1e-12  # One step is one sum, and little else.

    def brute_force() -> np.ndarray:
        return pytreegrav.Accel(x, mass, method="bruteforce", parallel=True)

    seconds = race(
        {
            "jostle, double": double.accelerations,
            "jostle, single": single.accelerations,
            "jostle, with Coulomb": charged.accelerations,
            "pytreegrav": brute_force,
            "REBOUND": lambda: peer.steps(1),
        }
    )
    yield f"Accelerations of {COUNT:,} bodies, counted as N² pairs"
    for name, time in seconds.items():
        yield f"  {name:24}{1e3 * time:8.1f} ms {COUNT**2 / time / 1e9:7.2f} billion pairs/s"
    truth = brute_force()
    for name, sim in (("double", double), ("single", single)):
        error = np.linalg.norm(sim.accelerations() - truth, axis=1) / np.linalg.norm(truth, axis=1)
        yield f"  rms difference from pytreegrav, {name}: {np.sqrt(np.mean(error**2)):.0e}"
    ours = seconds["jostle, double"]
    yield Ratio("speed over pytreegrav's, double", seconds["pytreegrav"] / ours, at_least=2)
    yield Ratio("speed over REBOUND's, double", seconds["REBOUND"] / ours, at_least=5)
    gain = seconds["pytreegrav"] / seconds["jostle, single"]
    yield Ratio("speed over pytreegrav's, single", gain, at_least=4)
    cost = seconds["jostle, with Coulomb"] / ours
    yield Ratio("time with Coulomb over gravity's alone", cost, at_most=1.5)


def pythagorean() -> Iterator[object]:
    start = jostle.preset("nbody/pythagorean")
    peer_start, energy = as_rebound(start), start.measure()["energy"]

    def ours() -> float:
        sim = start.copy()
        sim.advance(70)
        return sim.measure()["energy"]

    def ias15() -> float:
        peer = peer_start.copy()
        peer.integrate(70)
        return peer.energy()

    rivals = {"jostle": ours, "REBOUND's IAS15": ias15}
    seconds = race(rivals)
    yield "The Pythagorean problem to t = 70"
    for name, run in rivals.items():
        error = abs(run() / energy - 1)
        yield f"  {name:24}{1e3 * seconds[name]:8.1f} ms   energy error {error:.0e}"
    yield Ratio("time over IAS15's", seconds["jostle"] / seconds["REBOUND's IAS15"], at_most=1.5)


def short_range() -> Iterator[object]:
    def gas(count: int, **properties: float) -> jostle.NBody:
        rng, side = np.random.default_rng(0), round(count ** (1 / 3))
        x = 0.7 * np.indices((side,) * 3).reshape(3, -1).T
        return jostle.NBody(x, rng.normal(size=x.shape), G=0, dt=0.02, **properties)

    yield "One step with short-range forces alone"
    for label, properties in (("nuclear", {"nuclear_charge": 1}), ("collisions", {"radius": 0.25})):
        small, large = gas(8000, **properties), gas(64_000, **properties)
        seconds = race({"small": small.step, "large": large.step})
        times = (
            f"{1e3 * seconds['small']:.1f} ms for 8,000, {1e3 * seconds['large']:.1f} for 64,000"
        )
        yield Ratio(f"{label}: {times}", seconds["large"] / seconds["small"])


def rows() -> Iterator[object]:
    yield ", ".join(f"{name} {metadata.version(name)}" for name in ("pytreegrav", "rebound"))
    yield from direct_sum()
    yield from pythagorean()
    yield from short_range()
