"""A rating table as lines, one for each cell. The CSV file and the workbook's sheets both hold these."""

from __future__ import annotations

import csv
import io
import math
import re
from datetime import date, datetime

from tabserve.common.figures import plain
from tabserve.tariffs.book import GROUP, Page, RateBook
from tabserve.tariffs.inputs import RatedInput

TABLE = "table"
BASE = "base"
SCALE = "scale"
ROW_COLUMNS = (("field", "from", "below", "levels"), ("field_2", "from_2", "below_2", "levels_2"))
"""What names a cell's row on each axis."""

Value = str | int | float | date | None
Line = dict[str, Value]

_CHANGED_BY_SPREADSHEETS = re.compile(
    r"""
    ['=+\-@＝＋－＠].*               # a formula, or the mark of text itself
    | (?![1-9]\d{0,10}$|0$) [\W\d]*\d[\W\d]* (e[+-]?\d+|[ap]m)?   # 007, 1-2, 5% or 1e5, but not a plain whole number
    | true | false
    | (\d+\W*)? (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* (?(3)[\W\d]*|\W*\d[\W\d]*)   # part of a date
    """,
    re.VERBOSE | re.IGNORECASE,
)


def base_line(book: RateBook) -> Line:
    """Points mean nothing without their scale, so a scorecard states it."""
    line: Line = {TABLE: BASE, book.tariff.unit: plain(book.tariff.base)}
    return line | {SCALE: book.rule()} if book.tariff.points else line


def page_lines(book: RateBook, page: Page) -> list[Line]:
    lines = []
    for rows, value in page.cells():
        line: Line = {}
        for columns, row in zip(ROW_COLUMNS, rows, strict=False):
            named = row.input.name, edge_value(row.input, row.low), edge_value(row.input, row.high), row.listed or None
            line.update(zip(columns, named, strict=True))
        lines.append(line | {book.tariff.unit: plain(value)})
    return lines


def experience_lines(book: RateBook, page: Page) -> list[Line]:
    """What happened in each cell, to read beside `page_lines`. A version from before format 4 has nothing."""
    experience = page.table.experience
    if experience is None:
        return [{} for _ in page.table.cells]
    lines: list[Line] = []
    for exposure, events, total in zip(experience.exposures, experience.events, experience.totals, strict=True):
        if book.tariff.points:
            figures = {"accounts": exposure, "bad rate": events / exposure if exposure else None}
        elif book.tariff.unit == "amount":
            figures = {
                "exposure" if book.exposure else "rows": exposure,
                "mean": total / exposure if exposure else None,
            }
        elif book.target.family == "poisson":
            figures = {"exposure": exposure, "claims": total}
        else:
            figures = {"exposure": exposure, "claims": events, "cost": total}
        lines.append({name: None if value is None else plain(round(value, 4)) for name, value in figures.items()})
    return lines


def lookup_lines(book: RateBook) -> dict[str, list[Line]]:
    """By the name of each lookup that a table reads."""
    lookups: dict[str, list[Line]] = {}
    for rated in book.used_inputs:
        for word, group in book.lookups.get(rated.name, {}).items():
            lookups.setdefault(f"{rated.name} groups", []).append({"field": rated.name, "levels": word, GROUP: group})
    return lookups


def as_csv(book: RateBook) -> bytes:
    lines = [base_line(book)]
    for page in book.pages:
        lines += [{TABLE: page.name} | line for line in page_lines(book, page)]
    lookups = lookup_lines(book)
    lines += [{TABLE: name} | line for name, own in lookups.items() for line in own]
    header = [TABLE, *ROW_COLUMNS[0], *ROW_COLUMNS[1], book.tariff.unit, *([GROUP] if lookups else [])]
    header += [SCALE] if book.tariff.points else []
    out = io.StringIO()
    writer = csv.DictWriter(out, header, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _kept_as_text(value) for column, value in line.items()} for line in lines)
    text = out.getvalue()
    # Without the byte-order mark, Excel would garble other letters.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def edge_value(rated: RatedInput, edge: float) -> Value:
    if math.isinf(edge):
        return None
    if not rated.is_date:
        return plain(edge)
    moment = datetime.fromisoformat(rated.show(edge))
    return moment if edge % 1 else moment.date()


def _kept_as_text(value: Value) -> Value:
    """A leading apostrophe keeps a spreadsheet from running a name, or turning it into a number or a date."""
    return f"'{value}" if isinstance(value, str) and _CHANGED_BY_SPREADSHEETS.fullmatch(value) else value
