"""Keeping the columns that say who a person is from deciding a price or a loan."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from dataclasses import replace

from tabserve.common.errors import listing
from tabserve.common.names import letters, name_words
from tabserve.common.notes import Concern, Topic, quoted
from tabserve_training.data.columns import RawTable
from tabserve_training.data.describing import PROTECTED
from tabserve_training.data.target.credit import is_credit_outcome
from tabserve_training.inference.bases import basis_of, is_age
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import SpecError

_OTHER_SENSITIVE = {"disability", "disabled"}
_RESTRICTED = Topic(
    Concern.FAIRNESS,
    "Used to predict, though the law may restrict it:",
    ". To audit one and never predict from it, pass --protect COLUMN.",
)
_MOST_LABELS = 5  # two classes, and perhaps a few strays or marks for a gap


def with_default_protection(table: RawTable, overrides: Overrides) -> tuple[Overrides, list[str]]:
    """Protects each column that holds a prohibited basis, unless it has another use."""
    if both := _names(table, overrides.use) & _names(table, overrides.protect):
        raise SpecError(f"Give '{min(both)}' either --use or --protect, not both.")
    spoken_for = [*overrides.use, *overrides.ignore, *overrides.protect, *overrides.control]
    spoken_for += filter(
        None, [overrides.target, overrides.exposure, overrides.offset, overrides.weight, overrides.count, overrides.id]
    )
    settled = _names(table, spoken_for)
    is_credit = _decides_credit(table, overrides)
    bases = {
        column.name: basis_of(column, is_credit=is_credit) for column in table.columns if column.name not in settled
    }
    found = {name: basis for name, basis in bases.items() if basis}
    if not found:
        return overrides, []
    named = [f"'{name}'" + f" ({basis})" * (letters(name) != letters(basis)) for name, basis in found.items()]
    note = f"Protected by default: {', '.join(named)}. Where the law lets you predict from one, pass --use COLUMN."
    return replace(overrides, protect=[*overrides.protect, *found]), [PROTECTED.note(note, *quoted(found))]


def suggest_protection(fields: dict[str, FieldSpec]) -> list[str]:
    """For inputs that the law allows in some places and uses, such as a driver's age."""
    columns = [field.column or name for name, field in fields.items() if field.role == "input" and _is_sensitive(name)]
    if not columns:
        return []
    options = " ".join(f"--protect {shlex.quote(column)}" for column in columns)
    text = (
        _RESTRICTED.opening
        + f" {listing(quoted(columns), len(columns))}. To audit it and never predict from it, pass {options}."
    )
    return [_RESTRICTED.note(text, *quoted(columns))]


def _decides_credit(table: RawTable, overrides: Overrides) -> bool:
    target = table.find(overrides.target) if overrides.target else None
    if target is None or overrides.family or overrides.exposure or overrides.task not in (None, "binary"):
        return False
    if target.cells.text.n_unique() > 4 * _MOST_LABELS or len(target.levels) > _MOST_LABELS:
        return False
    return is_credit_outcome(target.name, target.levels, [column.name for column in table.columns])


def _names(table: RawTable, spellings: Iterable[str]) -> set[str]:
    return {column.name for column in map(table.find, spellings) if column}


def _is_sensitive(name: str) -> bool:
    return bool(name_words(name) & _OTHER_SENSITIVE) or is_age(name)
