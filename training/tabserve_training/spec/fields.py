"""The `[fields.<name>]` sections of a spec."""

from __future__ import annotations

import math
from collections import Counter
from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from tabserve.common.errors import listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import category_key, tidy
from tabserve.fields.field import IGNORED_ROLES, Direction, FieldType, GapEffect, Level, PercentScale, Role, Wording
from tabserve.fields.times import DayCount, find_zone

LARGEST = 1e30  # training runs in single precision

Limit = Annotated[float, Field(ge=-LARGEST * 10, le=LARGEST * 10)]
Code = Annotated[str, BeforeValidator(lambda code: str(code) if isinstance(code, int | float) else code)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _date_as_text(mark: object) -> object:
    return mark.isoformat() if isinstance(mark, date) else mark


Mark = Annotated[int | float | str, BeforeValidator(_date_as_text)]


Edge = float | datetime | date


def _as_list(levels: object) -> object:
    return levels if isinstance(levels, list | tuple) else [levels]


def _without_names(groups: object) -> object:
    return list(groups.values()) if isinstance(groups, dict) else groups


Levels = Annotated[tuple[Code, ...], BeforeValidator(_as_list), Field(min_length=1)]
Groups = Annotated[tuple[tuple[Code, ...], ...], BeforeValidator(_without_names)]


def _code_value(code: str) -> float:
    try:
        value = float(code)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"a special code must be a number, not '{code}'")
    return value


class Described(Frozen):
    unit: str | None = None
    description: str | None = None
    min: Limit | None = None
    max: Limit | None = None
    labels: dict[str, Code] = Field(default_factory=dict)
    missing: tuple[Mark, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g})")
        spellings: Counter[str] = Counter()
        for code, label in self.labels.items():
            spellings.update({category_key(code), category_key(label)})
        if twice := [key for key, count in spellings.items() if count > 1]:
            raise ValueError(f"labels must tell the codes apart, but {listing(twice)} could mean more than one")
        return self


class FieldSpec(Described):
    column: str | None = None
    type: FieldType = "number"
    role: Role = "input"
    optional: bool | None = None
    categories: tuple[Code, ...] | None = None
    open: bool | None = None
    ordered: bool = False
    many_levels: bool = False
    within: str | None = None
    special: dict[str, str] = Field(default_factory=dict)
    formula: str | None = None
    percent: PercentScale | None = None
    zone: str | None = None
    first_year: int | None = Field(None, ge=1000, le=9900)
    days_since: DayCount | None = None
    monotone: Direction | None = None
    gap_effect: GapEffect | None = None
    flat: bool = False
    free: bool = False
    bands: tuple[Edge, ...] | None = None
    groups: Groups | None = None
    keep: bool = False
    note: Words | None = None
    title: Words | None = None
    reason: str | Wording | None = None
    reason_code: Annotated[Code, Field(min_length=1)] | None = None
    cite: str | None = None
    example: bool | int | float | str | date | None = None

    @model_validator(mode="before")
    @classmethod
    def _derived_by_its_formula(cls, keys: Any) -> Any:
        is_derived = isinstance(keys, dict) and keys.get("formula") and keys.get("role", "input") == "input"
        return keys | {"role": "derived"} if is_derived else keys

    @model_validator(mode="after")
    def _fits_formula(self) -> Self:
        if not self.is_ignored and (self.role == "derived") != bool(self.formula):
            raise ValueError("a derived field needs a formula, and a field with a formula can only be derived")
        if self.formula and (self.column or self.special or self.type not in ("number", "flag")):
            raise ValueError("a field with a formula has no column or special codes, and is a number or a flag")
        return self

    @model_validator(mode="after")
    def _fits_levels(self) -> Self:
        if self.has_many_levels and not self.is_ignored and (self.type != "category" or self.ordered):
            raise ValueError('many_levels and within need type = "category", and rule out ordered')
        if self.special and self.type not in ("number", "integer"):
            raise ValueError('special needs type = "number"')
        if len({_code_value(code) for code in self.special}) < len(self.special):
            raise ValueError("special lists one code twice")
        return self

    @property
    def is_ignored(self) -> bool:
        return self.role in IGNORED_ROLES

    @property
    def has_many_levels(self) -> bool:
        return self.many_levels or self.within is not None

    @model_validator(mode="after")
    def _fits_type(self) -> Self:
        if self.monotone and (self.type == "text" or (self.type == "category" and not self.ordered)):
            raise ValueError(f"a {self.type} cannot be monotone: a number, a flag, a date or an ordered category can")
        has_level_for_gaps = self.type == "category" and not (self.flat or self.monotone)
        if self.gap_effect and (self.type == "text" or has_level_for_gaps):
            raise ValueError("gap_effect is not for a text, nor for a category that is neither flat nor monotone")
        if self.role == "control" and self.type == "text":
            raise ValueError("a text cannot be a control, since it has no latest value")
        if self.flat + self.free + bool(self.monotone) > 1:
            raise ValueError("a field can be only one of monotone, flat and free")
        if self.ordered and (self.type != "category" or not self.levels or self.open):
            raise ValueError('ordered needs type = "category" and its categories, and rules out open')
        if self.type != "category" and not self.is_ignored and (self.labels or self.categories or self.open):
            raise ValueError('labels, categories and open need type = "category"')
        if self.percent and self.type not in ("number", "integer"):
            raise ValueError('percent needs type = "number"')
        if isinstance(self.reason, Wording) and self.type == "category" and not self.ordered:
            raise ValueError("a category has no low or high unless it is ordered: give it one reason")
        if (self.zone or self.first_year or self.days_since) and self.type != "date":
            raise ValueError('zone, first_year and days_since need type = "date"')
        if self.zone and find_zone(self.zone) is None:
            raise ValueError(f"'{self.zone}' is not a zone such as UTC, +05:30 or Europe/Oslo")
        return self

    @property
    def levels(self) -> list[Level]:
        """The categories, then the codes that only have a label. Look-alikes that are both listed stay apart."""
        labelled = {category_key(code): Level(code=code, label=label) for code, label in self.labels.items()}
        listed = {tidy(code): Level(code=code, label=code) for code in self.categories or ()}
        levels = [labelled.get(category_key(code), level) for code, level in listed.items()]
        return list(dict.fromkeys([*levels, *labelled.values()]))
