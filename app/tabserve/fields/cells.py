"""Reading one value of one field. Every transport ends here, so all accept and refuse alike."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np

from tabserve.common.errors import Problem, echo
from tabserve.common.figures import plain
from tabserve.common.names import LONGEST_TEXT, category_key, did_you_mean, fold
from tabserve.fields.categories import CategoryIndex, two_meanings
from tabserve.fields.field import Field
from tabserve.fields.lengths import parse_length
from tabserve.fields.rows import Notice
from tabserve.fields.times import EPOCH, days_since_epoch, find_zone, moment_from_number, parse_duration
from tabserve.fields.units import DURATION, PERCENT, decimal_shift, foreign_sign_hint, shifted

GAPS = frozenset({"", "?", "na", "n/a", "#n/a", "null", "none", "-", "."})
"""What people write for a missing number or date. In a category only a blank is a gap."""

_YES = ("1", "true", "t", "yes", "y")
_NO = ("0", "false", "f", "no", "n")
FLAG_CODES = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?")
_LARGEST = 1e300


class Refused(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A file's cell that does not follow that file's number or date format, or the field's unit."""

    text: str
    hint: str = ""


class GapMarks:
    """The values that mean a gap, as words, as numbers and as days since 1970."""

    def __init__(self, marks: Iterable[float | str]) -> None:
        self.words = {category_key(str(mark)) for mark in marks}
        self.numbers = {float(word) for word in self.words if _NUMBER.fullmatch(word)}
        self.days: set[float] = set()
        for word in self.words:
            with suppress(ValueError):
                self.days.add((datetime.fromisoformat(word.upper()).date() - EPOCH.date()).days)


class CellReader:
    """Turns whatever was sent for one field into its inner value, with a warning where one is due."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.marks = GapMarks(field.missing)
        self.whole = field.type != "number"
        self._low = -_LARGEST if field.min is None else field.min
        self._high = _LARGEST if field.max is None else field.max
        self._usual_low, self._usual_high = _usual_range(field)
        self._special = frozenset(field.special_values)
        self._zone = find_zone(field.zone) if field.zone else None
        self._categories = CategoryIndex(field.categories)
        self._meanings = two_meanings(field)
        converters = {"flag": self._flag, "category": self._category, "date": self._date, "text": self._text}
        self._convert = converters.get(field.type, self._number)
        self.clear_low, self.clear_high = self._clear_range()

        seen = " to ".join(str(field.show(end)) for end in field.range or ())
        self._missing = self._notice("missing", "was not given, so the model filled it in.")
        self._outside = self._notice("out_of_range", f"is outside the training range, {seen}{field.scale_remark}.")
        self._unseen = self._notice(
            "unseen_category", f"was rare or absent in training, so it counts as {_pool(field)}."
        )

    def read(self, cell: object) -> tuple[float, Notice | None]:
        """Raises `Refused` for a value that the field does not accept."""
        value = None if self._is_gap(cell) else self._convert(cell)
        if value is None:
            if self.field.required:
                raise self._refusal("missing", cell)
            if self.field.role == "exposure":
                return self.field.per_year, None
            return math.nan, None if self.field.has_learned_gap else self._missing
        if self.field.type == "category":
            is_pooled = value == len(self.field.categories)
            return value, self._unseen if is_pooled else None
        is_usual = self._usual_low <= value <= self._usual_high or value in self._special
        return value, None if is_usual else self._outside

    def _clear_range(self) -> tuple[float, float]:
        """A number between these bounds (whole if it must be, and no mark of a gap) is its own inner value."""
        if self.field.type in ("category", "date", "text"):
            return math.inf, -math.inf
        if self.field.type == "flag":
            return self.field.range or (0.0, 1.0)
        return max(self._low, self._usual_low), min(self._high, self._usual_high)

    def _is_gap(self, cell: object) -> bool:
        if isinstance(cell, Unreadable):
            cell = cell.text
        if not isinstance(cell, str):
            return cell is None
        text = cell.strip()
        if not text or (self.marks.words and category_key(text) in self.marks.words):
            return True
        return self.field.type not in ("category", "text") and text.lower() in GAPS

    def _number(self, cell: object) -> float | None:
        if isinstance(cell, str | timedelta | time):
            value = self._written_number(cell)
        elif isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool):
            value = _as_float(cell)
        else:
            raise self._refusal("number_parsing" if isinstance(cell, Unreadable) else "number_type", cell)
        if value in self.marks.numbers:
            return None
        if value in self._special:
            return value
        if not math.isfinite(value):
            raise self._refusal("finite_number", cell)
        if self.whole and not value.is_integer():
            raise self._refusal("whole_number", cell)
        if not self._low <= value <= self._high:
            raise self._refusal("out_of_limits", cell)
        return value

    def _written_number(self, cell: str | timedelta | time) -> float:
        if isinstance(cell, timedelta):
            return self._in_own_unit(cell.total_seconds(), DURATION, cell)
        text = fold(str(cell)) if len(str(cell)) <= LONGEST_TEXT else ""
        if _NUMBER.fullmatch(text):
            return float(text)
        if text.endswith(PERCENT) and _NUMBER.fullmatch(points := text[:-1].rstrip()):
            return self._in_own_unit(float(points), PERCENT, cell)
        if (seconds := parse_duration(text)) is not None:
            return self._in_own_unit(seconds, DURATION, cell)
        if length := parse_length(text):
            return self._in_own_unit(*length, cell)
        raise self._refusal("number_parsing", cell)

    def _in_own_unit(self, number: float, sign: str, cell: object) -> float:
        places = decimal_shift(self.field, sign)
        if places is None:
            raise self._refusal("number_parsing", cell, foreign_sign_hint(self.field, sign))
        return shifted(number, places)

    def _flag(self, cell: object) -> float | None:
        word = category_key(self._spelling(cell, "flag_type"))
        if word in self.marks.words:
            return None
        if word in FLAG_CODES:
            return FLAG_CODES[word]
        if _NUMBER.fullmatch(word) and float(word) in (0, 1):
            return abs(float(word))
        raise self._refusal("flag_parsing", cell)

    def _category(self, cell: object) -> float | None:
        text = self._spelling(cell, "category_type")
        if self.marks.words and category_key(text) in self.marks.words:
            return None
        position = self._categories.find(text)
        if position is not None:
            return float(position)
        if meanings := self._meanings.get(category_key(text)):
            raise self._refusal("unknown_category", cell, f" It could mean {' or '.join(map(repr, meanings))}.")
        if self.field.open:
            return float(len(self.field.categories))
        labels = [level.label for level in self.field.categories]
        raise self._refusal("unknown_category", cell, did_you_mean(category_key(text), labels))

    def _text(self, cell: object) -> float:
        """The validator keeps the words, and puts their position in place of this."""
        self.words(cell)
        return 0.0

    def words(self, cell: object) -> str:
        return self._spelling(cell.item() if isinstance(cell, np.generic) else cell, "text_type")

    def _spelling(self, cell: object, refusal: str) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, bool | np.bool_):
            return str(cell).lower()
        if isinstance(cell, numbers.Integral) and abs(int(cell)) < _LARGEST:
            return str(cell)
        if isinstance(cell, float | np.floating | Decimal) and math.isfinite(cell):
            return str(plain(float(cell)))
        raise self._refusal(refusal, cell)

    def _date(self, cell: object) -> float | None:
        is_number = isinstance(cell, numbers.Real) and not isinstance(cell, bool)
        if is_number and _as_float(cell) in self.marks.numbers:
            return None
        if not (isinstance(cell, str | date) or (is_number and self.field.numbered)):
            raise self._refusal("date_type", cell)
        moment = self._moment(cell.isoformat() if isinstance(cell, date) else str(cell).strip())
        if moment is None:
            raise self._refusal("date_parsing", cell)
        if self.marks.days and days_since_epoch(moment, None) // 1 in self.marks.days:
            return None
        days = days_since_epoch(moment, self._zone)
        return days if self.field.has_time else days // 1

    def _moment(self, text: str) -> datetime | None:
        if self.field.numbered and _NUMBER.fullmatch(text):
            return moment_from_number(float(text), self.field.days_since)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return None

    def _notice(self, code: str, message: str) -> Notice:
        return {"field": self.field.name, "code": code, "message": f"'{self.field.name}' {message}"}

    def _refusal(self, kind: str, cell: object, hint: str = "") -> Refused:
        if isinstance(cell, Unreadable):
            hint, cell = cell.hint, cell.text
        name, accepts = self.field.name, self.field.accepts
        if kind == "missing":
            message = f"'{name}' is required: give {accepts}."
        else:
            message = f"'{name}' must be {accepts}, not {_quoted(cell)}.{hint}"
        return Refused(Problem(kind, (name,), message, cell))


def _pool(field: Field) -> str:
    if field.within:
        return f"an average one of its '{field.within}'"
    return "an average one" if field.many_levels else "'other'"


def _usual_range(field: Field) -> tuple[float, float]:
    """The values that need no warning."""
    if field.range is None or field.measured_from:
        return -_LARGEST, _LARGEST
    low, high = field.range
    return low, _LARGEST if field.is_event else high


def _as_float(number: object) -> float:
    try:
        return float(number)  # type: ignore[arg-type]
    except (OverflowError, ValueError):
        return math.inf


def _quoted(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return repr(echo(cell)) if isinstance(cell, str) else str(echo(cell))
