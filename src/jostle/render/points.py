"""Spheres, glows, washes of ink and rings. See web/src/view/shaders.ts."""

import math

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry, lean_kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.render.canvas import HOME, Color, Strip, blend, clamp, covered, facing, themed
from jostle.view import style


@entry
def sizes(
    at: Floats2D, radius: Floats1D, pixels: Floats1D, pixel: float, focal: float, glow: bool
) -> Floats:
    """Each point's radius on the screen, and how near it seems."""
    out = np.zeros((len(at), 2))
    for i in range(len(at)):
        if at[i, 2] > 0:
            root = math.sqrt(math.sqrt(HOME / at[i, 2]))
            # A glow's goes as the 0.45th power, which 15/32 is near enough to.
            near = root * root / math.sqrt(math.sqrt(math.sqrt(root))) if glow else root
            near = clamp(near, style.FARTHEST, style.NEAREST)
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
            part = (
                amount
                * edge
                * edge
                * (edge if hazy else f(1) / (f(1) + f(style.GLOW_FALLOFF) * r2))
            )
            r[k] += part * (red - to_red * r[k])
            g[k] += part * (green - to_green * g[k])
            b[k] += part * (blue - to_blue * b[k])


@entry
def glows(strip: Strip, at: Floats2D, size: Floats2D, color: Floats2D, opacity: float) -> None:
    hazy = -(-len(at) // style.MOST_HAZES) | 1
    for i in range(len(at)):
        radius = max(size[i, 0], style.LEAST_GLOW)
        haze = style.HAZE_RADIUS * strip.pixel * size[i, 1]
        if size[i, 1] == 0 or _misses(strip, at[i, 1], max(radius, haze)):
            continue
        paint = color[i, 0], color[i, 1], color[i, 2]
        strength = max(paint[0], paint[1], paint[2], 1e-3)
        if strip.light:
            ink, gamma = style.GLOW_INK * strength ** (1 - style.INK_GAMMA), style.INK_GAMMA
            paint = ink * paint[0] ** gamma, ink * paint[1] ** gamma, ink * paint[2] ** gamma
        if not _misses(strip, at[i, 1], radius):
            amount = opacity * (size[i, 0] / radius) ** 2
            _shine(strip, at[i, 0], at[i, 1], radius, paint, (amount, strength, False))
        if i % hazy == 0:
            _shine(strip, at[i, 0], at[i, 1], haze, paint, (style.HAZE_OPACITY, strength, True))


def inked(color: Floats, light: bool) -> Floats:
    """The eye sees a thin dye more strongly than its share, on black and on white alike."""
    strength = np.maximum(color.max(axis=1, keepdims=True, initial=0), 1e-3)
    hue = (color / strength) ** style.LIGHT_GAMMA
    if light:
        return 1 + (1 - (1 - strength) ** style.INK_GAMMA) ** 1.5 * (style.DYE_GAIN * hue - 1)
    return strength**style.DYE_GAMMA * hue


@entry
@pair_kernel
def washes(strip: Strip, at: Floats2D, size: Floats2D, ink: Floats2D) -> None:
    shade = style.WASH_ON_LIGHT if strip.light else style.WASH_ON_DARK
    for i in range(len(at)):
        x, y, reach = at[i, 0], at[i, 1], max(style.WASH_RADIUS * size[i, 0], style.LEAST_SPHERE)
        left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
        paint = shade * ink[i, 0], shade * ink[i, 1], shade * ink[i, 2]
        for row in range(top, bottom):
            for column in range(left, right):
                edge = max(1 - ((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / reach**2, 0.0)
                blend(strip, row, column, paint, edge * math.sqrt(edge))


@lean_kernel
def _lit(body: Color, unlit: Color, across: float, up: float, share: float) -> Color:
    out = math.sqrt(max(1 - across * across - up * up, 0.0))
    ambient, matte, gloss, power = style.SPHERE_FINISH
    diffuse = ambient + matte * facing(style.SPHERE_LIGHT, across, up, out)
    shine = gloss * facing(style.SPHERE_HALFWAY, across, up, out) ** power
    return (
        unlit[0] + share * (min(body[0] * diffuse + shine, 1.0) - unlit[0]),
        unlit[1] + share * (min(body[1] * diffuse + shine, 1.0) - unlit[1]),
        unlit[2] + share * (min(body[2] * diffuse + shine, 1.0) - unlit[2]),
    )


@entry
@pair_kernel
def spheres(
    strip: Strip, at: Floats2D, size: Floats2D, color: Floats2D, look: tuple[float, bool, bool]
) -> None:
    opacity, washed, deep = look
    flat, round_ = style.SHADED_INK_RADII if washed else style.SHADED_RADII
    for i in range(len(at)):
        x, y, radius = at[i, 0], at[i, 1], max(size[i, 0], style.LEAST_SPHERE)
        if size[i, 1] == 0 or _misses(strip, y, radius + 0.4):
            continue
        reach, alpha = radius + 0.4, opacity * (size[i, 0] / radius) ** 2
        left, top, right, bottom = covered(strip, x - reach, y - reach, x + reach, y + reach)
        body = color[i, 0], color[i, 1], color[i, 2]
        unlit = body if washed else themed(body, strip.light)
        share = clamp((radius - flat) / (round_ - flat))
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


@entry
def rings(strip: Strip, at: Floats2D, size: Floats2D, color: Floats2D) -> None:
    half = style.RING_HALF_WIDTH * strip.pixel
    for i in range(len(at)):
        x, y = at[i, 0], at[i, 1]
        radius = (size[i, 0] + style.RING_GAP * strip.pixel) * (size[i, 1] > 0)
        left, top, right, bottom = covered(
            strip, x - radius - 2, y - radius - 2, x + radius + 2, y + radius + 2
        )
        paint = themed((color[i, 0], color[i, 1], color[i, 2]), strip.light)
        for row in range(top, bottom if radius else top):
            for column in range(left, right):
                off = abs(math.hypot(column + 0.5 - x, row + 0.5 - y) - radius)
                blend(strip, row, column, paint, clamp(half + 0.5 - off))
