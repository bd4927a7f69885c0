"""The console and the API docs. Every address in them is relative and local."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

CONSOLE = Path(__file__).parents[1] / "console"
# Python's own guess comes from the machine. Windows' registry can call a script plain text, which no browser runs.
_MEDIA_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
}
# Checked at every visit, so that an upgrade never leaves a browser with a mix of old and new scripts.
_REVALIDATE = {"Cache-Control": "no-cache"}
_CONSOLE_HEADERS = _REVALIDATE | {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = media_type
        return response


def add_pages(app: FastAPI) -> None:
    swagger = find_spec("fastapi_offline")
    assert swagger and swagger.origin
    app.mount("/assets/swagger", Assets(directory=Path(swagger.origin).parent / "static"))
    app.mount("/assets/console", Assets(directory=CONSOLE))

    @app.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(CONSOLE / "index.html", headers=_CONSOLE_HEADERS, media_type="text/html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(CONSOLE / "docs.html", headers=_REVALIDATE, media_type="text/html")
