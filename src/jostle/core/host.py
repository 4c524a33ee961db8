"""What jostle asks of the machine, which a browser answers in its own way."""

import sys
from collections.abc import Sequence

IN_BROWSER = sys.platform == "emscripten"


def free_memory() -> float:
    """In bytes."""
    if IN_BROWSER:
        return 1e9  # A page isn't told. A tablet ends a tab not far above this.
    import psutil

    return psutil.virtual_memory().available


def css_color(text: str) -> Sequence[int]:
    """Red, green and blue, up to 255. Raises `ValueError` if it is no colour."""
    if not IN_BROWSER:
        from PIL import ImageColor

        return ImageColor.getrgb(text)[:3]
    from js import OffscreenCanvas

    pen, found = OffscreenCanvas.new(1, 1).getContext("2d"), set()
    for before in ("black", "white"):  # A canvas ignores what is no colour.
        pen.fillStyle = before
        pen.fillStyle = text
        found.add(pen.fillStyle)
    if len(found) > 1:
        raise ValueError(text)
    pen.fillRect(0, 0, 1, 1)
    return [*pen.getImageData(0, 0, 1, 1).data.to_bytes()[:3]]
