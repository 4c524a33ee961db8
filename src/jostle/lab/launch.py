"""Starts a server: one person's lab on loopback, or a class's on any address."""

import gc
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn

from jostle import sims
from jostle.core import pool
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.lab import warm_up
from jostle.lab.app import create_app
from jostle.lab.guard import origin
from jostle.lab.scheduler import FairScheduler
from jostle.lab.site import Site
from jostle.lab.static_files import ClientFiles
from jostle.session.limits import CLASSROOM, LARGEST_MESSAGE, OWN_MACHINE, Limits

if TYPE_CHECKING:
    from jostle.lab.accounts.database import Database

DEFAULT_PORT = 8421
_LOOPBACK = "127.0.0.1"


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        found = socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        reason = (
            os.strerror(error.errno or 0) if (error.errno or 0) > 0 else "there is no such address"
        )
        raise InputError(
            f"Can't listen on port {port} of {host}: {reason}. Choose another."
        ) from None
    # Connections inherit this. Without it, the end of each answer waits 40 ms for an ACK.
    found.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return found


class Server:
    """Its port is open from the start, so a browser may connect before `run` is called."""

    def __init__(self, site: Site, host: str, port: int | None, proxy: str | None = None) -> None:
        self.site, self._socket = site, _listen(host, port)
        port = self._socket.getsockname()[1]
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        self.server = uvicorn.Server(
            uvicorn.Config(
                create_app(site, port),
                log_config=None,
                ws="websockets-sansio",
                ws_max_size=LARGEST_MESSAGE,
                ws_per_message_deflate=False,  # Floats hardly shrink, and it costs frames.
                proxy_headers=proxy is not None,
                forwarded_allow_ips=proxy,
                timeout_graceful_shutdown=1,
            )
        )

    def address_of(self, path: str, once: bool = False) -> str:
        """In one person's lab, with the token, or with one that works `once`."""
        token = self.site.token
        assert token is not None
        return f"{self.address}{path}?token={token.ticket() if once else token.secret}"

    def run(self) -> None:
        with suppress(KeyboardInterrupt):
            self.server.run([self._socket])


def _own_database() -> "Database":
    from jostle.lab.accounts.database import Database

    return Database.for_one_person()


def own_lab(port: int | None) -> Server:
    return Server(Site(_own_database, OWN_MACHINE), _LOOPBACK, port)


def class_server(
    host: str,
    port: int,
    database: str | None,
    invited: bool,
    proxy: str,
    limits: Limits = CLASSROOM,
    embedders: Sequence[str] = (),
) -> Server:
    from jostle.lab.accounts.database import Database
    from jostle.lab.accounts.people import People

    origins, opened = [*map(origin, embedders)], Database.for_a_class(database)
    site = Site(
        lambda: opened, limits, People(opened, invited), FairScheduler(pool.threads()), origins
    )
    return Server(site, host, port, proxy)


def open_browser(address: str) -> None:
    # Some browsers hold their caller until they close.
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def run_lab(
    sim: AnySimulation | None, port: int | None, *, browse: bool, public: bool = False
) -> None:
    """Run the lab until Ctrl-C, with `sim` on its root page, which may be `public`."""
    lab = own_lab(port)
    lab.site.public = {""} if public else set()
    if sim is not None:
        lab.site.shown[""] = sim.copy()
    print(f"The lab is at {lab.address_of('')}  (Ctrl-C stops it)", flush=True)
    if browse:
        open_browser(lab.address_of("", once=True))
    threading.Thread(target=warm_up.compile_ahead, name="jostle-warm-up", daemon=True).start()
    lab.run()


def run_site(folder: Path) -> None:
    """Serve a published site on loopback until Ctrl-C."""
    found = _listen(_LOOPBACK, None)
    print(
        f"It is served at http://{_LOOPBACK}:{found.getsockname()[1]}/  (Ctrl-C stops it)",
        flush=True,
    )
    config = uvicorn.Config(
        ClientFiles(folder), log_config=None, lifespan="off", timeout_graceful_shutdown=1
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([found])


def _warm_up() -> None:
    """Compile and load the kernels before the class comes."""
    warm_up.compile_ahead()
    for plugin in sims.plugins().values():
        for preset in plugin.presets:
            warm_up.exercise(preset.name)
        for check in plugin.checks:
            with suppress(Exception):
                check.run()
    # Numba's millions of objects would otherwise stop every session for each full collection.
    gc.collect()
    gc.freeze()


def run_class(server: Server) -> None:
    """Run until Ctrl-C. Sessions share the processors by turns, so each keeps to one thread."""
    pool.set_threads(1)
    os.environ["JOSTLE_NO_GPU"] = "1"
    sys.setswitchinterval(0.001)  # so that the server's own thread never waits long
    assert server.site.people is not None
    print(f"The class server is at {server.address}  (Ctrl-C stops it)")
    code = server.site.people.invitation
    print(
        f"The invitation code is {code}" if code else "Anyone who can reach it may sign up.",
        flush=True,
    )
    if server.site.database.is_new:
        print(f"A new, empty database was made at {server.site.database.shown}", flush=True)
    threading.Thread(target=_warm_up, name="jostle-warm-up", daemon=True).start()
    server.run()
