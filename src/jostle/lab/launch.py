"""Starts the lab on loopback, and opens a browser on it."""

import os
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from functools import cache

import uvicorn

from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.lab.app import create_app

DEFAULT_PORT = 8421
_LARGEST_MESSAGE = 65_536


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Can't listen on port {port}: {reason}. Choose another.") from None


class Lab:
    """Its port is open from the start, so a browser may connect before `run` is called."""

    def __init__(self, port: int | None) -> None:
        self._socket = _listen(port)
        port = self._socket.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}/"
        self.shown: dict[str, AnySimulation] = {}
        self.app = create_app(port, self.shown)
        self.server = uvicorn.Server(
            uvicorn.Config(
                self.app,
                log_config=None,
                ws="websockets-sansio",
                ws_max_size=_LARGEST_MESSAGE,
                ws_per_message_deflate=False,  # Floats hardly shrink, and it costs frames.
                proxy_headers=False,
                timeout_graceful_shutdown=1,
            )
        )

    def run(self) -> None:
        self.server.run([self._socket])


def _open_browser(address: str) -> None:
    # Some browsers hold their caller until they close.
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def serve(sim: AnySimulation | None, port: int | None, *, open_browser: bool) -> None:
    """Run the lab until Ctrl-C, with `sim` on its root page."""
    lab = Lab(port)
    if sim is not None:
        lab.shown[""] = sim.copy()
    print(f"The lab is at {lab.address}  (Ctrl-C stops it)", flush=True)
    if open_browser:
        _open_browser(lab.address)
    with suppress(KeyboardInterrupt):
        lab.run()


@cache
def _background_lab() -> Lab:
    lab = Lab(None)
    threading.Thread(target=lab.run, name="jostle-lab", daemon=True).start()
    return lab


def show(sim: AnySimulation) -> None:
    """A script would end and take the lab with it, so it waits. A prompt goes on."""
    if not (hasattr(sys, "ps1") or sys.flags.interactive):
        serve(sim, None, open_browser=True)
        return
    lab = _background_lab()
    path = f"shown/{len(lab.shown) + 1}"
    lab.shown[path] = sim.copy()
    print(f"Showing at {lab.address}{path}", flush=True)
    _open_browser(lab.address + path)
