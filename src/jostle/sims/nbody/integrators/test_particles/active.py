"""The path of the active bodies through a span, which test particles then follow."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jostle.sims.nbody.integrators.contacts import among_few, carry
from jostle.sims.nbody.integrators.gragg import ExtrapolationHistory
from jostle.sims.nbody.integrators.radau.method import (
    GaussRadau,
    before_step,
    look_ahead,
    within_step,
)
from jostle.sims.nbody.integrators.radau.path import ORIGIN, Path
from jostle.sims.nbody.state import State

_MOST_PATH = 20_000  # steps, times bodies
_MOST_CHORDS = 64


class Lead(NamedTuple):
    path: Path
    inner: State  # at the last of their own steps
    shown: State  # at the end of the span, which may have been cut short


def chords(states: list[State]) -> Path:
    """The cubics that meet their positions and velocities; from one state, a straight line."""
    x, v = np.array([s.position for s in states]), np.array([s.velocity for s in states])
    times = np.array([s.time for s in states])
    c = np.zeros((max(len(x) - 1, 1), ORIGIN + 1, *x.shape[1:]))
    c[:, ORIGIN], c[:, 1] = x[: len(c)], v[: len(c)]
    h = np.diff(times) if len(x) > 1 else np.ones(1)
    if len(x) > 1:
        mean = np.diff(x, axis=0) / h[:, None, None]
        c[:, 2], c[:, 3] = 3 * mean - 2 * v[:-1] - v[1:], v[:-1] + v[1:] - 2 * mean
    return Path(c, np.stack([times[: len(c)], 0 * h, h], axis=1))


def _handed_over(state: State) -> bool:
    return bool(state.leapfrog_steps_left) or isinstance(state.history, ExtrapolationHistory)


def _by_chords(behind: State, end: float) -> Lead:
    """While some rest on each other, or drag is stiff."""
    states = [behind]
    while states[-1].time < end and _handed_over(states[-1]) and len(states) < _MOST_CHORDS:
        method, start = among_few(states[-1])
        states.append(method.advance(start, math.inf, 1, False) or start)
        if states[-1].time == start.time:  # Gauss–Radau has them back.
            del states[-2]
        if states[-1].system is not behind.system:
            return Lead(chords(states[:-1]), states[-1], states[-1])
    if states[-1].time <= end:
        return Lead(chords(states), states[-1], states[-1])
    method, start = among_few(states[-2])
    shown = method.advance(start, end, 1, True) or start
    return Lead(chords(states), states[-2], shown if shown.time == end else carry(shown, end))


def lead(behind: State, end: float) -> Lead:
    if not len(behind.bodies):
        return Lead(chords([behind]), behind, replace(behind, time=end))
    method = GaussRadau()
    if _handed_over(behind):
        return _by_chords(behind, end)
    if not isinstance(behind.history, method.history):
        behind = replace(behind, history=method.start(behind))
    wanted = (end - behind.time) / (behind.history.last or behind.history.longest or math.inf)
    most = _MOST_PATH // len(behind.bodies) + 1
    ahead = look_ahead(
        behind, int(min(2 * wanted + 64, most)) if wanted else most, end, method.stalled
    )
    if ahead.last.time <= end:
        return Lead(ahead.path, ahead.last, ahead.last)
    place = int(np.searchsorted(ahead.path.spans[:, 0], end, "right")) - 1
    inner = before_step(behind.system, ahead, place)
    return Lead(ahead.path, inner, within_step(inner, ahead.path, place, end))
