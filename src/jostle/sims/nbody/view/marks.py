"""What the sandbox draws over the bodies: the selection, an orbit, a ruler and axes."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.sky import orbits
from jostle.sims.nbody.view.scene import shown_radius
from jostle.sims.nbody.view.selection import (
    arrow_of,
    places,
    rows_of,
    rows_with,
    to_picture,
)
from jostle.view.layers import Arrows, Labels, Layer, Lines, Points, Surface
from jostle.view.stage import Stage
from jostle.view.ticks import round_step

_MOST_RINGED = 5000
_SECTORS = 12
_SHADES = np.array([[*colors.BLUE, 0.05], [*colors.BLUE, 0.24]])


@dataclass(frozen=True)
class Path:
    points: Floats


@dataclass(frozen=True)
class Ruler:
    ends: Floats
    ids: tuple[Integers, Integers]  # of the body at each end, if there is one


def _line(points: Floats, color: Floats, dashed: bool = False, opacity: float = 0.9) -> Lines:
    return Lines(
        points[None], color[None], "dashed" if dashed else "solid", 1.4, opacity, above=True
    )


def _dots(points: Floats, color: Floats, pixels: float) -> Points:
    count = len(points)
    return Points(points, np.tile(color, (count, 1)), np.zeros(count), np.full(count, pixels))


def handle(stage: Stage[NBody], arrow: Floats) -> Floats:
    """Where a velocity is taken hold of. A body at rest has its handle just beside it."""
    least, length = stage.seen.radius / 14, float(np.linalg.norm(arrow))
    return arrow if length >= least else least * (arrow / length if length else np.eye(3)[0])


def _true_anomalies(e: float, mean: Floats) -> Floats:
    """Kepler's equation, by bisection, for an ellipse or a hyperbola."""
    low, high = (mean - 1, mean + 1) if e < 1 else (mean * 0 - 30, mean * 0 + 30)
    for _ in range(30):
        x = (low + high) / 2
        over = (x - e * np.sin(x) if e < 1 else e * np.sinh(x) - x) > mean
        low, high = np.where(over, low, x), np.where(over, x, high)
    across, along = (np.sin(x / 2), np.cos(x / 2)) if e < 1 else (np.tanh(x / 2), 1.0)
    return 2 * np.arctan2(math.sqrt(1 + e) * across, math.sqrt(abs(1 - e)) * along)


def _orbit(stage: Stage[NBody], row: int) -> list[Layer]:
    """The conic, cut into sectors that take equal times."""
    state = stage.sim.state
    conic = orbits.conic(state, row)
    e, reach = conic.e, 3 * stage.seen.radius
    if conic.p < 1e-6 * reach or abs(e - 1) < 1e-6:
        return []
    span = math.pi
    if e > 1:
        x = math.acosh(max((1 + reach / -conic.a) / e, 2))
        span = e * math.sinh(x) - x
    cuts = _true_anomalies(e, np.linspace(-span, span, _SECTORS + 1))
    if e < 0.01:  # Its periapsis wanders with the least nudge, so hold the cuts still.
        cuts -= math.atan2(conic.axes[0, 1], conic.axes[0, 0]) * np.sign(conic.axes[2, 2])
    anomalies = np.linspace(cuts[:-1], cuts[1:], 24, axis=1).ravel()
    focus = conic.focus
    rim = to_picture(stage, focus + conic.points(anomalies))
    fan = np.stack([np.broadcast_to(to_picture(stage, focus), rim.shape), rim])
    shade = np.tile(np.repeat(np.arange(_SECTORS) % 2, 24), (2, 1))
    return [
        Surface(fan, shade.astype(float), _SHADES),
        _line(rim, colors.BLUE, dashed=True, opacity=0.8),
    ]


def _selection(stage: Stage[NBody]) -> list[Layer]:
    sim, rows = stage.sim, rows_of(stage)
    ringed = rows[:: len(rows) // _MOST_RINGED + 1]
    count, at = len(ringed), places(stage, ringed)
    pixels = np.full(count, max(13 / max(count, 1) ** 0.2, 3))
    color, radius = np.tile(colors.YELLOW, (count, 1)), shown_radius(sim.state)[ringed]
    found: list[Layer] = [Points(at, color, radius, pixels, "ring")] if count else []
    if len(rows) == 1 and not sim.fixed[rows[0]]:
        arrow = arrow_of(stage, int(rows[0]))
        found.append(Arrows(at, arrow[None], colors.GREEN, above=True))
        found.append(_dots(at + handle(stage, arrow), colors.GREEN, 4))
        if not isinstance(stage.mark, Path):
            with suppress(InputError):
                found += _orbit(stage, int(rows[0]))
    return found


def _ends(stage: Stage[NBody], ruler: Ruler) -> Floats:
    ends = ruler.ends.copy()
    for end, ids in zip(ends, ruler.ids, strict=True):
        for place in places(stage, rows_with(stage, ids)):
            end[:] = place
    return ends


def ruler_length(stage: Stage[NBody]) -> float:
    return math.dist(*_ends(stage, stage.mark)) if isinstance(stage.mark, Ruler) else math.nan


def _ruler(stage: Stage[NBody], ruler: Ruler) -> list[Layer]:
    ends = _ends(stage, ruler)
    text = f"{ruler_length(stage):.4g} {stage.sim.units.length}"
    label = Labels(ends.mean(axis=0, keepdims=True), [text], "boxed")
    return [_line(ends, colors.YELLOW), _dots(ends, colors.YELLOW, 2.5), label]


def _axes(stage: Stage[NBody]) -> list[Layer]:
    seen, found = stage.seen, list[Layer]()
    step, reach = round_step(seen.radius / 2.5), seen.radius * (3 if seen.flat else 1)
    for axis, name in enumerate("xyz"[: stage.sim.dim]):
        along = np.eye(3)[axis]
        low, high = seen.center[axis] - reach, seen.center[axis] + reach
        ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        ticks = ticks[ticks != 0]
        line = Lines(np.outer([low, high], along)[None], colors.GREY[None], width=1, opacity=0.6)
        text = [f"{tick:.6g}".replace("-", "−") for tick in ticks]
        named = np.outer([seen.center[axis] + 0.93 * seen.radius], along)
        found += [line, _dots(np.outer(ticks, along), colors.GREY, 1.6)]
        found.append(Labels(np.outer(ticks, along), text, "left" if axis else "below"))
        found.append(Labels(named, [f"{name} ({stage.sim.units.length})"]))
    return found


def layers(stage: Stage[NBody]) -> list[Layer]:
    found = [*(_axes(stage) if stage.display.axes else []), *_selection(stage)]
    if isinstance(stage.mark, Ruler):
        found += _ruler(stage, stage.mark)
    elif isinstance(stage.mark, Path) and len(stage.mark.points) > 1:
        found.append(_line(stage.mark.points, colors.YELLOW, dashed=True))
    return found
