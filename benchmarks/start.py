"""How long a new process takes, against Python's own start with NumPy.

The wheel is the newest in dist/, which ``python3 dev.py wheel`` makes.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.first_start import MOVING, new_lab, until_it_moves
from benchmarks.timing import Ratio, race

ORBIT = "jostle.NBody([[0, 0], [1, 0]], velocity=[[0, 0], [0, 1]], mass=[1, 1e-3]).advance(10)"
SMALL = "nbody/figure-eight gas/maxwell drum/round heat/draw asteroids/field".split()
JOBS = {
    "The Pythagorean problem": "jostle.preset('nbody/pythagorean').advance(70)",
    "The solar system": "jostle.preset('nbody/solar-system').step(20000)",
    "A cluster": "jostle.preset('nbody/star-cluster', count=1500).advance(1)",
    "Galaxies": "jostle.preset('nbody/galaxies', device='cpu').step(10)",
    "Kirkwood's gaps": "jostle.preset('nbody/kirkwood').step(200)",
    "A heap": "jostle.preset('nbody/heap').step(2000)",
    "A gas": "jostle.preset('gas/maxwell').advance(50)",
}


def python(script: str, **env: str) -> str:
    return subprocess.check_output([sys.executable, "-c", script], env=os.environ | env, text=True)


def stepping(name: str) -> str:
    return f"jostle.preset({name!r}).step()"


@contextmanager
def wheel() -> Iterator[dict[str, str]]:
    """Settings under which Python finds it, and an empty cache."""
    newest = max((Path(__file__).parents[1] / "dist").glob("*.whl"), key=os.path.getmtime)
    with TemporaryDirectory() as home:
        pip = [sys.executable, *"-m pip install --quiet --no-deps --target".split(), home, newest]
        subprocess.run(pip, check=True, capture_output=True)
        yield {"PYTHONPATH": home, "JOSTLE_CACHE": f"{home}/cache"}


def over_numpy(scripts: dict[str, str], at_most: float, **env: str) -> Iterator[object]:
    scripts = {"numpy": "import numpy", **{k: f"import jostle; {v}" for k, v in scripts.items()}}
    seconds = race({name: partial(python, script, **env) for name, script in scripts.items()})
    yield f"import numpy takes {1e3 * (base := seconds.pop('numpy')):.0f} ms"
    for name, taken in seconds.items():
        yield Ratio(f"{name} over import numpy", taken / base, at_most=at_most)


def rows() -> Iterator[object]:
    command = "import sys; sys.argv[1:] = [{!r}]; import jostle.cli.app as app; app.main()"
    yield from over_numpy({f"jostle {k}": command.format(k) for k in ("list", "--help")}, 3)
    for script in (ORBIT, stepping("gas/maxwell"), stepping("nbody/star-cluster")):
        with TemporaryDirectory() as cache:
            began = time.perf_counter()
            python(f"import jostle; {script}", JOSTLE_CACHE=cache)
            yield f"With an empty cache, {script[:40]}: {time.perf_counter() - began:.1f} s"
    small = {name: stepping(name) for name in SMALL}
    yield "With a warm cache"
    yield from over_numpy(small, 8)
    with wheel() as env:
        yield "From the wheel"
        yield from over_numpy(small, 5, **env)
        waits = {}
        for name in MOVING:
            began = time.perf_counter()
            with new_lab(PYTHONPATH=env["PYTHONPATH"]) as (address, _):
                until_it_moves(address, name)
                waits[name] = time.perf_counter() - began
        order = sorted(waits, key=waits.__getitem__)
        shown = order[len(order) // 2], *order[-4:]
        yield "jostle lab to a moving frame, the median and the slowest:"
        yield ", ".join(f"{name} {waits[name]:.2f} s" for name in shown)
        for name, job in JOBS.items():
            script = f"import jostle, timeit; print(min(timeit.repeat(lambda: {job}, number=1)))"
            ours, its = float(python(script)), float(python(script, **env))
            yield Ratio(f"{name} ({its:.2f} s) over a checkout's speed", ours / its, at_least=0.95)
