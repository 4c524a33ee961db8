"""Carries a drum forward by its method."""

import math
from dataclasses import replace

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.simulation import rounding
from jostle.sims.drum.state import Lattice, State

_WORK_FOR_A_BATCH = 5_000_000  # masses, times evaluations of their forces
_EVALUATIONS = {"rk4": 4, "verlet": 1}
_RADIANS_IN_A_STRIDE = 64  # of the quickest mode. Longer ones waste less, but slow each frame.


def largest_stable_step(lattice: Lattice) -> float:
    p, squares = lattice.parameters, lattice.squared_frequencies
    if p.method == "verlet":
        return 2 / math.sqrt(squares.max()) if squares.max() else math.inf
    some = np.linspace(squares.min(), squares.max(), 200)
    rates = -p.damping / 2 - np.sqrt(p.damping**2 / 4 - some + 0j)
    low, high = 0.0, 3 / abs(rates).max()
    for _ in range(50):
        z = rates * (middle := (low + high) / 2)
        grows = abs(1 + z * (1 + z / 2 * (1 + z / 3 * (1 + z / 4)))).max() > 1 + 1e-14
        low, high = (low, middle) if grows else (middle, high)
    return low


def _inner_step(lattice: Lattice) -> float:
    p = lattice.parameters
    # A cheap bound settles most cases.
    if p.dt * (math.sqrt(8 * p.stiffness) + p.damping) > 2 and p.dt > (
        most := largest_stable_step(lattice)
    ):
        digit = 10 ** (math.floor(math.log10(most)) - 3)
        raise SimulationError(
            f"A step of {p.dt:g} is unstable for {p.method} here: the quickest mode would grow "
            f"without end. The largest stable step is {most // digit * digit:.4g}."
        )
    return p.dt


def _stepped(state: State, h: float, phase: float, first: int, count: int) -> State:
    from jostle.sims.drum.engine import steppers

    lattice, p = state.lattice, state.lattice.parameters
    y = np.pad(state.known, ((0, 0), (0, 0), (1, 1), (1, 1)))
    i, j = lattice.point
    setting = np.pad(lattice.free, 1).astype(float), lattice.springs, p.damping, i + 1, j + 1
    method = steppers.rk4 if p.method == "rk4" else steppers.verlet
    method(y, setting, (p.drive, p.drive_frequency, phase), h, first, count)
    return replace(state, known=y[:, :, 1:-1, 1:-1].copy())


def _by_series(state: State, time: float) -> State:
    from jostle.sims.drum.engine.chebyshev_series import later

    lattice, p = state.lattice, state.lattice.parameters
    force = p.drive * complex(np.exp(1j * state.drive_phase))
    drive = force, p.drive_frequency, lattice.point if force else (0, 0)
    motion = later(
        state.known,
        lattice.free.astype(float),
        lattice.springs,
        p.damping,
        drive,
        time - state.time,
    )
    return replace(state, known=motion, known_at=time, time=time)


def forward(state: State, limit: float, most: int) -> State | None:
    if state.origin is not None:
        return None
    if state.lattice.parameters.method == "exact":
        stride = _RADIANS_IN_A_STRIDE / math.sqrt(4 * state.lattice.springs.sum(axis=1).max())
        time = state.began + stride * (math.floor((state.time - state.began) / stride + 0.01) + 1)
        return replace(_by_series(state, time), steps=state.steps + 1) if time <= limit else None
    lattice, h = state.lattice, _inner_step(state.lattice)
    batch = (
        _WORK_FOR_A_BATCH // ((lattice.free.size + 50) * _EVALUATIONS[lattice.parameters.method])
        + 1
    )
    count = math.floor(min((limit + rounding(limit) - state.began) / h - state.count, most, batch))
    if count <= 0:
        return None
    done, later = state.count + count, _stepped(state, h, state.phase, state.count, count)
    time = state.began + done * h
    return replace(later, known_at=time, time=time, steps=state.steps + count, count=done)


def side_step(state: State, time: float) -> State:
    if state.origin is not None:
        return replace(state, time=time)
    if state.lattice.parameters.method == "exact" and time > state.time:
        return _by_series(state, time)
    if time - state.time > rounding(time):
        state = _stepped(state, time - state.time, state.drive_phase, 0, 1)
    return replace(state, known_at=time, time=time)
