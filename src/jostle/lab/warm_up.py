"""Compiles the kernels that the presets need, before anyone asks for them.

A lab plays them in other processes, at a low priority, which leave the kernels in the cache.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from jostle import sims
from jostle.core import claims, pool
from jostle.core.cache import cache_folder
from jostle.core.errors import InputError, warnings_to
from jostle.core.kernels import calling
from jostle.core.processes import end_with
from jostle.session import protocol, reports
from jostle.session.playback import Playback

_PLAYED = 0.1  # seconds


def exercise(name: str) -> None:
    """Do with a preset all that a viewer is likely to."""
    from jostle.render.look import Look
    from jostle.render.picture import picture

    with suppress(Exception), warnings_to(lambda text: None):  # Whoever opens it is told.
        playback = Playback(sims.preset(name))
        playback.advance_to(_PLAYED * playback.view.speed)
        reports.reading(playback)
        picture(playback, Look(size=(16, 16)))
        # Some are made to be handled. The others' tools need the same kernels.
        for k, tool in enumerate(playback.presenter.tools if playback.view.tool else ()):
            for done in (False, True):
                with suppress(InputError):
                    path = [(0.15 * k - 0.4, 0.2, 0.0), (0.15 * k - 0.35, 0.25, 0.0)]
                    playback.use(protocol.UseTool("use", tool.name, path, done=done))
            playback.step()


def _mark(kind: str) -> Path:
    return cache_folder() / "warmed" / f"{kind}-{sims.fingerprint()}"


def _in_a_process(kind: str, which: str) -> None:
    command = [sys.executable, "-P", "-m", __name__, kind, which, str(os.getpid())]
    quiet = subprocess.DEVNULL
    with (
        suppress(OSError),
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process,
    ):
        process.wait()


def compile_ahead() -> None:
    """Each simulation's first preset, and then the rest. It returns when that is done."""
    ready = sims.BUILT_IN if calling.LIBRARIES else ()
    kinds = [kind for kind in sims.plugins() if kind not in ready and not _mark(kind).exists()]
    with suppress(OSError):  # With no cache to leave them in, it would be wasted.
        _mark("").parent.mkdir(parents=True, exist_ok=True)
    if not os.access(_mark("").parent, os.W_OK):
        return
    jobs = [(kind, which) for which in ("first", "rest") for kind in kinds]

    def work() -> None:
        with suppress(IndexError):
            while True:
                _in_a_process(*jobs.pop(0))

    count = min(os.cpu_count() or 1, 4)
    workers = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    end_with(int(sys.argv[3]))
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    claims.hold_none()
    pool.set_threads(1)
    presets = sims.plugin(sys.argv[1]).presets
    for preset in presets[:1] if sys.argv[2] == "first" else presets[1:]:
        exercise(preset.name)
    if sys.argv[2] == "rest":
        _mark(sys.argv[1]).touch()
