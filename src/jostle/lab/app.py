"""The lab's pages, its catalogue and its WebSocket."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse
from pydantic import ValidationError

from jostle import files, sims
from jostle.core.errors import InputError, invalid
from jostle.core.simulation import AnySimulation
from jostle.files.lessons import BUILT_IN, for_pupils
from jostle.lab import stills
from jostle.lab.accounts import account_routes, experiment_routes, report_routes
from jostle.lab.accounts.forms import UnavailableError
from jostle.lab.catalogue import cards, catalogue
from jostle.lab.guard import UPLOADS, Guard
from jostle.lab.live import Ending, Principal, converse, failure
from jostle.lab.site import Here, Site, Visitor
from jostle.lab.static_files import ClientFiles, static_page
from jostle.lab.token import LOCKED
from jostle.session import protocol
from jostle.session.session import Opening
from jostle.session.transfers import Received
from jostle.session.work import FILE_ADDRESS

_PAGES = ("gallery", "experiments", FILE_ADDRESS, *BUILT_IN)
_LOGIN_CHECK_SECONDS = 1.0
router = APIRouter()


@router.get("/api/catalogue")
def gallery() -> protocol.Catalogue:
    return catalogue([(name.partition("/")[0], card) for name, card in cards().items()])


@router.get("/api/stills/{name:path}")
def still(
    name: str, site: Here, visitor: Visitor, theme: Literal["dark", "light"] = "dark"
) -> Response:
    if site.people and visitor.user is None:
        raise HTTPException(401, "You are not signed in.")
    if name not in sims.catalogue() and name not in BUILT_IN:
        return Response(status_code=404)
    return Response(stills.still(name, theme), media_type="image/webp")


@router.post(UPLOADS + "{session}", status_code=202)
async def upload(
    session: str,
    names: Annotated[str, Query(alias="files")],
    request: Request,
    site: Here,
    visitor: Visitor,
) -> None:
    live = site.sessions.require(session, visitor.user)
    try:
        described = protocol.UPLOADS.validate_json(names)
    except ValidationError:
        raise InputError("The lab can't read the names of those files.") from None
    live.submit(Received.unpacked(described, await request.body()))


class _SignInError(InputError):
    pass


def _built_in(name: str, whole: bool) -> AnySimulation:
    sim = files.load(BUILT_IN[name])
    return sim if whole else for_pupils(sim)


def _opening(
    site: Site, source: str, changes: str, visitor: Principal
) -> tuple[Opening, Principal]:
    """Only presets, saved experiments and what the owner has shown: a page never names a file."""
    place, _, key = source.partition("/")
    if place == "shared" and site.people:
        experiment, opening = experiment_routes.by_link(site, key)
        return opening, replace(visitor, experiment=experiment)
    if visitor.user is None and site.is_private(source):
        raise (
            _SignInError("Running an experiment needs an account.")
            if site.people
            else InputError(LOCKED)
        )
    if place == "experiments" and visitor.user is not None:
        return experiment_routes.by_owner(site, key, visitor.user), visitor
    document = protocol.Document(source)
    if source in site.shown:
        return Opening(site.shown[source].copy, document=document), visitor
    if source in BUILT_IN:
        return Opening(
            partial(_built_in, source, site.teaches(visitor)), document=document
        ), visitor
    if source == FILE_ADDRESS:
        return Opening(None, document=document), visitor
    return Opening(partial(sims.preset, source), dict(parse_qsl(changes)[:100]), document), visitor


@router.websocket("/ws")
async def live(
    socket: WebSocket,
    site: Here,
    source: str = "",
    changes: str = "",
    resume: str = "",
    page: str = "",
) -> None:
    await socket.accept()
    try:
        visitor = await asyncio.to_thread(site.visitor, socket)
        found = await site.sessions.resumed(resume, page, visitor) or site.sessions.open(
            *await asyncio.to_thread(_opening, site, source, changes, visitor)
        )
    except UnavailableError as error:  # The page tries again.
        await socket.send_text(protocol.as_text(protocol.Notice("notice", "refused", str(error))))
        await socket.close(1013)
    except InputError as error:
        kind: Ending = "unauthorised" if isinstance(error, _SignInError) else "failed"
        await socket.send_text(failure(str(error), kind))
        await socket.close(1008)
    else:
        await converse(socket, found, page, site.sessions, site.end_lapsed_sessions)


@router.get("/{path:path}")
def page(path: str, request: Request, site: Here, visitor: Visitor) -> Response:
    path = path.strip("/")
    if path.startswith("api/"):
        return JSONResponse({"detail": "There is no such address."}, 404)
    if site.token and "token" in request.query_params:
        bare = request.url.remove_query_params("token")
        site.token.remember(
            request, moved := RedirectResponse(f"/{quote(path)}?{bare.query}".rstrip("?"))
        )
        return moved
    if path == "" and path not in site.shown:
        return RedirectResponse("/gallery")
    if path in sims.simulations():
        first = next(name for name in sims.catalogue() if name.startswith(f"{path}/"))
        return RedirectResponse(f"/{first}")
    public = site.people is not None and (path == "sign-in" or path.startswith("shared/"))
    known = path in _PAGES or path in site.shown or path in sims.catalogue()
    known |= path.startswith("experiments/") or (path == "account" and site.people is not None)
    if known and visitor.user is None and site.is_private(path):
        if not site.people:
            return PlainTextResponse(LOCKED, 403)
        wanted = f"/{path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}")
    return static_page("index.html", 200 if known or public else 404)


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, UnavailableError):
        if request.url.path.startswith("/api/"):
            return JSONResponse({"detail": str(error)}, 503)
        return static_page("unavailable.html", 503)
    if isinstance(error, RequestValidationError):
        error = invalid(error, secret=True)  # The input may be a password.
    return JSONResponse({"detail": str(error)}, 400)


def create_app(site: Site, port: int) -> FastAPI:
    async def watch_logins() -> None:
        while site.people:
            await asyncio.sleep(_LOGIN_CHECK_SECONDS)
            try:
                await site.end_lapsed_sessions()
            except Exception:  # The watch must go on.
                logging.getLogger(__name__).exception("The logins could not be checked")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watching = asyncio.create_task(watch_logins())
        yield
        watching.cancel()
        site.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    for error in (InputError, RequestValidationError):
        app.add_exception_handler(error, _refuse)
    app.state.site = site
    app.add_middleware(Guard, None if site.people else port, site.limits.upload, site.embedders)
    app.mount("/static", ClientFiles())
    for routes in (account_routes.router, experiment_routes.router, report_routes.router, router):
        app.include_router(routes)
    return app
