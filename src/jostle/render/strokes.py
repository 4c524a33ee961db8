"""Lines and arrows. See web/src/view/shaders.ts."""

import math

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D, Floats4D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats
from jostle.render.canvas import HOME, Camera, Strip, blend, clamp, covered, themed
from jostle.view import style
from jostle.view.layers import Lines

_NEAREST = style.MARGIN * HOME * style.NEAR_PLANE


def segments(lines: Lines, camera: Camera) -> Floats:
    """For each segment, both ends: x, y, the distance ahead, opacity, and length along the line."""
    seen, count = camera.relative(lines.position), lines.position.shape[1]
    steps = np.linalg.norm(np.diff(seen, axis=1), axis=2)
    along = np.cumsum(np.pad(steps, ((0, 0), (1, 0))), axis=1)
    fade = np.linspace(0, 1, count) ** (style.TRAIL_FADE if lines.style == "trail" else 0)
    ends = np.dstack([seen, np.broadcast_to(lines.opacity * fade, along.shape), along])
    pairs = np.stack([ends[:, :-1], ends[:, 1:]], axis=2)
    if lines.longest_segment:
        pairs[steps * camera.radius > lines.longest_segment, :, 3] = 0
    for end in (0, 1):  # Cut off what is behind the camera.
        behind = (pairs[:, :, end, 2] < _NEAREST) & (pairs[:, :, 1 - end, 2] >= _NEAREST)
        cut, kept = pairs[behind, end], pairs[behind, 1 - end]
        pairs[behind, end] = (
            kept + (cut - kept) * ((_NEAREST - kept[:, 2]) / (cut - kept)[:, 2])[:, None]
        )
    pairs[..., :3] = camera.to_screen(pairs[..., :3].copy())
    return pairs


@lean_kernel
def _columns_near(
    a: Floats, b: Floats, row: int, reach: float, left: int, right: int
) -> tuple[int, int]:
    """Those of a row that can be within `reach` of the line through a and b."""
    dx, dy = b[0] - a[0], b[1] - a[1]
    if abs(dy) < 1:
        return left, right
    middle, half = a[0] + dx / dy * (row + 0.5 - a[1]), reach * math.hypot(dx, dy) / abs(dy) + 1
    return int(clamp(middle - half, float(left), float(right))), int(
        clamp(middle + half, float(left), float(right))
    )


@lean_kernel
def _around(strip: Strip, a: Floats, b: Floats, reach: float) -> tuple[int, int, int, int]:
    left, right, top, bottom = min(a[0], b[0]), max(a[0], b[0]), min(a[1], b[1]), max(a[1], b[1])
    return covered(strip, left - reach, top - reach, right + reach, bottom + reach)


@entry
def lines(strip: Strip, pairs: Floats4D, color: Floats2D, reach: float, dash: float) -> None:
    for line in range(len(pairs)):
        paint = themed((color[line, 0], color[line, 1], color[line, 2]), strip.light)
        for k in range(pairs.shape[1]):
            a, b = pairs[line, k, 0], pairs[line, k, 1]
            left, top, right, bottom = _around(strip, a, b, reach + 1)
            dx, dy = b[0] - a[0], b[1] - a[1]
            length = math.sqrt(dx * dx + dy * dy)
            if not (length > 0 and min(a[2], b[2]) > 0):
                continue
            for row in range(top, bottom):
                first, end = _columns_near(a, b, row, reach + 1, left, right)
                for column in range(first, end):
                    x, y = column + 0.5 - a[0], row + 0.5 - a[1]
                    share, off = (x * dx + y * dy) / length**2, abs(x * dy - y * dx) / length
                    if not 0 <= share < 1 or off > reach + 0.5:
                        continue
                    if dash == 0 or (a[4] + share * (b[4] - a[4])) / dash % 1 <= style.DASH_SHARE:
                        alpha = clamp(reach + 0.5 - off) * (a[3] + share * (b[3] - a[3]))
                        blend(strip, row, column, paint, alpha)


@entry
def arrows(strip: Strip, tails: Floats2D, tips: Floats2D, color: Floats1D) -> None:
    paint = themed((color[0], color[1], color[2]), strip.light)
    for i in range(len(tails)):
        a, b = tails[i], tips[i]
        dx, dy = b[0] - a[0], b[1] - a[1]
        size = math.sqrt(dx * dx + dy * dy)
        if not (size >= 1 and min(a[2], b[2]) > 0):
            continue
        head = min(style.HEAD_LENGTH * strip.pixel, style.HEAD_SHARE * size)
        slope = style.HEAD_SLOPE
        shaft = min(style.SHAFT_HALF_WIDTH * strip.pixel, style.SHAFT_SHARE * size)
        left, top, right, bottom = _around(strip, a, b, slope * head + 1)
        for row in range(top, bottom):
            first, end = _columns_near(a, b, row, slope * head + 1, left, right)
            for column in range(first, end):
                x, y = column + 0.5 - a[0], row + 0.5 - a[1]
                to_tip, off = size - (x * dx + y * dy) / size, abs(x * dy - y * dx) / size
                if 0 <= to_tip <= size:
                    half = slope * to_tip if to_tip < head else shaft
                    blend(strip, row, column, paint, clamp(half + 0.5 - off))
