"""Spheres, glows, washes of ink and rings. See web/src/view/shaders.ts."""

import math

import numpy as np

from jostle.core.compiled import kernel, lean_kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.render.canvas import HOME, Color, Strip, blend, clamp, covered, themed

_MOST_HAZES = 3500


@kernel
def sizes(
    at: Floats, radius: Floats, pixels: Floats, pixel: float, focal: float, glow: bool
) -> Floats:
    """Each point's radius on the screen, and how near it seems."""
    out = np.zeros((len(at), 2))
    for i in range(len(at)):
        if at[i, 2] > 0:
            root = math.sqrt(math.sqrt(HOME / at[i, 2]))
            # A glow's goes as the 0.45th power, which 15/32 is near enough to.
            near = clamp(
                root * root / math.sqrt(math.sqrt(math.sqrt(root))) if glow else root, 0.55, 2.5
            )
            out[i, 0], out[i, 1] = max(pixels[i] * pixel * near, radius[i] * focal / at[i, 2]), near
    return out


@lean_kernel
def _misses(strip: Strip, y: float, reach: float) -> bool:
    return not (strip.top - reach < y < strip.bottom + reach)


@pair_kernel
def _shine(
    strip: Strip, x: float, y: float, reach: float, paint: Color, shape: tuple[float, float, bool]
) -> None:
    """Add light, as on a screen: toward white, but never clipping to it. On white, add ink."""
    f = np.float32
    left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
    amount, strength, hazy = f(shape[0]), f(shape[1]), shape[2]
    red, green, blue, scale = f(paint[0]), f(paint[1]), f(paint[2]), f(1 / reach)
    to_red, to_green, to_blue = (
        (strength, strength, strength) if strip.light else (red, green, blue)
    )
    for row in range(top, bottom):
        down2, start = (f(row + 0.5 - y) * scale) ** 2, f(left + 0.5 - x)
        r, g, b = strip.color[0, row, left:], strip.color[1, row, left:], strip.color[2, row, left:]
        for k in range(np.uint32(right - left)):
            r2 = ((start + f(np.int32(k))) * scale) ** 2 + down2
            edge = max(f(1) - r2, f(0))
            part = amount * edge * edge * (edge if hazy else f(1) / (f(1) + f(4) * r2))
            r[k] += part * (red - to_red * r[k])
            g[k] += part * (green - to_green * g[k])
            b[k] += part * (blue - to_blue * b[k])


@kernel
def glows(strip: Strip, at: Floats, size: Floats, color: Floats, opacity: float) -> None:
    hazy = -(-len(at) // _MOST_HAZES) | 1
    for i in range(len(at)):
        radius = max(size[i, 0], 1.5)  # What is too small to sample is drawn larger and fainter.
        if size[i, 1] == 0 or _misses(strip, at[i, 1], max(radius, 20 * strip.pixel * size[i, 1])):
            continue
        paint = color[i, 0], color[i, 1], color[i, 2]
        strength = max(paint[0], paint[1], paint[2], 1e-3)
        if strip.light:
            ink = 0.5 * strength**-1.2
            paint = ink * paint[0] ** 2.2, ink * paint[1] ** 2.2, ink * paint[2] ** 2.2
        if not _misses(strip, at[i, 1], radius):
            amount = opacity * (size[i, 0] / radius) ** 2
            _shine(strip, at[i, 0], at[i, 1], radius, paint, (amount, strength, False))
        if i % hazy == 0:
            haze = 20 * strip.pixel * size[i, 1]
            _shine(strip, at[i, 0], at[i, 1], haze, paint, (0.055, strength, True))


def inked(color: Floats, light: bool) -> Floats:
    """The eye sees a thin dye more strongly than its share, on black and on white alike."""
    strength = np.maximum(color.max(axis=1, keepdims=True, initial=0), 1e-3)
    hue = (color / strength) ** 1.35
    thickness = (1 - (1 - strength) ** 2.2) ** 1.5 if light else strength**0.56
    ink: Floats = 1 + thickness * (0.94 * hue - 1) if light else thickness * hue
    return ink


@pair_kernel
def washes(strip: Strip, at: Floats, size: Floats, ink: Floats) -> None:
    shade = 0.96 if strip.light else 0.84
    for i in range(len(at)):
        x, y, reach = at[i, 0], at[i, 1], max(5.5 * size[i, 0], 0.9)
        left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
        paint = shade * ink[i, 0], shade * ink[i, 1], shade * ink[i, 2]
        for row in range(top, bottom):
            for column in range(left, right):
                edge = max(1 - ((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / reach**2, 0.0)
                blend(strip, row, column, paint, edge * math.sqrt(edge))


@lean_kernel
def _lit(body: Color, unlit: Color, across: float, up: float, share: float) -> Color:
    out = math.sqrt(max(1 - across * across - up * up, 0.0))
    diffuse = 0.42 + 0.66 * max(-0.4 * across + 0.5 * up + 0.77 * out, 0.0)
    shine = 0.3 * max(-0.27 * across + 0.34 * up + 0.9 * out, 0.0) ** 28
    return (
        unlit[0] + share * (min(body[0] * diffuse + shine, 1.0) - unlit[0]),
        unlit[1] + share * (min(body[1] * diffuse + shine, 1.0) - unlit[1]),
        unlit[2] + share * (min(body[2] * diffuse + shine, 1.0) - unlit[2]),
    )


@pair_kernel
def spheres(
    strip: Strip, at: Floats, size: Floats, color: Floats, look: tuple[float, bool, bool]
) -> None:
    opacity, washed, deep = look
    for i in range(len(at)):
        x, y, radius = at[i, 0], at[i, 1], max(size[i, 0], 0.9)
        if size[i, 1] == 0 or _misses(strip, y, radius + 0.4):
            continue
        reach, alpha = radius + 0.4, opacity * (size[i, 0] / radius) ** 2
        left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
        body = color[i, 0], color[i, 1], color[i, 2]
        unlit = body if washed else themed(body, strip.light)
        share = clamp((radius - 2.5) / 6.5 if washed else (radius - 1) / 4)
        share *= share * (3 - 2 * share)
        for row in range(top, bottom):
            for column in range(left, right):
                across, up = column + 0.5 - x, y - row - 0.5
                r2 = across * across + up * up
                if r2 > reach * reach or (deep and at[i, 2] > strip.depth[row, column]):
                    continue
                if deep:
                    strip.depth[row, column] = at[i, 2]
                paint = (
                    _lit(body, unlit, across / radius, up / radius, share) if share > 0.1 else unlit
                )
                blend(strip, row, column, paint, alpha * min(radius + 0.5 - math.sqrt(r2), 1.0))


@kernel
def rings(strip: Strip, at: Floats, size: Floats, color: Floats) -> None:
    for i in range(len(at)):
        x, y, radius = at[i, 0], at[i, 1], (size[i, 0] + 3 * strip.pixel) * (size[i, 1] > 0)
        left, top, right, bottom = covered(
            strip, x - radius - 2, y - radius - 2, x + radius + 2, y + radius + 2
        )
        paint = themed((color[i, 0], color[i, 1], color[i, 2]), strip.light)
        for row in range(top, bottom if radius else top):
            for column in range(left, right):
                off = abs(math.hypot(column + 0.5 - x, row + 0.5 - y) - radius)
                blend(strip, row, column, paint, clamp(0.7 * strip.pixel + 0.5 - off))
