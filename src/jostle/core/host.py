"""What jostle asks of the machine, which a browser answers in its own way."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

IN_BROWSER = sys.platform == "emscripten"
_limit, _limiting = ExitStack(), 0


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads spin for each other, which on a busy machine takes many times the work.

    The limit is the whole process's, so the last thread to leave lifts it.
    """
    global _limiting
    _limiting += 1
    try:
        if _limiting == 1 and not IN_BROWSER:
            from threadpoolctl import threadpool_limits

            _limit.enter_context(threadpool_limits(1, "blas"))
        yield
    finally:
        _limiting -= 1
        if not _limiting:
            _limit.close()
