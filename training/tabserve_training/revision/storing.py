"""Storing a version that repeats another's model, and saying what differs."""

from __future__ import annotations

from tabserve.common.figures import plain
from tabserve.common.summary_table import SummaryTable
from tabserve.fields.field import Wording
from tabserve.store import bundle
from tabserve.store.folder import Store
from tabserve.store.manifest import Manifest
from tabserve.store.stored import StoredModel
from tabserve_training.revision.report import revised_report
from tabserve_training.revision.wording import LIMITS, WORDING


def store_revision(store: Store, base: StoredModel, manifest: Manifest, cutoff: str = "") -> int:
    """Returns the new version's number. Making it live is the caller's choice.

    `cutoff` says what a new threshold does.
    """
    training = manifest.training.model_copy(update={"based_on": base.version})
    manifest = manifest.model_copy(update={"training": training})
    changes = wording_changes(base.manifest, manifest)

    def files(number: int) -> dict[str, bytes]:
        return bundle.pack(manifest, base.bundle.tensors, revised_report(base, manifest, number, changes, cutoff))

    store.check_writable(base.name)
    return store.add_version(base.name, files)


def wording_changes(old: Manifest, new: Manifest) -> SummaryTable:
    changes = SummaryTable("What was revised", "", ["Of", "Key", "Was", "Is"])
    parts: list[tuple[str, object, object, tuple[str, ...]]] = [
        ("the model", old, new, ("title", "description")),
        ("the target", old.target, new.target, ("description",)),
    ]
    parts += [(was.name, was, now, (*WORDING, *LIMITS)) for was, now in zip(old.fields, new.fields, strict=True)]
    for name, before, after, keys in parts:
        for key in keys:
            if getattr(before, key) != getattr(after, key):
                changes.add(name, key, _shown(getattr(before, key)), _shown(getattr(after, key)))
    return changes


def _shown(value: str | float | Wording | None) -> str:
    if isinstance(value, Wording):
        return " ".join(f"If {side}: {text}" for side, text in value if text)
    if value is None or isinstance(value, str):
        return value or "not set"
    return str(plain(value))
