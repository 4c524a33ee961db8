"""The client's files. Their types are ours to say: on Windows, Python would ask the registry."""

from os import PathLike, stat_result
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).parent / "static"
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
    ".bin": "application/octet-stream",
    ".woff2": "font/woff2",
}


def static_page(name: str, status: int) -> Response:
    return FileResponse(STATIC / name, status, media_type=_TYPES[".html"])


class ClientFiles(StaticFiles):
    def __init__(self, folder: Path = STATIC) -> None:
        super().__init__(directory=folder, html=folder != STATIC)

    def file_response(
        self,
        full_path: str | PathLike[str],
        stat_result: stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers["content-type"] = _TYPES.get(Path(full_path).suffix, "text/plain")
        response.headers["cache-control"] = "no-cache"
        return response
