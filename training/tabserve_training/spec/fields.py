"""The `[fields.<name>]` sections of a spec."""

from __future__ import annotations

from collections import Counter
from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from tabserve.common.errors import listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import category_key, tidy
from tabserve.fields.field import Direction, FieldType, Level, PercentScale, Role, Wording
from tabserve.fields.times import find_zone

LARGEST = 1e30  # training runs in single precision

Limit = Annotated[float, Field(ge=-LARGEST * 10, le=LARGEST * 10)]
Code = Annotated[str, BeforeValidator(lambda code: str(code) if isinstance(code, int | float) else code)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _date_as_text(mark: object) -> object:
    return mark.isoformat() if isinstance(mark, date) else mark


Mark = Annotated[int | float | str, BeforeValidator(_date_as_text)]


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
    percent: PercentScale | None = None
    zone: str | None = None
    first_year: int | None = Field(None, ge=1000, le=9900)
    monotone: Direction | None = None
    flat: bool = False
    title: Words | None = None
    reason: str | Wording | None = None
    reason_code: Annotated[Code, Field(min_length=1)] | None = None
    cite: str | None = None
    example: bool | int | float | str | date | None = None

    @model_validator(mode="after")
    def _fits_type(self) -> Self:
        if self.monotone and (self.type == "date" or (self.type == "category" and not self.ordered)):
            raise ValueError(f"a {self.type} cannot be monotone: only a number, a flag or an ordered category can")
        if self.flat and (self.monotone or self.type == "date"):
            raise ValueError("flat is not for a date, or for a field that is monotone")
        if self.ordered and (self.type != "category" or not self.levels or self.open):
            raise ValueError('ordered needs type = "category" and its categories, and rules out open')
        if self.type != "category" and self.role != "ignored" and (self.labels or self.categories or self.open):
            raise ValueError('labels, categories and open need type = "category"')
        if self.percent and self.type not in ("number", "integer"):
            raise ValueError('percent needs type = "number"')
        if isinstance(self.reason, Wording) and self.type == "category" and not self.ordered:
            raise ValueError("a category has no low or high unless it is ordered: give it one reason")
        if (self.zone or self.first_year) and self.type != "date":
            raise ValueError('zone and first_year need type = "date"')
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
