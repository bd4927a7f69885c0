"""Noticing the columns that say who a person is, and that should not decide a price or a loan."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tabserve.common.errors import listing
from tabserve.common.names import name_words
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.target.classes import is_numeric
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import SpecError

# A short word must stand alone, or follow a word for a person: Essex, trace and engender say nothing of anyone.
_PERSON = "(drv|driv|driver|owner|app|applicant|coapplicant|borrower|cust|customer|client|insured|holder|person|ph)?"
_PROTECTED_WORD = re.compile(
    rf"{_PERSON}(sex|sexe|sexo|sesso|gender|male|female|race|racial|married|faith)(code|cd|id|flag|group|type)?"
    r"|.*(geschlecht|geslacht|ethnic|ethnie|religio|nationalit|nacionalidad|citizenship|marital|familienstand"
    r"|civilstatus|estadocivil|etatcivil|性别|性別|民族|宗教|国籍|婚姻|성별|종교|국적).*"
)
_SEXES = {"male", "female", "man", "woman", "men", "women"}
_MARITAL_STATES = {"married", "unmarried", "divorced", "widowed"}
_FEW_VALUES = 12
_ENOUGH_ROWS = 2000

_AGES = {"age", "birth", "birthdate", "birthday", "dob", "年龄", "나이", "연령"}
_THINGS = {
    *("veh", "vh", "vehicle", "car", "auto", "bike", "motor", "boat", "machine", "equipment", "device"),
    *("house", "housing", "home", "building", "property", "roof", "construction", "business", "company", "firm"),
    *("account", "acct", "loan", "credit", "file", "policy", "pol", "contract", "claim", "lic", "licence", "license"),
}
_OTHER_SENSITIVE = {"disability", "disabled", "pregnant", "pregnancy"}


def with_default_protection(table: RawTable, overrides: Overrides) -> tuple[Overrides, list[str]]:
    """Protects what is plainly sex, race, ethnicity, religion, nationality or marital status, unless it has a use."""
    if both := _names(table, overrides.use) & _names(table, overrides.protect):
        raise SpecError(f"Give '{min(both)}' either --use or --protect, not both.")
    spoken_for = [*overrides.use, *overrides.ignore, *overrides.protect, *overrides.control]
    spoken_for += filter(
        None, [overrides.target, overrides.exposure, overrides.offset, overrides.weight, overrides.count, overrides.id]
    )
    settled = _names(table, spoken_for)
    found = [column.name for column in table.columns if column.name not in settled and _is_protected(column)]
    if not found:
        return overrides, []
    note = (
        f"Protected by default, as sex, race, religion, nationality or marital status: {listing(_quoted(found))}. "
        f"Where the law lets you predict from that, pass {_options('--use', found)}."
    )
    return replace(overrides, protect=[*overrides.protect, *found]), [note]


def suggest_protection(fields: dict[str, FieldSpec]) -> list[str]:
    """For inputs that the law allows in some places and uses, such as a person's age."""
    columns = [field.column or name for name, field in fields.items() if field.role == "input" and _is_sensitive(name)]
    if not columns:
        return []
    return [
        f"Used to predict, though the law may restrict it: {listing(_quoted(columns))}. "
        f"To audit it and never predict from it, pass {_options('--protect', columns)}."
    ]


def _names(table: RawTable, spellings: Iterable[str]) -> set[str]:
    return {column.name for column in map(table.find, spellings) if column}


def _is_protected(column: Column) -> bool:
    rows = len(column.lines)
    sample = column.take(np.arange(0, rows, rows // _ENOUGH_ROWS + 1))
    has_few_values = len(sample.spellings) <= _FEW_VALUES
    if any(map(_PROTECTED_WORD.fullmatch, name_words(column.name))):
        return has_few_values or not is_numeric(sample)  # many numbers measure something, such as a race's length
    return has_few_values and _holds_protected_words(sample)


def _holds_protected_words(column: Column) -> bool:
    """Whatever its name, as in a table without a header."""
    words = {word for level in column.spellings for word in name_words(level)}
    return len(words & _SEXES) > 1 or bool(words & _MARITAL_STATES)


def _is_sensitive(name: str) -> bool:
    words = name_words(name)
    return bool(words & _OTHER_SENSITIVE or (words & _AGES and not words & _THINGS))


def _quoted(columns: list[str]) -> list[str]:
    return [f"'{column}'" for column in columns]


def _options(option: str, columns: list[str]) -> str:
    return " ".join(f"{option} {shlex.quote(column)}" for column in columns)
