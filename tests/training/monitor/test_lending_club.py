"""A real year, served month by month with a canary. The page's figures are worked out again from the tables."""

import re
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import tabserve
from tabserve.store.folder import Store
from tests.helpers import run, shared
from tests.training.monitor.years import backdated

pytestmark = pytest.mark.slow


def table_of(page, title):
    """Each row's figures without their limits, by the row's name."""
    section = re.search(f"<h3>{title}</h3>(.*?)</section>", page, re.DOTALL)[1]
    rows = re.findall(r"<tr><th>(.*?)</th>(.*?)</tr>", section, re.DOTALL)
    return {
        name: {label: text.strip() for label, text in re.findall(r'label="(.*?)"[^>]*>([^<]*)', cells)}
        for name, cells in rows
    }


def gini(cases):
    return 2 * roc_auc_score(cases["defaulted"], cases["risk"]) - 1


def test_the_pages_figures_equal_those_from_the_raw_tables(tmp_path):
    past, year = (
        pl.read_csv(shared(f"tables/lending-club-{years}.csv.gz"), infer_schema_length=None).with_row_index("loan_id")
        for years in ("2007-2010", "2011")
    )
    store = Store(tmp_path / "models")
    common = {"name": "loans", "id": "loan_id", "models": store.root, "quiet": True}
    models = {1: tabserve.train(past, "defaulted", recipe="rating", **common)}
    models[2] = tabserve.train(past, "defaulted", recipe="linear", **common)
    store.start_canary("loans", 2, 30, force=True)
    served = []
    with backdated(store.root, tmp_path / "log") as send:
        for (month,), loans in year.group_by("issue_d", maintain_order=True):
            for number, part in enumerate(loans.iter_slices(40)):
                day = np.datetime64(month).item() + timedelta(number % 3)
                version = send("loans", day, part.drop("defaulted"), key=f"{month} {number}")["version"]
                served.append(part.with_columns(version=version, day=day))
    cases = pl.concat(served)
    risks = {version: model.predict(year)["probability_1"] for version, model in models.items()}
    cases = cases.with_columns(risk=pl.when(version=1).then(risks[1]).otherwise(risks[2]))
    cases = cases.with_columns(approved=pl.col("risk") < models[1].manifest.target.threshold)
    year.select("loan_id", "defaulted").write_csv(tmp_path / "outcomes.csv")
    options = ["--outcomes", "outcomes.csv", "--as-of", "2012-09-30", "--report", "page.html"]
    run("monitor", "loans", "--log", "log", *options, cwd=tmp_path)
    page = (tmp_path / "page.html").read_text()

    decisions, outcomes, moves = (
        table_of(page, title) for title in ("Decisions by month", "Outcomes by month", "What moved the score")
    )
    trained = models[1].predict(past).drop_nulls("points")
    edges = models[1].manifest.prediction_distribution.edges
    before = np.bincount(np.searchsorted(edges, trained["probability_1"])) / len(trained)
    for (month,), own in cases.group_by("issue_d"):
        name, live = month[:7], own.filter(version=1)
        assert (decisions[name]["Cases"], decisions[name]["Approved"]) == (
            f"{len(own):,}",
            f"{own['approved'].mean():.1%}",
        )
        now = np.bincount(np.searchsorted(edges, live["risk"])) / len(live)
        assert float(decisions[name]["PSI"]) == pytest.approx((now - before) @ np.log(now / before), abs=0.002)
        points = models[1].predict(live.select(year.columns))["points"].mean()
        assert float(moves[name]["In all"]) == pytest.approx(points - trained["points"].mean(), abs=0.1)
        if name > "2011-09":
            assert name not in outcomes and table_of(page, "Cases too young to judge")[name]["Cases"] == f"{len(own):,}"
            continue
        logits = np.log(own["risk"] / (1 - own["risk"])).to_numpy()[:, None]
        slope = LogisticRegression(C=1e9, tol=1e-9).fit(logits, own["defaulted"]).coef_.item()
        shown = outcomes[name]
        assert (shown["Bad rate"], shown["Expected"]) == (f"{own['defaulted'].mean():.1%}", f"{own['risk'].mean():.1%}")
        assert shown["Actual over expected"] == f"{own['defaulted'].sum() / own['risk'].sum():.2f}"
        assert float(shown["Gini"]) == pytest.approx(gini(own), abs=0.0006)
        assert float(shown["Calibration slope"]) == pytest.approx(slope, abs=0.006)

    both = cases.group_by("day").agg(pl.col("version").n_unique()).filter(version=2)["day"]
    shared_days = cases.filter(pl.col("day").is_between(both.min(), both.max()))
    arms = table_of(page, "The two arms")
    for (version,), own in shared_days.group_by("version"):
        mature, column = own.filter(pl.col("issue_d") < "2011-10"), f"Version {version}"
        assert arms["Approved"][column] == f"{own['approved'].mean():.1%}"
        assert arms["Bad rate"][column] == f"{mature['defaulted'].mean():.1%}"
        assert float(arms["Gini"][column]) == pytest.approx(gini(mature), abs=0.0006)
    for model in models.values():
        assert model.predict(year)["warnings"].is_not_null().mean() < 0.2
