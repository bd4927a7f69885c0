"""The console and the API docs. Every address in them is relative and local."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

_CONSOLE = Path(__file__).parents[1] / "console"
_CONSOLE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:", "Cache-Control": "no-cache"}


def add_pages(app: FastAPI) -> None:
    swagger = find_spec("fastapi_offline")
    assert swagger and swagger.origin
    app.mount("/assets/swagger", StaticFiles(directory=Path(swagger.origin).parent / "static"))
    app.mount("/assets/console", StaticFiles(directory=_CONSOLE))

    @app.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(_CONSOLE / "index.html", headers=_CONSOLE_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="tabserve API",
            swagger_js_url="assets/swagger/swagger-ui-bundle.js",
            swagger_css_url="assets/swagger/swagger-ui.css",
            swagger_favicon_url="assets/console/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )
