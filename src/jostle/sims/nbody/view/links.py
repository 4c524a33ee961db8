"""How springs and rods are drawn, made and handled."""

from __future__ import annotations

import math

import numpy as np

from jostle.core import colors
from jostle.core.validation import Flags, Floats, Integers
from jostle.sims.nbody import typed
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.state import State
from jostle.view.layers import Lines

_MOST_COILED, _MOST_DRAWN = 300, 50_000
_ALONG = np.concatenate([[0], np.linspace(0.16, 0.84, 8 * 8 + 1), [1]])
_ASIDE = np.pad(np.sin(np.arange(8 * 8 + 1) * np.pi / 4), 1)
_SWING = 1.5  # seconds of playback, for a spring whose stiffness is left on auto


def _spans(state: State, ends: Integers) -> tuple[Floats, Floats]:
    x, period = state.wrapped, state.system.parameters.period
    d = x[ends[:, 1]] - x[ends[:, 0]]
    return x[ends[:, 0]], d - period * np.rint(d / period) if period else d


def layers(state: State, size: float) -> list[Lines]:
    """`size` is the view's radius."""
    p, found = state.system.parameters, []
    for links, width in ((p.springs, 1.4), (p.rods, 2.6)):
        ends, table = links.among(state.bodies)
        ends = ends[:_MOST_DRAWN]
        if not len(ends):
            continue
        (start, d), few = _spans(state, ends), len(ends) <= _MOST_COILED
        lines = np.stack([start, start + d], axis=1)
        if links is p.springs and few:
            across = np.where(
                d[:, :2].any(axis=1, keepdims=True), np.cross(d, [0, 0, 1]), [1, 0, 0]
            )
            reach = np.clip(table[:, 3:4] / 9, size / 120, size / 45)
            across *= reach / np.linalg.norm(across, axis=1, keepdims=True)
            lines = (
                start[:, None] + _ALONG[:, None] * d[:, None] + _ASIDE[:, None] * across[:, None]
            )
        found.append(Lines(lines, np.tile(colors.GREY, (len(ends), 1)), width=width if few else 1))
    return found


def usual_stiffness(sim: NBody, i: int, j: int, pace: float) -> float:
    response = sim.state.bodies.inverse_inertia[[i, j]].sum() or 1.0
    return float(f"{(2 * math.pi / (_SWING * pace)) ** 2 / response:.2g}")


def drag(sim: NBody, rows: Integers, by: Floats) -> None:
    """As `move`, but rods keep their lengths, and pull along what they hold."""
    from jostle.sims.nbody.forces.rods import Rods  # It has kernels.

    if not np.isin(rows, (ends := sim.state.system.forces[Rods].ends)).any():
        return sim.move(rows, by[: sim.dim])
    held = sim.copy()
    held.edit(rows, fixed=False, inertia=1e4 * sim.inertia.sum())  # The hand is heavy.
    rods, x = held.state.system.forces[Rods], sim.state.wrapped.copy()
    goal, most = x[rows] + by, np.linalg.norm(_spans(sim.state, ends)[1], axis=1).min() / 10
    for _ in range(100):
        step = np.zeros_like(x)
        step[rows] = (goal - x[rows]) / 2
        step = rods.held(x, step)
        x += rods.held(x, step * most / max(np.linalg.norm(step, axis=1).max(), most), 1.0)
    return sim.edit(np.arange(len(x)), position=x[:, : sim.dim])


def springs_within(sim: NBody, rows: Integers) -> Flags:
    first, second = np.isin(sim.parameters.springs.array[:, :2], sim.ids[rows]).T
    return first & second


def edit_springs(sim: NBody, rows: Integers, name: str, value: float) -> None:
    table = sim.parameters.springs.array.copy()
    table[springs_within(sim, rows), 2 + typed.LINK_COLUMNS["springs"].index(name)] = value
    sim.set(springs=typed.checked_links(table, "springs"))


def are_linked(sim: NBody, rows: Integers) -> bool:
    p = sim.parameters
    return any(np.isin(links.array[:, :2], sim.ids[rows]).any() for links in (p.springs, p.rods))
