"""Packs a scene into a binary frame."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core.framing import View
from jostle.core.validation import Floats
from jostle.session import protocol
from jostle.view import colormaps
from jostle.view.layers import (
    Arrows,
    Bars,
    Focus,
    Labels,
    Layer,
    Lines,
    Points,
    Rocks,
    Scene,
    Surface,
)

_FARTHEST = 1e12  # view radii; its square still fits a float32


class FrameEncoder:
    def __init__(self, view: View) -> None:
        self._view = view
        self._arrays: list[NDArray[Any]] = []
        self._count = 0

    def _put(self, values: NDArray[Any], kind: str = "<f4") -> protocol.Span:
        self._arrays.append(np.ascontiguousarray(values, dtype=kind).ravel())
        self._count += values.size
        return protocol.Span(self._count - values.size, values.size)

    def _joined(self, *parts: Floats) -> protocol.Span:
        columns = [part if part.ndim == 2 else part[:, None] for part in parts]
        return self._put(np.concatenate(columns, axis=1, dtype=np.float32))

    def _placed(self, position: Floats) -> Floats:
        placed: Floats = (position - self._view.center) / self._view.radius
        return np.clip(placed, -_FARTHEST, _FARTHEST, out=placed)

    def _layer(self, layer: Layer) -> protocol.WireLayer:
        if isinstance(layer, Bars):
            corners = (layer.corners - np.tile(self._view.center[:2], 2)) / self._view.radius
            return protocol.BarsLayer(
                "bars", self._joined(corners, layer.color, np.ones(len(corners)))
            )
        if isinstance(layer, Rocks):
            data = self._joined(layer.position, layer.radius, layer.velocity, layer.shape)
            return protocol.RocksLayer("rocks", layer.shining, data)
        position = self._placed(layer.position)
        match layer:
            case Surface():
                value = np.nan_to_num(np.clip(layer.value, 0, 1), nan=-1)
                data = self._joined(position.reshape(-1, 3), value.ravel())
                stops = colormaps.rgba_stops(layer.colormap).ravel().tolist()
                return protocol.SurfaceLayer(
                    "surface", value.shape[1], stops, layer.lit, layer.contours, data
                )
            case Points():
                radius = np.minimum(layer.radius / self._view.radius, _FARTHEST)
                data = self._joined(position, radius, layer.color, layer.pixels)
                ids = None if layer.ids is None else self._put(layer.ids, "<i4")
                return protocol.PointsLayer("points", layer.style, layer.opacity, data, ids)
            case Lines():
                look = (
                    layer.style,
                    layer.width,
                    layer.opacity,
                    layer.longest_segment / self._view.radius,
                )
                spans = self._put(position), self._put(layer.color)
                return protocol.LinesLayer("lines", *look, layer.above, position.shape[1], *spans)
            case Arrows():
                ends = np.hstack([position, self._placed(layer.position + layer.vector)])
                return protocol.ArrowsLayer(
                    "arrows", layer.color.tolist(), layer.above, self._put(ends)
                )
            case Labels():
                return protocol.LabelsLayer("labels", layer.text, layer.place, self._put(position))

    def picture(self, scene: Scene) -> protocol.Picture:
        view = self._view
        focus = scene.focus
        if focus is not None:
            focus = Focus(focus.name, self._placed(np.array(focus.position)).tolist())
        layers = [self._layer(layer) for layer in scene.layers]
        camera = scene.reach, view.radius, view.wide, view.tilt, view.turn, view.flat, view.locked
        return protocol.Picture(
            layers, scene.legends, focus, scene.caption, scene.attentive, scene.night, *camera
        )

    def finish(self, frame: protocol.Frame) -> bytes:
        return framed(protocol.FRAMES.dump_json(frame), [array.data for array in self._arrays])


def framed(header: bytes, parts: Sequence[bytes | memoryview]) -> bytes:
    header += b" " * (-len(header) % 4)
    return b"".join([struct.pack("<I", len(header)), header, *parts])
