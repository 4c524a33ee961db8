"""The lab's pages, its catalogue and its WebSocket."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, FastAPI, Query, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from jostle import sims
from jostle.core.errors import InputError, invalid
from jostle.lab import stills
from jostle.lab.accounts import account_routes, experiment_routes
from jostle.lab.guard import UPLOADS, Guard
from jostle.lab.live import Principal, converse, failure
from jostle.lab.site import Here, Member, Site, Visitor
from jostle.session import protocol
from jostle.session.session import Opening
from jostle.session.transfers import Received

STATIC = Path(__file__).parent / "static"
_PAGES = ("gallery", "experiments")
router = APIRouter()


@router.get("/api/catalogue")
def catalogue() -> protocol.Catalogue:
    cards = [
        protocol.Card(name, p.notes.title, p.notes.summary, stills.path_of(name).is_file())
        for name, p in sims.catalogue().items()
    ]
    return protocol.Catalogue(
        [
            protocol.GallerySection(
                plugin.presenter.notes.title,
                plugin.presenter.notes.summary,
                [card for card in cards if card.name.startswith(f"{kind}/")],
            )
            for kind, plugin in sims.plugins().items()
        ]
    )


@router.get("/api/stills/{name:path}")
async def still(name: str, request: Request, _: Member) -> Response:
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


@router.post(UPLOADS + "{session}", status_code=202)
async def upload(
    session: str, files: Annotated[str, Query()], request: Request, site: Here, visitor: Visitor
) -> None:
    live = site.sessions.require(session, visitor.user)
    try:
        described = protocol.UPLOADS.validate_json(files)
    except ValidationError:
        raise InputError("The lab can't read the names of those files.") from None
    live.submit(Received.unpacked(described, await request.body()))


def _opening(
    site: Site, source: str, changes: str, visitor: Principal
) -> tuple[Opening, Principal]:
    """Only presets, saved experiments and what the owner has shown: a page never names a file."""
    place, _, key = source.partition("/")
    if place == "shared" and site.people:
        experiment, opening = experiment_routes.by_link(site, key)
        return opening, replace(visitor, experiment=experiment)
    if visitor.user is None:
        raise InputError("Sign in to run an experiment.")
    if place == "experiments":
        return experiment_routes.by_owner(site, key, visitor.user), visitor
    if source in site.shown:
        return Opening(site.shown[source].copy), visitor
    return Opening(partial(sims.preset, source), dict(parse_qsl(changes)[:100])), visitor


@router.websocket("/ws")
async def live(
    socket: WebSocket,
    site: Here,
    visitor: Visitor,
    source: str = "",
    changes: str = "",
    resume: str = "",
) -> None:
    await socket.accept()
    try:
        found = site.sessions.find(resume, visitor.user) or site.sessions.open(
            *await asyncio.to_thread(_opening, site, source, changes, visitor)
        )
    except InputError as error:
        await socket.send_text(failure(str(error)))
        await socket.close(1008)
        return
    await converse(socket, found, site.sessions)


@router.get("/{path:path}")
def page(path: str, request: Request, site: Here, visitor: Visitor) -> Response:
    path = path.strip("/")
    if path.startswith("api/"):
        return JSONResponse({"detail": "There is no such address."}, 404)
    if path == "" and path not in site.shown:
        return RedirectResponse("/gallery")
    if path in sims.simulations():
        first = next(name for name in sims.catalogue() if name.startswith(f"{path}/"))
        return RedirectResponse(f"/{first}")
    public = site.people is not None and (path == "sign-in" or path.startswith("shared/"))
    known = path in _PAGES or path in site.shown or path in sims.catalogue()
    known |= path.startswith("experiments/") or (path == "account" and site.people is not None)
    if known and visitor.user is None:
        wanted = f"/{path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}")
    return FileResponse(STATIC / "index.html", status_code=200 if known or public else 404)


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = invalid(error, secret=True)  # The input may be a password.
    return JSONResponse({"detail": str(error)}, 400)


def create_app(site: Site, port: int) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    for error in (InputError, RequestValidationError):
        app.add_exception_handler(error, _refuse)
    app.state.site = site
    app.add_middleware(Guard, port=None if site.people else port, largest_upload=site.limits.upload)
    app.mount("/static", StaticFiles(directory=STATIC))
    for routes in (account_routes.router, experiment_routes.router, router):
        app.include_router(routes)
    return app
