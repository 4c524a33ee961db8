"""Surfaces and bars. See web/src/view/solids.ts."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Floats3D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats
from jostle.render.canvas import Camera, Color, Strip, blend, clamp, covered, facing
from jostle.view import colormaps, style
from jostle.view.layers import Surface

_VALUE, _SOLID, _NORMAL = 3, 4, 5  # in a vertex, after its place on the screen


class Paint(NamedTuple):
    stops: Floats2D  # red, green, blue and opacity
    lit: bool
    contours: int
    deep: bool
    density: int


def vertices(surface: Surface, camera: Camera) -> Floats:
    seen, hole = camera.relative(surface.position), np.isnan(surface.value)
    normal = np.zeros(seen.shape)
    if surface.lit:
        toward = seen * [1, 1, -1]
        normal = np.cross(np.gradient(toward, axis=0), np.gradient(toward, axis=1)) + 1e-12
        normal /= np.linalg.norm(normal, axis=2, keepdims=True)
    value = np.where(hole, 0.5, np.clip(surface.value, 0, 1))
    return np.dstack([camera.to_screen(seen), value, ~hole, normal])


def paint_of(surface: Surface, deep: bool, density: int) -> Paint:
    return Paint(
        colormaps.rgba_stops(surface.colormap),
        surface.lit,
        surface.contours,
        deep and surface.colormap.shape[1] == 3,
        density,
    )


@lean_kernel
def _mix(a: Floats, b: Floats, c: Floats, u: float, v: float, k: int) -> float:
    return float(a[k] + u * (b[k] - a[k]) + v * (c[k] - a[k]))


@lean_kernel
def _looked_up(stops: Floats, value: float) -> tuple[Color, float]:
    k = int(7.999 * value)
    a, b, part = stops[k], stops[k + 1], 7.999 * value - k
    color = a[0] + part * (b[0] - a[0]), a[1] + part * (b[1] - a[1]), a[2] + part * (b[2] - a[2])
    return color, a[3] + part * (b[3] - a[3])


@lean_kernel
def _shaded(paint: Color, x: float, y: float, z: float) -> Color:
    size = math.sqrt(x * x + y * y + z * z)
    ambient, matte, gloss, power = style.SURFACE_FINISH
    diffuse = ambient + matte * facing(style.SURFACE_LIGHT, x, y, z) / size
    shine = gloss * (facing(style.SURFACE_HALFWAY, x, y, z) / size) ** power
    return paint[0] * diffuse + shine, paint[1] * diffuse + shine, paint[2] * diffuse + shine


@lean_kernel
def _triangle(strip: Strip, a: Floats, b: Floats, c: Floats, paint: Paint) -> None:
    stops, lit, contours, deep, density = paint
    low, high = min(a[1], b[1], c[1]), max(a[1], b[1], c[1])
    if high < strip.top or low > strip.bottom or min(a[2], b[2], c[2]) <= 0:
        return
    left, top, right, bottom = covered(
        strip, min(a[0], b[0], c[0]), low, max(a[0], b[0], c[0]), high
    )
    bx, by, cx, cy = b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]
    area, rise_b, rise_c = bx * cy - by * cx, b[_VALUE] - a[_VALUE], c[_VALUE] - a[_VALUE]
    slope = density * (abs(rise_b * cy - rise_c * by) + abs(rise_c * bx - rise_b * cx)) / abs(area)
    side = 1.0 if area < 0 else -1.0
    for row in range(top, bottom):
        for column in range(left, right):
            # Off the grid by a hair, so that no sample falls on an edge that two triangles share.
            x, y = column + 0.500013 - a[0], row + 0.500007 - a[1]
            u, v = (x * cy - y * cx) / area, (y * bx - x * by) / area
            if not (u >= 0 and v >= 0 and u + v <= 1) or _mix(a, b, c, u, v, _SOLID) < 0.01:
                continue
            depth = _mix(a, b, c, u, v, 2)
            if deep and depth > strip.depth[row, column]:
                continue
            if deep:
                strip.depth[row, column] = depth
            value = _mix(a, b, c, u, v, _VALUE)
            color, alpha = _looked_up(stops, value)
            if lit:
                nx, ny = _mix(a, b, c, u, v, _NORMAL), _mix(a, b, c, u, v, _NORMAL + 1)
                color = _shaded(
                    color, side * nx, side * ny, side * _mix(a, b, c, u, v, _NORMAL + 2)
                )
            blend(strip, row, column, color, alpha)
            if contours and slope > 0 and _mix(a, b, c, u, v, _SOLID) > 0.99:
                level = value * (contours + 1)
                off = abs(level - clamp(np.rint(level), 1.0, float(contours)))
                away = off / (slope * (contours + 1))
                ink, alpha = 1.0 - strip.light, style.CONTOUR_OPACITY * (1 - min(away, 1.0))
                blend(strip, row, column, (ink, ink, ink), alpha)


@entry
def surface(strip: Strip, grid: Floats3D, paint: Paint) -> None:
    for i in range(grid.shape[0] - 1):
        for j in range(grid.shape[1] - 1):
            _triangle(strip, grid[i, j], grid[i + 1, j], grid[i + 1, j + 1], paint)
            _triangle(strip, grid[i, j], grid[i + 1, j + 1], grid[i, j + 1], paint)


@entry
def bars(strip: Strip, one: Floats2D, other: Floats2D, color: Floats2D) -> None:
    """Each between two opposite corners."""
    for i in range(len(one)):
        (x0, y0), (x1, y1) = (one[i, 0], one[i, 1]), (other[i, 0], other[i, 1])
        left, top, right, bottom = covered(
            strip, min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
        )
        for k in range(3):
            strip.color[k, top:bottom, left:right] = color[i, k]
