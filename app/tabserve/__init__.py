"""A table goes in, a checked prediction API comes out."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tabserve.common.errors import BundleError, InvalidInput, NotFound, TabserveError

if TYPE_CHECKING:
    from tabserve.library import LoadedModel

__all__ = ["BundleError", "InvalidInput", "NotFound", "TabserveError", "load"]


def load(name: str, version: int | None = None, *, models: str | os.PathLike[str] | None = None) -> LoadedModel:
    """Load a model's live version, or the one given.

    `models` is the models folder: by default `TABSERVE_MODELS`, else `./models`, else the packaged examples.
    """
    # Late, so that the command can size NumPy's threads first.
    from tabserve.library import LoadedModel
    from tabserve.store.folder import Store

    folder = models or os.environ.get("TABSERVE_MODELS")
    stored = Store.for_reading(Path(folder) if folder else None).load(name, version)
    return LoadedModel(stored.name, stored.version, stored.bundle)
