"""A table goes in, a checked prediction API comes out."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tabserve.model.errors import BundleError, InvalidInput, NotFound, TabserveError

if TYPE_CHECKING:
    from tabserve.model.model import Model

__all__ = ["BundleError", "InvalidInput", "NotFound", "TabserveError", "load"]


def load(name: str, version: int | None = None, *, models: str | os.PathLike[str] | None = None) -> Model:
    """Load a model's live version, or the one given.

    `models` is the models folder: by default `TABSERVE_MODELS`, else `./models`, else the packaged examples.
    """
    from tabserve.model.store import Store  # late, so that the command can size NumPy's threads first

    folder = models or os.environ.get("TABSERVE_MODELS")
    return Store.for_reading(Path(folder) if folder else None).load(name, version)
