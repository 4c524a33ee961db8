"""Whole n-body runs with other forces than gravity, against peers and against the plain run."""

import time
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
from scipy.integrate import solve_ivp

import jostle
from benchmarks.nbody import as_rebound
from benchmarks.runs import advanced, cluster
from benchmarks.timing import Ratio, race
from jostle import NBody


def balance(sim: NBody, start: NBody) -> float:
    return abs(sim.conserved().value / start.conserved().value - 1)


def tracers() -> Iterator[object]:
    rng = np.random.default_rng(0)
    a, e, tilt, angle = rng.uniform([2.1, 0, 0, 0], [3.3, 0.2, 15, 360], (2000, 4)).T
    starts = {
        "plain": jostle.preset("nbody/solar-system"),
        "with a date": jostle.preset("nbody/solar-system", date="2030-01-01"),
        "with a typed drag": jostle.preset("nbody/solar-system"),
    }
    starts["with a typed drag"].add_force("air", force=("-m*b*vx", "-m*b*vy", "-m*b*vz"), b=1e-5)
    for start in starts.values():
        start.add_orbit("Sun", a, e, tilt, mean_anomaly=angle, mass=0)
    seconds = race({k: lambda s=start: advanced(s, 100) for k, start in starts.items()}, 1)
    yield f"2,000 tracers in the solar system for a century: {seconds['plain']:.2f} s"
    for name in list(starts)[1:]:
        yield Ratio(f"{name}, over that", seconds[name] / seconds["plain"], at_most=3)


def galaxy() -> Iterator[object]:
    rng, count = np.random.default_rng(0), 10_000
    r, angle = rng.uniform(0.5, 3, count), rng.uniform(0, 2 * np.pi, count)
    out = np.stack([np.cos(angle), np.sin(angle), 0 * r], axis=1)
    x, v = r[:, None] * out + rng.normal(0, 0.05, (count, 3)), np.cross([0, 0, 1], out)
    start = NBody(x, v + rng.normal(0, 0.1, (count, 3)), mass=0)
    start.add_force("disc", potential="-m/sqrt(x^2 + y^2 + (0.5 + sqrt(z^2 + 0.01))^2)")
    start.add_force("halo", potential="m*0.32*log(1 + r^2)")

    def error(x: np.ndarray, v: np.ndarray) -> float:
        ends = (start.position, start.velocity), (x, v)
        before, after = (start.potential(x) + (v * v).sum(axis=1) / 2 for x, v in ends)
        return float(np.median(abs(after - before)))

    rivals = {"ours": lambda: advanced(start, 300)}
    if find_spec("agama"):
        import agama

        disc = {"type": "MiyamotoNagai", "mass": 1, "scaleRadius": 0.5, "scaleHeight": 0.1}
        field = agama.Potential(disc, {"type": "Logarithmic", "v0": 0.8, "scaleRadius": 1})
        given = {
            "potential": field,
            "time": 300,
            "trajsize": 1,
            "dtype": float,
            "verbose": False,
            "separateTime": True,
        }
        motion = np.hstack([start.position, start.velocity])
        rivals["agama"] = lambda: agama.orbit(ic=motion, method="dprkn8", accuracy=1e-8, **given)
    seconds, sim = race(rivals, 2), rivals["ours"]()
    yield "10,000 stars in a typed disc and halo, to t = 300"
    yield f"  jostle {seconds['ours']:.2f} s, median energy {error(sim.position, sim.velocity):.0e}"
    if "agama" in rivals:
        theirs = error(*np.hsplit(rivals["agama"]()[1][:, -1], 2))
        label = f"agama {seconds['agama']:.2f} s, {theirs:.0e}; speed over it"
        yield Ratio(label, seconds["agama"] / seconds["ours"], at_least=2)


def bottle() -> Iterator[object]:
    x, v = np.random.default_rng(0).normal(size=(2, 5000, 3))
    v[:, 2] *= 0.5
    field = {"B": ("-B0*x*z", "-B0*y*z", "B0*(1 + z**2)"), "B0": 10}
    start = NBody(0.1 * x, v / np.linalg.norm(v, axis=1)[:, None], charge=1, G=0, k_e=0, **field)
    seconds = race({"ours": lambda: advanced(start, 20)}, 1)["ours"]
    worst = abs(np.linalg.norm(advanced(start, 20).velocity, axis=1) - 1).max()
    yield f"5,000 ions in a magnetic bottle, to t = 20: {seconds:.2f} s, speeds to {worst:.0e}"


def _against_trace(start: NBody, years: float, step: float, **named: object) -> tuple[float, str]:
    def trace() -> float:
        peer = as_rebound(start)
        peer.integrator, peer.dt = "trace", step
        if start.radius.any():
            for particle, radius in zip(peer.particles, start.radius, strict=True):
                particle.r = radius
            peer.collision, peer.collision_resolve, peer.track_energy_offset = "direct", "merge", 1
        before = peer.energy()
        peer.integrate(years, exact_finish_time=0)
        return abs(peer.energy() / before - 1)

    seconds = race({"ours": lambda: advanced(start, years, **named), "peer": trace}, 2)
    sim = advanced(start, years, **named)
    words = f"{seconds['ours']:.2f} s, {balance(sim, start):.0e}, {len(sim.mass)} left; "
    return seconds["peer"] / seconds["ours"], f"{words}TRACE {trace():.0e}"


def planets() -> Iterator[object]:
    yield "200 merging planetesimals for 10 years: speed over TRACE's, at a step of 5 days"
    for seed in range(3):
        rng, start = np.random.default_rng(seed), NBody([[0, 0, 0]], units="astronomical")
        a, e, tilt = rng.uniform([0.7, 0, 0], [1.3, 0.03, 0.5], (200, 3)).T
        angles = rng.uniform(0, 360, (3, 200))
        start.add_orbit(0, a, e, tilt, *angles[:2], mean_anomaly=angles[2], mass=1e-7, radius=3e-4)
        start.set(on_contact="merge")
        ratio, words = _against_trace(start, 10, 5 / 365.25)
        yield Ratio(words, ratio, at_least=3)
    yield "Ten planets of 5 Jupiters for 1,000 years, wisdom-holman: speed over TRACE's"
    for seed in range(3):
        rng, start = np.random.default_rng(seed), NBody([[0, 0, 0]], units="astronomical")
        angles = rng.uniform(0, 360, 10)
        start.add_orbit(
            0, 1.3 ** np.arange(10), 0.02, 1, angles, mean_anomaly=3 * angles, mass=0.00477
        )
        ratio, words = _against_trace(start, 1000, 0.05, integrator="wisdom-holman", dt=0.05)
        yield Ratio(words, ratio, at_least=1)


def merging_stars() -> Iterator[object]:
    plain = cluster(20_000, 11)
    (solid := plain.copy()).radius = 1e-4
    solid.set(on_contact="merge")
    seconds = race(
        {"plain": lambda: advanced(plain, 0.25), "solid": lambda: advanced(solid, 0.25)}, 1
    )
    sim = advanced(solid, 0.25)
    yield f"20,000 stars to t = 0.25: {seconds['plain']:.2f} s"
    merged = len(plain.mass) - len(sim.mass)
    label = f"at radius 1e-4, {merged} merge, {balance(sim, solid):.0e}; over that"
    yield Ratio(label, seconds["solid"] / seconds["plain"], at_most=3)


def cold_cluster() -> Iterator[object]:
    start = cluster(100_000, 11, softening=0.01)
    start.velocity = 0.8 * start.velocity
    began, sim = time.perf_counter(), advanced(start, 1)
    seconds = time.perf_counter() - began
    yield f"100,000 stars at 0.8 of their speeds: {seconds:.1f} s, energy {balance(sim, start):.0e}"


def sheet() -> Iterator[object]:
    sites = np.indices((100, 100)).reshape(2, -1).T.astype(float)
    index, amplitude = np.arange(10_000).reshape(100, 100), 0.01
    x = sites + amplitude * np.random.default_rng(0).normal(size=sites.shape)
    start = NBody(x, G=0, fixed=(sites % 99 == 0).any(axis=1))
    start.spring(index[:-1].ravel(), index[1:].ravel(), 1, length=1)
    start.spring(index[:, :-1].ravel(), index[:, 1:].ravel(), 1, length=1)
    seconds = race(
        {"auto": lambda: advanced(start, 50), "dt": lambda: advanced(start, 50, dt=0.25)}, 3
    )
    error = abs(
        advanced(start, 50).position - advanced(start, 50, integrator="radau").position
    ).max()
    yield f"A sheet of 10,000 masses to t = 50: {seconds['auto']:.2f} s"
    label = f"to {error / amplitude:.0e} of the amplitude; over the leapfrog at 0.25"
    yield Ratio(label, seconds["auto"] / seconds["dt"], at_most=10)


def droplet() -> Iterator[object]:
    mass, drag = 4.19e-12, 3.4e-9

    def made() -> NBody:
        return NBody([[0, 0]], mass=mass, g=(0, -9.8), drag=drag, units="si")

    def ours(sim: NBody) -> float:
        sim.advance(60)
        return sim.position[0, 1]

    def lsoda() -> float:
        def slope(_: float, y: np.ndarray) -> list[float]:
            return [y[1], -9.8 - drag / mass * y[1]]

        return solve_ivp(slope, (0, 60), [0, 0], "LSODA", rtol=1e-10, atol=1e-14).y[0, -1]

    unused = [made() for _ in range(10)]
    seconds = race(
        {"run": lambda: ours(unused.pop()), "both": lambda: ours(made()), "LSODA": lsoda}
    )
    exact = -9.8 * mass / drag * (60 - mass / drag)
    error = abs(ours(made()) / exact - 1)
    yield f"A 10 µm droplet for a minute: {1e3 * seconds['run']:.1f} ms, {error:.0e}"
    label = f"LSODA {abs(lsoda() / exact - 1):.0e}; speed over it"
    yield Ratio(label, seconds["LSODA"] / seconds["run"], at_least=1)
    yield Ratio("with making the simulation", seconds["LSODA"] / seconds["both"])


def rows() -> Iterator[object]:
    for part in (tracers, galaxy, bottle, planets, merging_stars, cold_cluster, sheet, droplet):
        yield from part()
