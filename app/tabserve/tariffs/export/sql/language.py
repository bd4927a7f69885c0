"""Expressions in one dialect of SQL, laid out for a reader."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from tabserve.common.figures import plain
from tabserve.tariffs.export.language import Cases, Language
from tabserve.tariffs.export.sql.dialects import Dialect
from tabserve.tariffs.export.sql.layout import LINE, indented, wrapped
from tabserve.tariffs.export.sql.steps import PREFIX, Steps

_LONGEST_DECIMAL = 15  # characters
_LARGEST_DECIMAL = 1e100  # Oracle's end a little above


class Sql(Language):
    gap = "NULL"
    spreads_gaps = True

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.steps = Steps(dialect)

    def define(self, name: str, expression: str, remark: str = "") -> str:
        is_name = expression.startswith(PREFIX) and expression.isidentifier()
        return expression if is_name and not remark else self.steps.add(name, expression, remark)

    def choose(self, cases: Cases, otherwise: str) -> str:
        if not cases:
            return otherwise
        parts = [_when(condition, value) for condition, value in cases]
        parts += [] if otherwise == self.gap else [f"ELSE {otherwise}"]
        line = f"CASE {' '.join(parts)} END"
        if len(line) <= LINE and "\n" not in line:
            return line
        return "CASE\n" + indented("\n".join(parts)) + "\nEND"

    def is_gap(self, value: str) -> str:
        return f"{value} IS NULL"

    def is_given(self, value: str) -> str:
        return f"{value} IS NOT NULL"

    def all_of(self, *conditions: str) -> str:
        return _connected("AND", conditions) or "1 = 1"

    def any_of(self, *conditions: str) -> str:
        return f"({_connected('OR', conditions)})" if conditions[1:] else conditions[0]

    def if_given(self, values: Sequence[str], condition: str) -> str:
        return condition

    def number(self, value: float) -> str:
        return self.edge(value) if value >= 0 else f"({self.edge(value)})"

    def edge(self, value: float) -> str:
        """A number that follows no minus sign. DuckDB reads a long decimal less exactly than one with an exponent."""
        text = repr(plain(value))
        if self.dialect.grammar == "oracle" and abs(value) > _LARGEST_DECIMAL:
            return f"TO_BINARY_DOUBLE('{text}')"
        return f"{text}e0" if len(text) > _LONGEST_DECIMAL and "e" not in text else text

    def text(self, word: str) -> str:
        return self.dialect.text(word)

    def is_word(self, value: str, word: str) -> str:
        return self.dialect.write("is_word", value, word)

    def among(self, value: str, words: Iterable[str]) -> str:
        return self.one_of(value, [self.text(word) for word in words])

    def one_of(self, value: str, options: Sequence[str]) -> str:
        if len(options) <= 1:
            return f"{value} = {options[0]}" if options else "1 = 0"
        most = self.dialect.longest_list
        lists = [options[start : start + most] for start in range(0, len(options), most)]
        return self.any_of(*(f"{value} IN ({wrapped(own, ', ')})" for own in lists))

    def joined(self, texts: Sequence[str]) -> str:
        whole = reduce(lambda left, right: self.dialect.write("join", left + "\n ", right), texts)
        return f"NULLIF(RTRIM({whole}), '')"

    def floor(self, number: str) -> str:
        return self.dialect.write("floor", number)

    def logarithm(self, number: str) -> str:
        return self.dialect.write("logarithm", number)

    def double(self, number: str) -> str:
        return self.dialect.write("double", number)


def _when(condition: str, value: str) -> str:
    is_long = "\n" in condition and len(value) > _LONGEST_DECIMAL
    return f"WHEN {condition}" + ("\n" if is_long else " ") + f"THEN {value}"


def _connected(word: str, conditions: Sequence[str]) -> str:
    line = f" {word} ".join(conditions)
    return line if len(line) <= LINE and "\n" not in line else f"\n  {word} ".join(conditions)
