"""Which versions come from an edited table, and from which trained one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.store.manifest import Manifest
from tabserve.store.stored import StoredModel

EDITED = "edited"
"""In place of a recipe. A version that only moves the threshold, or changes the wording, inherits it."""


def edited_file(manifest: Manifest) -> str | None:
    return manifest.training.settings.get("file") if manifest.training.recipe == EDITED else None


def edited_versions(store: Store, name: str) -> Iterator[tuple[StoredModel, str]]:
    """Of the live and the latest version, each with its file."""
    for version in (None, *store.versions(name)[-1:]):
        with suppress(TabserveError):  # there may be no live version, or no sound one
            model = store.load(name, version)
            if file := edited_file(model.manifest):
                yield model, file


def trained_source(store: Store, model: StoredModel) -> StoredModel | None:
    """The version itself, or the trained one that it was edited from. None if that is gone."""
    try:
        while edited_file(model.manifest):
            model = store.load(model.name, model.manifest.training.based_on)
    except TabserveError:
        return None
    return model
