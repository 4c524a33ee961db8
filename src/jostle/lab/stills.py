"""The gallery's pictures: one frame of each preset, kept in the cache."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jostle import sims
from jostle.core import pool
from jostle.core.cache import cache_folder, cached
from jostle.session import protocol
from jostle.session.encoding import FrameEncoder
from jostle.session.playback import Playback

_one_at_a_time = threading.Lock()


def path_of(name: str) -> Path:
    return cache_folder() / "stills" / sims.fingerprint() / f"{name.replace('/', '.')}.frame"


def _draw(name: str) -> bytes:
    playback, end = Playback(sims.preset(name)), sims.catalogue()[name].poster_time
    for x0, y0, x1, y1 in sims.catalogue()[name].poster_drags:
        playback.use(protocol.UseTool("use", playback.view.tool or "", [(x0, y0, 0), (x1, y1, 0)]))
    stride = playback.view.trail / 50 if playback.has_trails else end
    while playback.sim.time < end:
        playback.advance_to(min(playback.sim.time + stride, end))
    encoder = FrameEncoder(playback.view)
    return encoder.finish(
        protocol.Frame(encoder.picture(playback.scene()), end, end, end, False, None)
    )


def still(name: str, unwanted: Callable[[], bool]) -> bytes | None:
    """The preset's frame, or None if it stopped being wanted."""
    with suppress(pool.Cancelled), pool.cancel_when(unwanted), _one_at_a_time:
        return cached(path_of(name), lambda: _draw(name))
    return None
