"""The gallery's pictures. Ours come with the package; a plug-in's are drawn once, and cached.

``python -m jostle.lab.stills [NAME]...`` draws ours anew.
"""

import io
import sys
import threading
from pathlib import Path
from typing import Literal, get_args

from jostle import sims
from jostle.core.cache import cache_folder, cached
from jostle.session import protocol
from jostle.session.playback import Playback
from jostle.view.style import MARGIN

Theme = Literal["dark", "light"]
SIZE = (560, 350)
_OURS = Path(__file__).parent / "gallery"
_one_at_a_time = threading.Lock()


def file_name(name: str, theme: Theme) -> str:
    return f"{name.replace('/', '.')}.{theme}.webp"


def posed(name: str) -> Playback:
    playback, preset = Playback(sims.preset(name)), sims.catalogue()[name]
    for x0, y0, x1, y1 in preset.poster_drags:
        playback.use(protocol.UseTool("use", playback.view.tool or "", [(x0, y0, 0), (x1, y1, 0)]))
    playback.advance_to(preset.poster_time)
    playback.aspect = SIZE[0] / SIZE[1]
    if not playback.view.locked:  # A small picture needs no margin, unless it is of a box.
        playback.camera = {
            "radius": playback.view.radius * (1.08 if playback.view.wide != 1 else 0.98) / MARGIN
        }
    return playback


def drawn(playback: Playback, theme: Theme) -> bytes:
    from jostle.render.look import Look
    from jostle.render.picture import picture

    content, look = io.BytesIO(), Look(size=SIZE, theme=theme, captions=False)
    picture(playback, look, labels=False).save(content, "webp", quality=72, method=6)
    return content.getvalue()


def still(name: str, theme: Theme) -> bytes:
    if (ours := _OURS / file_name(name, theme)).is_file():
        return ours.read_bytes()
    with _one_at_a_time:
        path = cache_folder() / "stills" / sims.fingerprint() / ours.name
        return cached(path, lambda: drawn(posed(name), theme))


if __name__ == "__main__":
    for each in sys.argv[1:] or sims.presets():
        stage = posed(each)
        for chosen in get_args(Theme):
            (_OURS / file_name(each, chosen)).write_bytes(drawn(stage, chosen))
