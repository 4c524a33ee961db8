"""Tumbling rocks: each is the space between ten pairs of faces. See web/src/view/solids.ts."""

import math

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.render.canvas import Strip, blend, clamp, covered, themed
from jostle.view.layers import Rocks

_A, _B, _C = 0.577, 0.357, 0.934
_FACES = np.array(
    [
        *([_A, _A, _A], [-_A, _A, _A], [_A, -_A, _A], [_A, _A, -_A], [0, _B, _C]),
        *([0, -_B, _C], [_C, 0, _B], [_C, 0, -_B], [_B, _C, 0], [-_B, _C, 0]),
    ]
)


def arranged(rocks: Rocks, time: float, width: int, height: int) -> tuple[Floats, Floats, Floats]:
    """From the farthest: rows of (x, y, radius, shape), colours, and turning matrices."""
    order = np.argsort(-rocks.position[:, 2])
    order = order[rocks.position[order, 2] > 0]
    (x, y, z), shape, side = rocks.position[order].T, rocks.shape[order], max(width, height)
    places = [width / 2 + side * x / z, height / 2 - side * y / z, side * rocks.radius[order] / z]
    tints = (
        [[1, 0.72, 0.35], [1, 0.96, 0.82]]
        if rocks.shining
        else [[0.72, 0.56, 0.43], [0.58, 0.61, 0.68]]
    )
    color = tints[0] + (shape * 37 % 1)[:, None] * np.subtract(tints[1], tints[0])
    axis = shape[:, None] * [17.3, 59.1, 131.7] % 1 - 0.499
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    angle = (40 * shape + time * (0.3 + 1.2 * (shape * 211 % 1)))[:, None, None]
    crossing = np.cross(np.eye(3), axis[:, None])
    turn = np.eye(3) + np.sin(angle) * crossing + (1 - np.cos(angle)) * crossing @ crossing
    return np.column_stack([*places, shape]), color, turn


@kernel
def _facet(faces: Floats, turn: Floats, x: float, y: float) -> tuple[float, float]:
    """How thick the rock is along the line of sight at (x, y), and how bright."""
    front, back, seen, facing = 9.0, -9.0, 0, 1.0
    for k in range(10):
        rate = faces[k, 2]
        side, start = math.copysign(1.0, rate), faces[k, 0] * x + faces[k, 1] * y
        one, other = (
            (faces[k, 3] - start) / (rate + side * 1e-5),
            (-faces[k, 4] - start) / (rate + side * 1e-5),
        )
        if max(one, other) < front:
            front, seen, facing = max(one, other), k, side
        back = max(back, min(one, other))
    if front < back:
        return 0.0, 0.0
    a = turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] * front
    b = turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] * front
    c = turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] * front
    grain = math.sin(9 * a + 3 * math.sin(7 * b)) * math.sin(11 * c + 3 * math.sin(8 * a))
    nx, ny = facing * faces[seen, 0] + 0.45 * x, facing * faces[seen, 1] + 0.45 * y
    nz = facing * faces[seen, 2] + 0.45 * front
    diffuse = max(-0.6 * nx + 0.55 * ny + 0.58 * nz, 0.0) / math.sqrt(nx * nx + ny * ny + nz * nz)
    return front - back, (0.12 + 1.05 * diffuse) * (1 + 0.07 * grain)


@kernel
def rocks(strip: Strip, places: Floats, color: Floats, turn: Floats, shining: bool) -> None:
    faces = np.empty((10, 5))  # each as the viewer sees it, and the depths of its two sides
    for i in range(len(places)):
        x, y, wanted, shape = places[i, 0], places[i, 1], places[i, 2], places[i, 3]
        radius = max(wanted, 0.6)
        reach, faceted = 1.45 * radius, not shining and radius >= 2
        left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
        for k in range(10 if faceted and top < bottom else 0):
            for axis in range(3):
                faces[k, axis] = (_FACES[k] * turn[i, :, axis]).sum()
            faces[k, 3] = 0.66 + 0.36 * (shape * (97.1 + 29.3 * k) % 1)
            faces[k, 4] = 0.66 + 0.36 * (shape * (413.7 + 29.3 * k) % 1)
        paint = themed((color[i, 0], color[i, 1], color[i, 2]), strip.light and shining)
        for row in range(top, bottom):
            for column in range(left, right):
                across, up = (column + 0.5 - x) / radius, (y - row - 0.5) / radius
                r2 = across * across + up * up
                cover = clamp((1 - math.sqrt(r2)) * radius + 0.5)
                shade = 0.72 + 0.28 * math.sqrt(max(1 - r2, 0.0)) if shining else 0.62
                if faceted:
                    thickness, shade = _facet(faces, turn[i], across, up)
                    cover = clamp(0.4 * thickness * radius)
                lit = shade * paint[0], shade * paint[1], shade * paint[2]
                blend(strip, row, column, lit, cover * (wanted / radius) ** 2)
