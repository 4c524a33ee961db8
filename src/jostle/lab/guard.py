"""Keeps other web sites out of a lab that has no sign-in."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_RESPONSE_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "media-src blob:; frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


class OwnOriginOnly:
    """Refuses a foreign Host, which DNS rebinding would bring, and a foreign Origin."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        suffixes = [f":{port}", *([""] if port == 80 else [])]
        self.hosts = {name + suffix for name in ("127.0.0.1", "localhost") for suffix in suffixes}

    def _allows(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A link from elsewhere may open a page. Its images and scripts carry no Origin.
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
            headers.get("sec-fetch-dest") != "document"
        )
        own = f"http://{host}"
        return host in self.hosts and headers.get("origin", own) == own and not embedded

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._allows(scope):
            await self.app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            refusal = PlainTextResponse("The lab answers only its own pages.", status_code=403)
            await refusal(scope, receive, send)
