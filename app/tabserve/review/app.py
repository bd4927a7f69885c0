"""The routes of a review, for this machine's browser only."""

from __future__ import annotations

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import NonNegativeInt
from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.errors import Forbidden, json_response
from tabserve.api.middleware.origins import RefuseForeigners
from tabserve.api.pages import CONSOLE, Assets
from tabserve.api.settings import Settings
from tabserve.common.errors import NotFound, TabserveError
from tabserve.common.frozen import Frozen
from tabserve_training.review.changes import Change
from tabserve_training.review.levels import find_levels
from tabserve_training.review.session import Session

HOST = "127.0.0.1"
_PAGE = Path(__file__).parent / "page"
_PRIVATE = {"Cache-Control": "no-store"}
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"}


class Turn(Frozen):
    revision: int
    """That of the overview which the page shows."""


class Changing(Turn):
    change: Change


def review_app(session: Session) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.mount("/assets/console", Assets(directory=CONSOLE))
    app.mount("/assets/review", Assets(directory=_PAGE))

    @app.get("/")
    def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers=_PRIVATE | _POLICY, media_type="text/html")

    @app.get("/overview")
    def overview() -> Response:
        return _answer(session.overview())

    @app.get("/field")
    def field(name: str) -> Response:
        return _answer(session.view().of(name))

    @app.get("/levels")
    def levels(name: str, find: str, most: NonNegativeInt) -> Response:
        return _answer(find_levels(session.state.preview, name, find, most))

    @app.get("/difference")
    def difference() -> Response:
        return _answer(session.difference())

    @app.post("/change")
    def change(asked: Changing) -> Response:
        session.change(asked.revision, asked.change)
        return overview()

    @app.post("/undo")
    def undo(turn: Turn) -> Response:
        session.move(turn.revision, -1)
        return overview()

    @app.post("/redo")
    def redo(turn: Turn) -> Response:
        session.move(turn.revision, 1)
        return overview()

    @app.post("/save")
    def save(turn: Turn) -> Response:
        session.save(turn.revision)
        return overview()

    @app.exception_handler(TabserveError)
    def refused(request: Request, error: TabserveError) -> Response:
        return _answer({"detail": str(error)}, 404 if isinstance(error, NotFound) else 422)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        return _answer({"detail": f"That cannot be read. {error.errors()[0]['msg']}."}, 422)

    return _for_own_pages(app)


def _answer(content: object, status: int = 200) -> Response:
    return json_response(content, status, _PRIVATE)


def _for_own_pages(app: ASGIApp) -> ASGIApp:
    """The service's checks of Host and Origin, with no way to allow other names."""
    guarded = RefuseForeigners(app, Settings(host=HOST, allowed_hosts=()))

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await guarded(scope, receive, send)
        except Forbidden:
            await _answer({"detail": f"A review answers only its own page, at {HOST}."}, 403)(scope, receive, send)

    return answer
