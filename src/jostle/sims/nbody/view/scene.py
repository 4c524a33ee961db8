"""How an n-body state is drawn."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.units import UNITS
from jostle.core.validation import Floats, in_3d
from jostle.sims.nbody.state import State
from jostle.sims.nbody.view import links
from jostle.sims.nbody.view.display import NBodyDisplay
from jostle.sims.nbody.view.following import followed
from jostle.view import colormaps
from jostle.view.layers import Arrows, Focus, Labels, Layer, Legend, Lines, Points, Scene, Tracks

_MOST_ARROWS = 600
MOST_TRAILS = 150
_MOST_NAMED = 20
_ARROW = 0.28  # the length of a usual arrow, as a share of the view's radius


def turned_about_z(vectors: Floats, angle: float) -> Floats:
    if angle == 0:
        return vectors
    cos, sin = math.cos(angle), math.sin(angle)
    return vectors @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def pushes(state: State) -> tuple[Floats, str]:
    """Forces or, since the force on a tracer is zero, accelerations where there are any."""
    a = state.system.forces.accelerations(state.position, state.velocity, state.time)
    bodies = state.bodies
    if ((bodies.inertia == 0) & ~bodies.fixed).any():
        return a, "force per mass"
    return a * bodies.signed_inertia[:, None], "force"


def _coloring(state: State, display: NBodyDisplay, view: View) -> tuple[Floats, list[Legend]]:
    bodies, units = state.bodies, UNITS[state.system.parameters.units]
    if display.color_by == "body" or len(bodies) == 0:
        return body_colors(state), []
    colormap, low = colormaps.SEQUENTIAL, 0.0
    if display.color_by == "speed":
        values, label = np.linalg.norm(state.velocity, axis=1), "Speed ({length}/{time})"
        high = float(f"{1.3 * view.scales['speed']:.2g}")
    elif display.color_by == "mass":
        values, label, high = bodies.mass, "Mass ({mass})", float(abs(bodies.mass).max())
        if 0 < 100 * values.min() < high:
            values, label = np.log10(values), "log₁₀ mass ({mass})"
            low, high = float(values.min()), float(values.max())
    else:
        values, label, colormap = bodies.charge, "Charge ({charge})", colormaps.DIVERGING
        high = float(abs(values).max()) or 1.0
        low = -high
    return colormaps.scale(units.label(label), values, low, high, colormap)


def shown_radius(state: State) -> Floats:
    bodies = state.bodies
    return np.where(bodies.drawn_radius > 0, bodies.drawn_radius, bodies.radius)


def body_colors(state: State) -> Floats:
    bodies = state.bodies
    automatic = colors.PALETTE[bodies.ids % len(colors.PALETTE) * (len(bodies) <= 50)]
    return np.where(bodies.color == colors.UNSET, automatic, bodies.color)


def _points(state: State, x: Floats, color: Floats, display: NBodyDisplay, size: float) -> Points:
    bodies = state.bodies
    crowd = max(len(x), 1) ** (1 / 3)
    heft = (abs(bodies.mass) / (abs(bodies.mass).max(initial=0) or 1)) ** (1 / 7)
    radius = shown_radius(state)
    if display.look == "glows":
        pixels = min(max(62 / crowd, 2.4), 16) * (1 + 3 * heft * (heft.min(initial=1) < 0.5))
        opacity = min(16 / crowd, (14_000 / max(len(x), 1)) ** 0.85, 1)
        return Points(x, color, radius, pixels, "glow", opacity, bodies.ids)
    pixels = min(max(28 / crowd, 2), 11) * np.maximum(heft, 0.42) ** (bodies.mass.any() * 1.0)
    sized = radius > 2e-3 * size
    # One that is drawn to scale mustn't look smaller than a speck that has been enlarged.
    most = max(2.5, 1.6 * pixels[~sized & (bodies.mass > 0)].max(initial=0))
    most_each = np.where(bodies.drawn_radius > 0, 2.5, most)
    pixels = np.where(sized, np.minimum(pixels, most_each), np.maximum(pixels, 1.6))
    return Points(x, color, radius, pixels, ids=bodies.ids)


def ring(radius: float, segments: int = 180) -> Floats:
    angle = np.linspace(0, 2 * np.pi, segments + 1)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), 0 * angle], axis=1)


def _walls(state: State, angle: float) -> list[Layer]:
    p, dim = state.system.parameters, state.system.dim
    inner: list[Layer] = []
    if p.inner_walls:
        ends = in_3d(np.reshape(p.inner_walls, (-1, 2))).reshape(-1, 2, 3)
        if dim == 3:  # Each is a frame that spans z.
            depth = [
                0,
                0,
                p.half_widths[2] if p.boundary != "none" else state.system.colliders.wall_size,
            ]
            ends = np.concatenate(
                [ends - depth, ends[:, ::-1] + depth, ends[:, :1] - depth], axis=1
            )
        inner = [
            Lines(turned_about_z(ends, angle), np.tile(colors.GREY, (len(ends), 1)), width=2.6)
        ]
    if p.boundary == "none":
        return inner
    if p.boundary == "sphere":
        lines = np.stack([np.roll(ring(1), k, axis=1) for k in range(1 if dim == 2 else 3)])
    else:
        corners = np.array(list(product((-1.0, 1.0), (-1, 1), (-1, 1) if dim == 3 else (0,))))
        edges = [(a, b) for a, b in product(corners, corners) if sorted(b - a) == [0, 0, 2]]
        lines = np.array(edges)
    grey = np.tile(colors.GREY, (len(lines), 1))
    return [
        Lines(
            turned_about_z(lines * p.half_widths, angle), grey, opacity=0.35 if p.period else 0.7
        ),
        *inner,
    ]


def _arrows(x: Floats, vectors: Floats, usual: float, color: Floats, view: View) -> Arrows:
    every = len(x) // _MOST_ARROWS + 1
    shown = vectors[::every] / usual
    # In proportion up to four times the usual length, so that none crosses the whole picture.
    shown /= np.maximum(np.linalg.norm(shown, axis=1, keepdims=True) / 4, 1)
    downsampled = min((12 / max(len(shown), 1)) ** 0.4, 1)
    return Arrows(x[::every], shown * (_ARROW * downsampled * view.radius), color)


def draw(state: State, display: NBodyDisplay, view: View) -> Scene:
    bodies, angle = state.bodies, -view.spin * state.time
    x = turned_about_z(state.wrapped, angle)
    color, legends = _coloring(state, display, view)
    joints = [
        replace(k, position=turned_about_z(k.position, angle))
        for k in links.layers(state, view.radius)
    ]
    layers = [*_walls(state, angle), *joints, _points(state, x, color, display, view.radius)]
    if display.velocity_arrows:
        velocity = turned_about_z(state.velocity, angle)
        layers.append(_arrows(x, velocity, view.scales["speed"], colors.GREEN, view))
        legends.append(Legend("velocity", [colors.to_hex(colors.GREEN)]))
    if display.force_arrows:
        forces, label = pushes(state)
        layers.append(
            _arrows(x, turned_about_z(forces, angle), view.scales["push"], colors.RED, view)
        )
        legends.append(Legend(label, [colors.to_hex(colors.RED)]))
    if display.names:
        named = np.flatnonzero(bodies.name != "")[:_MOST_NAMED]
        layers.append(Labels(x[named], bodies.name[named].tolist()))

    focus = None
    if display.follow == "centre" and len(x):
        focus = np.average(x, axis=0, weights=bodies.inertia if bodies.inertia.any() else None)
    for index in followed(bodies, display.follow):
        focus = x[index]
    return Scene(layers, legends, None if focus is None else Focus(display.follow, focus.tolist()))


def tracks(state: State, display: NBodyDisplay, view: View) -> Tracks:
    bodies = state.bodies
    # Chosen by id, so that a body keeps its trail when others merge away.
    every = int(bodies.ids.max(initial=0)) // MOST_TRAILS + 1 if len(bodies) > MOST_TRAILS else 1
    chosen = bodies.ids % every == 0
    chosen[followed(bodies, display.follow)] = True
    chosen &= ~bodies.fixed
    position = turned_about_z(state.wrapped[chosen], -view.spin * state.time)
    return Tracks(
        bodies.ids[chosen],
        position,
        _coloring(state, display, view)[0][chosen],
        state.system.parameters.period / 2,
    )
