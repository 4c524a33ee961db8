"""A stage as an image."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from jostle.core import colors
from jostle.core.validation import Floats, in_3d, require_memory
from jostle.render import points, rocks, solids, strokes
from jostle.render.canvas import Camera, Canvas, Strip
from jostle.render.captions import Pen
from jostle.render.look import Look
from jostle.view import style
from jostle.view.layers import Arrows, Bars, Labels, Layer, Lines, Points, Rocks, Scene, Surface
from jostle.view.stage import AnyStage

Stroke = Callable[[Strip], None]


def _height(layer: Layer) -> int:
    if isinstance(layer, Lines | Arrows):
        return 2 if layer.above else 0
    return 1 if isinstance(layer, Points | Rocks) else -1


def _plain(array: NDArray[np.generic]) -> Floats:
    """The one kind of array that the kernels are compiled for."""
    return np.require(array, np.float64, ["C", "W"])


class _Painter:
    def __init__(self, stage: AnyStage, scene: Scene, look: Look) -> None:
        smooth = any(isinstance(layer, Surface | Bars) for layer in scene.layers)
        require_memory(math.prod(look.size) * (70 if smooth else 20), "A picture of this size")
        self.light, self.flat, self.time = look.theme == "light", stage.view.flat, stage.sim.time
        self.canvas = canvas = Canvas(look.size, 1 + smooth, self.light)
        target = np.array(scene.focus.position if scene.focus else stage.seen.center, dtype=float)
        view = stage.seen.model_copy(update={"radius": stage.seen.radius * scene.reach})
        self.camera = Camera(view, target, canvas.width, canvas.height)

    def _points(self, layer: Points) -> list[Stroke]:
        at, color, camera = self.camera.project(layer.position), _plain(layer.color), self.camera
        radius, pixels = _plain(layer.radius / camera.radius), _plain(layer.pixels)
        size = points.sizes(
            at, radius, pixels, self.canvas.pixel, camera.focal, layer.style == "glow"
        )
        if layer.style == "glow":
            return [lambda strip: points.glows(strip, at, size, color, float(layer.opacity))]
        if layer.style == "ring":
            return [lambda strip: points.rings(strip, at, size, color)]
        washed = layer.style == "ink" and self.flat
        color = points.inked(color, self.light) if washed else color
        look = (float(layer.opacity), washed, not self.flat)
        wash: list[Stroke] = [lambda strip: points.washes(strip, at, size, color)] * washed
        return [*wash, lambda strip: points.spheres(strip, at, size, color, look)]

    def strokes(self, layer: Layer) -> list[Stroke]:
        camera, canvas = self.camera, self.canvas
        match layer:
            case Points():
                return self._points(layer)
            case Lines():
                pairs, color = strokes.segments(layer, camera), _plain(layer.color)
                reach = layer.width / 2 * max(canvas.pixel, style.LEAST_LINE * canvas.density)
                period = style.DASH_PERIOD * camera.pixel * canvas.density
                dash = 2.0 ** round(math.log2(period)) * (layer.style == "dashed")
                return [lambda strip: strokes.lines(strip, pairs, color, reach, dash)]
            case Arrows():
                ends = camera.project(layer.position), camera.project(layer.position + layer.vector)
                return [lambda strip: strokes.arrows(strip, *ends, _plain(layer.color))]
            case Surface():
                grid = solids.vertices(layer, camera)
                paint = solids.paint_of(layer, not self.flat, canvas.density)
                return [lambda strip: solids.surface(strip, grid, paint)]
            case Bars():
                one, other = (camera.project(in_3d(layer.corners[:, k : k + 2])) for k in (0, 2))
                return [lambda strip: solids.bars(strip, one, other, _plain(layer.color))]
            case Rocks():
                places, tints, turns = map(
                    _plain, rocks.arranged(layer, self.time, canvas.width, canvas.height)
                )
                return [lambda strip: rocks.rocks(strip, places, tints, turns, layer.shining)]
            case Labels():
                return []


def picture(stage: AnyStage, look: Look, labels: bool = True) -> Image.Image:
    scene = stage.scene()
    look = look.model_copy(update={"theme": "dark"}) if scene.night else look
    (width, height), theme = look.size, look.colors
    whole = Pen(Image.new("RGB", look.size, theme.sky), theme)
    # A plot fills its frame, so the words go round it.
    plot = stage.view.locked and any(isinstance(each, Surface) for each in scene.layers)
    top, bottom = whole.bands(scene) if plot and look.captions and height >= 200 else (0, 0)
    painter = _Painter(
        stage, scene, look.model_copy(update={"size": (width, height - top - bottom)})
    )
    layers = sorted(scene.layers, key=_height)
    with np.errstate(all="ignore"):
        in_turn = [stroke for layer in layers for stroke in painter.strokes(layer)]
    image = Image.fromarray(painter.canvas.paint(colors.from_hex(theme.sky)[0], in_turn))
    if labels:
        Pen(image, theme).labels(scene, painter.camera, painter.canvas.density)
    whole.image.paste(image, (0, top))
    if look.captions:
        pixel = painter.camera.pixel * painter.camera.radius * painter.canvas.density
        whole.captions(stage, scene, pixel, in_a_row=bool(bottom))
    return whole.image
