"""How a version differs from the live one, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tabserve.common.errors import listing
from tabserve.fields.field import Field
from tabserve.store.changes import Change, field_changes, share_held_out_rows, target_changes
from tabserve.store.manifest import Manifest


def describe_changes(old: Manifest, new: Manifest) -> Iterator[str]:
    yield _scores(old, new)
    yield from list(map(_field_change, field_changes(old, new))) or ["The fields are unchanged."]
    for change in target_changes(old, new):
        yield f"The target's {change.name} is {_setting(change.after)}; was {_setting(change.before)}."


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
    if field.role != "input":
        return field.role
    presence = "optional" if field.optional else "required"
    monotone = f", monotone {field.monotone}" if field.monotone else ""
    return f"{presence}, {field.accepts}{monotone}"


def _setting(value: Any) -> str:
    if value is None or value == []:
        return "not set"
    return listing(value) if isinstance(value, list) else repr(value)
