"""The same query over test rows, beside the API's answers, so that it can be proved on any engine."""

from __future__ import annotations

from datetime import datetime

from tabserve.fields.field import Field
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.policies import PolicyBook
from tabserve.tariffs.export.samples import Cell, Samples
from tabserve.tariffs.export.sql.dialects import PORTABLE, Dialect
from tabserve.tariffs.export.sql.language import Sql
from tabserve.tariffs.export.sql.layout import fixed_table, indented
from tabserve.tariffs.export.sql.query import Query, statement
from tabserve.tariffs.export.sql.steps import PREFIX

_ROWS, _ANSWERED = f"{PREFIX}test_rows", f"{PREFIX}answered"
_TOLERANCE = 1e-7  # relative; an engine may round the model's last digit the other way


def as_proof(book: RateBook | PolicyBook, title: str, dialect: Dialect = PORTABLE) -> tuple[str, int]:
    """The query, and the number of its rows."""
    query, samples = Query(book, dialect, exact_names=True), Samples(book)
    sql, rows = query.sql, samples.rows()
    answers = samples.answers(rows)
    kinds = samples.predictor.table_columns(explain=False)

    cells = {
        dialect.name(field.column): [_given(sql, field, row[field.name]) for row in rows] for field in book.read_fields
    }
    found, tests = {}, []
    for name, expression in query.answers.items():
        if name in answers:
            own, expected = dialect.name(f"sql {name}".replace(" ", "_")), dialect.name(f"api {name}".replace(" ", "_"))
            cells[expected] = [_literal(sql, cell, kinds[name]) for cell in answers[name].tolist()]
            found[own] = expression
            margin = f"{sql.number(_TOLERANCE)} * ABS({expected}) + {sql.number(2 * samples.predictor.last_digit)}"
            agrees = sql.is_word(own, expected) if kinds[name] is str else f"ABS({own} - {expected}) <= {margin}"
            tests.append(sql.any_of(agrees, sql.all_of(sql.is_gap(own), sql.is_gap(expected))))

    tables, select = sql.steps.query(_ROWS, found)
    test_rows = fixed_table(dialect, _ROWS, list(cells), list(zip(*cells.values(), strict=True)))
    verdict = sql.choose([(sql.all_of(*tests), "'ok'")], "'FAILED'")
    listed = indented(",\n".join([f"{verdict} AS verdict", *cells, *found]))
    about = (
        f"A test of {title}, for {dialect.title}. It runs the same steps on {len(rows):,} made-up rows, at every edge "
        "and level, and reads no table. Each verdict must be 'ok'. Any that is 'FAILED' comes first."
    )
    tables = [test_rows, *tables, f"{_ANSWERED} AS ({select})"]
    return statement([about], tables, f"SELECT\n{listed}\nFROM {_ANSWERED}\nORDER BY 1"), len(rows)


def _given(sql: Sql, field: Field, cell: Cell) -> str:
    if field.type == "date":
        moment = cell and datetime.fromisoformat(str(cell)).isoformat(" ", "seconds")
        return sql.dialect.write("moment", _literal(sql, moment, str))
    return _literal(sql, cell, str if field.type in ("category", "text", "flag") else float)


def _literal(sql: Sql, cell: Cell, kind: type) -> str:
    if cell is None or cell != cell:
        return sql.dialect.write("null_text") if kind is str else sql.double(sql.gap)
    if kind is str:
        return sql.text(str(cell))
    number = sql.edge(float(cell))
    # A column of decimals would be cut to one scale.
    return number if "e" in number else f"{number}e0"
