"""A rating table as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

from tabserve.common.figures import plain
from tabserve.learners.rating import Points
from tabserve.tariffs.book import Page, RateBook, Row
from tabserve.tariffs.export.sql_fields import Sql, SqlFields, quoted_name
from tabserve.tariffs.export.workings import Reading, readings

POINTS = "scorecard_points"


def as_sql(book: RateBook, title: str, source: str) -> str:
    """`source` is the name of the table to price, which may have a schema before a dot."""
    sql = Sql()
    fields = SqlFields(sql)
    values, inputs = readings(book, fields)
    factors = [sql.define(page.name, _lookup(sql, page, inputs)) for page in book.pages]
    joiner = " * " if book.tariff.unit == "factor" else " + "
    total = sql.define("total", joiner.join([sql.number(book.tariff.base), *factors]))

    low, high = _limits_in_reach(book)
    limits = [(symbol, sql.number(limit)) for symbol, limit in (("<", low), (">", high)) if limit is not None]
    answer = sql.choose([(f"{total} {symbol} {limit}", limit) for symbol, limit in limits], total)
    if book.target.offset:
        answer += f" * {values[book.target.offset]}"
    if book.exposure:
        answer += f" * COALESCE({values[book.exposure.name]} / {sql.number(book.exposure.per_year)}, 1)"
    answer = sql.choose([(sql.all_of(*fields.checks), answer)], "NULL")

    name = POINTS if book.tariff.unit == "points" else "prediction"
    table = ".".join(map(quoted_name, source.split(".")))
    query = f"SELECT\nt.*, (\n{_indented(sql.query(answer))}\n) AS {name}\nFROM {table} AS t"
    if book.tariff.points:
        query = _with_decision(sql, book, book.tariff.points, query)
    about = f"{title}. {book.rule()} A row that the model would refuse gets NULL."
    about += " The test '1' = 1 fails only in SQLite, whose numeric columns may hold words."
    # A comment ends with its line, so no name can leave it.
    comment = "".join(f"-- {line}\n" for line in textwrap.wrap(" ".join(about.split()), 110))
    return query.replace("\n", f"\n{comment}", 1) + "\n"


def _limits_in_reach(book: RateBook) -> tuple[float | None, float | None]:
    """Most tables cannot reach the model's limits, and their queries are plainer without them."""
    combine = math.prod if book.tariff.unit == "factor" else math.fsum
    least, most = (combine([book.tariff.base, *(end(page.table.cells) for page in book.pages)]) for end in (min, max))
    low, high = book.limits()
    return low if low is not None and least < low else None, high if high is not None and most > high else None


def _with_decision(sql: Sql, book: RateBook, points: Points, scored: str) -> str:
    negative, positive = book.target.labels
    logit = f"({POINTS} - {sql.number(points.even)}) / {sql.number(points.per_logit)}"
    probability = sql.choose([(f"{logit} > 40", "1"), (f"{logit} < -40", "0")], f"1 / (1 + EXP(0 - {logit}))")
    cases = [(f"{POINTS} IS NULL", "NULL"), (f"{probability} >= {book.target.threshold!r} - 5e-11", sql.text(positive))]
    columns = [
        "scored.*",
        f"{probability} AS {quoted_name(f'probability_{positive}')}",
        f"{sql.choose(cases, sql.text(negative))} AS prediction",
    ]
    return "SELECT\n" + _indented(",\n".join(columns)) + f"\nFROM (\n{_indented(scored)}\n) AS scored"


def _lookup(sql: Sql, page: Page, inputs: dict[str, Reading]) -> str:
    def by_row(rows: Sequence[Row], values: Sequence[str]) -> str:
        reading = inputs[rows[0].input.name]
        cases = zip(rows, values, strict=True)
        return "CASE" + "".join(f"\n  WHEN {_holds(sql, row, reading)} THEN {value}" for row, value in cases) + "\nEND"

    cells = [repr(plain(cell)) for cell in page.table.cells]
    if len(page.rows) == 2:
        width = len(page.rows[1])
        strips = [by_row(page.rows[1], cells[start : start + width]) for start in range(0, len(cells), width)]
        cells = [_indented(strip).lstrip() for strip in strips]
    return f"CAST({by_row(page.rows[0], cells)} AS DOUBLE PRECISION)"


def _holds(sql: Sql, row: Row, reading: Reading) -> str:
    if row.words:
        words = row.groups or row.words
        return sql.among(reading.word, words) if len(words) > 1 else sql.is_word(reading.word, sql.text(words[0]))
    if row.high < math.inf:
        return f"{reading.number} < {sql.edge(row.high)}"
    return f"{reading.number} IS NOT NULL"


def _indented(text: str) -> str:
    return textwrap.indent(text, "  ")
