"""The SQL that reads and checks a row's fields as the API does."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from tabserve.common.figures import plain
from tabserve.fields.cells import FLAG_CODES, GAPS, GapMarks
from tabserve.fields.field import Field
from tabserve.tariffs.export.arithmetic import BEYOND
from tabserve.tariffs.export.sql.categories import Category, stripped
from tabserve.tariffs.export.sql.dates import read_date, read_month
from tabserve.tariffs.export.sql.language import Sql


@dataclass(frozen=True)
class _Read:
    value: str
    accepted: str


class SqlFields:
    """Each is read once, and only as far as it is asked for. `exact_names` is as for `Dialect.name`.

    `decimals` names the numbers that could get another answer for being stored in single precision.
    """

    def __init__(self, sql: Sql, exact_names: bool, decimals: Collection[str]) -> None:
        self._decimals = decimals
        self._sql = sql
        self._exact_names = exact_names
        self.category = cache(self._category)
        self._read = cache(self._typed)

    def read(self, field: Field) -> str:
        return self.category(field).word() if field.type == "category" else self._read(field).value

    def accepts(self, field: Field) -> str | None:
        return self.category(field).accepted() if field.type == "category" else self._read(field).accepted

    def is_gap(self, field: Field) -> str:
        return self._sql.is_gap(self.category(field).key if field.type == "category" else self.read(field))

    def month(self, field: Field) -> str:
        return read_month(self._sql, field, self._column(field), self.read(field))

    def _column(self, field: Field) -> str:
        return f"t.{self._sql.dialect.name(field.column, exact=self._exact_names)}"

    def _category(self, field: Field) -> Category:
        return Category(self._sql, field, self._column(field))

    def _typed(self, field: Field) -> _Read:
        sql, column = self._sql, self._column(field)
        marks = GapMarks(field.missing)
        words = marks.words | ({""} if field.type == "text" else GAPS)
        words |= {f"{plain(number)}.0" for number in marks.numbers if number % 1 == 0}
        text = f"LOWER({stripped(sql, column)})"
        gaps = [sql.is_gap(column)]
        if field.type in ("flag", "text") or sql.dialect.has_loose_types:
            gaps.append(sql.among(text, sorted(words)))

        if field.type == "text":
            value = sql.define(field.name, sql.choose([(sql.any_of(*gaps), sql.gap)], "0"))
            valid = sql.is_given(value)
        elif field.type == "flag":
            value = self._flag(field, text, words)
            valid = sql.is_given(value)
        elif field.type == "date":
            days, valid = read_date(sql, field, column)
            marked = [sql.one_of(sql.floor(days), [sql.edge(day) for day in sorted(marks.days)])] if marks.days else []
            value, valid, gaps = self._without(field, days, marked, valid, gaps)
        else:
            idiom = "decimal" if field.name in self._decimals else "number"
            number = sql.define(field.name, sql.dialect.write(idiom, column))
            marked = [sql.one_of(number, [sql.edge(mark) for mark in sorted(marks.numbers)])] if marks.numbers else []
            value, valid, gaps = self._without(field, number, marked, self._is_valid(field, number), gaps)
        return _Read(value, valid if field.required else sql.any_of(valid, *gaps))

    def _without(
        self, field: Field, value: str, marked: list[str], valid: str, gaps: list[str]
    ) -> tuple[str, str, list[str]]:
        """The same, with the values that mean a gap as one."""
        if not marked:
            return value, valid, gaps
        sql = self._sql
        value = sql.define(f"{field.name} given", sql.choose([(marked[0], sql.gap)], value))
        return value, sql.all_of(sql.is_given(value), valid), gaps + marked

    def _flag(self, field: Field, text: str, gaps: set[str]) -> str:
        sql = self._sql
        text = sql.define(f"{field.name} text", text)
        codes = FLAG_CODES | {f"{flag}.{zeros}": flag for flag in (0, 1) for zeros in ("0", "00")}
        cases = [
            (sql.among(text, [word for word, own in codes.items() if own == flag and word not in gaps]), str(flag))
            for flag in (0, 1)
        ]
        return sql.define(field.name, sql.choose(cases, sql.gap))

    def _is_valid(self, field: Field, number: str) -> str:
        sql = self._sql
        low, high = -BEYOND if field.min is None else field.min, BEYOND if field.max is None else field.max
        valid = f"{number} BETWEEN {sql.edge(low)} AND {sql.edge(high)}"
        if field.type == "integer":
            valid += f" AND {number} = {sql.floor(number)}"
        if field.special:
            return sql.any_of(valid, sql.one_of(number, [sql.edge(code) for code in field.special_values]))
        return valid
