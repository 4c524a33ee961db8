"""Carries a rod or a plate forward: in one leap, or by Crank–Nicolson's steps (1947)."""

import math
from dataclasses import replace

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.simulation import rounding
from jostle.core.validation import Floats
from jostle.sims.heat.sampling import LARGEST
from jostle.sims.heat.state import HISTORY_ROWS, State, downsampled, history_row

_CELLS_IN_A_BATCH = 3_000_000


def _leap(state: State, time: float) -> State:
    medium, elapsed = state.medium, time - state.began
    with np.errstate(over="ignore", invalid="ignore"):
        u = state.start.at(time)
        gained = float((medium.capacity * (u - state.start.u)).sum())
        entered = gained - medium.total_source * elapsed
    if medium.insulated:
        u, entered = u - entered / medium.capacity.sum(), 0.0  # That was only rounding.
    if state.effect is not None:
        u, entered = u + state.effect, entered + float((medium.capacity * state.effect).sum())
    return _checked(replace(state, u=u, entered=entered, time=time))


def _effect(state: State) -> Floats:
    return np.zeros_like(state.u) if state.effect is None else state.effect


def _follow_the_source(state: State, limit: float, most: int) -> State | None:
    """A batch ends where a row of history is due, so that the rows don't depend on `limit`."""
    source, effect, time, peak = state.start.timed_source, _effect(state), state.time, state.peak
    h, steps = state.next_dt or 1e-6 * state.medium.natural_time, 0
    while steps < min(most, _CELLS_IN_A_BATCH // (30 * state.u.size + 20_000) + 1):
        later, taken, proposed = source.step(effect, time, h, peak)
        if time + taken > limit:
            break
        effect, time, h, steps = later, time + taken, proposed, steps + 1
        peak = max(peak, float(abs(effect).max()))
        if time >= _next_row(state):
            break
    moved = replace(state, effect=effect, next_dt=h, peak=peak, steps=state.steps + steps)
    return _remembered(_leap(moved, time)) if steps else None


def _crank_nicolson(state: State, h: float, start: float, first: int, count: int) -> State:
    from jostle.sims.heat.engine.implicit import crank_nicolson

    medium, u = state.medium, state.u.copy()
    ends = medium.ends(start + h * (np.arange(first, first + count) + 0.5))
    entered = state.entered
    if medium.parameters.timed_source:
        for k in range(count):
            u, more = state.start.timed_source.stepped(
                u, start + h * (first + k), h, ends[k : k + 1]
            )
            entered += more
    else:
        entered = crank_nicolson(u, (*medium.conductances, medium.source), h, ends, entered)
    return _checked(replace(state, u=u, entered=entered, time=start + h * (first + count)))


def _remembered(state: State) -> State:
    """With a new row of history, if one is due. The rows thin out as the run grows."""
    if state.time < _next_row(state):
        return state
    rows = np.vstack([state.history, history_row(state.time, state.u)])
    return replace(state, history=downsampled(rows, state.time))


def _next_row(state: State) -> float:
    return float(state.history[-1, 0]) * (1 + 1 / HISTORY_ROWS)


def _checked(state: State) -> State:
    if not abs(state.u).max() < LARGEST:
        raise SimulationError(f"The temperatures overflowed by time {state.time:g}.")
    return state


def forward(state: State, limit: float, most: int) -> State | None:
    medium, p = state.medium, state.medium.parameters
    if p.method == "auto":
        return _follow_the_source(state, limit, most) if p.timed_source else None
    h = p.dt or medium.natural_time / 1000
    reach = (limit + rounding(limit) - state.began) / h - state.count
    to_a_row = math.ceil((_next_row(state) - state.began) / h) - state.count
    count = math.floor(
        min(
            reach,
            most,
            max(to_a_row, 1),
            _CELLS_IN_A_BATCH // (state.u.size + 20) // (1 + 30 * p.timed_source) + 1,
        )
    )
    if count <= 0:
        return None
    later = _crank_nicolson(state, h, state.began, state.count, count)
    return _remembered(replace(later, steps=state.steps + count, count=state.count + count))


def side_step(state: State, time: float) -> State:
    if state.medium.parameters.method == "auto":
        if state.medium.parameters.timed_source:
            effect = state.start.timed_source.halves(_effect(state), state.time, time - state.time)
            state = replace(state, effect=effect)
        return _leap(state, time)
    if time - state.time > rounding(time):
        state = _crank_nicolson(state, time - state.time, state.time, 0, 1)
    return replace(state, time=time)
