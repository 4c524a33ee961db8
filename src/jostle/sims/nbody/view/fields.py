"""A field, drawn across whatever the camera takes in."""

import math
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from jostle.core import colors
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.formula_force import FormulaForce
from jostle.sims.nbody.forces.formula_pairs import FormulaPairForce
from jostle.sims.nbody.forces.line_integrals import NoPotentialError
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.term import Probes
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.view import field_lines
from jostle.sims.nbody.view.selection import places, to_picture, to_world
from jostle.view import colormaps
from jostle.view.inspector import Fact
from jostle.view.layers import Arrows, Labels, Layer, Legend, Lines, Scene, Surface
from jostle.view.stage import Stage
from jostle.view.style import MARGIN

_SHADES = 8
_CONTOURS = 23
_PER = {"gravity": "/{mass}", "electric": "/{charge}", "nuclear": ""}
_SIGNED = np.column_stack([colormaps.DIVERGING, 0.62 * abs(np.linspace(-1, 1, 255)) ** 0.9])
_WELL = np.column_stack([colormaps.GLOWING[225:40:-1], np.linspace(0.72, 0.1, 185)])


def _units(stage: Stage[NBody]) -> tuple[str, str]:
    """Of the field, and of its potential."""
    kind, label = stage.display.field, stage.sim.units.label
    if kind == "gravity":
        return label("{length}/{time}²"), label("{length}²/{time}²")
    if kind == "magnetic":
        return (
            unit := "T" if stage.sim.units.energy == "J" else label("{mass}/({time}·{charge})")
        ), unit
    if stage.sim.units.energy == "J":
        return ("V/m", "V") if kind == "electric" else ("N", "J")
    return label("{mass}·{length}/{time}²" + _PER[kind]), label("{energy}" + _PER[kind])


def _spin2(stage: Stage[NBody]) -> float:
    """In a turning view, the centrifugal force counts as part of gravity."""
    return stage.view.spin**2 if stage.display.field == "gravity" else 0.0


def _finite(values: Floats | float) -> Floats:
    """A formula may have no value in places."""
    return np.where(np.abs(values) < 1e150, values, 0)


def _field(stage: Stage[NBody], points: Floats) -> Floats:
    state = stage.sim.state
    field = state.system.forces.probe(
        stage.display.field, to_world(stage, points), state.position, state.time, False
    )
    return to_picture(stage, _finite(field)) + _spin2(stage) * points * [1, 1, 0]


def _potential(stage: Stage[NBody], points: Floats) -> Floats:
    state, kind = stage.sim.state, stage.display.field
    if kind == "magnetic":  # Its map is of its strength, which has a sign in a plane.
        field = _field(stage, points)
        return field[:, 2] if stage.sim.dim == 2 else np.linalg.norm(field, axis=1)
    potential = state.system.forces.probe(
        kind, to_world(stage, points), state.position, state.time, True
    )
    potential -= _spin2(stage) * (points[:, :2] ** 2).sum(axis=1) / 2
    return _finite(potential)


def _grid(stage: Stage[NBody], across: int, solid: bool) -> tuple[Floats, float]:
    """About so many points across, on a lattice that holds still as the camera moves."""
    seen, aspect = stage.seen, min(max(stage.aspect, 0.3), 3.5)
    half = np.array([1.0, 1.0, solid]) * seen.radius
    if seen.flat:
        half *= 1.12 * MARGIN * np.array([max(aspect, seen.wide), max(seen.wide / aspect, 1), 0])
    spacing = 2 ** (round(2 * math.log2(2 * seen.radius / across)) / 2)
    axes = [
        spacing * (np.arange(math.floor((c - h) / spacing), math.ceil((c + h) / spacing)) + 0.5)
        if h
        else [c]
        for c, h in zip(seen.center, half, strict=True)
    ]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1), spacing


def _steady(value: float) -> float:
    """Rounded to one of a few steps in a decade, so that a scale doesn't flicker."""
    size = 10 ** (round(3 * math.log10(abs(value))) / 3) if value else 0.0
    return math.copysign(float(f"{size:.1g}"), value)


def _arrows(stage: Stage[NBody]) -> tuple[list[Layer], list[Legend]]:
    grid, spacing = _grid(stage, 22 if stage.view.flat else 8, not stage.view.flat)
    points = grid.reshape(-1, 3)
    if not stage.view.flat:  # A ball of short ones, which can be seen through.
        points = points[np.linalg.norm(points - stage.seen.center, axis=1) < stage.seen.radius]
        spacing *= 0.6
    field = _field(stage, points)
    size = np.linalg.norm(field, axis=1)
    felt = field[:, : stage.sim.dim].any(axis=1)
    if not felt.any():
        return [], []
    points, field, size = points[felt], field[felt], size[felt]
    low, high = (_steady(float(edge)) for edge in np.percentile(size, [4, 98]))
    low = min(low, high / 10)
    share = np.clip(np.log(size / low) / math.log(high / low), 0, 1)
    vectors = field / size[:, None] * (spacing * (0.42 + 0.42 * share))[:, None]
    shade = np.rint(share * (_SHADES - 1))
    tints = colormaps.mapped(np.arange(_SHADES, dtype=float), 0, _SHADES - 1, colormaps.SEQUENTIAL)
    layers: list[Layer] = [
        Arrows((points - vectors / 2)[shade == k], vectors[shade == k], tint)
        for k, tint in enumerate(tints)
    ]
    label = f"Field ({_units(stage)[0]}), log scale"
    return layers, [colormaps.bar(label, low, high, colormaps.SEQUENTIAL)]


def _map(stage: Stage[NBody]) -> tuple[list[Layer], list[Legend]]:
    grid = _grid(stage, 100, False)[0][:, :, 0]
    values = _potential(stage, grid.reshape(-1, 3))
    deep, middle, top = np.percentile(values, [0.5, 50, 99.5]).tolist()
    if deep == top:
        return [], []
    if stage.display.field == "gravity":
        # Stretched near the top, where the saddles are.
        unit = _steady((top - middle) / 4) or top - deep
        high = unit / 10 * math.ceil(10 * top / unit)
        low, colormap = high - _steady(high - deep), _WELL
        share = 1 - np.arcsinh((high - values) / unit) / math.asinh((high - low) / unit)
    else:
        high = _steady(max(-deep, top))
        unit = _steady(float(np.percentile(abs(values), 60))) or high / 10
        low, colormap = -high, _SIGNED
        share = 0.5 + np.arcsinh(values / unit) / (2 * math.asinh(high / unit))
    surface = Surface(grid, share.reshape(grid.shape[:2]), colormap, contours=_CONTOURS)
    name = "Potential in the turning frame" if _spin2(stage) else "Potential"
    name = "Magnetic field" if stage.display.field == "magnetic" else name
    return [surface], [colormaps.bar(f"{name} ({_units(stage)[1]})", low, high, colormap[:, :3])]


def _outside(stage: Stage[NBody]) -> tuple[Floats, Floats, float]:
    """The outside and the typed fields, on a grid: its values, first corner and spacing."""
    state, kind, flat = stage.sim.state, stage.display.field, stage.view.flat
    terms = [state.system.forces[each] for each in (External, FormulaForce, FormulaPairForce)]
    grid, spacing = np.zeros((1, 1, 1, 3)), 1.0
    if state.system.parameters.forces or state.system.forces[FormulaForce].forces:
        grid, spacing = _grid(stage, 80 if flat else 24, not flat)
    points = to_world(stage, grid.reshape(-1, 3))
    field = sum(
        (t.probe(Probes(kind, points, state.position, state.time)) for t in terms), 0 * points
    )
    return to_picture(stage, _finite(field)).reshape(grid.shape), grid[0, 0, 0], spacing


def _lines(stage: Stage[NBody]) -> list[Layer] | None:
    """None if there are too many sources."""
    sim, kind = stage.sim, stage.display.field
    forces, p = sim.state.system.forces, sim.parameters
    nuclear = kind == "nuclear"
    strength = p.k_n * sim.nuclear_charge if nuclear else forces[LongRange].strengths(kind)
    outside, corner, spacing = _outside(stage)
    rows = np.flatnonzero(strength)
    if len(rows) > field_lines.MOST_SOURCES:
        return None
    sources = field_lines.FieldSources(
        np.ascontiguousarray(places(stage, rows).T),
        strength[rows],
        p.softening**2,
        p.falloff == "1/r",
        nuclear,
        forces[Nuclear].field_law,
        outside,
        corner,
        spacing,
        float(_spin2(stage)),
    )
    size, spare = stage.seen.radius, _grid(stage, 9, sim.dim == 3)[0].reshape(-1, 3)
    lines = field_lines.traced(sources, sim.dim, size, spare)

    # One arrowhead on each, half way along the part that is in view.
    steps = np.diff(lines, axis=1)
    lengths = np.linalg.norm(steps, axis=2)
    along = np.cumsum(
        lengths * (np.linalg.norm(lines[:, 1:] - stage.seen.center, axis=2) < size), 1
    )
    long = np.flatnonzero(along[:, -1] > size / 8)
    half = np.argmax(along[long] >= along[long, -1:] / 2, axis=1)
    heads = steps[long, half] / lengths[long, half, None] * size / 18
    tint = 0.5 * colors.GREY + 0.35
    return [
        Lines(lines, np.tile(tint, (len(lines), 1)), width=1.2, opacity=0.75),
        Arrows(lines[long, half] - 0.75 * heads, heads, tint),
    ]


def _probed(stage: Stage[NBody], point: Floats) -> tuple[Floats, float]:
    """The field there, and its potential or NaN."""
    potential = math.nan
    if stage.display.field != "magnetic":
        with suppress(NoPotentialError):
            potential = float(_potential(stage, point)[0])
    return _field(stage, point), potential


def probe_readings(stage: Stage[NBody]) -> list[Fact]:
    """For the notebook. Each kind of field has its own columns, as it has its own units."""
    place, size, potential = [math.nan] * 3, math.nan, math.nan
    if stage.pointer is not None:
        field, potential = _probed(stage, stage.pointer[None])
        place, size = stage.pointer.tolist(), float(np.linalg.norm(field))
    kind, units, length = stage.display.field, _units(stage), stage.sim.units.length
    lengths = dict(zip("xyz"[: stage.sim.dim], place, strict=False)) | {"r": math.hypot(*place)}
    found = [Fact(f"Probe's {k}", value, length, f"probe_{k}") for k, value in lengths.items()]
    found.append(Fact("Probe's field", size, units[0], f"probe_{kind}"))
    if kind != "magnetic":
        found.append(Fact("Probe's potential", potential, units[1], f"probe_{kind}_potential"))
    return found


def _probe(stage: Stage[NBody], pointer: Floats) -> list[Layer]:
    point, (field_unit, potential_unit) = pointer[None], _units(stage)
    field, potential = _probed(stage, point)
    size = float(np.linalg.norm(field))
    digits = 2 - math.floor(math.log10(stage.seen.radius))  # about a pixel
    place = ", ".join(f"{round(x, digits) + 0:.7g}" for x in pointer[: stage.sim.dim].tolist())
    text = f"at ({place}) {stage.sim.units.length}\nfield {size:.4g} {field_unit}"
    if not math.isnan(potential):
        text += f"\npotential {potential:.4g} {potential_unit}"
    arrow = field / (size or 1) * stage.seen.radius / 7
    return [
        Arrows(point, arrow, colors.YELLOW, above=True),
        Labels(point, [re.sub("(?<!e)-", "−", text)], "boxed"),
    ]


def added_to(scene: Scene, stage: Stage[NBody]) -> Scene:
    display, caption = stage.display, scene.caption
    under: list[Layer] = []
    legends = list(scene.legends)
    for wanted, draw in ((display.field_map, _map), (display.field_arrows, _arrows)):
        try:
            layers, bars = draw(stage) if wanted else ([], [])
            under, legends = under + layers, legends + bars
        except NoPotentialError as error:
            caption += f" {error}"
    if display.field_lines:
        lines = _lines(stage)
        under += lines or []
        if lines is None:
            caption += f" Field lines are drawn for up to {field_lines.MOST_SOURCES:,} sources."
    over = [] if stage.pointer is None else _probe(stage, stage.pointer)
    layers = [*under, *scene.layers, *over]
    return replace(scene, layers=layers, legends=legends, caption=caption, attentive=True)
