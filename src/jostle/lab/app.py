"""The lab's pages, its catalogue and its WebSocket."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from jostle import sims
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.files import wav
from jostle.lab import protocol, stills
from jostle.lab.guard import OwnOriginOnly
from jostle.lab.session import Session

STATIC = Path(__file__).parent / "static"
GRACE_SECONDS = 120.0  # for a dropped connection to come back to its experiment
_CLOSED_ON_PURPOSE = (1000, 1001)


class Sessions:
    """The live sessions by id, and the timers that end those whose page has gone."""

    def __init__(self) -> None:
        self.live: dict[str, Session] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def open(self, resume: str, make: Callable[[], AnySimulation]) -> Session:
        if timer := self._timers.pop(resume, None):
            timer.cancel()
        session = self.live.get(resume) or Session(make)
        self.live[session.id] = session
        return session

    def end(self, session: Session) -> None:
        self._timers.pop(session.id, None)
        self.live.pop(session.id, None)
        session.close()

    def end_later(self, session: Session) -> None:
        loop = asyncio.get_running_loop()
        self._timers[session.id] = loop.call_later(GRACE_SECONDS, self.end, session)


async def _converse(socket: WebSocket, session: Session, sessions: Sessions) -> None:
    loop = asyncio.get_running_loop()
    outbox: asyncio.Queue[str | bytes] = asyncio.Queue()

    def send(message: str | bytes) -> None:
        loop.call_soon_threadsafe(outbox.put_nowait, message)

    async def deliver() -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # The loop below hears of it too.
            while True:
                message = await outbox.get()
                await socket.send(
                    {
                        "type": "websocket.send",
                        "text" if isinstance(message, str) else "bytes": message,
                    }
                )

    session.attach(send)
    delivering, code = asyncio.create_task(deliver()), None
    try:
        while (event := await socket.receive())["type"] == "websocket.receive":
            try:
                session.submit(protocol.COMMANDS.validate_json(event.get("text") or ""))
            except ValidationError:
                session.tell(
                    protocol.Notice("notice", "refused", "The lab can't read that message.")
                )
        code = event.get("code")
    finally:
        delivering.cancel()
        if session.detach(send):
            (sessions.end if code in _CLOSED_ON_PURPOSE else sessions.end_later)(session)


def create_app(port: int, shown: Mapping[str, AnySimulation]) -> FastAPI:
    """The app. `shown` maps paths ("" is the root) to simulations, which each tab copies."""
    sessions = Sessions()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        for session in list(sessions.live.values()):
            sessions.end(session)

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.sessions = sessions
    app.add_middleware(OwnOriginOnly, port=port)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/api/catalogue")
    def catalogue() -> protocol.Catalogue:
        cards = [
            protocol.Card(name, p.notes.title, p.notes.summary, stills.path_of(name).is_file())
            for name, p in sims.catalogue().items()
        ]
        return protocol.Catalogue(
            [
                protocol.Shelf(
                    simulation.notes.title,
                    simulation.notes.summary,
                    [card for card in cards if card.name.startswith(f"{kind}/")],
                )
                for kind, simulation in sims.simulations().items()
            ]
        )

    @app.get("/api/stills/{name:path}")
    async def still(name: str, request: Request) -> Response:
        if name not in sims.catalogue():
            return Response(status_code=404)
        gone = threading.Event()
        drawing = asyncio.ensure_future(asyncio.to_thread(stills.still, name, gone.is_set))
        try:
            while not drawing.done() and not await request.is_disconnected():
                await asyncio.wait([drawing], timeout=0.2)
        finally:
            gone.set()
        return Response(await drawing, media_type="application/octet-stream")

    @app.get("/api/sessions/{session}/sound.wav")
    def sound(session: str) -> Response:
        playback = sessions.live[session].playback if session in sessions.live else None
        if playback is None:
            return Response(status_code=404)
        try:
            return Response(wav.encoded(playback.sim.copy()), media_type="audio/wav")
        except InputError as error:
            return Response(str(error), 409, media_type="text/plain")

    @app.websocket("/ws")
    async def live(socket: WebSocket, source: str = "", resume: str = "") -> None:
        await socket.accept()
        # Only presets and what the owner has shown: a page never names a file.
        make = shown[source].copy if source in shown else partial(sims.preset, source)
        await _converse(socket, sessions.open(resume, make), sessions)

    @app.get("/{path:path}")
    def page(path: str) -> Response:
        path = path.strip("/")
        if path == "" and path not in shown:
            return RedirectResponse("/gallery")
        if path in sims.simulations():
            first = next(name for name in sims.catalogue() if name.startswith(f"{path}/"))
            return RedirectResponse(f"/{first}")
        known = path == "gallery" or path in shown or path in sims.catalogue()
        return FileResponse(STATIC / "index.html", status_code=200 if known else 404)

    return app
