"""One column of a table, as a model takes it."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Literal

from tabserve.common.errors import listing
from tabserve.common.figures import plain
from tabserve.common.frozen import Frozen

FieldType = Literal["number", "integer", "flag", "category", "date"]
Role = Literal["input", "protected", "ignored"]
Direction = Literal["increasing", "decreasing"]

EPOCH = datetime(1970, 1, 1)
_FIRST_DAY, _LAST_DAY = ((moment - EPOCH).days for moment in (datetime.min, datetime.max))
OTHER = "(other)"


class Level(Frozen):
    """A category or class: `code` as the table spells it, `label` as answers do."""

    code: str
    label: str


class Field(Frozen):
    """One column as requests see it.

    Inside the model every value is one float: a number is itself, a flag 0 or 1, a date its days since 1970, a
    category its position in `categories` (one past the end for a pooled or unseen one), and a gap NaN.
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
    has_time: bool = False
    monotone: Direction | None = None
    reason: str | None = None
    """The field's wording in an adverse reason."""
    example: bool | int | float | str | None = None

    @property
    def required(self) -> bool:
        return self.role == "input" and not self.optional

    @property
    def accepts(self) -> str:
        """What a request may hold, in words."""
        if self.type == "flag":
            return "true, false, 1 or 0"
        if self.type == "date":
            return "a date such as 2024-01-31"
        if self.type == "category":
            if self.open:
                return "a category, as text"
            return "one of " + listing(
                [c.label if c.label == c.code else f"{c.label} ({c.code})" for c in self.categories], most=50
            )
        noun = "a whole number" if self.type == "integer" else "a number"
        if self.min is not None and self.max is not None:
            return f"{noun} from {plain(self.min)} to {plain(self.max)}"
        if self.min is not None:
            return f"{noun} of at least {plain(self.min)}"
        return noun if self.max is None else f"{noun} of at most {plain(self.max)}"

    def show(self, value: float) -> bool | int | float | str | None:
        """An inner value as a request would write it."""
        if value != value:
            return None
        if self.type == "flag":
            return bool(value)
        if self.type == "category":
            return self.categories[int(value)].label if value < len(self.categories) else OTHER
        if self.type == "date":
            moment = EPOCH + timedelta(seconds=round(min(max(value, _FIRST_DAY), _LAST_DAY) * 86400))
            return (moment if value % 1 else moment.date()).isoformat()
        return plain(value)
