"""The pixels, the camera, and the strips of rows that threads paint apart."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core import pool
from jostle.core.arrays import Array, Floats1D, Floats2D, Singles2D, Singles3D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.framing import View
from jostle.core.validation import Floats
from jostle.view import style

Singles = NDArray[np.float32]
Color = tuple[float, float, float]
HOME = 1 / math.tan(math.radians(style.FIELD_OF_VIEW / 2))  # from which a unit fills half the view
Pixels = Annotated[NDArray[np.uint8], Array(np.uint8, 3)]
_STRIPS = 8


class Strip(NamedTuple):
    """The whole picture, and the rows of it that are this thread's."""

    color: Singles3D  # (3, height, width)
    depth: Singles2D
    top: int
    bottom: int
    pixel: float  # device pixels in a nominal one
    light: bool


class Camera:
    """Its lengths are in view radii, as the lab's are."""

    def __init__(self, view: View, target: Floats, width: int, height: int) -> None:
        tilt, turn = math.radians(view.tilt), math.radians(view.turn)
        out = np.array(
            [math.sin(tilt) * math.sin(turn), -math.sin(tilt) * math.cos(turn), math.cos(tilt)]
        )
        right = np.array([math.cos(turn), math.sin(turn), 0])
        self.axes, self.target = np.stack([right, np.cross(out, right), out]), target
        self.radius, self.focal = view.radius, HOME * min(width / view.wide, height) / 2
        self.middle = width / 2, height / 2

    @property
    def pixel(self) -> float:
        """The length of one of its pixels, at the distance of the target."""
        return style.MARGIN * HOME / self.focal

    def relative(self, points: Floats) -> Floats:
        """Right, up, and the distance ahead."""
        flat = np.ascontiguousarray(points, dtype=np.float64).reshape(-1, 3)
        return _relative(flat, self.target, self.axes / self.radius).reshape(points.shape)

    def to_screen(self, relative: Floats) -> Floats:
        """In place: pixels from the left and from the top, and the distance ahead."""
        _to_screen(relative.reshape(-1, 3), self.focal, *self.middle)
        return relative

    def project(self, points: Floats) -> Floats:
        return self.to_screen(self.relative(points))


@entry
def _relative(points: Floats2D, target: Floats1D, axes: Floats2D) -> Floats:
    out = np.empty_like(points)
    for i in range(len(points)):
        x, y, z = points[i, 0] - target[0], points[i, 1] - target[1], points[i, 2] - target[2]
        for k in range(3):
            out[i, k] = axes[k, 0] * x + axes[k, 1] * y + axes[k, 2] * z
        out[i, 2] = style.MARGIN * HOME - out[i, 2]
    return out


@entry
def _to_screen(points: Floats2D, focal: float, across: float, down: float) -> None:
    for i in range(len(points)):
        scale = focal / points[i, 2]
        points[i, 0], points[i, 1] = across + scale * points[i, 0], down - scale * points[i, 1]


@lean_kernel
def clamp(value: float, low: float = 0.0, high: float = 1.0) -> float:
    return min(max(value, low), high)


@lean_kernel
def covered(
    strip: Strip, left: float, top: float, right: float, bottom: float
) -> tuple[int, int, int, int]:
    """The strip's columns and rows whose centres lie within a rectangle, as first and end."""
    width = float(strip.color.shape[2])
    if not (left <= right and top <= bottom):
        return 0, 0, 0, 0
    return (
        math.ceil(clamp(left - 0.5, 0.0, width)),
        math.ceil(clamp(top - 0.5, float(strip.top), float(strip.bottom))),
        math.ceil(clamp(right - 0.5, 0.0, width)),
        math.ceil(clamp(bottom - 0.5, float(strip.top), float(strip.bottom))),
    )


@lean_kernel
def blend(strip: Strip, row: int, column: int, paint: Color, alpha: float) -> None:
    y, x = np.uint64(row), np.uint64(column)
    for k in range(3):
        strip.color[k, y, x] += alpha * (paint[k] - strip.color[k, y, x])


@lean_kernel
def themed(paint: Color, light: bool) -> Color:
    k, gamma = style.LIGHT_GAIN, style.LIGHT_GAMMA
    return (k * paint[0] ** gamma, k * paint[1] ** gamma, k * paint[2] ** gamma) if light else paint


@lean_kernel
def facing(direction: Color, x: float, y: float, z: float) -> float:
    return max(direction[0] * x + direction[1] * y + direction[2] * z, 0.0)


@entry
def _clear(strip: Strip, sky: Floats1D) -> None:
    for k in range(3):
        strip.color[k, strip.top : strip.bottom] = sky[k]
    strip.depth[strip.top : strip.bottom] = np.inf


@entry
def _develop(strip: Strip, density: int, out: Pixels) -> None:
    color, share = strip.color, np.float32(255 / density**2)
    total = np.empty(out.shape[1], np.float32)
    for y in range(strip.top // density, strip.bottom // density):
        for k in range(3):
            total[:] = 0
            for part in range(density * density):
                row = color[k, density * y + part // density, part % density :]
                for x in range(np.uint64(len(total))):
                    total[x] += row[x if density == 1 else x + x]
            line = out[y, :, k]
            for x in range(np.uint64(len(total))):
                line[x] = np.int32(min(total[x] * share, np.float32(255)) + np.float32(0.5))


class Canvas:
    """At a `density` of 2, four samples make each pixel, for edges that have no formula."""

    def __init__(self, size: tuple[int, int], density: int, light: bool) -> None:
        self.size, self.density = size, density
        self.width, self.height = density * size[0], density * size[1]
        self.pixel = density * (min(size) / style.NOMINAL_SIZE) ** style.SIZE_POWER
        color = np.empty((3, self.height, self.width), np.float32)
        depth = np.empty((self.height, self.width), np.float32)
        edges = [density * (size[1] * k // _STRIPS) for k in range(_STRIPS + 1)]
        self._strips = [
            Strip(color, depth, edges[k], edges[k + 1], self.pixel, light) for k in range(_STRIPS)
        ]

    def paint(self, sky: Floats, strokes: list[Callable[[Strip], None]]) -> NDArray[np.uint8]:
        """Rows of red, green and blue."""
        out = np.empty((*self.size[::-1], 3), np.uint8)

        def finish(strip: Strip) -> None:
            _clear(strip, sky)
            for stroke in strokes:
                stroke(strip)
            _develop(strip, self.density, out)

        # The middle ones first: they are the busiest.
        pool.each(finish, sorted(self._strips, key=lambda s: abs(s.top + s.bottom - self.height)))
        return out
