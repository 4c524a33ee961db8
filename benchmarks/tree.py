"""The tree against pytreegrav's, on a Plummer sphere, from the build to the forces."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pytreegrav

import jostle
from benchmarks.timing import Ratio, race

# The peak of a fresh process, over what it held once the kernels were loaded.
MEMORY = """
import resource, sys, psutil, jostle
from benchmarks.tree import plummer
def run(count):
    sim = jostle.NBody(plummer(count), mass=1 / count, softening=1e-3, dt=1.2e-4)
    sim.{work}
run(20_000)
before = psutil.Process().memory_info().rss
run(1_000_000)
unit = 1 if sys.platform == "darwin" else 1024
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit - before) / 1e6)
"""


def plummer(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True) * np.sqrt(rng.random((count, 1)) ** (-2 / 3) - 1)
    return x


def against_pytreegrav(count: int) -> Iterator[object]:
    x, mass = plummer(count), np.full(count, 1 / count)
    sim, rows = jostle.NBody(x, mass=mass, method="tree"), slice(None, None, count // 5000)
    exact = pytreegrav.AccelTarget(x[rows], x, mass, method="bruteforce", parallel=True)
    size = np.linalg.norm(exact, axis=1)

    def error(found: np.ndarray) -> float:
        relative = np.linalg.norm(found[rows] - exact, axis=1) / np.maximum(
            size, np.median(size) / 100
        )
        return float(np.sqrt(np.mean(relative**2)))

    def peer(theta: float) -> np.ndarray:
        return pytreegrav.Accel(x, mass, method="tree", parallel=True, theta=theta)

    def theta_for(wanted: float) -> float:
        """Its error goes about as θ^2.7. Its quadrupoles are no faster at these errors."""
        theta = 0.6
        for _ in range(2):
            theta *= (wanted / error(peer(theta))) ** (1 / 2.7)
        return theta

    thetas = {
        "at the same error": theta_for(error(sim.accelerations())),
        "at 1e-3": theta_for(1e-3),
    }
    rivals = {"jostle": sim.accelerations}
    rivals |= {f"pytreegrav {name}": partial(peer, theta) for name, theta in thetas.items()}
    seconds = race(rivals, rounds=2 if count > 100_000 else 5)
    yield f"{count:,} bodies; θ = {' and '.join(f'{theta:.2f}' for theta in thetas.values())}"
    for name, work in rivals.items():
        yield f"  {name:32}{seconds[name]:8.3f} s   rms error {error(work()):.1e}"
    for name in list(rivals)[1:]:
        yield Ratio(f"speed over {name}", seconds[name] / seconds["jostle"], at_least=4)


def growth() -> Iterator[object]:
    for work in ("accelerations()", "advance(3e-4)"):
        script = [sys.executable, "-c", MEMORY.format(work=work)]
        size = float(subprocess.run(script, check=True, capture_output=True).stdout)
        yield Ratio(f"{size:.0f} bytes a body in {work}, over 500", size / 500, at_most=1)
    sims = {name: jostle.NBody(plummer(n)) for name, n in (("small", 10**5), ("large", 10**6))}
    seconds = race({name: sim.accelerations for name, sim in sims.items()}, rounds=5)
    yield Ratio("time for 1,000,000 over 100,000", seconds["large"] / seconds["small"], at_most=12)


def rows() -> Iterator[object]:
    # First, since a child process inherits its parent's peak.
    yield from growth()
    for count in (100_000, 1_000_000):
        yield from against_pytreegrav(count)
