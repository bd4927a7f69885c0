"""`tabserve evaluate` for a policy's price or decision beside today's, against the scored table."""

import json
from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.cli.evaluate import evaluate
from tabserve.store.folder import Store
from tests.helpers import SCRIPT, run
from tests.policy.frozen import published

PREMIUM = """
otherwise = "quote"
models = { cost = "cost" }
constants = { loading = 1.2, unused = 1 }
fields.last = { min = 0, example = 300 }
rules = [{ when = "age > 77", decision = "decline", reason = "Too old." }]
[outputs]
technical = "loading * cost"
fee = "max(5, 0.02 * cost) if age < 30 else 0"
gross = "round(max(min(technical, 1.1 * last), 200 * exposure), 2)"
"""
LENDING = """
otherwise = "approve"
models = { risk = "card" }
outputs = { score = "risk.points" }
rules = [{ when = "risk.points < CUT", decision = "decline", reasons_from = "risk" }]
"""


@pytest.fixture(scope="module")
def book():
    generator, count = np.random.default_rng(0), 3000
    age, exposure = generator.integers(18, 80, count), generator.uniform(0.01, 1, count).round(2)
    claims = generator.poisson(exposure * np.exp(0.03 * (45 - age)) * 0.6)
    annual = generator.lognormal(5.8, 0.1, count).round(2)
    columns = {"age": age, "exposure": exposure, "cost": generator.gamma(4 * claims, 125).round(2)}
    is_bad = generator.logistic(-1 + (45 - age) / 15) > 0
    bureau = (500 + 2 * age + generator.normal(0, 40, count)).round()
    today = {"last": (annual * exposure).round(2), "annual": annual, "bureau": bureau, "defaulted": 1 * is_bad}
    return pl.DataFrame(columns | today).with_columns(was=np.where(bureau > 570, "Accepted", "Declined"))


@pytest.fixture(scope="module")
def store(tmp_path_factory, book):
    store = Store(tmp_path_factory.mktemp("impact"))
    common = {"recipe": "rating", "models": store.root, "quiet": True}
    tabserve.train(book.select("age", "exposure", "cost"), "cost", name="cost", **common)
    tabserve.train(book.select("age", "defaulted"), "defaulted", name="card", use="age", **common)
    book.write_csv(store.root / "book.csv")
    published(store, PREMIUM, "premium")
    return store


def figures(store, name, **options):
    with redirect_stdout(TextIOWrapper(BytesIO())) as printed:
        evaluate(name, store.root / "book.csv", as_json=True, models=store.root, **options)
    return json.loads(printed.buffer.getvalue())["versions"][0]


def quoted(store, book, text=PREMIUM):
    return published(store, text, "check").predict(book, prefix="our_").filter(pl.col("our_decision") == "quote")


def test_the_exhibit_of_a_price_is_that_of_the_scored_table(store, book):
    found, priced = figures(store, "premium", current="last"), quoted(store, book)
    bands = {line["change"]: line for line in found["current"]["price_changes"]}
    whole = bands.pop("All")
    assert (whole["rows"], sum(line["rows"] for line in bands.values())) == (len(priced), len(priced))
    assert (whole["today"], whole["new"]) == pytest.approx((priced["last"].sum(), priced["our_gross"].sum()))
    assert list(bands)[-1] == "+5% to +10%"  # with every price that was rounded up past its cap
    ratios = found["current"]["loss_ratios"]
    assert ratios[-1]["new_loss_ratio"] == pytest.approx(priced["cost"].sum() / priced["our_gross"].sum())
    assert ratios[0]["loss_ratio"] < ratios[-2]["loss_ratio"]
    lift = found["current"]["double_lift"]
    assert lift[0]["model"] < lift[0]["current"] and lift[0]["actual"] < lift[-1]["actual"]
    assert "age" in {segment["field"] for segment in found["current"]["segments"]}


def test_a_premium_for_a_year_is_put_on_the_outputs_basis(store, book):
    earned, annual = (figures(store, "premium", current=column)["current"] for column in ("last", "annual"))
    assert annual["price_changes"][-1]["today"] == pytest.approx(earned["price_changes"][-1]["today"], rel=1e-4)
    published(store, PREMIUM + 'yearly = "gross / exposure"', "yearly")
    yearly = figures(store, "yearly", current="last")["current"]
    assert yearly["price_changes"][-1]["today"] == pytest.approx(quoted(store, book)["annual"].sum(), rel=1e-3)
    assert yearly["loss_ratios"][-1] == pytest.approx(earned["loss_ratios"][-1])


def test_each_output_has_its_spread_and_each_limit_its_share(store, book):
    found = figures(store, "premium")
    scored = published(store, PREMIUM, "check").predict(book, prefix="our_")
    assert found["spreads"]["gross"]["median"] == pytest.approx(scored["our_gross"].median())
    technical, cap = pl.col("our_technical"), 1.1 * pl.col("last")
    binding = {
        "at least 5": (pl.col("age") < 30) & (0.02 * pl.col("our_cost") < 5),
        "at most 1.1 * last": technical > cap,
        "at least 200 * exposure": pl.min_horizontal(technical, cap) < 200 * pl.col("exposure"),
    }
    expected = scored.select(**binding).mean().row(0, named=True)
    assert {line["limit"]: line["share"] for line in found["limits"]} == pytest.approx(expected)
    assert all(expected.values())


@pytest.mark.parametrize("total", [350_000, 480_000])
def test_a_solved_constant_gives_the_total_once_it_is_published(store, book, total):
    value = figures(store, "premium", solve="loading", total=total)["solved"]["value"]
    priced = quoted(store, book, PREMIUM.replace("1.2", str(value)))
    assert priced["our_gross"].sum() == pytest.approx(total, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solve": "loading", "total": 1e7}, "totals that were found run from"),
        ({"solve": "unused", "total": 1e7}, "whatever 'unused' is"),
        ({"solve": "loadng", "total": 1}, "Did you mean 'loading'"),
        ({"solve": "loading"}, "Pass both"),
        ({"current": "last", "output": "gros"}, "Did you mean 'gross'"),
        ({"current": "lst"}, "lst"),
        ({"current": "last", "losses": "was"}, "'was' is no number"),
    ],
)
def test_a_question_without_an_answer_is_refused(store, options, message):
    with pytest.raises(tabserve.TabserveError, match=message):
        figures(store, "premium", **options)


def test_the_swap_set_of_a_policy_on_points(store, book):
    points = tabserve.load("card", models=store.root).predict(book)["points"]
    text = LENDING.replace("CUT", str(points.median()))
    scored = published(store, text, "lending").predict(book)
    assert scored["score"].equals(points)
    assert (scored["decision"] == "decline").equals(points < points.median())
    with pytest.raises(tabserve.TabserveError, match="declines as the risk falls"):
        published(store, text.replace("<", ">"), "lending")
    with pytest.raises(tabserve.TabserveError, match=r"'risk\.points' is only for a scorecard"):
        published(store, text.replace("card", "cost"), "lending")

    swapped_in = scored.filter(decision="approve", was="Declined")
    expected = {"rows": len(swapped_in), "bad_rates": {"defaulted is 1": pytest.approx(swapped_in["defaulted"].mean())}}
    assert figures(store, "lending", current="was")["current"]["swapped_in"] == expected
    by_score = figures(store, "lending", current="bureau")["current"]
    assert by_score["approved_today"]["rows"] == pytest.approx(by_score["approved"]["rows"], abs=15)
    assert by_score["both"]["rows"] > by_score["swapped_out"]["rows"]


def test_a_counted_row_is_that_many_rows(book, tmp_path):
    store = Store(tmp_path)
    counted = book.head(400).with_columns(loans=pl.int_range(pl.len()) % 4)
    learned = counted.select("age", "defaulted", "loans")
    tabserve.train(
        learned, "defaulted", name="card", count="loans", use="age", recipe="linear", models=tmp_path, quiet=True
    )
    text = LENDING.replace("risk.points < CUT", "risk >= 0.3").replace("risk.points", "min(risk, 0.4)")
    published(store, text.replace('"card"', '"card:1"'))

    def of(table):
        table.write_csv(tmp_path / "book.csv")
        return figures(store, "lending", current="was") | {"notes": []}

    assert of(counted) == of(counted[np.repeat(np.arange(400), counted["loans"])].drop("loans"))
    with pytest.raises(tabserve.TabserveError, match="line 2 has none: 'loans'"):
        of(counted.with_columns(pl.col("loans") - 1))


@pytest.mark.slow
def test_the_command_and_its_page(store, tmp_path):
    published(store, f"title = '{SCRIPT}'\n{PREMIUM}", "titled")
    options = ["--current", "last", "--solve", "loading", "--total", 450_000, "--report", tmp_path / "page.html"]
    shown = " ".join(
        run("evaluate", "titled", store.root / "book.csv", *options, "--models", store.root).stdout.split()
    )
    page = (tmp_path / "page.html").read_text()
    listed = run("evaluate", "titled", store.root / "book.csv", *options, "--json", "--models", store.root).stdout
    for words in ("With loading = ", "Policies and premium by price change", "Double lift", "at most 1.1 * last"):
        assert words in listed and words in page
    assert shown.startswith("With loading = ") and "Policies and premium by price change" in shown
    assert SCRIPT not in page
