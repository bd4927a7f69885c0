"""On a public table with many gaps, the API, the three databases and the recalculated workbook agree."""

import polars as pl
import pytest

import tabserve
from tabserve.tariffs.book import RateBook
from tests.helpers import run, serving, shared
from tests.tariffs import engines

pytestmark = pytest.mark.slow


def test_hmeq(tmp_path, in_postgres):
    file = shared("tables/hmeq.csv")
    loans = pl.read_csv(file, infer_schema_length=None).with_columns(
        pl.selectors.numeric().exclude("BAD").cast(pl.Float64)
    )
    free = [column for column in loans.columns if column != "BAD"]
    options = {"recipe": "rating", "derive": ["ltv=LOAN / VALUE"], "free": free, "quiet": True}
    model = tabserve.train(loans.sample(2000, seed=0), "BAD", name="hmeq", models=tmp_path / "models", **options)
    book = RateBook.of(model.manifest, model.bundle.tensors)
    for name in ("card.sql", "card.xlsx"):
        run("export", "hmeq", "-o", name, *(["--from", "rows"] if name.endswith("sql") else []), cwd=tmp_path)

    real = loans.drop("BAD").sample(500, seed=1)
    lower_edges = {(row.input.source.column, row.low) for page in book.pages for rows in page.rows for row in rows}
    edges = sorted((column, edge) for column, edge in lower_edges if column in real.columns and abs(edge) < 1e9)
    on_edges = [real[place].with_columns(pl.lit(edge).alias(column)) for place, (column, edge) in enumerate(edges)]
    rows = pl.concat([*on_edges, real])
    assert len(edges) > 30 and rows.null_count().sum_horizontal().item() > 300

    with serving(cwd=tmp_path) as server:
        replies = [server.post("/predict/hmeq", json=row).json() for row in rows.to_dicts()]
    risks = [reply.get("probabilities", {}).get("1") for reply in replies]
    assert risks.count(None) < len(risks) / 4
    query = (tmp_path / "card.sql").read_text()
    for engine in (engines.in_sqlite, engines.in_duckdb, in_postgres):
        assert engine(query, rows, "probability_1") == pytest.approx(risks, abs=1e-9)

    chosen = slice(0, len(edges), len(edges) // 8)
    by_name = rows.rename({field.column: field.name for field in book.read_fields}).to_dicts()
    shown = engines.in_calculator((tmp_path / "card.xlsx").read_bytes(), by_name[chosen], tmp_path)
    expected = ["refused" if risk is None else risk for risk in risks[chosen]]
    assert [each["probability_1"] for each in shown] == pytest.approx(expected, abs=1e-9)
