"""Whole n-body runs: against REBOUND, and in sums of the same bodies' accelerations."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
import rebound

import jostle
from benchmarks.nbody import as_rebound
from benchmarks.timing import Ratio, race
from jostle.sims.nbody.setup.arrangements import directions

SIX_DAYS = 6 / 365.25
FIRST_STEPS = """
import time, jostle
for _ in range(2):
    sim = jostle.preset("nbody/star-cluster", count=8192, method="direct", device="cpu", dt=1e-3)
    sim.step()
    began = time.perf_counter()
    sim.step(10)
    print((time.perf_counter() - began) / 10)
"""


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def advanced(start: jostle.NBody, duration: float, **parameters: object) -> jostle.NBody:
    sim = start.copy()
    sim.set(**parameters)
    sim.advance(duration)
    _ = sim.position  # Some methods work it out only when it is read.
    return sim


def energy_error(sim: jostle.NBody, start: jostle.NBody) -> float:
    return abs(sim.measure()["energy"] / start.measure()["energy"] - 1)


def whfast(start: rebound.Simulation, years: float) -> rebound.Simulation:
    peer = start.copy()
    peer.integrator, peer.dt = "whfast", SIX_DAYS
    peer.integrator.safe_mode, peer.integrator.corrector = 0, 11
    peer.integrate(years, exact_finish_time=0)
    return peer


def planets() -> Iterator[object]:
    start = jostle.preset("nbody/solar-system")
    peer, settings = as_rebound(start), {"integrator": "wisdom-holman", "dt": SIX_DAYS}
    rivals = {"ours": lambda: advanced(start, 1e4, **settings), "peer": lambda: whfast(peer, 1e4)}
    seconds = race(rivals, 5)
    ours, theirs = energy_error(rivals["ours"](), start), rivals["peer"]().energy() / peer.energy()
    yield "Eight planets for 10,000 years, at 6 days"
    yield f"  jostle {seconds['ours']:.2f} s, energy {ours:.0e}"
    yield f"  WHFast {seconds['peer']:.2f} s, energy {abs(theirs - 1):.0e}"
    yield Ratio("speed over WHFast's", seconds["peer"] / seconds["ours"], at_least=2)


def asteroids() -> Iterator[object]:
    start, rng, count = jostle.preset("nbody/solar-system"), np.random.default_rng(0), 20_000
    r, angle = rng.uniform(2.1, 3.3, count), rng.uniform(0, 2 * np.pi, count)
    out = np.stack([np.cos(angle), np.sin(angle), 0 * r], axis=1)
    v = np.cross([0, 0, 1], out) + rng.normal(0, [0.05, 0.05, 0.1], (count, 3))
    start.add(r[:, None] * out, 2 * np.pi / np.sqrt(r)[:, None] * v, mass=0)
    exact = as_rebound(start.subset(np.arange(209)))
    exact.integrate(100)
    truth, peer = np.array([p.xyz for p in exact.particles])[9:], as_rebound(start)
    theirs = timed(lambda: whfast(peer, 100))
    yield f"With {count:,} massless asteroids, for 100 years: WHFast {theirs:.1f} s"
    named = {"integrator": "wisdom-holman", "dt": SIX_DAYS}
    for label, settings, target in (("wisdom-holman", named, 5), ("auto", {}, 2)):
        advanced(start, 1, **settings)
        began, sim = time.perf_counter(), advanced(start, 100, **settings)
        ours = time.perf_counter() - began
        miss = np.median(np.linalg.norm(sim.position[9:209] - truth, axis=1))
        yield f"  {label} {ours:.1f} s; the median of 200 is {miss:.0e} AU from IAS15's"
        yield Ratio("speed over WHFast's", theirs / ours, at_least=target)


def cluster(count: int, seed: int, binaries: int = 0, softening: float = 0) -> jostle.NBody:
    start = jostle.preset("nbody/star-cluster", count=count, seed=seed)
    rng = np.random.default_rng(0)
    x, v, mass = (np.array(a) for a in (start.position, start.velocity, start.mass))
    d = directions(rng, binaries)
    u = np.cross(d, directions(rng, binaries))
    d, u = 1e-4 / 2 * d, u / np.linalg.norm(u, axis=1)[:, None] / np.sqrt(4e-4 * count)
    x, v = np.vstack([x, x[:binaries] - d]), np.vstack([v, v[:binaries] - u])
    x[:binaries], v[:binaries] = x[:binaries] + d, v[:binaries] + u
    mass[:binaries] /= 2
    return jostle.NBody(x, v, np.append(mass, mass[:binaries]), softening=softening)


def clusters() -> Iterator[object]:
    advanced(cluster(1024, 0, 50), 0.2)
    advanced(cluster(5000, 0), 0.05)
    for count, softening, target in ((2048, 0, 600), (100_000, 0.01, 100)):
        yield f"{count:,} stars, softening {softening}, for one unit of time"
        for seed in (11, 12, 13):
            start = cluster(count, seed, softening=softening)
            one = race({"sum": start.accelerations}, 5)["sum"]
            began, sim = time.perf_counter(), advanced(start, 1)
            ours = time.perf_counter() - began
            label = f"{ours:.2f} s, energy {energy_error(sim, start):.0e}; time over a sum's"
            yield Ratio(label, ours / one, at_most=target)
    yield "1,024 stars, 50 of them split into binaries 1e-4 wide"
    for seed in (11, 12, 13):
        single, split = cluster(1024, seed), cluster(1024, seed, 50)
        rivals = {
            "single": lambda s=single: advanced(s, 1),
            "split": lambda s=split: advanced(s, 1),
        }
        seconds = race(rivals, 2)
        label = f"{seconds['split']:.2f} s; time over that without"
        yield Ratio(label, seconds["split"] / seconds["single"], at_most=3)
    yield "200 stars through core collapse, to t = 150"
    for seed in (11, 12, 13):
        start = cluster(200, seed)
        began, sim = time.perf_counter(), advanced(start, 150)
        yield f"  {time.perf_counter() - began:.0f} s, energy {energy_error(sim, start):.0e}"


def short_advances() -> Iterator[object]:
    start, count = jostle.preset("nbody/figure-eight"), 10_000
    peer_start = as_rebound(start)

    def loop() -> None:
        sim = start.copy()
        for _ in range(count):
            sim.advance(0.01)
            _ = sim.position

    def peer_loop() -> None:
        peer, x = peer_start.copy(), np.empty((3, 3))
        for k in range(1, count + 1):
            peer.integrate(0.01 * k)
            peer.serialize_particle_data(xyz=x)

    def record() -> None:
        start.copy().record(0.01 * count, 0.01, ["position"])

    seconds = race({"loop": loop, "record": record, "peer": peer_loop}, 5)
    yield f"{count:,} advances of three bodies: REBOUND's loop {seconds['peer']:.2f} s"
    for name in ("loop", "record"):
        label = f"{name} {seconds[name]:.2f} s; time over REBOUND's"
        yield Ratio(label, seconds[name] / seconds["peer"], at_most=1)


def edges() -> Iterator[object]:
    fresh = subprocess.run([sys.executable, "-c", FIRST_STEPS], capture_output=True, check=True)
    first, second = map(float, fresh.stdout.split())
    yield Ratio(
        f"a step of 8,192 in a new process, {1e3 * first:.0f} ms; over a second run's",
        first / second,
    )

    x = np.indices((90, 90)).reshape(2, -1).T
    crowd = jostle.NBody(x, np.random.default_rng(0).normal(size=x.shape), radius=0.2, G=0)
    seconds = race(
        {k: lambda k=k: advanced(crowd, 1, on_contact=k) for k in ("merge", "bounce")}, 3
    )
    yield Ratio(
        f"8,100 merging, {seconds['merge']:.2f} s; over bouncing",
        seconds["merge"] / seconds["bounce"],
    )

    belts = {count: jostle.NBody([[0, 0]]) for count in (10_000, 100_000)}
    rows = {n: belt.generate(n, "disc", [3, 0], mass=3e-7) for n, belt in belts.items()}
    seconds = race({str(n): lambda n=n: belts[n].orbit(rows[n]) for n in belts}, 3)
    yield Ratio(
        f"orbit() of 100,000, {seconds['100000']:.2f} s; over 10,000",
        seconds["100000"] / seconds["10000"],
    )

    x, v = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 6000, 3))
    rule = {"contact_distance": 0.5, "contact_force": True, "nuclear_range": 100, "dt": 1e-6}
    crowd = jostle.NBody(x, v, charge=1, nuclear_charge=1, **rule)
    seconds = race({"step": crowd.step, "sum": jostle.NBody(x, method="direct").accelerations}, 3)
    label = f"a step of 6,000 in particle.js's contact, {seconds['step']:.2f} s; over a sum"
    yield Ratio(label, seconds["step"] / seconds["sum"])


def rows() -> Iterator[object]:
    for part in (planets, asteroids, clusters, short_advances, edges):
        yield from part()
