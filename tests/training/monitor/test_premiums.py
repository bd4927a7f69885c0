"""A frequency times a severity, which see different rows in training and the same ones in service."""

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import tabserve
from tabserve.api import Settings, create_app
from tabserve.store.folder import Store
from tabserve_training.monitor.page import render_page
from tabserve_training.monitor.question import Question
from tabserve_training.monitor.review import review
from tests.policy.frozen import published
from tests.training.monitor.years import backdated, policies


def book(rows, seed, level=1.0):
    """The policies, and a row a claim."""
    table = policies(rows, seed, level, slope=1.6)
    claims = table[np.repeat(np.arange(rows), table["claims"])].select("policy", "power")
    generator = np.random.default_rng(seed)
    amounts = generator.gamma(4, 250 * np.exp(0.2 * claims["power"].to_numpy())).round()
    return table, claims.with_columns(amount=amounts, cover=generator.choice(["fire", "glass"], len(claims)))


def reviewed(folder, name, level):
    months = [book(2500, seed, level) for seed in (1, 2)]
    with backdated(folder / "models", folder / f"log-{level}") as send:
        for month, (table, _) in enumerate(months, 1):
            send(name, f"2020-0{month}-10", table.select("policy", "power"))
    table, claims = (pl.concat(parts) for parts in zip(*months, strict=True))
    costs = claims.group_by("policy").agg(pl.col("amount").sum())
    table.join(costs, on="policy", how="left").fill_null(0).write_csv(folder / "outcomes.csv")
    question = Question(folder / f"log-{level}", folder / "outcomes.csv", window=0)
    return review(Store(folder / "models"), name, question)


def test_a_severity_that_learned_from_claims_sees_no_drift_in_all_quotes(tmp_path):
    table, claims = book(8000, 0)
    common = {"id": "policy", "recipe": "rating", "models": tmp_path / "models", "quiet": True}
    tabserve.train(table, "claims", name="frequency", **common)
    tabserve.train(claims.drop("cover"), "amount", name="severity", family="gamma", **common)
    text = '[models]\nsize = "severity"\ncount = "frequency"\n[outputs]\npremium = "count * size"\n'
    published(Store(tmp_path / "models"), text, "quote")
    assert reviewed(tmp_path, "quote", 1).findings == []

    client = TestClient(create_app(Settings(models=tmp_path / "models", access_log=False)))
    for name, status in (("quote", "stable"), ("severity", "drift")):
        client.post(f"/predict/{name}/batch", json=table.select("power").head(1000).to_dicts())
        assert client.get(f"/models/{name}/drift").json()["status"] == status


@pytest.mark.slow
def test_a_premium_by_peril_is_judged_as_a_whole(tmp_path):
    table, claims = book(10_000, 0)
    table.drop("claims").write_csv(tmp_path / "policies.csv")
    claims.drop("power").write_csv(tmp_path / "claims.csv")
    options = {"claims": tmp_path / "claims.csv", "on": "policy", "peril": "cover", "id": "policy", "recipe": "rating"}
    tabserve.train(tmp_path / "policies.csv", "amount", name="motor", models=tmp_path / "models", quiet=True, **options)
    sound = reviewed(tmp_path, "motor", 1)
    assert (sound.findings, [each.score.name for each in sound.scores if each.results]) == ([], ["risk_premium"])
    assert sound.scores[0].results.overall.ratio.value == pytest.approx(1, abs=0.1)
    assert "Outcomes of risk_premium" in render_page(sound)
    (alarm,) = reviewed(tmp_path, "motor", 1.5).alarms
    assert "The level of risk_premium is off" in alarm.message
