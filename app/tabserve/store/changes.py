"""What would change for callers if another version went live."""

from __future__ import annotations

from tabserve.common.errors import listing
from tabserve.fields.field import Field
from tabserve.store.manifest import Manifest


def describe_changes(old: Manifest, new: Manifest) -> list[str]:
    other_table = "" if old.table.sha256 == new.table.sha256 else " (on a different table)"
    score = f"Score: {new.evaluation.headline}, was {old.evaluation.headline}{other_table}."
    before, after = ({field.name: _contract(field) for field in each.fields} for each in (old, new))
    changes = [f"Removed field '{name}'." for name in before if name not in after]
    changes += [f"New field '{name}': {after[name]}." for name in after if name not in before]
    changes += [f"'{name}': {now}; was {before[name]}." for name, now in after.items() if before.get(name, now) != now]
    if (old.target.column, old.target.labels) != (new.target.column, new.target.labels):
        changes.append(f"The target is now '{new.target.column}': {listing(new.target.labels) or 'a number'}.")
    return [score, *(changes or ["The fields are unchanged."])]


def _contract(field: Field) -> str:
    if field.role != "input":
        return field.role
    monotone = f", monotone {field.monotone}" if field.monotone else ""
    return f"{'optional' if field.optional else 'required'}, {field.accepts}{monotone}"
