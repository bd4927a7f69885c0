"""The HTTP service. A request passes through the middleware that `app.py` lists, and then a route."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabserve.api.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = ["Settings", "create_app"]


def create_app(settings: Settings | None = None) -> FastAPI:
    """The service, with its models loaded. Without `settings` it is set up from the `TABSERVE_` variables."""
    # Late, because every command reads the settings and only one needs FastAPI.
    from tabserve.api.app import assemble

    return assemble(settings or Settings())
