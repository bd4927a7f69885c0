"""The query that gives each row of a table its answers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tabserve.fields.cells import GapMarks
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.policies import PolicyBook, books_in, operands_in, policy_answers
from tabserve.tariffs.export.sql.dialects import LINE_BREAK, PORTABLE, Dialect
from tabserve.tariffs.export.sql.language import Sql
from tabserve.tariffs.export.sql.layout import comment
from tabserve.tariffs.export.sql.steps import PREFIX
from tabserve.tariffs.export.sql.tables import SqlEngine
from tabserve.tariffs.export.workings import POINTS, PREDICTION, tariff_answers

SCORECARD_POINTS = "scorecard_points"


class Query:
    def __init__(self, book: RateBook | PolicyBook, dialect: Dialect, exact_names: bool) -> None:
        self.sql = Sql(dialect)
        self.decimals = _decimals(book) if "decimal" in dialect.idioms else set()
        engine = SqlEngine(self.sql, exact_names, self.decimals)
        if isinstance(book, PolicyBook):
            self.answers = policy_answers(engine, book).columns
            return
        answers = tariff_answers(engine, book, book.read_fields)
        self.answers = {PREDICTION: answers[PREDICTION]}
        if book.tariff.points:
            positive = f"probability_{book.target.labels[1]}"
            self.answers = {SCORECARD_POINTS: answers[POINTS], positive: answers[positive]} | self.answers


def as_sql(
    book: RateBook | PolicyBook,
    title: str,
    source: str,
    dialect: Dialect = PORTABLE,
    *,
    exact_names: bool = True,
    prefix: str = "",
) -> str:
    """`source` is the table to price, which may have a schema before a dot. `exact_names` is as for `Dialect.name`."""
    query = Query(book, dialect, exact_names)
    table = ".".join(dialect.name(part, exact=exact_names) for part in source.split("."))
    answers = {dialect.name(prefix + name, exact=exact_names): own for name, own in query.answers.items()}
    tables, select = query.sql.steps.query(table, answers)

    about = [f"{title}, for {dialect.title}.", book.summary() if isinstance(book, PolicyBook) else book.rule()]
    about.append("A row that the API would refuse gets NULL.")
    if not (dialect.lateral or dialect.without):
        about.append(f"The columns that begin with {PREFIX} show the working.")
    single = "A cast by way of text makes 0.7 in single precision 0.7." if query.decimals else ""
    has_levels = any(field.type == "category" for field in book.read_fields)
    levels = "Levels are compared in lower case, without stray spaces or a last full stop." if has_levels else ""
    return statement([" ".join(about), " ".join(filter(None, [levels, dialect.remark, single]))], tables, select)


def _decimals(book: RateBook | PolicyBook) -> set[str]:
    """The numbers that formulas read, or that are compared with one that single precision does not hold."""
    books = books_in(book)
    operands = operands_in(book)
    compared = [(row.input.name, row.high) for own in books for page in own.pages for rows in page.rows for row in rows]
    for field in [*book.read_fields, *(field for own in books for field in own.read_fields)]:
        numbers = [field.min or 0, field.max or 0, *field.special_values, *GapMarks(field.missing).numbers]
        compared += [(field.name, number) for number in numbers]
    with np.errstate(over="ignore"):
        inexact = {name for name, x in compared if not float(np.float32(x)) == float(str(np.float32(x))) == x}
    return {field.name for field in book.read_fields if field.type == "number"} & (operands | inexact)


def statement(remarks: Sequence[str], tables: Sequence[str], select: str) -> str:
    start = "WITH " + ",\n".join(tables) + "\n" if tables else ""
    return ("".join(map(comment, remarks)) + start + select + "\n").replace(LINE_BREAK, "\n")
