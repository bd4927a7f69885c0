"""Reading one value of one field. Every transport ends here, so all accept and refuse alike."""

from __future__ import annotations

import math
import numbers
import re
from datetime import date, datetime
from decimal import Decimal

import numpy as np

from tabserve.common.errors import Problem, echo
from tabserve.common.figures import plain
from tabserve.common.names import LONGEST_TEXT, category_key, did_you_mean, fold
from tabserve.fields.field import EPOCH, Field
from tabserve.fields.rows import Notice

GAPS = frozenset({"", "?", "na", "n/a", "#n/a", "null", "none", "-", "."})
"""What people write for a missing number or date. In a category only a blank is a gap."""

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?")
FLAG_CODES = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}
_LARGEST = 1e300


class Refused(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Unreadable(str):
    """A file's cell that does not follow that file's number or date format."""

    __slots__ = ()


class CellReader:
    """Turns whatever was sent for one field into its inner value, with a warning where one is due."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self._low = -_LARGEST if field.min is None else field.min
        self._high = _LARGEST if field.max is None else field.max
        self._seen = field.range or (-_LARGEST, _LARGEST)
        self._convert = {"flag": self._flag, "category": self._category, "date": self._date}.get(
            field.type, self._number
        )
        self._positions = {
            category_key(spelling): float(position)
            for position, level in enumerate(field.categories)
            for spelling in (level.label, level.code)
        }
        self.whole = field.type != "number"
        # A number between these bounds (whole, if it must be) is its own inner value and needs no closer look.
        self.clear_low, self.clear_high = max(self._low, self._seen[0]), min(self._high, self._seen[1])
        if field.type == "flag":
            self.clear_low, self.clear_high = field.range or (0.0, 1.0)
        elif field.type in ("category", "date"):
            self.clear_low, self.clear_high = math.inf, -math.inf

        seen = " to ".join(str(field.show(end)) for end in field.range or ())
        self._missing = self._notice("missing", "was not given, so the model filled it in.")
        self._outside = self._notice("out_of_range", f"is outside the training range, {seen}.")
        self._unseen = self._notice("unseen_category", "was rare or absent in training, so it counts as 'other'.")

    def read(self, cell: object) -> tuple[float, Notice | None]:
        """Raises `Refused` for a value that the field does not accept."""
        if self._is_gap(cell):
            if self.field.required:
                raise self._refusal("missing", cell)
            if self.field.role == "exposure":
                return 1.0, None
            return math.nan, self._missing
        value = self._convert(cell)
        if self.field.type == "category":
            return value, self._unseen if value == len(self.field.categories) else None
        return value, None if self._seen[0] <= value <= self._seen[1] else self._outside

    def _is_gap(self, cell: object) -> bool:
        if isinstance(cell, str):
            return not cell.strip() or (self.field.type != "category" and cell.strip().lower() in GAPS)
        return cell is None

    def _number(self, cell: object) -> float:
        if isinstance(cell, str):
            if isinstance(cell, Unreadable) or len(cell) > LONGEST_TEXT or not _NUMBER.fullmatch(text := fold(cell)):
                raise self._refusal("number_parsing", cell)
            value = float(text)
        elif isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool):
            value = math.inf if isinstance(cell, int) and abs(cell) > _LARGEST else float(cell)
        else:
            raise self._refusal("number_type", cell)
        if not math.isfinite(value):
            raise self._refusal("finite_number", cell)
        if self.whole and not value.is_integer():
            raise self._refusal("whole_number", cell)
        if not self._low <= value <= self._high:
            raise self._refusal("out_of_limits", cell)
        return value

    def _flag(self, cell: object) -> float:
        value = FLAG_CODES.get(self._key(cell, "flag_type"))
        if value is None:
            raise self._refusal("flag_parsing", cell)
        return value

    def _category(self, cell: object) -> float:
        key = self._key(cell, "category_type")
        if key in self._positions:
            return self._positions[key]
        if self.field.open:
            return float(len(self.field.categories))
        raise self._refusal("unknown_category", cell, did_you_mean(key, (c.label for c in self.field.categories)))

    def _key(self, cell: object, kind: str) -> str:
        if isinstance(cell, str | bool | np.bool_):
            return category_key(str(cell))
        if isinstance(cell, numbers.Integral) and abs(int(cell)) < _LARGEST:
            return str(cell)
        if isinstance(cell, float | np.floating | Decimal) and math.isfinite(cell):
            return str(plain(float(cell)))
        raise self._refusal(kind, cell)

    def _date(self, cell: object) -> float:
        if isinstance(cell, Unreadable) or not isinstance(cell, str | date):
            raise self._refusal("date_type", cell)
        try:
            moment = datetime.fromisoformat(cell.strip() if isinstance(cell, str) else cell.isoformat())
        except ValueError:
            raise self._refusal("date_parsing", cell) from None
        # Wall-clock time, as the table wrote it.
        elapsed = moment.replace(tzinfo=None) - EPOCH
        return elapsed.days + (elapsed.seconds / 86400 if self.field.has_time else 0.0)

    def _notice(self, code: str, message: str) -> Notice | None:
        # A protected field changes no part of an answer, its warnings included.
        if self.field.role == "protected":
            return None
        return {"field": self.field.name, "code": code, "message": f"'{self.field.name}' {message}"}

    def _refusal(self, kind: str, cell: object, hint: str = "") -> Refused:
        name, accepts = self.field.name, self.field.accepts
        if kind == "missing":
            message = f"'{name}' is required: give {accepts}."
        else:
            shown = str(cell).lower() if isinstance(cell, bool) else echo(cell)
            message = f"'{name}' must be {accepts}, not {f'{shown!r}' if isinstance(cell, str) else shown}.{hint}"
        return Refused(Problem(kind, (name,), message, cell))
