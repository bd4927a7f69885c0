import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import polars as pl
import pytest

from tabserve.fields.field import Field, Level
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.samples import Samples
from tabserve.tariffs.export.sql import as_proof, as_sql
from tabserve.tariffs.export.sql.dialects import PORTABLE, find_dialect
from tests.tariffs import engines
from tests.tariffs.portfolio import answers, fitted_to, rate_book, requests
from tests.training import made_up


@pytest.mark.parametrize(
    ("family", "column"),
    [("poisson", "prediction"), ("gaussian", "prediction"), ("binary", "prediction"), ("binary", "probability_bad")],
)
def test_every_engine_gives_the_models_answers_and_null_where_it_refuses(engine, family, column):
    book = rate_book(family)
    rows = requests(book, 300)
    expected = answers(book, rows, column)
    assert 6 <= expected.count(None) <= 7
    query = as_sql(book, "a title\nDROP TABLE rows; --\\", "rows", engine.dialect)
    assert engine(query, rows, column) == pytest.approx(expected, abs=2e-6 if family == "gaussian" else 2e-8)


def test_the_portfolio_has_every_kind_of_table():
    names = {page.name for page in rate_book("gaussian").pages}
    assert {
        "age by use",
        "region",
        "garage",
        "start",
        "start.month",
        "start.weekday",
        "start.hour",
        "licensed.days",
    } <= names


def test_an_edge_in_single_precision_is_on_the_edge(engine):
    if engine.run is engines.run_sqlite:
        pytest.skip("SQLite has only double precision")
    book = rate_book("poisson")
    rows = requests(book, 100)
    single = rows.with_columns(pl.col("value").cast(pl.Float32))
    assert engine.answers(book, single) == pytest.approx(answers(book, rows), abs=1e-7)


@pytest.mark.parametrize("dialect", [None, "sqlite"])
def test_sqlite_does_not_price_words_as_zero_or_days_that_never_were(dialect):
    book = rate_book("poisson")
    values = ["0.5", "", "n/a", "lots", "1-2", "0.5", "0.5", "0.5"]
    starts = ["2022-05-01"] * 5 + ["2022-02-29", "01/05/2022", "2022-05-01T25:00"]
    rows = requests(book, 8, faults=False).with_columns(value=pl.Series(values), start=pl.Series(starts))
    expected = answers(book, rows)
    assert [price is None for price in expected] == [False] * 3 + [True] * 5
    assert engines.Engine(engines.run_sqlite, find_dialect(dialect)).answers(book, rows) == pytest.approx(
        expected, abs=1e-7
    )


def test_an_offset_and_days_of_exposure_multiply_the_rate():
    generator = np.random.default_rng(0)
    values = np.column_stack([generator.integers(2, size=500), generator.choice([0.8, 1], 500)])
    data = made_up.numbers(values, generator.poisson((1 + values[:, 0]) * values[:, 1]).astype(float), "poisson")
    days = Field(name="days", column="days", type="number", role="exposure", optional=True, exposure_unit="days")
    target = data.target.model_copy(update={"exposure": "days", "offset": "x1"})
    book = fitted_to(replace(data, fields=[*data.fields, days], target=target, exposure=np.full(500, 365.0)))
    rows = pl.DataFrame({"x0": [1.0] * 3, "x1": [1.0, 0.8, 0.8], "days": [None, None, 73.0]})
    year, *others = prices = engines.in_sqlite(as_sql(book, "", "rows"), rows, "prediction")
    assert others == pytest.approx([0.8 * year, 0.16 * year])
    assert prices == pytest.approx(answers(book, rows))


@cache
def coded():
    """Its codes are as a table of floats gave them, and any other is priced as a new one."""
    codes = np.random.default_rng(0).integers(4, size=2000)
    data = made_up.numbers(codes[:, None].astype(float), 100.0 + 20 * codes + np.arange(2000) % 7, "gamma")
    levels = tuple(Level(code=code, label=code) for code in ("1.0", "10.0", "2.5", "12345678.0"))
    field = Field(name="code", column="Code", type="category", categories=levels, open=True, example="1.0")
    return fitted_to(replace(data, fields=[field]))


@pytest.mark.parametrize("dtype", [pl.Decimal(12, 2), pl.Float64, pl.Float32, pl.String])
def test_a_code_is_found_in_any_type_of_column(engine, dtype):
    rows = pl.DataFrame({"Code": [1, 10, 2.5, 100, 25]}, schema={"Code": pl.Float64})
    expected = answers(coded(), rows)
    assert len(set(expected)) == 4
    assert engine.answers(coded(), rows.cast(dtype)) == pytest.approx(expected)


def test_a_long_code_among_floats_is_not_priced_as_a_new_one(engine):
    rows = pl.DataFrame({"Code": [12345678.0]})
    assert engine.answers(coded(), rows) in ([None], pytest.approx(answers(coded(), rows)))


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("value", "lots"),
        ("value", "1,5"),
        ("value", date(2020, 1, 1)),
        ("noise", ""),
        ("licensed", 20200101),
        ("licensed", "01/02/2020"),
        ("licensed", 2020),
        ("garage", 2),
        ("value", True),
        ("noise", float("inf")),
    ],
)
def test_a_column_of_the_wrong_type_is_never_priced(engine, column, cell):
    if cell is True and engine.run is engines.run_sqlite:
        pytest.skip("to SQLite, true is the number 1")
    book = rate_book("poisson")
    rows = requests(book, 2, faults=False).with_columns(pl.lit(pl.Series([cell] * 2)).alias(column))
    prices = [None, None]
    with suppress(*engines.FAILURES):
        prices = engine.answers(book, rows)
    assert prices == [None, None]


def test_old_answers_in_the_table_decide_nothing(engine):
    book = rate_book("binary")
    rows = requests(book, 100)
    expected = answers(book, rows)
    query = as_sql(book, "", "rows", engine.dialect, prefix="new_")
    old = rows.with_columns(scorecard_points=900.0, prediction=pl.lit("good"))
    assert "bad" in expected and engine(query, old, "new_prediction") == expected
    assert engine.answers(book, old.drop("prediction")) == expected


@pytest.mark.parametrize("run", [engines.run_sqlite, engines.run_duckdb])
def test_the_working_of_an_earlier_run_decides_nothing(run):
    book = rate_book("binary")
    rows = requests(book, 100)
    assert engines.Engine(run).answers(book, rows.with_columns(tabserve_total=900.0)) == answers(book, rows)


def test_a_dialect_adds_only_the_answers(engine):
    book = rate_book("binary")
    rows = requests(book, 1)
    (row,) = engine.table(as_sql(book, "", "rows", engine.dialect), rows)
    shows_working = engine.dialect.has_loose_types
    names = [name for name in row if not (shows_working and name.startswith("tabserve_"))]
    assert names == [*rows.columns, "row_number", "scorecard_points", "probability_bad", "prediction"]


@pytest.mark.parametrize("family", ["poisson", "gaussian", "binary"])
def test_the_test_rows_reach_every_cell_and_catch_a_wrong_one(family):
    proof, rows = as_proof(rate_book(family), "")
    assert [row["verdict"] for row in engines.run_sqlite(proof)] == ["ok"] * rows
    loosened = re.sub(r"(WHEN tabserve_age <) ", r"\1= ", proof)
    assert engines.run_sqlite(loosened)[0]["verdict"] == "FAILED"
    book, samples = rate_book(family), Samples(rate_book(family))
    checked = samples.predictor.check.rows(samples.rows())
    columns = book.encode(checked.values[checked.accepted()])
    for page in book.pages:
        if len({rated.source.name for rated in page.inputs} & {"start", "licensed"}) + len(page.inputs) < 3:
            assert len(set(page.table.cells_of(columns))) == len(page.table.cells), page.name


@pytest.mark.slow
@pytest.mark.parametrize("dialect", [PORTABLE, find_dialect("postgres")])
@pytest.mark.parametrize("style", ["SQL, DMY", "German", "Postgres, MDY"])
def test_postgres_reads_dates_in_any_style(run_postgres, dialect, style):
    book = rate_book("poisson")
    rows = requests(book, 100)
    prices = engines.Engine(run_postgres, dialect).answers(book, rows, first=f"SET DateStyle = '{style}'")
    assert prices == pytest.approx(answers(book, rows), abs=2e-8)


@pytest.mark.slow
def test_postgres_finds_names_that_were_created_without_quotes(run_postgres):
    rows = pl.DataFrame({"Code": [1, 10]})
    query = as_sql(coded(), "", "Rows", find_dialect("postgres"), exact_names=False)
    assert engines.Engine(run_postgres)(query, rows, "prediction", quoted=False) == pytest.approx(
        answers(coded(), rows)
    )


def test_a_timestamp_of_another_zone_is_not_read_by_the_wrong_clock(engine):
    book = rate_book("poisson")
    fields = [
        own.model_copy(update={"zone": "Europe/Oslo"}) if own.name == "start" else own for own in book.definition.fields
    ]
    book = RateBook(book.definition.model_copy(update={"fields": tuple(fields)}), book.tensors, book.tariff)
    rows = requests(book, 20, faults=False)
    assert engine.answers(book, rows) == pytest.approx(answers(book, rows), abs=2e-8)
    zoned = rows.with_columns(pl.col("start").dt.replace_time_zone("UTC"))
    assert (
        engine(
            f"SELECT row_number, prediction FROM ({as_sql(book, '', 'rows', engine.dialect)}) AS priced",
            zoned,
            "prediction",
        )
        == [None] * 20
    )
