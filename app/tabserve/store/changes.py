"""What would change for callers if another version went live."""

from __future__ import annotations

from collections.abc import Iterator

from tabserve.families import family_of
from tabserve.fields.field import Field
from tabserve.store.manifest import Manifest


def describe_changes(old: Manifest, new: Manifest) -> list[str]:
    other_table = "" if old.table.sha256 == new.table.sha256 else " (on a different table)"
    lines = [f"Score: {new.evaluation.headline}, was {old.evaluation.headline}{other_table}."]
    if old.evaluation.method != new.evaluation.method:
        lines.append(f"It was judged on {new.evaluation.method}; the other on {old.evaluation.method}.")
    lines += list(_field_changes(old, new)) or ["The fields are unchanged."]

    promised_before = family_of(old.target).promise()
    promised_now = family_of(new.target).promise()
    if promised_now != promised_before:
        lines += [f"Now: {promised_now}", f"Before: {promised_before}"]
    return lines


def _field_changes(old: Manifest, new: Manifest) -> Iterator[str]:
    before = {field.name: _contract(field) for field in old.fields}
    after = {field.name: _contract(field) for field in new.fields}
    for name in before:
        if name not in after:
            yield f"Removed field '{name}'."
    for name, contract in after.items():
        if name not in before:
            yield f"New field '{name}': {contract}."
        elif contract != before[name]:
            yield f"'{name}': {contract}; was {before[name]}."


def _contract(field: Field) -> str:
    if field.role != "input":
        return field.role
    presence = "optional" if field.optional else "required"
    monotone = f", monotone {field.monotone}" if field.monotone else ""
    return f"{presence}, {field.accepts}{monotone}"
