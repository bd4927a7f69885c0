"""Number and date formats, fixed once for a whole file."""

from __future__ import annotations

from datetime import datetime

import polars as pl

from tabserve.tables.dates import OrderEvidence, parse_date
from tabserve.tables.numbers import DecimalEvidence, parse_numbers
from tabserve.tables.options import DateOrder, Decimal, TableError
from tabserve.tables.table import Chunk, Table


class Formats:
    """A column's own cells decide its format; where they cannot, the rest of the file does."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._decimals = [DecimalEvidence() for _ in table.names]
        self._orders = [OrderEvidence() for _ in table.names]
        self.rows = 0

    def add(self, chunk: Chunk) -> None:
        """Every chunk must be added before any is parsed."""
        self.rows += len(chunk.lines)
        for column, cells in enumerate(chunk.columns):
            if cells.str.contains(r"[.,]|[0-9][-/]").any():
                self._decimals[column].add(cells, chunk.lines)
                self._orders[column].add(cells, chunk.lines)

    def numbers(self, column: int, cells: pl.Series) -> pl.Series:
        return parse_numbers(cells, self.decimal(column))

    def dates(self, column: int, cells: pl.Series) -> list[datetime | None]:
        order = self.date_order(column)
        parsed = {text: parse_date(text, order) for text in cells.unique().to_list()}
        return [parsed[text] for text in cells.to_list()]

    def decimal(self, column: int) -> Decimal:
        own, delimiter = self._decimals[column], self._table.delimiter
        if self._table.options.decimal:
            return self._table.options.decimal
        if own.ambiguous is None:
            return own.verdict or "point"
        line, text = own.ambiguous
        # A few look-alikes, such as "1,2" in a column of notes, say nothing about the file.
        others = {e.verdict for e in self._decimals if e is not own and max(e.point, e.comma) > self.rows / 10}
        if own.verdict:
            outvoted = others and own.verdict not in others and max(own.point, own.comma) <= self.rows / 10
            if not outvoted:
                return own.verdict
        elif delimiter is None or (delimiter == "," and "." in text):
            return "point"
        elif len(others) == 1:
            return others.pop() or "point"
        elif delimiter == "," or (delimiter in " |" and "." in text):
            return "point"
        raise TableError(
            f"Line {line}, column '{self._table.names[column]}': '{text}' could hold a decimal mark or a thousands "
            "separator, and nothing else in the file tells which. Say which is the decimal mark with "
            "--decimal point or --decimal comma (over HTTP ?decimal=)."
        )

    def date_order(self, column: int) -> DateOrder | None:
        own = self._orders[column]
        if self._table.options.date_order:
            return self._table.options.date_order
        if own.dmy != own.mdy:
            return "dmy" if own.dmy > own.mdy else "mdy"
        dmy, mdy = any(e.dmy for e in self._orders), any(e.mdy for e in self._orders)
        if dmy != mdy:
            return "dmy" if dmy else "mdy"
        if own.ambiguous is None:
            return None
        line, text = own.ambiguous
        raise TableError(
            f"Line {line}, column '{self._table.names[column]}': in '{text}' the day could come first or second, and "
            "no other date tells which. Say so with --date-order dmy or --date-order mdy (over HTTP ?date_order=)."
        )
