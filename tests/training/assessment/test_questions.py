"""What a pricing or credit committee asks of `evaluate`, on made-up books with repeated customers."""

import json
import re
import shutil

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import tabserve
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve_training.assessment.reading import Question, assess
from tests.helpers import run
from tests.manual import blocks, run_shown

pytestmark = pytest.mark.slow


def book(seed, customers=500):
    """Today's premium and score know only `age`, and carry a loading."""
    generator = np.random.default_rng(seed)
    customer = np.repeat(np.arange(customers), 4)
    age, power, hidden = generator.normal(size=(3, customers))[:, customer]
    age = (age + generator.normal(size=len(customer)) / 5).round(3)
    years = generator.uniform(0.1, 1, len(customer)).round(3)
    risk = 0.5 * age + 0.7 * power + 0.4 * hidden
    columns = {
        "customer": [f"c{seed}-{number}" for number in customer],
        "age": age,
        "power": power.round(3),
        "years": years,
        "claims": generator.poisson(years * np.exp(risk)),
        "defaulted": (generator.logistic(2 * risk - 1.5) > 0).astype(int),
        "premium": (700 * np.exp(0.5 * age)).round(2),
        "score": (600 - 40 * age).round(-1),
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`motor` has a version 1 that is live, and a version 2 that also knows `power`."""
    folder = tmp_path_factory.mktemp("models")
    common = {"recipe": "linear", "group": "customer", "models": folder, "quiet": True}
    table = book(0).drop("premium", "score")
    motor = table.drop("defaulted")
    options = {"name": "motor", "family": "poisson", "exposure": "years", **common}
    tabserve.train(motor, "claims", ignore="power", **options)
    (folder / "motor" / "model.toml").unlink()
    tabserve.train(motor, "claims", **options)
    tabserve.train(table.drop("claims", "years"), "defaulted", name="credit", use="age", free="age", **common)
    return folder


@pytest.fixture
def ask(folder, tmp_path):
    def ask(name, table, versions=(1,), **question):
        table.write_csv(tmp_path / "new.csv", line_terminator="\r\n")
        models = [Store(folder).load(name, version) for version in versions]
        question = Question(**{"group": "customer", "live": 1} | question)
        return assess(models, Source.from_path(tmp_path / "new.csv"), ReadOptions(), question)

    return ask


def test_the_output_opens_with_the_verdict_and_uses_the_specs_group(folder, tmp_path):
    book(1).write_csv(tmp_path / "new.csv")
    command = ["evaluate", "motor", tmp_path / "new.csv", "--version", 1, "--version", 2, "--models", folder]
    said = run(*command, "--current", "premium").stdout.splitlines()
    assert "today's 'premium'" in said[0]
    assert re.fullmatch(r"Version 2 is better than version 1 \(live\) by \d+% in deviance .* beyond chance.", said[1])
    assert "- The limits count the rows of one 'customer' together: 500 groups." in said
    assert json.loads(run(*command, "--json", "--current", "premium").stdout)["verdicts"] == said[:3]
    assert "no column 'client'" in run(*command, "--group", "client", status=1).stderr


@pytest.mark.parametrize("group", ["customer", None])
@pytest.mark.parametrize(("name", "versions", "current"), [("motor", (1, 2), "premium"), ("credit", (1,), "score")])
def test_no_figure_depends_on_the_order_of_the_rows(ask, name, versions, current, group):
    table = book(1, customers=60).with_columns(pl.col("age", "power").round())  # many ties
    one, other = (ask(name, rows, versions, current=current, group=group) for rows in (table, table.sort(current)))
    assert one.as_json() == other.as_json()
    assert one.versions[-1].summary_tables == other.versions[-1].summary_tables


def test_a_customers_rows_widen_the_limits_and_a_missing_group_is_flagged(ask):
    table = book(1, customers=100)
    copies = pl.concat([table] * 4)

    def width(assessment):
        difference = assessment.against_first[2].differences["deviance"]
        return difference.upper - difference.lower

    assert width(ask("motor", copies, (1, 2))) == pytest.approx(width(ask("motor", table, (1, 2))))
    anonymous = ask("motor", copies.drop("customer"), (1, 2))
    assert width(anonymous) < 0.7 * width(ask("motor", table, (1, 2)))
    assert "limits may be too narrow" in " ".join(anonymous.warnings)


def test_a_premium_is_compared_at_an_equal_total_whatever_its_loading_and_period(ask, folder):
    table = book(1)
    yearly = ask("motor", table, (2,), current="premium")
    earned = ask("motor", table.with_columns(pl.col("premium") * pl.col("years") * 3), (2,), current="premium")
    assert "taken as a rate" in yearly.notes[-1] and "own amount" in earned.notes[-1]
    assert yearly.verdicts == earned.verdicts
    assert yearly.verdicts[0].startswith("At an equal total, version 2 is better than today's 'premium'")

    comparison = yearly.against_current[2]
    years, claims = table["years"].to_numpy(), table["claims"].to_numpy()
    charged = table["premium"].to_numpy() * years
    today = charged * claims.sum() / charged.sum()
    deviance = metrics.mean_poisson_deviance(claims / years, today / years, sample_weight=years)
    assert comparison.their_score == pytest.approx(deviance)

    predicted = tabserve.load("motor", 2, models=folder).predict(table)["prediction"].to_numpy()
    dearer = predicted / predicted.sum() > 1.3 * charged / charged.sum()
    *_, highest, overall = comparison.figures["price_changes"]
    assert (highest["change"], highest["rows"]) == ("above +30%", dearer.sum())
    assert highest["loss_ratio"] == pytest.approx(claims[dearer].sum() / charged[dearer].sum())
    assert overall["loss_ratio"] == pytest.approx(overall["new_loss_ratio"])
    last = comparison.figures["double_lift"][-1]
    assert abs(last["model"] - last["actual"]) < abs(last["current"] - last["actual"])


def test_a_premium_whose_period_is_in_doubt_stops_and_one_that_is_missing_is_left_out(ask):
    table = book(1).with_columns(pl.col("premium") * pl.col("years").sqrt())
    with pytest.raises(TabserveError, match="--current-is amount"):
        ask("motor", table, current="premium")
    table[0, "premium"], table[1, "premium"], table[2, "years"] = None, 0, 0
    assessment = ask("motor", table, current="premium", current_is="rate")
    assert assessment.left_out == 3
    assert "for want of exposure: 1. The first is on line 4" in assessment.notes[0]


def test_a_yearly_premium_is_prorated_by_the_days_and_not_discounted_twice(ask, folder):
    def policies(seed):
        table = book(seed).drop("defaulted", "score")
        discount = np.random.default_rng(seed).choice([0.5, 1], len(table))
        days = (365 * pl.col("years")).round()
        return table.with_columns(pl.col("premium") * discount, days=days, discount=discount).drop("years")

    options = {"exposure": "days", "offset": "discount", "family": "poisson", "group": "customer"}
    table = policies(0).drop("premium")
    tabserve.train(table, "claims", name="discounted", recipe="linear", models=folder, quiet=True, **options)
    table = policies(1)
    overall = ask("discounted", table, current="premium").against_current[1].figures["price_changes"][-1]
    earned = table["premium"] * table["days"] / 365
    assert overall["loss_ratio"] == pytest.approx(table["claims"].sum() / earned.sum())


def test_the_swap_set_is_at_an_equal_approval_rate_whichever_way_the_score_runs(ask, folder):
    table = book(1)
    assessment = ask("credit", table, current="score")
    found = assessment.as_json()["versions"][0]["current"]
    turned = ask("credit", table.with_columns(-pl.col("score")), current="score")
    assert turned.as_json()["versions"][0]["current"] == found
    percentages = table.with_columns((pl.col("score") / 10).cast(pl.String) + "%")
    assert ask("credit", percentages, current="score").as_json()["versions"][0]["current"] == found
    assert "safer" in assessment.notes[-1] and "riskier" in turned.notes[-1]

    bad, score = table["defaulted"].to_numpy(), table["score"].to_numpy()
    risk = tabserve.load("credit", models=folder).predict(table)["probability_1"].to_numpy()
    approved = round(found["approval_rate"] * len(table))
    theirs = score >= np.sort(score)[-approved]
    ours = risk <= np.sort(risk)[approved - 1]
    assert ours.sum() == theirs.sum() == approved
    for side, rows in {"swapped_in": ours & ~theirs, "swapped_out": theirs & ~ours}.items():
        assert found[side] == pytest.approx({"rows": rows.sum(), "bad_rate": bad[rows].mean()})
    gain = metrics.roc_auc_score(bad, risk) - metrics.roc_auc_score(bad, -score)
    assert found["differences"]["auc"]["value"] == pytest.approx(gain)


def test_training_rows_are_noticed_in_any_copy_and_no_winner_is_named(ask):
    copy = ask("motor", book(0).reverse(), (1, 2))
    assert copy.warnings[1] == "These rows are in the training table of version 2, so its scores here are too good."
    assert copy.verdicts[0].startswith("This table cannot say whether version 2 is better")
    assert "% of these rows are in the training table" in ask("motor", pl.concat([book(0), book(1)])).warnings[0]
    assert "training table" in ask("credit", book(0)[:800]).warnings[0]
    assert not ask("credit", book(1)).versions[0].seen


def test_a_shortfall_is_flagged(ask):
    worse = book(1).with_columns(pl.col("claims") * 3)
    said = " ".join(ask("motor", worse, (2,)).warnings)
    assert re.search(r"Version 2 is less accurate than it should be: its 90% intervals hold \d\d% of these rows", said)
    assert "it expects a mean claims" in said and "where training found" in said
    unsettled = ask("credit", book(1).with_columns(defaulted=0))
    assert re.search(r"probability of default is [\d.]+%, and the actual rate 0.0%", " ".join(unsettled.warnings))


def test_the_commands_of_the_docs(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "models")
    for name in ("renewals.csv", "applications.csv"):
        book(1).write_csv(tmp_path / name)
    (commands,) = blocks("after-going-live.md", "Against today's premium or score", "sh")
    for command in commands.splitlines():
        run_shown(command, tmp_path)
    prices, decisions = ((tmp_path / name).read_text("utf-8") for name in ("premium.html", "score.html"))
    assert 'alt="Double lift"' in prices and "Loss ratio by price change" in prices
    assert 'alt="Bad rate by approval rate"' in decisions and "Swapped out" in decisions
