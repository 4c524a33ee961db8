"""Measures of chaos, by a neighbouring run that is kept near (Benettin and others 1976)."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from jostle.core.errors import InputError, SimulationError
from jostle.core.progress import progress
from jostle.core.validation import Flags, Floats, in_3d
from jostle.sims.nbody.edits import Editable
from jostle.sims.nbody.forces.rods import Rods

_NEARNESS = 1e-8  # of the scene's size
_LEAST_LOOKS = 50
_MOST_GROWTH = 1e3  # between looks


def _motion(sim: Editable) -> Floats:
    return np.stack([sim.position, sim.velocity])


def _placed(sim: Editable, motion: Floats) -> Editable:
    other = sim.copy()
    other.edit(np.arange(len(sim.mass)), position=motion[0], velocity=motion[1])
    other.start_clock(other.time, other.steps)  # An edit that changes nothing is no new start.
    return other


def _gap(one: Editable, other: Editable) -> Floats:
    gap, period = _motion(other) - _motion(one), one.parameters.period
    if period:
        gap[0] -= period * np.rint(gap[0] / period)
    return gap


def _in_use(sim: Editable, duration: float, size: float) -> Flags:
    """The coordinates that move or, if none does, those along which a force answers a nudge."""
    free, probe = np.repeat(~sim.fixed[:, None], sim.dim, axis=1), sim.copy()
    moving = sim.velocity != 0
    for _ in range(_LEAST_LOOKS):
        if (moving == free).all():
            break
        probe.advance(duration / _LEAST_LOOKS)
        moving |= probe.velocity != 0 if len(probe.mass) == len(free) else free
    if moving.any():
        return moving
    nudge = _NEARNESS * size * np.random.default_rng(0).normal(size=(2, *free.shape)) * free
    nudged = _placed(sim, _motion(sim) + nudge * [[[1]], [[1 / duration]]]).state
    a, b = (
        s.system.forces.accelerations(s.position, s.velocity, s.time) for s in (sim.state, nudged)
    )
    return answers if (answers := (a != b)[:, : sim.dim]).any() else free


def _within_rods(sim: Editable, gap: Floats) -> Floats:
    """Else the neighbour's rods would have other lengths, a difference that never dies away."""
    rods = sim.state.system.forces[Rods]
    if rods.active:
        gap[0] = rods.held(sim.state.position, in_3d(gap[0]).copy())[:, : sim.dim]
    return gap


def _growth(sim: Editable, duration: float, looks: int) -> Iterator[tuple[Editable, float]]:
    """The run at each look, and the logarithm of the neighbour's distance in place and velocity."""
    if sim.fixed.all():
        raise InputError("It has no body that moves.")
    size, speed = abs(_motion(sim)).max(axis=(1, 2))
    state, end = sim.state, sim.time + duration
    push = abs(state.system.forces.accelerations(state.position, state.velocity, sim.time)).max()
    size = size or speed * duration / _LEAST_LOOKS or 1.0
    scale = np.array([size, max(speed, (push * size) ** 0.5, size / duration)])[:, None, None]
    gap = np.random.default_rng(0).normal(size=_motion(sim).shape) * scale
    gap, log, h = gap * _in_use(sim, duration, size), 0.0, duration / looks
    yield sim, log
    while sim.time < end:
        motion, until, gap = _motion(sim), min(sim.time + h, end), _within_rods(sim, gap)
        near = _NEARNESS * max(abs(motion / scale).max(), 1) / np.linalg.norm(gap / scale)
        # Both start anew, so that they take the same steps.
        twins = _placed(sim, motion), _placed(sim, motion + near * gap)
        before = np.linalg.norm(_gap(*twins) / scale)
        for twin in twins:
            twin.advance_to(until)
            if len(twin.mass) < len(sim.mass):
                raise SimulationError(f"Bodies merged by time {until:g}, so it has no exponent.")
        growth = float(np.linalg.norm(_gap(*twins) / scale) / before)
        if not 1 / _MOST_GROWTH < growth < _MOST_GROWTH and h > 1e-5 * duration:
            h /= 4
            continue
        sim, gap = twins[0], _gap(*twins) if growth else gap
        log += np.log(max(growth, _NEARNESS))
        h = min(2 * h if 0.1 < growth < 10 else h, duration / looks)
        yield sim, log


def lyapunov(sim: Editable, duration: float) -> float:
    """The slope of a line through that logarithm."""
    times, logs, shown = [], [], sim.copy()
    with progress("Following a neighbour", shown, sim.time + duration) as on_batch:
        for later, log in _growth(sim, duration, _LEAST_LOOKS):
            times.append(later.time)
            logs.append(log)
            shown.become(later)
            on_batch()
    shares = np.linspace(0.1, 1, 1000)  # At first the gap only turns toward its quickest growth.
    return float(
        np.polyfit(shares, np.interp(times[0] + shares * duration, times, logs), 1)[0] / duration
    )


def megno(sim: Editable, duration: float) -> Iterator[float]:
    """Cincotta and Simó's (2000), where lanes can't find it. It is NaN until the end is reached."""
    looks = []
    with suppress(SimulationError):
        for later, log in _growth(sim, duration, 4 * _LEAST_LOOKS):
            looks.append((later.time - sim.time, log))
            yield np.nan
        t = (np.arange(4000) + 0.5) * duration / 4000
        logs = np.interp(t, *np.transpose(looks))
        means = (np.cumsum(logs) - logs / 2) / (np.arange(4000) + 0.5)
        yield float(2 * (logs - means).mean())
