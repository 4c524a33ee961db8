"""A film as a looping .gif. Pillow's own writer would keep every frame until the end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from PIL import GifImagePlugin, Image

from jostle.core.errors import InputError
from jostle.files.atomic import replacing
from jostle.render.look import Look
from jostle.render.picture import picture
from jostle.view.stage import AnyStage


@contextmanager
def writing(stage: AnyStage, path: Path, look: Look) -> Iterator[Callable[[], object]]:
    if look.fps > 50:
        raise InputError(
            "Browsers play a .gif at up to 50 frames a second. Lower fps, or use .mp4."
        )
    numbers = count()

    def add_frame() -> None:
        frame, k = picture(stage, look).quantize(256, Image.Quantize.MAXCOVERAGE, 1), next(numbers)
        if k == 0:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0})[0])
        # Its delays are whole hundredths of a second, which must add up to the right pace.
        delay = 10 * (round(100 * (k + 1) / look.fps) - round(100 * k / look.fps))
        chunks = GifImagePlugin.getdata(frame, duration=delay, include_color_table=True)
        file.writelines(chunks)

    with replacing(path) as file:
        yield add_frame
        file.write(b";")
