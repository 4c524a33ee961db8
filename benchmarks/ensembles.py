"""Ensembles, against heyoka's batch mode and a pool of REBOUND's IAS15, on the same cores.

An error is the median, over the members, of the largest error in a position. The truth is heyoka's
in extended precision. Each peer's time is read off its curve of time against error, at jostle's
error. Neither heyoka's compiling nor the pool's start counts.
"""

import copy
import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import Any

import heyoka as hy
import numpy as np
import rebound

import jostle
from benchmarks.timing import Ratio, race
from jostle.session.commands import Connect
from jostle.session.session import Opening, Session

CORES, CHECKED = len(os.sched_getaffinity(0)), 48
Run = Callable[[], Any]


def _in_batches(system: Any, starts: Any, until: float, tol: float, lanes: int) -> Run:
    first = hy.taylor_adaptive_batch(system, starts[:lanes].T.copy(), tol=tol)
    steppers = [copy.deepcopy(first) for _ in range(CORES)]

    def run() -> Any:
        ends = np.empty_like(starts)

        def share(core: int) -> None:
            for k in range(core * lanes, len(starts), CORES * lanes):
                (own := steppers[core]).set_time(0.0)
                own.state[:] = starts[k : k + lanes].T
                own.propagate_until(until)
                ends[k : k + lanes] = own.state.T

        with ThreadPoolExecutor(CORES) as threads:
            list(threads.map(share, range(CORES)))
        return ends

    return run


def _exactly(system: Any, starts: Any, until: float) -> Any:
    kind, ends = np.longdouble, []
    stepper = hy.taylor_adaptive(
        system, starts[0].astype(kind), fp_type=kind, tol=kind(1e-19), compact_mode=True
    )
    for start in starts[:CHECKED]:
        stepper.time, stepper.state[:] = kind(0), start
        stepper.propagate_until(kind(until))
        ends.append(stepper.state.astype(float))
    return np.array(ends)


def _error(places: Any, truth: Any) -> float:
    return float(np.median(abs(places[:CHECKED] - truth).max(axis=(1, 2))))


def _ours(sim: Any, until: float, **varied: Any) -> dict[str, Run]:
    def run(**more: Any) -> Any:
        return jostle.ensemble(sim, until, **varied, **more).position.values

    return {"default": run} | {f"{a:g}": partial(run, accuracy=a) for a in (1e-10, 1e-15)}


def _compared(
    ours: dict[str, Run], theirs: dict[str, Run], places: Any, truth: Any, least: float
) -> Iterator[object]:
    times = race({**ours, **theirs}, 3)
    errors = {name: _error(places(run()), truth) for name, run in theirs.items()}
    for name in theirs:
        yield f"  {name}: {times[name]:.3f} s, error {errors[name]:.1e}"
    curve = np.log(sorted((errors[name], times[name]) for name in theirs)).T
    for name, run in ours.items():
        error = _error(run(), truth)
        peer = np.exp(np.interp(np.log(error), curve[0], np.minimum.accumulate(curve[1])))
        label = f"accuracy {name}: {times[name]:.3f} s, error {error:.1e}"
        yield Ratio(label, peer / times[name], at_least=least)


def _against_heyoka(
    ours: dict[str, Run], system: Any, starts: Any, until: float, places: Any, least: float
) -> Iterator[object]:
    each = partial(_in_batches, system, starts, until)
    times = race({str(lanes): each(1e-12, lanes) for lanes in (2, 4, 8, 16)}, 2)
    lanes = int(min(times, key=times.__getitem__))
    theirs = {
        f"heyoka, {lanes} lanes, at {tol:g}": each(tol, lanes)
        for tol in (2.2e-16, 1e-14, 1e-12, 1e-10, 1e-8)
    }
    yield from _compared(ours, theirs, places, places(_exactly(system, starts, until)), least)


def _planets(tilt: float) -> Iterator[object]:
    rng, sim = np.random.default_rng(1), jostle.NBody([[0, 0, 0]])
    sim.add_orbit(0, 1, 0.05, mass=1e-3)
    sim.add_orbit(
        0, rng.uniform(1.7, 2.5, 1024), rng.uniform(0, 0.15, 1024), tilt, 0, 40, 100, mass=1e-3
    )
    rows = np.column_stack([np.zeros(1024, int), np.ones(1024, int), np.arange(2, 1026)])
    x, v, until = sim.position[rows], sim.velocity[rows], 200 * np.pi
    yield f"1,024 systems of two planets, {tilt}° apart, for 100 orbits"
    system, starts = hy.model.nbody(3, masses=[1, 1e-3, 1e-3]), np.dstack([x, v]).reshape(1024, -1)
    ours = _ours(sim.subset([0, 1, 2]), until, position=x, velocity=v)
    yield from _against_heyoka(
        ours, system, starts, until, lambda s: s.reshape(-1, 3, 6)[..., :3], 2
    )


def _pendulums() -> Iterator[object]:
    def places(state: Any) -> Any:
        rods = np.stack([np.sin(state[:, :2]), -np.cos(state[:, :2])], axis=-1)
        return np.pad(np.cumsum(rods, axis=1), ((0, 0), (1, 0), (0, 0)))

    starts = np.random.default_rng(1).uniform(-np.pi, np.pi, (4096, 4)) * [1, 1, 0, 0]
    sim = jostle.NBody(places(starts)[0], fixed=[True, False, False], G=0, g=(0, -9.81))
    sim.rod([0, 1], [1, 2])
    a, b, p, q = hy.make_vars("a", "b", "p", "q")
    cos, sin = hy.cos(a - b), hy.sin(a - b)
    f, g = -q * q * sin - 2 * 9.81 * hy.sin(a), p * p * sin - 9.81 * hy.sin(b)
    system = [
        (a, p),
        (b, q),
        (p, (f - cos * g) / (2 - cos**2)),
        (q, (2 * g - cos * f) / (2 - cos**2)),
    ]
    yield "4,096 double pendulums, to t = 10"
    yield from _against_heyoka(
        _ours(sim, 10, position=places(starts)), system, starts, 10.0, places, 1
    )


def _by_ias15(epsilon: float, start: Any) -> Any:
    sim = rebound.Simulation()
    for x, y, z, vx, vy, vz in start.tolist():
        sim.add(m=1, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    sim.integrator.epsilon = epsilon
    sim.integrate(80)
    return [each.xyz for each in sim.particles]


def _encounters() -> Iterator[object]:
    rng, starts = np.random.default_rng(1), np.zeros((1000, 3, 6))
    axis, other = rng.normal(size=(2, 1000, 3))
    pair = np.hstack(
        [u / np.linalg.norm(u, axis=1)[:, None] for u in (axis, np.cross(axis, other))]
    )
    starts[:, 0] = pair * np.repeat([0.5, 0.5**0.5], 3)
    starts[:, 1], starts[:, 2] = -starts[:, 0], [-20, 0, 0, 0.8, 0, 0]
    starts[:, 2, 1] = 4 * rng.random(1000) ** 0.5
    yield "1,000 encounters of a binary and a star, to t = 80"
    sim = jostle.NBody(starts[0, :, :3])
    ours = _ours(sim, 80, position=starts[..., :3], velocity=starts[..., 3:])
    truth = _exactly(hy.model.nbody(3), starts.reshape(1000, -1), 80).reshape(-1, 3, 6)[..., :3]
    with ProcessPoolExecutor(CORES) as processes:

        def run(epsilon: float) -> Any:
            return np.array([*processes.map(partial(_by_ias15, epsilon), starts, chunksize=25)])

        theirs = {f"IAS15 at {e:g}": partial(run, e) for e in (1e-9, 1e-7, 1e-6, 1e-5)}
        yield from _compared(ours, theirs, np.asarray, truth, 10)


def _first_maps() -> Iterator[object]:
    yield "From opening a preset to the first 81 points of its map"
    for name in ("flips", "two-planets", "free-fall", "henon-heiles", "driven-pendulum"):
        began, count = time.perf_counter(), 0
        session = Session(Opening(partial(jostle.preset, f"nbody/{name}")), time.perf_counter)
        commands = [Connect()]
        while count < 81:
            told = [*session.handle(commands), *session.frame()[0]]
            count += sum(len(json.loads(text).get("cells", ())) for text in told)
            commands = []
        yield f"  {name}: {time.perf_counter() - began:.2f} s"


def rows() -> Iterator[object]:
    yield from _first_maps()
    yield from _encounters()
    yield from _planets(0)
    yield from _planets(3)
    yield from _pendulums()
