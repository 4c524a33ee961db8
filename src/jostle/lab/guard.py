"""Keeps other web sites out, and refuses requests that are too large."""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jostle.core.errors import InputError
from jostle.session.limits import LARGEST_MESSAGE, MB

UPLOADS = "/api/uploads/"
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "media-src blob:; base-uri 'none'; form-action 'self'; frame-ancestors "
)
_RESPONSE_HEADERS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",  # A shared link's address is its secret.
    "cache-control": "private, no-cache",
}


def origin(text: str) -> str:
    """From an address of any page there, as a browser's bar shows it."""
    host = r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*"
    if not (found := re.fullmatch(rf"(https?://{host}(:\d{{1,5}})?)(/\S*)?", text.strip().lower())):
        raise InputError(
            f"An origin to embed in is like https://moodle.school.example; got {text!r}."
        )
    return found[1]


class Guard:
    """Refuses a foreign Origin. A lab with no sign-in gives its `port`, and so also refuses a
    foreign Host, which DNS rebinding would bring."""

    def __init__(
        self, app: ASGIApp, port: int | None, largest_upload: int, embedders: Sequence[str]
    ) -> None:
        self.app, self.largest_upload, self.embedders = app, largest_upload, embedders
        suffixes = [f":{port}", *([""] if port == 80 else [])]
        hosts = {name + suffix for name in ("127.0.0.1", "localhost") for suffix in suffixes}
        self.hosts = None if port is None else hosts

    def _framers(self, scope: Scope) -> Sequence[str]:
        return self.embedders if re.fullmatch(r"/shared/[\w-]+", scope["path"]) else ()

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A link from elsewhere may open a page. Its images and scripts carry no Origin.
        pages = ("document", "iframe") if self._framers(scope) else ("document",)
        opening = headers.get("sec-fetch-dest") in pages and scope.get("method") == "GET"
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not opening
        own = [f"http://{host}", f"https://{host}"][scope["scheme"] in ("https", "wss") :]
        strange = self.hosts is not None and host not in self.hosts
        if strange or embedded or headers.get("origin", own[0]) not in own:
            return 403, "The lab answers only its own pages."
        if "transfer-encoding" in headers:
            return 411, "Give the request's length."
        largest = self.largest_upload if scope["path"].startswith(UPLOADS) else LARGEST_MESSAGE
        if int(headers.get("content-length", 0)) > largest:
            return 413, f"That is too large. The limit is {largest / MB:.4g} MB."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                framers = " ".join(self._framers(scope)) or "'none'"
                MutableHeaders(scope=message).update(
                    _RESPONSE_HEADERS | {"content-security-policy": _POLICY + framers}
                )
            await send(message)

        if scope["type"] == "lifespan" or not (refusal := self._refusal(scope)):
            await self.app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)
