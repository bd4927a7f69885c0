"""How a version differs from the live one, in words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from typing import Any

from tabserve.common.errors import listing
from tabserve.common.notes import Concern, Note, Topic, as_notes
from tabserve.fields.field import Field
from tabserve.store.changes import Change, field_changes, share_held_out_rows, target_changes
from tabserve.store.manifest import Manifest
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel, StoredPredictor
from tabserve.tariffs.edits.origin import edited_file

_FIELDS = Topic(Concern.CHANGE, "These fields differ:")
_PINS = Topic(Concern.DETAIL, "It uses other versions of")


def against_live(live: int, changes: Iterable[Note]) -> list[Note]:
    """For where they stand among other notes."""
    return [change.after(f"Against version {live}: ") for change in changes]


def describe_versions(old: StoredPredictor, new: StoredPredictor) -> Iterator[Note]:
    match old, new:
        case StoredModel(), StoredModel():
            yield from describe_changes(old.manifest, new.manifest)
        case StoredPolicy(), StoredPolicy():
            yield from _pin_changes(old, new)
            yield from _field_changes(old.fields, new.fields)
            lines = _line_changes(old.bundle.file.text, new.bundle.file.text)
            yield from as_notes(lines or ["The file is unchanged."], Concern.DETAIL)


def describe_changes(old: Manifest, new: Manifest) -> Iterator[Note]:
    yield _scores(old, new)
    may_keep_edits = edited_file(new) or new.evaluation.without_statements
    if (file := edited_file(old)) and not may_keep_edits:
        yield Note(f"The edits imported from '{file}' are not kept.", Concern.CAUTION)
    yield from _field_changes(old.fields, new.fields)
    for change in target_changes(old, new):
        yield Note(
            f"The target's {change.name} is {_setting(change.after)}; was {_setting(change.before)}.", Concern.CHANGE
        )


def _field_changes(old: Sequence[Field], new: Sequence[Field]) -> list[Note]:
    columns = {field.name: f"'{field.column}'" for field in (*old, *new)}
    named = [(columns[change.name], change) for change in field_changes(old, new)]
    lines = [_FIELDS.note(_field_change(column, change), column) for column, change in named]
    before = {field.name: _wording(field) for field in old}
    if reworded := [field.column for field in new if field.name in before and before[field.name] != _wording(field)]:
        lines.append(Note(f"Another title, reason or code for: {listing(reworded)}.", Concern.CHANGE))
    return lines or [Note("The fields are unchanged.", Concern.CHANGE)]


def _wording(field: Field) -> tuple[object, ...]:
    return field.shown_title, field.reason, field.reason_code, field.cite


def _pin_changes(old: StoredPolicy, new: StoredPolicy) -> Iterator[Note]:
    for alias, now in new.models.items():
        before = old.models.get(alias)
        if before and before.identity != now.identity:
            yield _PINS.note(f"{alias} is {now.name}:{now.version}; was {before.name}:{before.version}.", alias)


def _line_changes(old: str, new: str) -> list[str]:
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]  # after the two that name the files
    return [f"{line[0]} {line[1:]}" for line in lines if line[0] != "@" and line[1:].strip()]


def _scores(old: Manifest, new: Manifest) -> Note:
    if share_held_out_rows(old, new):
        scores = f"On the same held-out rows: {new.evaluation.headline}, was {old.evaluation.headline}."
    else:
        scores = (
            "Their scores come from different rows or measures, so they are not compared. "
            "'tabserve evaluate' compares versions on a table of new rows."
        )
    return Note(scores, Concern.RESULT)


def _field_change(column: str, change: Change) -> str:
    if change.after is None:
        return f"Removed field {column}."
    if change.before is None:
        return f"New field {column}: {_contract(change.after)}."
    return f"{column}: {_contract(change.after)}; was {_contract(change.before)}."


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
