"""Tumbling rocks: each is the space between ten pairs of faces. See web/src/view/solids.ts."""

import math

import numpy as np

from jostle.core.arrays import Floats2D, Floats3D
from jostle.core.compiled import entry, kernel
from jostle.core.validation import Floats
from jostle.render.canvas import Strip, blend, clamp, covered, facing, themed
from jostle.view import style
from jostle.view.layers import Rocks

_FACES = np.array(style.ROCK_FACES)


def arranged(rocks: Rocks, time: float, width: int, height: int) -> tuple[Floats, Floats, Floats]:
    """From the farthest: rows of (x, y, radius, shape), colours, and turning matrices."""
    order = np.argsort(-rocks.position[:, 2])
    order = order[rocks.position[order, 2] > 0]
    (x, y, z), shape, side = rocks.position[order].T, rocks.shape[order], max(width, height)
    places = [width / 2 + side * x / z, height / 2 - side * y / z, side * rocks.radius[order] / z]
    tints = np.array(style.STAR_TINTS if rocks.shining else style.ROCK_TINTS)
    color = tints[0] + (shape * style.TINT_HASH % 1)[:, None] * (tints[1] - tints[0])
    axis = shape[:, None] * style.AXIS_HASH % 1 - 0.499
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    spin = style.ROCK_SPIN[0] + style.ROCK_SPIN[1] * (shape * style.SPIN_HASH % 1)
    angle = (style.ANGLE_HASH * shape + time * spin)[:, None, None]
    crossing = np.cross(np.eye(3), axis[:, None])
    turn = np.eye(3) + np.sin(angle) * crossing + (1 - np.cos(angle)) * crossing @ crossing
    return np.column_stack([*places, shape]), color, turn


@kernel
def _facet(faces: Floats, turn: Floats, x: float, y: float) -> tuple[float, float]:
    """How thick the rock is along the line of sight at (x, y), and how bright."""
    front, back, seen, toward = 9.0, -9.0, 0, 1.0
    for k in range(10):
        rate = faces[k, 2]
        side, start = math.copysign(1.0, rate), faces[k, 0] * x + faces[k, 1] * y
        one = (faces[k, 3] - start) / (rate + side * 1e-5)
        other = (-faces[k, 4] - start) / (rate + side * 1e-5)
        if max(one, other) < front:
            front, seen, toward = max(one, other), k, side
        back = max(back, min(one, other))
    if front < back:
        return 0.0, 0.0
    a = turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] * front
    b = turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] * front
    c = turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] * front
    (p, q, r, s), warp, bulge = style.GRAIN_WAVES, style.GRAIN_WARP, style.ROCK_ROUNDING
    grain = math.sin(p * a + warp * math.sin(q * b)) * math.sin(r * c + warp * math.sin(s * a))
    nx, ny = toward * faces[seen, 0] + bulge * x, toward * faces[seen, 1] + bulge * y
    nz = toward * faces[seen, 2] + bulge * front
    diffuse = facing(style.ROCK_LIGHT, nx, ny, nz) / math.sqrt(nx * nx + ny * ny + nz * nz)
    ambient, matte = style.ROCK_FINISH
    return front - back, (ambient + matte * diffuse) * (1 + style.ROCK_GRAIN * grain)


@entry
def rocks(strip: Strip, places: Floats2D, color: Floats2D, turn: Floats3D, shining: bool) -> None:
    faces = np.empty((10, 5))  # each as the viewer sees it, and the depths of its two sides
    for i in range(len(places)):
        x, y, wanted, shape = places[i, 0], places[i, 1], places[i, 2], places[i, 3]
        radius = max(wanted, style.LEAST_ROCK)
        reach, faceted = style.ROCK_REACH * radius, not shining and radius >= style.FACETED_RADIUS
        left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
        for k in range(10 if faceted and top < bottom else 0):
            for axis in range(3):
                faces[k, axis] = (_FACES[k] * turn[i, :, axis]).sum()
            for side in range(2):
                share = shape * (style.DEPTH_HASH[side] + style.DEPTH_HASH[2] * k) % 1
                faces[k, 3 + side] = style.FACE_DEPTH[0] + style.FACE_DEPTH[1] * share
        paint = themed((color[i, 0], color[i, 1], color[i, 2]), strip.light and shining)
        for row in range(top, bottom):
            for column in range(left, right):
                across, up = (column + 0.5 - x) / radius, (y - row - 0.5) / radius
                r2 = across * across + up * up
                cover = clamp((1 - math.sqrt(r2)) * radius + 0.5)
                limb = 1 - math.sqrt(max(1 - r2, 0.0))
                shade = 1 - style.LIMB_DARKENING * limb if shining else style.FAR_ROCK_SHADE
                if faceted:
                    thickness, shade = _facet(faces, turn[i], across, up)
                    cover = clamp(style.ROCK_EDGE * thickness * radius)
                lit = shade * paint[0], shade * paint[1], shade * paint[2]
                blend(strip, row, column, lit, cover * (wanted / radius) ** 2)
