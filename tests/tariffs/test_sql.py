from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tabserve.fields.field import Field
from tabserve.tariffs.export.sql import as_sql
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
    query = as_sql(book, "a title\nDROP TABLE rows; --", "rows")
    assert query.startswith("SELECT")
    assert engine(query, rows, column) == pytest.approx(expected, abs=1e-5 if family == "gaussian" else 1e-7)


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
    if engine is engines.in_sqlite:
        pytest.skip("SQLite has only double precision")
    book = rate_book("poisson")
    rows = requests(book, 100)
    single = rows.with_columns(pl.col("value").cast(pl.Float32))
    assert engine(as_sql(book, "", "rows"), single, "prediction") == pytest.approx(answers(book, rows), abs=1e-7)


def test_sqlite_does_not_price_words_as_zero_or_days_that_never_were():
    book = rate_book("poisson")
    values = ["0.5", "", "n/a", "lots", "1-2", "0.5", "0.5", "0.5"]
    starts = ["2022-05-01"] * 5 + ["2022-02-29", "01/05/2022", "2022-05-01T25:00"]
    rows = requests(book, 8, faults=False).with_columns(value=pl.Series(values), start=pl.Series(starts))
    expected = answers(book, rows)
    assert [price is None for price in expected] == [False] * 3 + [True] * 5
    assert engines.in_sqlite(as_sql(book, "", "rows"), rows, "prediction") == pytest.approx(expected, abs=1e-7)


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
