"""The largest Lyapunov exponent, by a neighbour that is kept near (Benettin and others 1976)."""

from __future__ import annotations

import numpy as np

from jostle.core.errors import InputError, SimulationError
from jostle.core.progress import progress
from jostle.core.validation import Floats
from jostle.sims.nbody.edits import Editable

_NEARNESS = 1e-8  # of the scene's size
_LEAST_LOOKS = 50
_MOST_GROWTH = 1e3  # between looks


def _motion(sim: Editable) -> Floats:
    return np.stack([sim.position, sim.velocity])


def _placed(sim: Editable, motion: Floats) -> Editable:
    other = sim.copy()
    other.edit(np.arange(len(sim.mass)), position=motion[0], velocity=motion[1])
    return other


def _gap(one: Editable, other: Editable) -> Floats:
    gap, period = _motion(other) - _motion(one), one.parameters.period
    if period:
        gap[0] -= period * np.rint(gap[0] / period)
    return gap


def lyapunov(sim: Editable, duration: float) -> float:
    """The slope of a line through the logarithm of their distance, in place and velocity."""
    free, sim, end = ~sim.fixed[:, None], sim.copy(), sim.time + duration
    if not free.any():
        raise InputError("It has no body that moves.")
    size, speed = abs(_motion(sim)).max(axis=(1, 2))
    state = sim.state
    push = abs(state.system.forces.accelerations(state.position, state.velocity, sim.time)).max()
    size = size or speed * duration / _LEAST_LOOKS or 1.0
    scale = np.array([size, max(speed, (push * size) ** 0.5, size / duration)])[:, None, None]
    gap = np.random.default_rng(0).normal(size=_motion(sim).shape) * free * scale
    times, logs, h = [sim.time], [0.0], duration / _LEAST_LOOKS
    with progress("Following a neighbour", sim, end) as on_batch:
        while sim.time < end:
            motion, until = _motion(sim), min(sim.time + h, end)
            near = _NEARNESS * max(abs(motion / scale).max(), 1) / np.linalg.norm(gap / scale)
            # Both start anew, so that they take the same steps.
            twins = _placed(sim, motion), _placed(sim, motion + near * gap)
            before = np.linalg.norm(_gap(*twins) / scale)
            for twin in twins:
                twin.advance_to(until)
                if len(twin.mass) < len(sim.mass):
                    raise SimulationError(
                        f"Bodies merged by time {until:g}, so it has no exponent."
                    )
            growth = float(np.linalg.norm(_gap(*twins) / scale) / before)
            if not 1 / _MOST_GROWTH < growth < _MOST_GROWTH and h > 1e-5 * duration:
                h /= 4
                continue
            sim.become(twins[0])
            on_batch()
            gap = _gap(*twins) if growth else gap
            times.append(until)
            logs.append(logs[-1] + np.log(max(growth, _NEARNESS)))
            h = min(2 * h if 0.1 < growth < 10 else h, duration / _LEAST_LOOKS)
    shares = np.linspace(0.1, 1, 1000)  # At first the gap only turns toward its quickest growth.
    return float(
        np.polyfit(shares, np.interp(times[0] + shares * duration, times, logs), 1)[0] / duration
    )
