"""Draws a stable sample where there are more points than a link or a screen can carry."""

from dataclasses import replace

import numpy as np

from jostle.view.layers import Layer, Points, Scene

_GOLDEN = np.uint32(2_654_435_769)  # 2³² / φ: its multiples spread evenly, in any run of ids
_MOST_KEPT_FOR_SIZE = 2000


def _sample(points: Points, most: int) -> Points:
    count = len(points.position)
    ids = np.arange(count) if points.ids is None else points.ids
    # In steps, so that the sample holds still while a few bodies come and go.
    share = 2 ** (np.floor(8 * np.log2(most / count)) / 8)
    chosen = ids.astype(np.uint32) * _GOLDEN < share * 2**32
    for size in (points.radius, points.pixels):
        standing_out = size > 1.5 * np.median(size[:: count // 1000 + 1])
        if np.count_nonzero(standing_out) <= _MOST_KEPT_FOR_SIZE:
            chosen |= standing_out
    rows = np.flatnonzero(chosen)
    # Each glow stands for those that were left out.
    opacity = min(points.opacity / share, 1.0) if points.style == "glow" else points.opacity
    arrays = (points.position, points.color, points.radius, points.pixels)
    position, color, radius, pixels = (array[rows] for array in arrays)
    kept = None if points.ids is None else ids[rows]
    return Points(position, color, radius, pixels, points.style, opacity, kept)


def downsampled(scene: Scene, most: int) -> Scene:
    layers: list[Layer] = []
    caption = scene.caption
    for layer in scene.layers:
        if isinstance(layer, Points) and (count := len(layer.position)) > most:
            layer = _sample(layer, most)
            caption = f"Showing {len(layer.position):,} of {count:,}; all are simulated"
        layers.append(layer)
    return replace(scene, layers=layers, caption=caption)
