"""A film as H.264 in .mp4. That has one index for the whole, so it grows as an MPEG-TS stream."""

import io
from fractions import Fraction
from pathlib import Path
from typing import Any

from jostle.core.errors import InputError
from jostle.core.extras import need
from jostle.files.atomic import put_in_place, scratch_beside
from jostle.files.reels import ByteReel, Mark
from jostle.render.look import Look
from jostle.render.picture import picture

_BT709, _LIMITED_RANGE = 1, 1  # as H.273 and FFmpeg number them
_REORDERED = 2  # A frame is decoded up to this many before it is shown.
_LEAD = 10  # frames, so that no time in the stream is negative


def _av() -> Any:
    return need("av", "video", "An .mp4")


class _Segment:
    """Frames that need none before them."""

    def __init__(self, look: Look) -> None:
        self._bytes = io.BytesIO()
        self._container = _av().open(self._bytes, "w", format="mpegts")
        stream = self._container.add_stream("libx264", look.fps, {"crf": "17", "preset": "fast"})
        stream.width, stream.height, stream.pix_fmt = *look.size, "yuv420p"
        codec = stream.codec_context  # Untagged, players would guess at the colours.
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range, self._stream = _LIMITED_RANGE, stream

    def encoded(self, frame: Any) -> bytes:
        """What is ready so far. None for the frame ends the segment."""
        self._container.mux(self._stream.encode(frame))
        if frame is None:
            self._container.close()
        ready = self._bytes.getvalue()
        self._bytes.seek(self._bytes.truncate(0))
        return ready


class Writer(ByteReel):
    spooled_as = ".ts"
    _segment: _Segment | None = None

    @classmethod
    def check(cls, look: Look) -> None:
        _av()
        if look.size[0] % 2 or look.size[1] % 2:
            raise InputError("An .mp4's width and height must be even.")

    def add(self) -> None:
        frame = _av().VideoFrame.from_image(picture(self.stage, self.look))
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709")
        frame.pts, frame.time_base = _LEAD + self.frames, Fraction(1, self.look.fps)
        self._segment = self._segment or _Segment(self.look)
        self._write(self._segment.encoded(frame))
        self.frames += 1

    def mark(self) -> Mark:
        self._write(self._end_segment())
        return super().mark()

    def close(self) -> None:
        self._end_segment()  # What has no mark would be dropped on going on.
        super().close()

    def _end_segment(self) -> bytes:
        segment, self._segment = self._segment, None
        return segment.encoded(None) if segment else b""

    @classmethod
    def deliver(cls, spool: Path, path: Path, look: Look) -> None:
        av, tick = _av(), Fraction(1, look.fps)
        with scratch_beside(path) as partial:
            # With the index first, a browser can play it before all of it has come.
            options = {"movflags": "+faststart"}
            with (
                av.open(f"file:{spool}", format="mpegts") as source,
                av.open(f"file:{partial}", "w", format="mp4", options=options) as film,
            ):
                stream = film.add_stream_from_template(source.streams.video[0])
                stream.time_base, first = tick, None
                for k, packet in enumerate(each for each in source.demux() if each.size):
                    first = packet.pts if first is None else first
                    shown = round((packet.pts - first) * packet.time_base / tick)
                    packet.time_base, packet.stream = tick, stream
                    packet.pts, packet.dts, packet.duration = shown, k - _REORDERED, 1
                    film.mux(packet)
            put_in_place(partial, path)
