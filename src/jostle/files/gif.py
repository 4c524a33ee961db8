"""A film as a looping .gif. Pillow's own writer would keep every frame until the end."""

from PIL import GifImagePlugin, Image

from jostle.core.errors import InputError
from jostle.files.reels import ByteReel
from jostle.render.look import Look
from jostle.render.picture import picture


class Writer(ByteReel):
    trailer = b";"

    @classmethod
    def check(cls, look: Look) -> None:
        if look.fps > 50:
            raise InputError(
                "Browsers play a .gif at up to 50 frames a second. Lower fps, or use .mp4."
            )

    def add(self) -> None:
        frame = picture(self.stage, self.look).quantize(256, Image.Quantize.MAXCOVERAGE, 1)
        k, fps = self.frames, self.look.fps
        header = [] if k else GifImagePlugin.getheader(frame, info={"loop": 0})[0]
        # Its delays are whole hundredths of a second, which must add up to the right pace.
        delay = 10 * (round(100 * (k + 1) / fps) - round(100 * k / fps))
        chunks = GifImagePlugin.getdata(frame, duration=delay, include_color_table=True)
        self._write(b"".join([*header, *chunks]))
        self.frames += 1
