"""On public tables, the API, the three databases and the recalculated workbook agree."""

import json

import polars as pl
import pytest

import tabserve
from tabserve.common.names import snake_case
from tabserve.store.folder import Store
from tabserve.tariffs.book import RateBook
from tests.helpers import run, serving, shared
from tests.policy.frozen import published
from tests.tariffs import engines

pytestmark = pytest.mark.slow


def test_hmeq(tmp_path, run_postgres):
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
    for engine in map(engines.Engine, (engines.run_sqlite, engines.run_duckdb, run_postgres)):
        assert engine(query, rows, "probability_1") == pytest.approx(risks, abs=1e-9)

    by_name = rows.rename({field.column: field.name for field in book.read_fields}).to_dicts()
    shown = engines.in_calculator((tmp_path / "card.xlsx").read_bytes(), by_name, tmp_path)
    expected = ["refused" if risk is None else risk for risk in risks]
    assert [each["probability_1"] for each in shown] == pytest.approx(expected, abs=1e-9)


PREMIUM = """
[models]
frequency = "frequency"
severity = "severity"

[constants]
loading = 1.31
cap = 0.1

[fields.current]
min = 0
example = 200

[outputs]
risk_premium = "frequency * severity"
technical = "max((loading * risk_premium + 40 * exposure) / (1 - 0.15), 120 * exposure)"
gross_premium = "round(min(max(technical, (1 - cap) * current), (1 + cap) * current), 2)"
"""


def test_a_solved_and_capped_gross_premium_on_french_motor(tmp_path, run_postgres, run_spark):
    policies = pl.read_parquet(shared("tables/french-motor.parquet"))
    options = {"models": tmp_path / "models", "quiet": True}
    one_way = {"extends": "rating", "learners": {"rating": {"two_way": 0}}}
    tabserve.train(policies.drop("ClaimAmount"), "ClaimNb", name="frequency", recipe=one_way, **options)
    claims = policies.filter(pl.col("ClaimAmount") > 0, ClaimNb=1).drop("ClaimNb", "Exposure")
    tabserve.train(claims, "ClaimAmount", name="severity", recipe="rating", family="gamma", **options)
    store, text = Store(tmp_path / "models"), PREMIUM.replace('= "severity"', '= "severity:1"')
    published(store, text, "premium")

    book = policies.drop("ClaimNb", "ClaimAmount")
    book = book.with_columns(current=(pl.col("Exposure") * (30 + 3.3 * pl.col("BonusMalus"))).round(2))
    book.write_parquet(tmp_path / "book.parquet")
    total = round(1.03 * book["current"].sum())
    shown = run("evaluate", "premium", "book.parquet", "--solve", "loading", "--total", total, "--json", cwd=tmp_path)
    loading = json.loads(shown.stdout)["versions"][0]["solved"]["value"]
    solved = published(store, text.replace("1.31", str(loading)), "premium")
    assert solved.predict(book)["gross_premium"].sum() == pytest.approx(total, rel=1e-4)

    rows = book.sample(1000, seed=0)
    with serving(cwd=tmp_path) as server:
        answers = server.predict("premium", rows.to_dicts())["predictions"]
    premiums = [answer["outputs"]["gross_premium"] for answer in answers]
    capped = [abs(answer["outputs"]["technical"] - own) > 0.01 for answer, own in zip(answers, premiums, strict=True)]
    assert 100 < sum(capped) < 900

    runs = {"sqlite": engines.run_sqlite, "duckdb": engines.run_duckdb, "postgres": run_postgres, "spark": run_spark}
    for dialect, in_engine in runs.items():
        run("export", "premium", "-o", "premium.sql", "--from", "rows", "--dialect", dialect, "--quoted", cwd=tmp_path)
        assert engines.Engine(in_engine)((tmp_path / "premium.sql").read_text(), rows, "gross_premium") == premiums
        assert {row["verdict"] for row in in_engine((tmp_path / "premium.test.sql").read_text())} == {"ok"}
    run("export", "premium", "-o", "premium.xlsx", cwd=tmp_path)
    shown = engines.in_calculator(
        (tmp_path / "premium.xlsx").read_bytes(), rows.rename(snake_case).to_dicts(), tmp_path
    )
    assert [each["gross_premium"] for each in shown] == premiums

    run("export", "frequency", "-o", "frequency.sql", cwd=tmp_path)
    assert len((tmp_path / "frequency.sql").read_text().splitlines()) < 150
