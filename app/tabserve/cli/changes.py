"""How a version differs from the live one, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Any

from tabserve.common.errors import listing
from tabserve.fields.field import Field
from tabserve.store.changes import Change, field_changes, share_held_out_rows, target_changes
from tabserve.store.manifest import Manifest
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel, StoredPredictor
from tabserve.tariffs.edits.origin import edited_file


def describe_versions(old: StoredPredictor, new: StoredPredictor) -> Iterator[str]:
    match old, new:
        case StoredModel(), StoredModel():
            yield from describe_changes(old.manifest, new.manifest)
        case StoredPolicy(), StoredPolicy():
            yield from _pin_changes(old, new)
            yield from _field_changes(old.fields, new.fields)
            yield from _line_changes(old.bundle.file.text, new.bundle.file.text) or ["The file is unchanged."]


def describe_changes(old: Manifest, new: Manifest) -> Iterator[str]:
    yield _scores(old, new)
    may_keep_edits = edited_file(new) or new.evaluation.without_statements
    if (file := edited_file(old)) and not may_keep_edits:
        yield f"The edits imported from '{file}' are not kept."
    yield from _field_changes(old.fields, new.fields)
    for change in target_changes(old, new):
        yield f"The target's {change.name} is {_setting(change.after)}; was {_setting(change.before)}."


def _field_changes(old: Sequence[Field], new: Sequence[Field]) -> list[str]:
    lines = list(map(_field_change, field_changes(old, new)))
    before = {field.name: _wording(field) for field in old}
    if reworded := [field.name for field in new if field.name in before and before[field.name] != _wording(field)]:
        lines.append(f"Another title, reason or code for: {listing(reworded)}.")
    return lines or ["The fields are unchanged."]


def _wording(field: Field) -> tuple[object, ...]:
    return field.shown_title, field.reason, field.reason_code, field.cite


def _pin_changes(old: StoredPolicy, new: StoredPolicy) -> Iterator[str]:
    for alias, now in new.models.items():
        before = old.models.get(alias)
        if before and before.identity != now.identity:
            yield f"{alias} is {now.name}:{now.version}; was {before.name}:{before.version}."


def _line_changes(old: str, new: str) -> list[str]:
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]  # after the two that name the files
    return [f"{line[0]} {line[1:]}" for line in lines if line[0] != "@" and line[1:].strip()]


def _scores(old: Manifest, new: Manifest) -> str:
    if share_held_out_rows(old, new):
        return f"On the same held-out rows: {new.evaluation.headline}, was {old.evaluation.headline}."
    return (
        "Their scores come from different rows or measures, so they are not compared. "
        "'tabserve evaluate' compares versions on a table of new rows."
    )


def _field_change(change: Change) -> str:
    if change.after is None:
        return f"Removed field '{change.name}'."
    if change.before is None:
        return f"New field '{change.name}': {_contract(change.after)}."
    return f"'{change.name}': {_contract(change.after)}; was {_contract(change.before)}."


def _contract(field: Field) -> str:
    if field.role == "derived":
        return f"computed as {field.formula}{_effect(field)}"
    if field.role != "input":
        return f"{field.role} in {field.exposure_unit}" if field.exposure_unit else field.role
    presence = "optional" if field.optional else "required"
    return f"{presence}, {field.accepts}{_effect(field)}"


def _effect(field: Field) -> str:
    if field.monotone:
        return f", monotone {field.monotone}"
    return ", flat" if field.flat else ""


def _setting(value: Any) -> str:
    if value is None or value == []:
        return "not set"
    return listing(value) if isinstance(value, list) else repr(value)
