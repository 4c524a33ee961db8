"""Carries a rod or a plate forward, by Richardson extrapolation (Deuflhard 1985) if need be.

Without a spectral solution, ``auto`` takes each step as 1, 2, 3 and 4 backward Euler steps, and
extrapolates them to a step of zero. That is of fourth order, damps what is rough instead of
ringing, and gives its own error.
"""

import math
from dataclasses import replace

import numpy as np

from jostle.core import pool
from jostle.core.errors import SimulationError
from jostle.core.simulation import rounding
from jostle.core.validation import Floats
from jostle.sims.heat.engine import spectral
from jostle.sims.heat.engine.implicit import backward_euler
from jostle.sims.heat.parameters import LARGEST, SIDES
from jostle.sims.heat.state import HISTORY_ROWS, Medium, State, downsampled

_FOURTH_ORDER = (-1 / 6, 4, -27 / 2, 32 / 3)
_THIRD_ORDER = (0, 2, -9, 8)
_CELLS_IN_A_BATCH = 3_000_000


def _material(medium: Medium) -> tuple[Floats, Floats, Floats, Floats]:
    return *medium.faces, 1 / medium.capacity, medium.source


def _range(state: State) -> float:
    """What an error is small against: the range of temperatures, until that has died away."""
    p = state.medium.parameters
    ends = state.medium.ends(np.array([state.time]))[0]
    held = [t for t, side in zip(ends, SIDES, strict=True) if getattr(p, side) != "insulated"]
    values = [state.u.min(), state.u.max(), *held]
    floors = 1e-5 * np.ptp(state.first), 1e-13 / p.tolerance * max(map(abs, values))
    return float(max(np.ptp(values), abs(p.swing), *floors))


def _adaptive_step(state: State, h: float) -> State:
    medium, p, material, scale = (
        state.medium,
        state.medium.parameters,
        _material(state.medium),
        _range(state),
    )
    wanted = h
    while True:
        change, error, entered = np.zeros_like(state.u), np.zeros_like(state.u), 0.0
        for parts, (fourth, third) in enumerate(zip(_FOURTH_ORDER, _THIRD_ORDER, strict=True), 1):
            pool.check_cancelled()
            ends = medium.ends(state.time + h * np.arange(1, parts + 1) / parts)
            rough = np.zeros_like(change)
            entered += fourth * backward_euler(
                state.u, material, h / parts, ends, False, rough, 0.0
            )
            change += fourth * rough
            error += (fourth - third) * rough
        allowed = p.tolerance * max(scale, float(abs(change).max()))
        excess = float(abs(error).max()) / allowed if allowed else 0.0
        if not math.isfinite(excess) or h < 1e-30 * wanted:
            raise SimulationError(f"The temperatures overflowed after time {state.time:g}.")
        factor = min(max(0.8 * (excess or 1e-9) ** -0.25, 0.05), 4.0)
        if excess <= 1:
            break
        h *= factor
    onward = min(h * factor, p.period / 4 if p.swing else 1e6 * medium.natural_time)
    time, steps = state.time + h, state.steps + 1
    return replace(
        state,
        u=state.u + change,
        time=time,
        entered=state.entered + entered,
        dt=onward,
        steps=steps,
    )


def _first_step(medium: Medium) -> float:
    # Splitting a plate can't tell a long step from a good one, so it starts at a cell's own time.
    quickest = (sum(faces.max(initial=0) for faces in medium.faces) / medium.capacity.min()) or 1.0
    h = 0.1 / quickest if medium.plate else 0.003 * medium.natural_time
    return float(min(h, medium.parameters.period / 20 if medium.parameters.swing else h))


def _crank_nicolson(state: State, h: float, start: float, first: int, count: int) -> State:
    medium, u = state.medium, state.u.copy()
    ends = medium.ends(start + h * (np.arange(first, first + count) + 0.5))
    entered = backward_euler(
        u, _material(medium), h / 2, ends, True, np.zeros_like(u), state.entered
    )
    return replace(state, u=u, entered=entered, time=start + h * (first + count))


def _remembered(state: State) -> State:
    """With a new row of history, if one is due. The rows thin out as the run grows."""
    if state.time < _next_row(state):
        return state
    rows = np.vstack([state.history, state.snapshot()])
    return replace(state, history=downsampled(rows, state.time))


def _next_row(state: State) -> float:
    return float(state.history[-1, 0]) * (1 + 1 / HISTORY_ROWS)


def _check(state: State) -> State:
    if not abs(state.u).max() < LARGEST:
        raise SimulationError(f"The temperatures overflowed by time {state.time:g}.")
    return state


def forward(state: State, limit: float, most: int) -> State | None:
    medium, p = state.medium, state.medium.parameters
    if spectral.applies(medium):
        return None
    if p.method == "auto":
        corner = medium.next_corner(state.time + rounding(state.time))
        h = min(state.dt or _first_step(medium), corner - state.time)
        if state.time + h > limit:
            return None
        return _remembered(_check(_adaptive_step(state, h)))
    h = p.dt or medium.natural_time / 1000
    reach = (limit + rounding(limit) - state.began) / h - state.count
    to_a_row = math.ceil((_next_row(state) - state.began) / h) - state.count
    count = math.floor(
        min(reach, most, max(to_a_row, 1), _CELLS_IN_A_BATCH // (state.u.size + 20) + 1)
    )
    if count <= 0:
        return None
    later = _crank_nicolson(state, h, state.began, state.count, count)
    return _remembered(_check(replace(later, steps=state.steps + count, count=state.count + count)))


def side_step(state: State, time: float) -> State:
    if spectral.applies(state.medium):
        u, entered = spectral.at(state, time)
        return replace(state, u=u, entered=entered, time=time)
    while time - state.time > rounding(time):
        left = time - state.time
        if state.medium.parameters.method == "auto":
            state = _adaptive_step(state, min(left, state.dt or left))
        else:
            state = _crank_nicolson(state, left, state.time, 0, 1)
    return replace(state, time=time)
