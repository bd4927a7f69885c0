"""A table goes in, a checked prediction API comes out."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabserve.common.errors import BundleError, InvalidInput, NotFound, TabserveError

if TYPE_CHECKING:
    from tabserve.library import LoadedModel

__all__ = ["BundleError", "InvalidInput", "NotFound", "TabserveError", "examples_folder", "load", "train"]


def load(name: str, version: int | None = None, *, models: str | os.PathLike[str] | None = None) -> LoadedModel:
    """Load a model's live version, or the one given.

    `models` is the models folder: by default `TABSERVE_MODELS`, or else `./models`.
    """
    # Late, so that the command can size NumPy's threads first.
    from tabserve import library

    return library.load(name, version, models)


def examples_folder() -> Path:
    """The models folder of the packaged examples."""
    from tabserve.store import folder

    return folder.examples_folder()


def train(
    table: Any,
    target: str | None = None,
    *,
    name: str | None = None,
    recipe: str | Mapping[str, Any] | None = None,
    seed: int = 0,
    promote: bool = False,
    models: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> LoadedModel:
    """Evaluate a model, fit it on all rows, store it as a new version and return that, as `tabserve train` does.

    `table` is a data frame, which needs a `name`, or a path, or the name of a model with a spec. `recipe` is a
    recipe's name, or its keys. `options` are the command's others, such as `protect=["sex"]` or `date_order="dmy"`.
    """
    from tabserve import trainer

    return trainer.train(table, name, recipe, seed, promote, models, quiet, {"target": target, **options})
