"""One column of a table, as a model takes it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import WithJsonSchema

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.figures import plain
from tabserve.common.frozen import Frozen
from tabserve.fields.times import DAY_SECONDS, EPOCH, DayCount

FieldType = Literal["number", "integer", "flag", "category", "date", "text"]
Role = Literal["input", "derived", "control", "protected", "ignored", "id"]
Direction = Literal["increasing", "decreasing"]
GapEffect = Literal["raises", "lowers"]
DatePart = Literal["trend", "season", "weekday", "hour"]
PercentScale = Literal["points", "fraction"]
ExposureUnit = Literal["days", "months", "years"]

_FIRST_DAY, _LAST_DAY = ((moment - EPOCH).days for moment in (datetime.min, datetime.max))
_THIRTY_PERCENT = {"points": 30, "fraction": 0.3}
PER_YEAR: dict[ExposureUnit, float] = {"days": 365, "months": 12, "years": 1}
IGNORED_ROLES = ("ignored", "id")
"""An id is ignored by everything but the decision log, where it names the case."""
OTHER = "(other)"
NO_TEXT = -1.0
"""The inner value of a text that has no words."""
_MOST_LISTED = 50
_CODE = " (code "


class Level(Frozen):
    """A category or class: `code` as the table spells it, `label` as answers do."""

    code: str
    label: str

    @property
    def shown(self) -> str:
        return self.label if self.code in (self.label, *self.meanings) else f"{self.label} ({self.code})"

    @property
    def meanings(self) -> tuple[str, ...]:
        """The label and the code within a name that `with_code` made."""
        label, _, code = self.label.rpartition(_CODE)
        return (label, code[:-1]) if label and code.endswith(")") else ()


def with_code(label: str, code: str) -> str:
    """The name of a level whose label is another's code, or whose code is another's label."""
    return f"{label}{_CODE}{code})"


class Wording(Frozen):
    """An adverse reason for each way in which a value can fall short. For a flag, `high` is true."""

    low: str | None = None
    high: str | None = None


class Field(Frozen):
    """One column as requests see it.

    Inside the model every value is one float: a number is itself, a flag 0 or 1, a date its days since 1970, a
    category its position in `categories` (one past the end for a pooled or unseen one), a text its position among
    the texts that travel with its rows, and a gap NaN.
    """

    name: str
    column: str
    type: FieldType
    role: Role | Literal["exposure"] = "input"
    optional: bool = False
    unit: str | None = None
    description: str | None = None
    min: float | None = None
    max: float | None = None
    range: tuple[float, float] | None = None
    categories: tuple[Level, ...] = ()
    open: bool = False
    has_value_labels: bool = False
    """Whether its categories came from a file with both codes and labels."""
    ordered: bool = False
    """Whether the categories are listed from low to high."""
    many_levels: bool = False
    """Whether each category counts by a learned effect. They are then listed with the commonest first."""
    within: str | None = None
    """The coarser category that a rare one of those leans on."""
    special: tuple[Level, ...] = ()
    """Codes among a number's values. Each is its own inner value, and no quantity."""
    formula: str | None = None
    """What computes a derived field."""
    missing: tuple[int | float | str, ...] = ()
    """Values that mean a gap."""
    percent: PercentScale | None = None
    """Whether 30% is 30 or 0.3."""
    duration: bool = False
    """Whether the number counts seconds, and may be written as 7:41:05."""
    exposure_unit: ExposureUnit | None = None
    """What an exposure counts, if that is time."""
    has_time: bool = False
    zone: str | None = None
    """Times in other zones are converted to this one. Without it, every clock is taken as it reads."""
    numbered: bool = False
    """Whether the table held its dates as numbers, such as Unix times, so that requests may too."""
    days_since: Annotated[DayCount, WithJsonSchema({"type": "integer"})] | None = None  # clients want enums of text
    """The year from which such a number counts days, if it is not a spreadsheet's."""
    date_parts: tuple[DatePart, ...] = ("trend", "season", "weekday", "hour")
    """What the learners see of a date."""
    is_event: bool = False
    """Whether it orders the rows in time, so that a later value is no surprise."""
    is_citable_event: bool = False
    """Whether such a field is an adverse reason where it does harm. Before format 4 it never was."""
    measured_from: str | None = None
    """The event date, for a date that counts as its distance from that."""
    monotone: Direction | None = None
    gap_effect: GapEffect | None = None
    """Which way a gap may move the answer from that for the median."""
    has_learned_gap: bool = False
    """Whether training had enough gaps to learn what one means, so that one needs no warning. From format 4."""
    flat: bool = False
    """Whether every value gives the same answer. A gap may still give another."""
    title: str | None = None
    """What people call it, if not by its name."""
    is_plural: bool = False
    """Whether its title takes "are" in a reason. From format 4."""
    reason: str | Wording | None = None
    """The field's wording in an adverse reason."""
    reason_code: str | None = None
    """Fields with one code are one reason."""
    cite: str | None = None
    """The field that an adverse reason names in this one's place."""
    example: bool | int | float | str | None = None

    @property
    def required(self) -> bool:
        return self.role == "input" and not self.optional

    @property
    def wordings(self) -> list[str]:
        """The reasons that the spec words. Any other is a draft."""
        texts = [self.reason.low, self.reason.high] if isinstance(self.reason, Wording) else [self.reason]
        return [text for text in texts if text]

    @property
    def can_be_cited(self) -> bool:
        return self.is_citable_event or not self.is_event

    @property
    def shown_title(self) -> str:
        """Its title, or else its name as words, with the column's own capitals where that says the same."""
        words = self.title or self.name.replace("_", " ")
        if not self.title and self.column.lower() == words.lower():
            words = self.column
        return words[:1].upper() + words[1:]

    @property
    def is_read(self) -> bool:
        """Whether its value bears on an answer."""
        return self.role in ("input", "exposure")

    @property
    def is_ignored(self) -> bool:
        return self.role in IGNORED_ROLES

    @property
    def is_offered(self) -> bool:
        """Whether a request is asked for it. The others are accepted, and passed over."""
        return self.role not in ("derived", "control", *IGNORED_ROLES)

    @property
    def per_year(self) -> float:
        """The exposure that a rate is for: a year's, or else one unit."""
        return PER_YEAR[self.exposure_unit or "years"]

    @property
    def listed(self) -> tuple[Level, ...]:
        """The categories that a form, a schema or a chart shows."""
        return self.categories[:_MOST_LISTED] if self.many_levels else self.categories

    @property
    def special_values(self) -> list[float]:
        return [float(level.code) for level in self.special]

    def without_special(self, values: Floats) -> Floats:
        """Its inner values, with a gap for each code."""
        return np.where(np.isin(values, self.special_values), np.nan, values) if self.special else values

    @property
    def accepts(self) -> str:
        """What a request may hold, in words."""
        if self.type == "flag":
            return "true, false, 1 or 0"
        if self.type == "date":
            return "a date such as 2024-01-31"
        if self.type == "text":
            return "a text"
        if self.type == "category":
            names = [level.shown for level in self.listed]
            return "a category, as text" if self.open else "one of " + listing(names, most=50)
        noun = "a whole number" if self.type == "integer" else "a number"
        codes = "".join(f", or {level.code}" for level in self.special)
        return noun + self._limits + self.scale_remark + codes

    @property
    def scale_remark(self) -> str:
        """How percentages or lengths of time are counted, in brackets; nothing for other numbers."""
        if self.duration:
            return " (seconds, or a time such as 7:41:05)"
        if self.percent:
            return f" (a percentage: 30% is {_THIRTY_PERCENT[self.percent]})"
        return ""

    @property
    def _limits(self) -> str:
        if self.min is not None and self.max is not None:
            return f" from {plain(self.min)} to {plain(self.max)}"
        if self.min is not None:
            return f" of at least {plain(self.min)}"
        return "" if self.max is None else f" of at most {plain(self.max)}"

    def show(self, value: float) -> bool | int | float | str | None:
        """An inner value as a request would write it. A text is not in its value: see `Rows.shown`."""
        if value != value or self.type == "text":
            return None
        if self.type == "flag":
            return bool(value)
        if self.type == "category":
            return self.categories[int(value)].label if value < len(self.categories) else OTHER
        if self.type == "date":
            days = min(max(value, _FIRST_DAY), _LAST_DAY)
            moment = EPOCH + timedelta(seconds=round(days * DAY_SECONDS))
            return moment.isoformat() if value % 1 else moment.date().isoformat()
        return plain(value)


def without_noise(number: float) -> float:
    """57 for the 56.99999999999999 that a table's own arithmetic left: it reads as 57, but lies in the band below."""
    return number if number % 1 == 0 else float(f"{number:.13g}")


def per_year(fields: Iterable[Field]) -> float:
    """That of the exposure among these fields, or 1 without any."""
    return next((field.per_year for field in fields if field.role == "exposure"), 1.0)
