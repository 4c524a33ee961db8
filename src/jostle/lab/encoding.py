"""Packs a scene into a binary frame."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core.scene import Arrows, Focus, Labels, Layer, Lines, Points, Scene, View
from jostle.core.validation import Floats
from jostle.lab import protocol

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

    def _placed(self, position: Floats) -> Floats:
        placed: Floats = (position - self._view.center) / self._view.radius
        return np.clip(placed, -_FARTHEST, _FARTHEST, out=placed)

    def _layer(self, layer: Layer) -> protocol.WireLayer:
        position = self._placed(layer.position)
        match layer:
            case Points():
                radius = np.minimum(layer.radius / self._view.radius, _FARTHEST)
                parts = [position, radius[:, None], layer.color, layer.pixels[:, None]]
                data = self._put(np.concatenate(parts, axis=1, dtype=np.float32))
                ids = None if layer.ids is None else self._put(layer.ids, "<i4")
                return protocol.PointsLayer("points", layer.style, layer.opacity, data, ids)
            case Lines():
                look = layer.style, layer.width, layer.opacity, layer.leap / self._view.radius
                spans = self._put(position), self._put(layer.color)
                return protocol.LinesLayer("lines", *look, layer.above, position.shape[1], *spans)
            case Arrows():
                ends = np.hstack([position, self._placed(layer.position + layer.vector)])
                return protocol.ArrowsLayer(
                    "arrows", layer.color.tolist(), layer.above, self._put(ends)
                )
            case Labels():
                return protocol.LabelsLayer("labels", layer.text, self._put(position))

    def picture(self, scene: Scene) -> protocol.Picture:
        view = self._view
        focus = scene.focus
        if focus is not None:
            focus = Focus(focus.name, self._placed(np.array(focus.position)).tolist())
        layers = [self._layer(layer) for layer in scene.layers]
        return protocol.Picture(layers, scene.legends, focus, view.radius, view.tilt, view.flat)

    def finish(self, frame: protocol.Frame) -> bytes:
        header = protocol.FRAMES.dump_json(frame)
        header += b" " * (-len(header) % 4)
        return b"".join([struct.pack("<I", len(header)), header, *(a.data for a in self._arrays)])
