"""A rating table's cells in SQL: one CASE for each table."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

from tabserve.fields.field import OTHER
from tabserve.tariffs.book import Page, RateBook, Row
from tabserve.tariffs.export.language import Language
from tabserve.tariffs.export.sql.fields import SqlFields
from tabserve.tariffs.export.sql.language import Sql
from tabserve.tariffs.export.sql.layout import wrapped
from tabserve.tariffs.export.workings import Reading
from tabserve.tariffs.inputs import MISSING, special_words

Conditions = list[str | None]
"""For each row of a table. One has none, and takes what the others leave."""


class SqlEngine(SqlFields):
    is_editable = False

    def __init__(self, sql: Sql, exact_names: bool, decimals: Collection[str]) -> None:
        super().__init__(sql, exact_names, decimals)
        self.language: Language = sql

    def constant(self, name: str, value: float) -> str:
        return self._sql.define(name, self._sql.double(self._sql.edge(value)))

    def total(self, book: RateBook, label: str, readings: Mapping[str, Reading], accepted: str) -> str:
        sql = self._sql
        groups = {
            name: self.category(readings[name].field).group(lookup)
            for name, lookup in book.lookups.items()
            if name in readings
        }
        cells = [sql.double(sql.edge(book.tariff.base))]
        for page in book.pages:
            cells.append(sql.define(f"{label} {page.name} {book.tariff.unit}", self._case(page, readings, groups)))
        total = wrapped(cells, " * " if book.tariff.unit == "factor" else " + ")
        remark = "Only for a row whose every field is accepted, whether or not it has a table."
        return sql.define(f"{label} total", sql.choose([(accepted, total)], sql.gap), remark)

    def _case(self, page: Page, readings: Mapping[str, Reading], groups: Mapping[str, str]) -> str:
        def by_row(rows: Sequence[Row], values: Sequence[str]) -> str:
            name = rows[0].input.name
            if name in groups:
                conditions: Conditions = [self._sql.among(groups[name], row.groups) for row in rows]
            else:
                conditions = [self._holds(row, readings[name]) for row in rows]
            # A gap or a special code is asked for before the bands, one of which would take it.
            ordered = sorted(zip(rows, conditions, values, strict=True), key=lambda each: not each[0].words)
            cases = [(condition, value) for _, condition, value in ordered if condition]
            rest = [value for _, condition, value in ordered if not condition]
            return self._sql.choose(cases, rest[0] if rest else self._sql.gap)

        cells = [self._sql.edge(cell) for cell in page.table.cells]
        if len(page.rows) == 2:
            width = len(page.rows[1])
            cells = [by_row(page.rows[1], cells[start : start + width]) for start in range(0, len(cells), width)]
        return by_row(page.rows[0], cells)

    def _holds(self, row: Row, reading: Reading) -> str | None:
        sql, rated = self._sql, row.input
        if not row.words:
            day = f" /* {rated.show(row.high)} */" if rated.is_date and row.high < math.inf else ""
            return f"{reading.number} < {sql.edge(row.high)}{day}" if row.high < math.inf else None
        if rated.source.type == "category":
            return self._has_level(row, reading)
        values = rated.levels | dict(zip(special_words(rated.source), rated.source.special_values, strict=True))
        numbers = [sql.edge(values[word]) for word in row.words if word != MISSING]
        conditions = [sql.one_of(reading.number, numbers)] if numbers else []
        if rated.source.type == "date" and numbers:
            conditions[0] += f" /* {' '.join(word for word in row.words if word != MISSING)} */"
        return sql.any_of(*conditions, *[sql.is_gap(reading.number)] * (MISSING in row.words))

    def _has_level(self, row: Row, reading: Reading) -> str | None:
        sql, category = self._sql, self.category(reading.field)
        if OTHER in row.words:
            return None
        keys = category.keys_of(row.words)
        conditions = [sql.among(category.key, keys)] if keys or MISSING not in row.words else []
        return sql.any_of(*conditions, *[sql.is_gap(category.key)] * (MISSING in row.words))
