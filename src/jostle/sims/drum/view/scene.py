"""How a drum is drawn: balls and bonds when it is small, and a lit surface when it is large."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import VIEW, Group, Parameters, Slider, log
from jostle.core.validation import Flags, Floats
from jostle.sims.drum.analysis import outlines
from jostle.sims.drum.parameters import Axis
from jostle.sims.drum.state import Lattice, State
from jostle.view import colormaps
from jostle.view.layers import Arrows, Layer, Legend, Lines, Points, Scene, Surface

_MOST_BALLS = 20  # along a side
_MOST_POINTS = 260
_BALL = 0.17
_FLAT = 1e-3  # of the greatest height, between neighbours
_BLUR, _THIN = 1.6, 4  # in spacings
_SKIN = colormaps.mapped(np.linspace(-1, 1, 255), -0.8, 0.8, colormaps.DIVERGING)
_WALL = colors.from_hex("#252b3a")[0]
_MODES = Group("Modes")


class DrumDisplay(Parameters):
    velocity_arrows: bool = VIEW(False, "Velocity arrows")
    """On a small lattice."""
    acceleration_arrows: bool = VIEW(False, "Acceleration arrows")
    """On a small lattice."""
    rest_circles: bool = VIEW(True, "Rest positions")
    """Dashed circles, on a small lattice."""
    nodal_lines: bool = VIEW(False, "Nodal lines")
    """Where a large drum is level with its rim."""
    color_range: float | None = VIEW(None, "Colour range", log(0.01, 10), "{length}", gt=0)
    """The height that gets the strongest colour. Lower it to see faint waves."""
    mode_axis: Axis = _MODES("z", "Modes along")
    """The direction of motion in the grid of modes."""
    mode_amplitude: float = _MODES(0.15, "Mode's amplitude", Slider(0, 0.5))
    """For the next mode that you click, as a share of the drum's half-width."""
    mode_phase: float = _MODES(0.0, "Mode's phase", Slider(-180, 180), "°")
    """At 0° it starts at rest, and at 90° it starts level."""
    add_modes: bool = _MODES(False, "Add to the motion")
    """Otherwise a clicked mode replaces it."""
    find_modes: bool = _MODES(False, "Modes of a large outline")
    """Beyond 70,000 masses, finding them takes many seconds."""


def rest_places(state: State) -> Floats:
    """(x + 2, y + 2, 3), with the wall around. The masses stand at 1, 2, 3 and so on."""
    i, j = np.indices(np.array(state.lattice.free.shape) + 2, dtype=float)
    return np.stack([i, j, 0 * i], axis=-1)


def places(state: State) -> Floats:
    walled = rest_places(state)
    walled[1:-1, 1:-1] += np.moveaxis(state.displacement, 0, -1)
    return walled


def is_small(state: State) -> bool:
    return state.lattice.string or len(state.lattice.free) <= _MOST_BALLS


def lowest_frequency(lattice: Lattice) -> float:
    """About that of a square of its size, along its stiffest axis."""
    return float(np.sqrt(lattice.springs.sum(axis=1).max())) * np.pi / (len(lattice.free) + 1)


def default_view(state: State) -> View:
    lattice = state.lattice
    (nx, ny), lowest = lattice.free.shape, lowest_frequency(lattice)
    height = float(abs(state.displacement[2]).max() + abs(state.velocity[2]).max() / lowest)
    return View(
        center=((nx + 1) / 2, (ny + 1) / 2, 0),
        radius=(nx + 1) * (0.3 if lattice.string else 0.48),
        wide=1.6 if lattice.string else 1.22,
        flat=False,
        tilt=80 if lattice.string else 50,
        speed=2 * np.pi / lowest / 4,
        scales={"height": min(height, nx / 8) or nx / 20, "frequency": lowest},
        featured=("stiffness", "tension", "damping", "method", "dt"),
    )


def _grey(position: Floats, width: float, opacity: float) -> Lines:
    return Lines(position, np.tile(colors.GREY, (len(position), 1)), width=width, opacity=opacity)


def _wall(state: State) -> Lines:
    rest = rest_places(state)
    if state.lattice.string:
        posts = rest[[0, -1], 1][:, None] + np.outer([-1, 1], [0, 0, len(rest) / 14])
        return _grey(posts, 6, 1)
    return _grey(rest[[0, 0, -1, -1, 0], [0, -1, -1, 0, 0]][None], 5, 1)


def _balls(state: State, display: DrumDisplay, view: View) -> tuple[list[Layer], list[Legend]]:
    lattice, x, rest = state.lattice, places(state), rest_places(state)
    free = np.pad(lattice.free, 1)
    bonds = [np.stack([x[:-1], x[1:]], axis=2)[free[:-1] | free[1:]]]
    if not lattice.string:
        bonds.append(np.stack([x[:, :-1], x[:, 1:]], axis=2)[free[:, :-1] | free[:, 1:]])
    layers: list[Layer] = [_wall(state), _grey(np.concatenate(bonds), 2, 0.85)]
    radius = max(_BALL, len(x) / 130)
    if display.rest_circles and free.sum() <= _MOST_BALLS**2:
        turn = np.linspace(0, 2 * np.pi, 25)
        circle = np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)
        circles = rest[free][:, None] + 1.15 * radius * (
            circle[:, [0, 2, 1]] if lattice.string else circle
        )
        layers.append(Lines(circles, np.tile(colors.GREY, (len(circles), 1)), "dashed", 1.2, 0.7))
    height, count = _color_range(state, display, view), int(free.sum())
    color = colormaps.mapped(x[free][:, 2], -height, height, _SKIN)
    layers.append(Points(x[free], color, np.full(count, radius), np.ones(count)))

    legends, time = [], 0.9 / view.scales["frequency"]
    for shown, label, paint, vectors in (
        (display.velocity_arrows, "velocity", colors.GREEN, time * state.velocity),
        (
            display.acceleration_arrows,
            "acceleration",
            colors.RED,
            time**2 / 3 * state.acceleration,
        ),
    ):
        if shown:
            layers.append(Arrows(x[free], np.moveaxis(vectors, 0, -1)[lattice.free], paint))
            legends.append(Legend(label, [colors.to_hex(paint)]))
    return layers, legends


def _toward_a_smooth_rim(free: Flags) -> Floats:
    """For each point, Newton's step to a contour of the blurred outline, which has no staircase."""
    offsets = np.arange(-6, 7)
    bell = np.exp(-((offsets / _BLUR) ** 2) / 2) / (_BLUR * np.sqrt(2 * np.pi))
    windows, rise = np.lib.stride_tricks.sliding_window_view, bell * offsets / _BLUR**2
    level, *slopes = (
        windows(windows(np.pad(1.0 * free, 6), 13, axis=0) @ along_x, 13, axis=1) @ along_y
        for along_x, along_y in ((bell, bell), (rise, bell), (bell, rise))
    )
    slope = np.stack(slopes, axis=-1)
    steepness = np.maximum(np.linalg.norm(slope, axis=-1, keepdims=True), 0.05)
    return np.clip((0.33 - level[..., None]) / steepness, -1, 1.5) * slope / steepness


def _thin_walls(free: Flags) -> Flags:
    """Those with free masses close by on both sides, such as a slit's."""
    thin, around = np.zeros_like(free), np.pad(free, _THIN)
    for axis in (0, 1):
        sides = [
            np.any([np.roll(around, sign * k, axis) for k in range(1, _THIN + 1)], axis=0)
            for sign in (-1, 1)
        ]
        thin |= (sides[0] & sides[1])[_THIN:-_THIN, _THIN:-_THIN]
    return thin & ~free


def _joining(x: Floats, chosen: Flags) -> Floats:
    """Short lines from each chosen point to its chosen neighbours, or across itself."""
    i, j = np.nonzero(chosen)
    lines = [x[i, j][:, None] + [[-0.3, 0, 0], [0.3, 0, 0]]]
    for a, b in ((i + 1, j), (i, j + 1), (i + 1, j + 1), (i + 1, j - 1)):
        lines.append(np.stack([x[i, j], x[a, b]], axis=1)[chosen[a, b]])
    return np.concatenate(lines)


def _color_range(state: State, display: DrumDisplay, view: View) -> float:
    """The view's own height, unless the waves are far smaller: then a round number near theirs."""
    if display.color_range:
        return display.color_range
    u, v, p = state.displacement[2], state.velocity[2], state.lattice.parameters
    # How far each mass swings, which unlike its height doesn't pass through 0.
    slopes = sum((np.diff(v, axis=k) ** 2).sum() for k in (0, 1)) * p.stiffness * p.tension
    squared = p.drive_frequency**2 if p.drive else slopes / ((v * v).sum() or 1)
    swings = u * u + v * v / (squared or view.scales["frequency"] ** 2)
    height = view.scales["height"]
    if not swings.any():
        return height
    if p.drive:  # Its waves fill all that they have reached, and its own point stands far above.
        usual = 9 * np.median(swings[swings > 1e-6 * swings.max()])
    else:
        usual = 2 * np.average(swings, weights=swings / swings.max())
    return (
        height
        if usual > (height / 5) ** 2
        else float(f"{10 ** (np.round(1.5 * np.log10(usual)) / 3):.0g}")
    )


def _nodal_lines(x: Floats, free: Flags) -> Lines:
    """Across each triangle whose height changes sign. Rounding does that to a flat part too."""
    grid, faint = np.arange(free.size).reshape(free.shape), _FLAT * abs(x[..., 2]).max()
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    corners, x = np.stack([[a, a], [b, d], [c, c]]).reshape(3, -1).T, x.reshape(-1, 3)
    z = x[:, 2][corners]
    up = z > 0
    crossed = (up.sum(axis=1) % 3 > 0) & (np.ptp(z, axis=1) > faint)
    corners = corners[crossed & free.ravel()[corners].all(axis=1)]
    p, q = x[corners], x[np.roll(corners, 1, axis=1)]
    p, q = (each[(p[..., 2] > 0) != (q[..., 2] > 0)] for each in (p, q))
    ends = p + (q - p) * (p[:, 2] / (p[:, 2] - q[:, 2]))[:, None] + [0, 0, len(free) / 250]
    return Lines(ends.reshape(-1, 2, 3), np.tile(_WALL, (len(ends) // 2, 1)), width=2.4)


def _skin(state: State, display: DrumDisplay, view: View) -> tuple[list[Layer], list[Legend]]:
    x, free, height = (
        places(state),
        np.pad(state.lattice.free, 1),
        _color_range(state, display, view),
    )
    value, frame = np.where(free, 0.5 + x[..., 2] / (2 * height), np.nan), _wall(state)
    count, walls = len(state.lattice.free), list[Layer]()
    if state.lattice.whole:
        value = np.nan_to_num(value, nan=0.5)
    elif np.array_equal(state.lattice.free, outlines.round_outline(count)):
        # The wall's points are drawn in to the rim, which hides its staircase.
        middle, rim = np.array([count + 1, count + 1, 0]) / 2, (count + 1) / 2
        out = x[~free] - middle
        x[~free] = middle + rim * out / np.linalg.norm(out, axis=1, keepdims=True)
        turn = np.linspace(0, 2 * np.pi, 181)
        frame = _grey(
            middle + rim * np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)[None], 7, 1
        )
    else:
        thin = _thin_walls(free)
        x[~free & ~thin, :2] += _toward_a_smooth_rim(free)[~free & ~thin]
        if thin.any():
            value[thin], lines = 0.5, _joining(x, thin)
            walls = [Lines(lines, np.tile(_WALL, (len(lines), 1)), width=4, above=True)]
    kept = np.unique(np.linspace(0, count + 1, _MOST_POINTS).round().astype(int))
    shown = np.ix_(kept, kept)
    skin = Surface(x[shown], value[shown], _SKIN, lit=True)
    if display.nodal_lines:
        walls.append(_nodal_lines(x[shown], free[shown]))
    return [frame, skin, *walls], [colormaps.bar("Height (L)", -height, height, _SKIN)]


def draw(state: State, display: DrumDisplay, view: View) -> Scene:
    layers, legends = (_balls if is_small(state) else _skin)(state, display, view)
    if state.lattice.parameters.drive:
        i, j = state.lattice.point
        size = np.array([1.3 * _BALL]), np.array([7.0])
        layers.append(Points(places(state)[i + 1, j + 1][None], colors.YELLOW[None], *size))
    return Scene(layers, legends)
