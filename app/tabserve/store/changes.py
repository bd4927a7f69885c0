"""What would change for callers if another version went live."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.store.manifest import Manifest

_PROMISED = {"type", "optional", "min", "max", "open", "percent", "duration", "monotone", "flat"}


@dataclass(frozen=True)
class Change:
    """None stands for a field or a setting that one of the versions lacks."""

    name: str
    before: Any
    after: Any


def field_changes(old: Sequence[Field], new: Sequence[Field]) -> list[Change]:
    """Each holds the two `Field`s."""
    before = {field.name: field for field in old}
    after = {field.name: field for field in new}
    changes = [Change(name, before.get(name), after.get(name)) for name in before | after]
    return [change for change in changes if _contract(change.before) != _contract(change.after)]


def target_changes(old: Manifest, new: Manifest) -> list[Change]:
    before = _meaning(old.target)
    after = _meaning(new.target)
    return [Change(name, before[name], after[name]) for name in before if before[name] != after[name]]


def share_held_out_rows(old: Manifest, new: Manifest) -> bool:
    """Whether their scores are the same measure of the same rows, so that they can stand side by side."""

    def basis(manifest: Manifest) -> tuple[Any, ...]:
        evaluation = manifest.evaluation
        return evaluation.rows_digest, evaluation.method, manifest.target.family, manifest.target.power

    return old.evaluation.rows_digest is not None and basis(old) == basis(new)


def _contract(field: Field | None) -> tuple[Any, ...]:
    """What a caller can rely on."""
    if field is None:
        return ()
    if field.role == "derived":
        return field.formula, field.monotone, field.flat
    if field.role != "input":
        return field.role, field.exposure_unit
    levels = set() if field.open else set(field.categories)
    return field.model_dump(include=_PROMISED), levels, set(field.special_values)


def _meaning(target: Target) -> dict[str, Any]:
    """Everything that bears on what an answer says."""
    return target.model_dump(exclude={"description", "classes"}) | {"classes": target.labels}
