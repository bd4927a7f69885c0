"""Which versions come from an edited table, whose edits training does not repeat."""

from __future__ import annotations

from contextlib import suppress

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.store.manifest import Manifest

EDITED = "edited"
"""In place of a recipe. A version that only moves the threshold inherits it."""


def edited_file(manifest: Manifest) -> str | None:
    return manifest.training.settings.get("file") if manifest.training.recipe == EDITED else None


def edits_left_behind(store: Store, name: str) -> list[str]:
    """What to say before training, if the live or the latest version was edited."""
    for version in (None, *store.versions(name)[-1:]):
        with suppress(TabserveError):  # there may be no live version, or no sound one
            model = store.load(name, version)
            if file := edited_file(model.manifest):
                return [
                    f"Version {model.version} comes from the edited table '{file}'. The new version will not have "
                    "those edits: to keep them, export it, make them again and import that."
                ]
    return []
