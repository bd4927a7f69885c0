"""The SQL that reads and checks a row's fields as the API does."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable

from tabserve.common.figures import plain
from tabserve.fields.cells import FLAG_CODES, GAPS, GapMarks
from tabserve.fields.field import OTHER, Field
from tabserve.tariffs.export.translation import BEYOND, Cases, Language
from tabserve.tariffs.inputs import MISSING, spellings

_REFERENCE = re.compile(r'"(?:[^"]|"")*"|\'(?:[^\']|\'\')*\'')
_NAME_BYTES = 50  # PostgreSQL cuts a name at 63
_LINE = 90
_DIGITS = "'0123456789'"
_REFUSED = "'(refused)'"


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Sql(Language):
    """Each definition is a column of the first step that comes after all that it refers to."""

    gap = "NULL"
    floor = "FLOOR"

    def __init__(self) -> None:
        self._steps: list[list[str]] = []
        self._step_of: dict[str, int] = {}

    def define(self, name: str, expression: str) -> str:
        short = name.lower().encode()[:_NAME_BYTES].decode(errors="ignore")
        # The space keeps it apart from the table's own columns.
        names = (quoted_name(f"{short} {count}") for count in range(1, len(self._step_of) + 2))
        alias = next(each for each in names if each not in self._step_of)
        step = 1 + max((self._step_of.get(used, -1) for used in _REFERENCE.findall(expression)), default=-1)
        if step == len(self._steps):
            self._steps.append([])
        self._steps[step].append(f"{expression} AS {alias}")
        self._step_of[alias] = step
        return alias

    def query(self, answer: str) -> str:
        """The limit keeps an engine from copying a step's expressions into each place that uses them."""
        steps = []
        for number, columns in enumerate(self._steps):
            listed = textwrap.indent(",\n".join(["*"] * bool(number) + columns), "    ")
            source = f"\n  FROM step_{number}" if number else ""
            steps.append(f"step_{number + 1} AS (\n  SELECT\n{listed}{source}\n  LIMIT 1\n)")
        return "WITH " + ", ".join(steps) + f"\nSELECT {answer}\nFROM step_{len(steps)}"

    def choose(self, cases: Cases, otherwise: str) -> str:
        if not cases:
            return otherwise
        ending = [] if otherwise == self.gap else [f"ELSE {otherwise}"]
        parts = [f"WHEN {condition} THEN {value}" for condition, value in cases] + ending
        if sum(map(len, parts)) <= _LINE:
            return f"CASE {' '.join(parts)} END"
        return "CASE\n" + textwrap.indent("\n".join(parts), "  ") + "\nEND"

    def is_gap(self, value: str) -> str:
        return f"{value} IS NULL"

    def all_of(self, *conditions: str) -> str:
        return "(" + " AND ".join(conditions) + ")"

    def any_of(self, *conditions: str) -> str:
        return "(" + " OR ".join(conditions) + ")"

    def number(self, value: float) -> str:
        return f"CAST({self.edge(value)} AS DOUBLE PRECISION)"

    def edge(self, value: float) -> str:
        """DuckDB reads a long decimal less exactly than the same with an exponent."""
        text = repr(plain(value))
        return f"{text}e0" if len(text) > 15 and "e" not in text else text

    def text(self, word: str) -> str:
        """On one line, so that indenting the query cannot change it."""
        return "'" + " ".join(word.replace("\0", "").splitlines()).replace("'", "''") + "'"

    def is_word(self, value: str, word: str) -> str:
        return f"{value} = {word}"

    def among(self, value: str, words: Iterable[str]) -> str:
        return f"{value} IN ({', '.join(map(self.text, sorted(words)))})"


class SqlFields:
    def __init__(self, sql: Sql) -> None:
        self.language: Language = sql
        self._sql = sql
        self.checks: list[str] = []
        """All hold for a row that the model accepts."""

    def read_group(self, field: Field, lookup: dict[str, str]) -> str:
        group = self.read(field, lookup)
        return f"COALESCE({group}, {self._sql.text(lookup[MISSING])})" if field.optional else group

    def read(self, field: Field, lookup: dict[str, str] | None = None) -> str:
        sql = self._sql
        column = f"t.{quoted_name(field.column)}"
        marks = GapMarks(field.missing)
        gaps = marks.words | {f"{plain(number)}.0" for number in marks.numbers}
        gaps |= {""} if field.type in ("category", "text") else GAPS
        trimmed = f"TRIM(CAST({column} AS TEXT))"
        is_gap = sql.among(f"LOWER({trimmed})", gaps)
        text = sql.define(f"{field.name} given", sql.choose([(is_gap, "NULL")], trimmed))

        if field.type == "category":
            value = self._category(field, text, lookup or {})
            is_valid = f"{value} <> {_REFUSED}"
        elif field.type == "text":
            value, is_valid = text, "TRUE"
        elif field.type == "flag":
            codes = FLAG_CODES | {"1.0": 1.0, "0.0": 0.0}
            cases = [
                (sql.among(f"LOWER({text})", [word for word in codes if codes[word] == flag]), flag) for flag in (0, 1)
            ]
            value = sql.define(field.name, sql.choose([(holds, sql.number(flag)) for holds, flag in cases], "NULL"))
            is_valid = f"{value} IS NOT NULL"
        elif field.type == "date":
            value, is_valid = self._date(field, text, marks)
        else:
            value, is_valid = self._number(field, column, text, marks)
        check = (
            sql.all_of(is_valid, f"{value} IS NOT NULL") if field.required else sql.any_of(f"{text} IS NULL", is_valid)
        )
        self.checks.append(sql.define(f"{field.name} accepted", check))
        return value

    def month(self, days: str) -> str:
        # Years that begin in March have their leap day last, and repeat every 146,097 days.
        define = self._sql.define
        day = define("day of era", f"FLOOR({days}) + 719468 - 146097 * FLOOR((FLOOR({days}) + 719468) / 146097)")
        year = define(
            "year of era", f"FLOOR(({day} - FLOOR({day} / 1460) + FLOOR({day} / 36524) - FLOOR({day} / 146096)) / 365)"
        )
        month = define(
            "month", f"FLOOR((5 * ({day} - 365 * {year} - FLOOR({year} / 4) + FLOOR({year} / 100)) + 2) / 153)"
        )
        return self._sql.choose([(f"{month} < 10", f"{month} + 2")], f"{month} - 10")

    def _number(self, field: Field, column: str, text: str, marks: GapMarks) -> tuple[str, str]:
        sql = self._sql
        # Only SQLite tells '1' from 1. It lets a column hold words, which it would cast to 0. The others go by way
        # of the text, so that 0.7 in single precision is 0.7, and a word stops the query.
        exact = f"CAST({column} AS DOUBLE PRECISION)"
        in_sqlite = sql.choose([(f"{column} = {exact}", exact)], "NULL")
        cases = [(f"{text} IS NULL", "NULL"), ("'1' = 1", f"CAST({text} AS DOUBLE PRECISION)")]
        value = parsed = sql.define(field.name, sql.choose(cases, in_sqlite))

        low = f"> -{BEYOND}" if field.min is None else f">= {sql.edge(field.min)}"
        high = f"< {BEYOND}" if field.max is None else f"<= {sql.edge(field.max)}"
        checks = [f"{value} {low}", f"{value} {high}"]
        if field.type == "integer":
            checks.append(f"{value} = FLOOR({value})")
        is_valid = sql.all_of(*checks)
        if field.special:
            is_valid = sql.any_of(f"{value} IN ({', '.join(map(sql.edge, field.special_values))})", is_valid)
        if marks.numbers:
            is_marked = f"{parsed} IN ({', '.join(map(sql.edge, sorted(marks.numbers)))})"
            value = sql.define(field.name, sql.choose([(is_marked, "NULL")], parsed))
            is_valid = sql.any_of(is_marked, is_valid)
        return value, is_valid

    def _category(self, field: Field, text: str, lookup: dict[str, str]) -> str:
        sql = self._sql
        exact, folded = spellings(field)
        # SQLite lowers only the letters of ASCII.
        exact = {key: word for key, word in exact.items() if not key.isascii() or key.lower() not in folded}
        cases = [(f"{text} IS NULL", "NULL")]
        for key, words in ((text, exact), (f"LOWER({text})", folded)):
            together: dict[str, list[str]] = {}
            for spelling, word in words.items():
                together.setdefault(lookup.get(word, word), []).append(spelling)
            cases += [(sql.among(key, own), sql.text(word)) for word, own in together.items()]
        unknown = sql.text(lookup.get(OTHER, OTHER)) if field.open else _REFUSED
        return sql.define(field.name, sql.choose(cases, unknown))

    def _date(self, field: Field, text: str, marks: GapMarks) -> tuple[str, str]:
        """From ISO text, which is also how each engine writes its own dates. No date function is common to them."""
        sql = self._sql

        def part(name: str, start: int, length: int) -> str:
            digits = f"SUBSTR({text}, {start}, {length})"
            is_number = f"LENGTH({digits}) = {length} AND LTRIM({digits}, {_DIGITS}) = ''"
            return sql.define(
                f"{field.name} {name}", sql.choose([(is_number, f"CAST({digits} AS DOUBLE PRECISION)")], "NULL")
            )

        def days_to(month: str) -> str:
            early = sql.choose([(f"{month} <= 2", "1")], "0")
            years = f"({year} - {early})"
            leap_days = f"FLOOR({years} / 4) - FLOOR({years} / 100) + FLOOR({years} / 400)"
            within = f"FLOOR((153 * ({month} - 3 + 12 * {early}) + 2) / 5)"
            return sql.define(f"{field.name} month's start", f"365 * {years} + {leap_days} + {within} - 719468")

        year, month, day = part("year", 1, 4), part("month", 6, 2), part("day", 9, 2)
        start = days_to(month)
        days = f"{start} + {day} - 1"
        checks = [f"SUBSTR({text}, 5, 1) = '-'", f"SUBSTR({text}, 8, 1) = '-'", f"{month} BETWEEN 1 AND 12"]
        checks += [f"{day} BETWEEN 1 AND {days_to(f'({month} + 1)')} - {start}", f"{year} > 0"]

        hour, minute, second = part("hour", 12, 2), part("minute", 15, 2), part("second", 18, 2)
        has_clock = [
            f"SUBSTR({text}, 11, 1) IN (' ', 'T')",
            f"{hour} < 24",
            f"{minute} < 60",
            f"COALESCE({second}, 0) < 60",
        ]
        # An offset would have to be turned into the field's zone.
        has_clock.append(f"LTRIM(SUBSTR({text}, 12), '0123456789:.{'' if field.zone else '+-Z'}') = ''")
        checks.append(sql.any_of(f"LENGTH({text}) = 10", sql.all_of(*has_clock)))
        clock = (
            f" + COALESCE(3600 * {hour} + 60 * {minute} + COALESCE({second}, 0), 0) / 86400" if field.has_time else ""
        )
        cases = [(f"{days} = {mark:.0f}", "NULL") for mark in sorted(marks.days)]
        return sql.define(field.name, sql.choose(cases, days + clock)), sql.all_of(*checks)
