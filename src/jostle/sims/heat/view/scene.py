"""How heat is drawn: a rod as bars above its space-time map, and a plate as a heat map."""

from contextlib import suppress
from typing import Literal

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.framing import View
from jostle.core.parameters import Group, Parameters, Slider, log
from jostle.core.validation import Floats
from jostle.sims.heat import theory
from jostle.sims.heat.medium import Medium, rebinned
from jostle.sims.heat.parameters import SIDES
from jostle.sims.heat.state import State
from jostle.view import colormaps
from jostle.view.layers import Bars, Labels, Layer, Legend, Lines, Scene, Surface

# Heights in the picture, as shares of the rod's length.
_BARS_TOP, _MAP_TOP, _MAP_BOTTOM = 0.44, -0.06, -0.34
_MOST_BARS, _MOST_POINTS = 500, 300
_THEORY = colors.from_hex("#35d6e8")[0]
MATERIALS = {
    "plain": (1.0, 1.0),
    "conductor": (20.0, 1.0),
    "insulator": (0.01, 1.0),
    "store": (1.0, 10.0),
}
_BRUSH = Group("Brush")


class HeatDisplay(Parameters):
    brush_temperature: float = _BRUSH(1.0, "Brush's temperature", Slider(0, 1))
    """On a plate, as a share of the colour bar."""
    brush_material: Literal["plain", "conductor", "insulator", "store"] = _BRUSH(
        "insulator", "Brush's material"
    )
    """A conductor has 20 times the conductivity, an insulator a hundredth; a store has 10 times the
    capacity."""
    brush_size: float = _BRUSH(0.03, "Brush's radius", log(0.01, 0.2), gt=0)
    """As a share of the length."""


def default_view(state: State) -> View:
    medium, p = state.medium, state.medium.parameters
    held = [getattr(p, side) != "insulated" for side in SIDES]
    values = np.append(state.u, medium.ends(np.array([state.time]))[:, held])
    with suppress(InputError):  # A function need not reach so far.
        ahead = np.geomspace(1e-4, 10, 2000) * medium.natural_time
        values = np.append(values, medium.ends(state.time + ahead)[:, held])
    low, high = (float(f"{extreme:.4g}") for extreme in (values.min(), values.max()))
    low, high = (low, high) if high - low > 0.5 * np.ptp(values) else (values.min(), values.max())
    if low == high or (0 <= low <= high <= 1 and high > 0.3):
        low, high = min(low, 0), max(high, 1)
    height = (
        state.u.shape[1] * medium.cell if medium.plate else (_BARS_TOP + _MAP_BOTTOM) * p.length
    )
    return View(
        center=(p.length * (0.5 if medium.plate else 0.47), height / 2, 0),
        radius=max(0.56 * p.length, 0.55 * height),  # with room for the tools and the legend
        locked=True,
        speed=medium.natural_time / 200,
        scales={"low": float(low), "high": float(high)},
        tool="heat",
        featured=("left", "right", "diffusivity", "cells", "dt"),
    )


def shown_range(state: State, view: View) -> tuple[float, float]:
    """The view's own, widened in quarters to hold what has been there."""
    low, high = view.scales["low"], view.scales["high"]
    seen = np.append(state.past()[:, 1:], [state.u.min(), state.u.max()])
    quarter = (high - low) / 4
    below, above = (
        np.ceil(max(excess / quarter - 0.02, 0)) for excess in (low - seen.min(), seen.max() - high)
    )
    return float(low - below * quarter), float(high + above * quarter)


def temperature_at(height: Floats, state: State, view: View) -> Floats:
    low, high = shown_range(state, view)
    return low + (high - low) * np.clip(height / (_BARS_TOP * state.medium.parameters.length), 0, 1)


def _points(x: Floats | float, y: Floats | float) -> Floats:
    return np.stack(np.broadcast_arrays(x, y, 0.0), axis=-1)


def line(state: State, view: View, x: Floats, temperature: Floats) -> Lines:
    """A theory's curve over the bars."""
    low, high = shown_range(state, view)
    share = np.clip((temperature - low) / (high - low), 0, 1.1)
    return Lines(
        _points(x, share * _BARS_TOP * state.medium.parameters.length)[None],
        _THEORY[None],
        "dashed",
        2.6,
    )


def _grey(lines: Floats, width: float = 1.2, opacity: float = 0.7) -> Lines:
    return Lines(lines, np.tile(colors.GREY, (len(lines), 1)), width=width, opacity=opacity)


def _space_time(state: State, low: float, high: float) -> list[Layer]:
    size, rows = state.medium.parameters.length, state.past()
    share = 1 - rows[:, 0] / state.time if state.time else np.linspace(1, 0, len(rows))
    x = np.linspace(0, size, rows.shape[1] - 1)
    y = size * (_MAP_TOP + share * (_MAP_BOTTOM - _MAP_TOP))
    return [
        Surface(_points(x, y[:, None]), (rows[:, 1:] - low) / (high - low), colormaps.GLOWING),
        Labels(
            _points(0.0, size * np.array([_MAP_TOP - 0.008, _MAP_BOTTOM + 0.008])),
            ["now", "t = 0"],
            "left",
        ),
    ]


def _borders(medium: Medium) -> Floats:
    """The faces between unlike materials."""
    kind = np.log(np.stack([medium.conductivity, medium.capacity]) + 1e-300)
    across, along = (
        np.argwhere(abs(np.diff(kind, axis=k)).max(axis=0) > 0.05) + 1.0 for k in (1, 2)
    )
    ends = np.concatenate(
        [np.stack([across - [0, 1], across], 1), np.stack([along - [1, 0], along], 1)]
    )
    return _points(*np.moveaxis(ends * medium.cell, -1, 0))


def _ends(state: State, low: float, high: float, top: float) -> Bars:
    """A held end is a strip at its temperature, and an insulated one is grey."""
    p, size = state.medium.parameters, state.medium.parameters.length
    thick, sides = (
        0.014 * size,
        (p.left, p.right, p.bottom, p.top)[: 4 if state.medium.plate else 2],
    )
    corners = [
        (-thick, 0, 0, top),
        (size, 0, size + thick, top),
        (0, -thick, size, 0),
        (0, top, size, top + thick),
    ]
    color = colormaps.mapped(
        state.medium.ends(np.array([state.time]))[0], low, high, colormaps.GLOWING
    )
    color[: len(sides)][[side == "insulated" for side in sides]] = 0.75 * colors.GREY
    return Bars(np.array(corners[: len(sides)]), color[: len(sides)])


def _rod(state: State, view: View, low: float, high: float) -> tuple[list[Layer], list[Legend]]:
    size, u = state.medium.parameters.length, rebinned(state.u[:, 0], min(len(state.u), _MOST_BARS))
    top, edges = _BARS_TOP * size, np.linspace(0, size, len(u) + 1)
    gap = 0.06 * edges[1] * (len(u) <= 60)
    heights = np.maximum((u - low) / (high - low), 0.004) * top
    bars = np.stack([edges[:-1] + gap, 0 * u, edges[1:] - gap, heights], axis=1)
    quarters = np.linspace(0, 1, 5)
    borders = _borders(state.medium)[:50] * [1, top / state.medium.cell, 1]
    layers: list[Layer] = [
        Bars(bars, colormaps.mapped(u, low - 0.08 * (high - low), high, colormaps.GLOWING)),
        _ends(state, low, high, top),
        *_space_time(state, low, high),
        _grey(_points(np.array([0, size]), top * quarters[:, None]), 1, 0.25),
        _grey(borders, 2),
        Labels(
            _points(-0.014 * size, top * quarters),
            [f"{low + q * (high - low):.3g}" for q in quarters],
            "left",
        ),
        Labels(
            _points(size * quarters, 0.0),
            [f"{size * q:.3g}" for q in quarters[:-1]] + [f"x = {size:.3g}"],
            "below",
        ),
    ]
    x = np.linspace(0, size, 201)
    if (exact := theory.series(state, x)) is not None:
        return [*layers, line(state, view, x, exact)], [
            Legend("exact series", [colors.to_hex(_THEORY)])
        ]
    if (settled := theory.steady(state)) is not None:
        kept = slice(None, None, len(settled) // _MOST_BARS + 1)
        curve = line(state, view, np.linspace(0, size, len(settled))[kept], settled[kept])
        return [*layers, curve], [Legend("steady state", [colors.to_hex(_THEORY)])]
    return layers, []


def _plate(state: State, low: float, high: float) -> list[Layer]:
    u, medium = state.u, state.medium
    for axis in (0, 1):
        u = rebinned(u, min(u.shape[axis], _MOST_POINTS), axis)
    width, height = np.array(state.u.shape) * medium.cell
    x, y = (np.clip((np.arange(-1, n + 1) + 0.5) / n, 0, 1) for n in u.shape)
    value = (np.pad(u, 1, mode="edge") - low) / (high - low)
    plate = Surface(_points(width * x[:, None], height * y), value, colormaps.GLOWING)
    return [plate, _ends(state, low, high, height), _grey(_borders(medium)[:20_000], 1.6, 1)]


def draw(state: State, view: View) -> Scene:
    low, high = shown_range(state, view)
    layers, keys = (
        (_plate(state, low, high), []) if state.medium.plate else _rod(state, view, low, high)
    )
    return Scene(layers, [*keys, colormaps.bar("Temperature", low, high, colormaps.GLOWING)])
