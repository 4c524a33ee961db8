"""A film as H.264 in .mp4."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jostle.core.errors import InputError
from jostle.core.extras import need
from jostle.files.atomic import replacing
from jostle.render.look import Look
from jostle.render.picture import picture
from jostle.view.stage import AnyStage

_BT709 = 1


@contextmanager
def writing(stage: AnyStage, path: Path, look: Look) -> Iterator[Callable[[], object]]:
    av = need("av", "video", "An .mp4")
    if look.size[0] % 2 or look.size[1] % 2:
        raise InputError("An .mp4's width and height must be even.")
    with replacing(path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", look.fps, {"crf": "17", "preset": "fast"})
        stream.width, stream.height, stream.pix_fmt = *look.size, "yuv420p"
        stream.codec_context.colorspace = _BT709  # Untagged, players would guess by the size.

        def add_frame() -> None:
            frame = av.VideoFrame.from_image(picture(stage, look))
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))

        yield add_frame
        container.mux(stream.encode())
