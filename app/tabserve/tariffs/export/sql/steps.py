"""Named expressions, as the steps of one query."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from tabserve.common.names import snake_case
from tabserve.tariffs.export.sql.dialects import Dialect
from tabserve.tariffs.export.sql.layout import comment, fixed_table, indented, wrapped

PREFIX = "tabserve_"
"""Keeps the query's own names apart from the table's."""
_REFERENCE = re.compile(rf"\b{PREFIX}\w+")
_LONGEST_NAME = 45  # PostgreSQL cuts one at 63
_MOST_COPIED = 30_000  # characters


@dataclass(frozen=True)
class _Column:
    alias: str
    expression: str
    remark: str
    join: str


class Steps:
    """Each definition is a column of the first step that comes after all that it refers to. The table is `t`."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._steps: list[list[_Column]] = []
        self._step_of: dict[str, int] = {}
        self._aliases: dict[tuple[str, str], str] = {}
        self._lookups: dict[str, str] = {}

    def add(self, name: str, expression: str, remark: str = "", join: str = "") -> str:
        if known := self._aliases.get((name, expression)):
            return known
        alias = self._new_name(name)
        step = 1 + max((self._step_of.get(used, -1) for used in _REFERENCE.findall(expression + join)), default=-1)
        if step == len(self._steps):
            self._steps.append([])
        self._steps[step].append(_Column(alias, expression, remark, join))
        self._step_of[alias] = step
        self._aliases[name, expression] = alias
        return alias

    def look_up(self, name: str, key: str, table: Mapping[str, str]) -> str:
        """By a join. It is NULL for a key that the table lacks."""
        dialect = self._dialect
        lookup = self._new_name(f"{name} lookup")
        rows = [[dialect.text(text) for text in pair] for pair in table.items()]
        self._lookups[lookup] = fixed_table(dialect, lookup, ["spelling", "counts_as"], rows)
        join = f"\nLEFT JOIN {lookup} ON {dialect.write('is_word', key, f'{lookup}.spelling')}"
        return self.add(name, f"{lookup}.counts_as", join=join)

    def query(self, source: str, answers: Mapping[str, str]) -> tuple[list[str], str]:
        """The common table expressions, and the SELECT that follows them."""
        dialect = self._dialect
        tables = list(self._lookups.values())
        listed = [f"{expression} AS {name}" for name, expression in answers.items()]
        if dialect.lateral:
            joins = [
                f"{_joins(step)}\n{dialect.lateral.format(_listed(step))} {dialect.alias}step_{number}"
                for number, step in enumerate(self._steps, 1)
            ]
            return tables, _select(["t.*", *listed], f"{source} {dialect.alias}t{''.join(joins)}")

        for number, (step, is_kept) in enumerate(zip(self._steps, self._materialized(), strict=True), 1):
            # Of two columns with one name, SQLite and DuckDB take the first. That must not be one from an earlier run.
            select = f"SELECT\n{_listed(step)},\n  t.*\nFROM {source} AS t{_joins(step)}"
            source = f"{PREFIX}step_{number}"
            tables.append(f"{source} AS {'MATERIALIZED ' * is_kept}({select})")
        own = f"t.* {dialect.without} ({wrapped(list(self._step_of), ', ')})" if dialect.without else "t.*"
        return tables, _select([own, *listed], f"{source} AS t")

    def _materialized(self) -> list[bool]:
        """SQLite and PostgreSQL copy an expression to each place that uses it, which a chain of steps multiplies."""
        kept = [False] * len(self._steps)
        if self._dialect.without:
            return kept
        sizes: dict[str, int] = {}
        for number, step in enumerate(self._steps):
            copied = {own.alias: sum(sizes.get(used, 0) for used in _REFERENCE.findall(own.expression)) for own in step}
            if max(copied.values()) > _MOST_COPIED:
                kept[number - 1] = True
                sizes, copied = {}, {}
            sizes |= {own.alias: len(own.expression) + copied.get(own.alias, 0) for own in step}
        return kept

    def _new_name(self, name: str) -> str:
        plain = snake_case(unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode())
        alias = stem = PREFIX + (plain[:_LONGEST_NAME] or "field")
        count = 1
        while alias in self._step_of or alias in self._lookups:
            alias = f"{stem}_{(count := count + 1)}"
        return alias


def _listed(step: list[_Column]) -> str:
    return indented(",\n".join(f"{comment(own.remark)}{own.expression} AS {own.alias}" for own in step))


def _joins(step: list[_Column]) -> str:
    return "".join(own.join for own in step)


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n" + indented(",\n".join(columns)) + f"\nFROM {source}"
