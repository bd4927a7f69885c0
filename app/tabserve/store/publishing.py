"""Storing `policy.toml` as a version, and finding the policies that use a model."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from tabserve.common.errors import NotFound, TabserveError, shorten
from tabserve.common.names import did_you_mean
from tabserve.policy.direction import refuse_reversed_rules
from tabserve.policy.file import FILE_NAME, MAX_BYTES, PolicyFile
from tabserve.policy.spec import MAX_MODELS
from tabserve.store.folder import Store
from tabserve.store.policies import PolicyBundle, StoredPolicy, holds_policy, pins, training_report
from tabserve.store.stored import StoredModel

_REFERENCE = re.compile(r"(?P<name>[^:]+)(?::(?P<version>[0-9]{1,9}))?")


def publish(store: Store, name: str) -> StoredPolicy:
    draft = drafted(store, name)
    return stored(store, draft, _training_report(store, draft))


def stored(store: Store, draft: StoredPolicy, report: str | None) -> StoredPolicy:
    """`report` is that of the training which made its models."""
    bundle = replace(draft.bundle, report=report)
    return StoredPolicy(draft.name, store.add_version(draft.name, bundle.pack()), bundle)


def drafted(store: Store, name: str) -> StoredPolicy:
    """Checked, so that any mistake is refused before anything is written."""
    file = _read(store, name)
    if not all(holds_policy(store.version_folder(name, version)) for version in store.versions(name)):
        raise TabserveError(f"'{name}' is a model. Move its {FILE_NAME} to a folder of its own.")
    if len(file.spec.models) > MAX_MODELS:
        raise file.error(
            f"A policy may have {MAX_MODELS} models, and this one has {len(file.spec.models):,}.", "models"
        )
    models = {}
    for alias, reference in file.spec.models.items():
        with file.reading("models", alias):
            models[alias] = _model(store, reference)
    draft = StoredPolicy(name, 0, PolicyBundle.pinning(file, models))
    refuse_reversed_rules(draft, file)
    return draft


def _training_report(store: Store, draft: StoredPolicy) -> str | None:
    """It stays true of each later version that has the same models."""
    for version in reversed(store.versions(draft.name)):
        folder = store.version_folder(draft.name, version)
        with suppress(TabserveError):  # a damaged version has nothing to hand on
            report = training_report(folder)
            if report and all(pin in draft.bundle.manifest.models.values() for pin in pins(folder)):
                return report
    return None


def _read(store: Store, name: str) -> PolicyFile:
    path = store.folder(name) / FILE_NAME
    if not path.is_file():
        written = [found.parent.name for found in store.root.glob(f"*/{FILE_NAME}")]
        raise NotFound(f"There is no file '{path}'.{did_you_mean(name, written) or ' Write the policy there.'}")
    with path.open("rb") as file:
        return PolicyFile(file.read(MAX_BYTES + 1), str(path))


def _model(store: Store, reference: str) -> StoredModel:
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise TabserveError(f'Name a model as "credit", or a version as "credit:3", not \'{shorten(reference)}\'.')
    return store.load(match["name"], int(match["version"]) if match["version"] else None)


def left_behind(store: Store, name: str, version: int) -> dict[str, int]:
    """The live policies that use another version of this model, each with that version."""
    found = {}
    for other in store.names():
        with suppress(TabserveError):  # one that is not live, or is damaged, gives no answers
            live = store.current(other)
            if live and holds_policy(store.version_folder(other, live)):
                for model, used in store.load_predictor(other).uses:
                    if model == name and used != version:
                        found[other] = used
    return found
