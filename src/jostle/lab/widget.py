"""The lab's own page in a notebook, over the notebook's channel."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import anywidget
import traitlets
from pydantic import ValidationError

from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.lab.driver import Driver
from jostle.session import protocol
from jostle.session.limits import MB, Limits
from jostle.session.playback import Playback
from jostle.session.session import Opening
from jostle.session.transfers import Received

_STATIC = Path(__file__).parent / "static"
_LIMITS = Limits(points=40_000, past=100 * MB)  # The kernel may be far away, and views many.
_PATIENCE = {"open": 1.0, "poll": 0.02}  # seconds for which the kernel waits for something to say
_FONTS = re.compile(r"Main-Regular|Main-Bold\b|Math-Italic|Size\d|AMS")


@cache
def _page() -> str:
    """With all that it loads inside it, since it has no server to ask."""

    def font(face: re.Match[str]) -> str:
        if not _FONTS.search(face[1]):
            return 'src:local("serif")'
        content = base64.b64encode((_STATIC / face[1]).read_bytes()).decode()
        return f"src:url(data:font/woff2;base64,{content})"

    sheets = re.findall(r"/static/([\w.]+\.css)", (_STATIC / "index.html").read_text("utf-8"))
    style = "".join((_STATIC / name).read_text("utf-8") for name in sheets)
    style = re.sub(r"src:url\((fonts/[\w-]+\.woff2)\)[^;}]*", font, style)
    script = (_STATIC / "app.js").read_text("utf-8").replace("</script", r"<\/script")
    return (
        f'<!DOCTYPE html><html lang="en" data-embedded><meta charset="utf-8"><title>jostle</title>'
        f'<style>{style}</style><body><script type="module">{script}</script>'
    )


class _NotebookSync:
    """Keeps a view and the user's simulation in step.

    Mere playing leaves the simulation alone, so that a notebook gives the same results however
    long its reader watches. An edit, a pause or a step in the view is carried over.
    """

    def __init__(self, sim: AnySimulation) -> None:
        self._sim, self._last = sim, sim.copy()

    def _changed(self) -> bool:
        return not self._sim.is_as(self._last) or self._sim.view != self._last.view

    def fetch(self, playback: Playback) -> bool:
        if not self._changed():
            return False
        reframed, self._last = self._sim.view != self._last.view, self._sim.copy()
        if reframed or type(playback.sim) is not type(self._last):
            playback.open(self._last)
        else:
            playback.jump_to(self._last)
        return True

    def push(self, playback: Playback) -> None:
        if not self._changed() and type(playback.sim) is type(self._sim):
            self._last = playback.as_seen(paced=False)
            self._sim.become(self._last)


class _Outlet:
    """One place that shows the view. What its session says waits here until the page asks."""

    def __init__(self, sim: AnySimulation) -> None:
        self._said: SimpleQueue[str | bytes] = SimpleQueue()
        self.driver = Driver(Opening(sim.copy, sync=_NotebookSync(sim)), _LIMITS)
        self.driver.attach(self._said.put)

    def messages(self, patience: float) -> Iterator[str | bytes]:
        with suppress(Empty):
            yield self._said.get(timeout=patience)
            while True:
                yield self._said.get_nowait()


class LiveView(anywidget.AnyWidget):
    """It only ever answers, since Colab and marimo drop what another thread sends."""

    _esm = (_STATIC / "widget.js").read_text("utf-8")
    still = traitlets.Unicode().tag(sync=True)

    def __init__(self, sim: AnySimulation, still: str) -> None:
        super().__init__(still=still)
        self._sim = sim
        self._outlets: dict[str, _Outlet] = {}
        self.on_msg(self._receive)

    def _receive(self, _: Any, content: dict[str, Any], buffers: list[memoryview]) -> None:
        view, kind = content["view"], content["kind"]
        if kind == "page":
            self.send({"view": view, "page": _page()})
        elif kind in ("open", "close") and view in self._outlets:
            self._outlets.pop(view).driver.close()
        if kind == "open":
            self._outlets[view] = _Outlet(self._sim)
        if not (outlet := self._outlets.get(view)):
            return
        try:
            if kind == "command":
                outlet.driver.submit(content["text"])
            elif kind == "files":
                described = protocol.UPLOADS.validate_json(content["text"])
                outlet.driver.submit(Received.unpacked(described, b"".join(buffers)))
        except (ValidationError, InputError):
            outlet.driver.refuse(protocol.UNREADABLE)
        for message in outlet.messages(_PATIENCE.get(kind, 0)):
            if isinstance(message, str):
                self.send({"view": view, "text": message})
            else:
                self.send({"view": view}, [message])
        if kind in _PATIENCE:
            self.send({"view": view, "answered": True})

    def close(self) -> None:
        for outlet in getattr(self, "_outlets", {}).values():
            outlet.driver.close()
        super().close()
