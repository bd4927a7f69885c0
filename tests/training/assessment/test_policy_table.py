import json

import numpy as np
import polars as pl
import pytest

import tabserve
from tests.helpers import run
from tests.manual import blocks, run_shown

ROWS = 1500


@pytest.mark.slow
def test_a_table_with_days_discounts_blanks_and_recoveries_is_judged_as_it_was_trained(tmp_path):
    generator = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "start": np.datetime64("2022-01-01") + generator.integers(700, size=ROWS),
            "zone": generator.choice(["town", "country"], ROWS),
            "campaign": generator.choice(["a", "b"], ROWS),
            "discount": generator.choice([0.8, 1.0], ROWS),
            "days_insured": generator.integers(60, 366, ROWS),
        }
    )
    rates = np.where(table["zone"] == "town", 1.0, 0.15)
    costs = generator.gamma(3 * generator.poisson(rates * table["days_insured"].to_numpy() / 365), 200).round(2)
    costs[:4] = -250
    file = tmp_path / "policies.csv"
    table.with_columns(cost=pl.Series(costs).replace(0, None)).write_csv(file)
    options = ["--blank", "zero", "--offset", "discount", "--control", "campaign", "--cap", 1500, "--recipe", "linear"]
    told = " ".join(run("train", file, "--target", "cost", *options, "--models", tmp_path).stdout.split())
    assert "were fitted only up to 1,500" in told
    assert "'days_insured' is the exposure, in days" in told

    found = json.loads(run("evaluate", "policies", file, "--json", "--models", tmp_path).stdout)
    (version,) = found["versions"]
    assert (found["rows"], found["left_out"]) == (ROWS, 0)
    assert version["metrics"]["deviance"] == pytest.approx(version["promised"]["deviance"], rel=0.15)
    assert version["has_training_rows"]
    quotes = tabserve.load("policies", models=tmp_path).predict(table.drop("campaign"))
    assert quotes["prediction"].sum() == pytest.approx(costs.sum(), rel=0.1)


@pytest.mark.slow
def test_the_real_policy_table_of_the_insurers_page(tmp_path):
    generator = np.random.default_rng(0)
    years, days = generator.integers(2022, 2025, 3 * ROWS), generator.integers(60, 366, 3 * ROWS)
    zones = generator.choice(["town", "country"], 3 * ROWS)
    claims = generator.poisson(np.where(zones == "town", 0.8, 0.2) * days / 365)
    costs = (generator.gamma(4 * claims, 250) * 1.3 ** (years - 2024.0)).round(2)
    costs[0] = -300
    columns = {"zone": zones, "year": years, "days_on_cover": days, "discount": generator.choice([0.95, 1], 3 * ROWS)}
    pl.DataFrame(columns).with_columns(cost=pl.Series(costs).replace(0, None)).write_csv(tmp_path / "book.csv")

    (command,) = blocks("insurers.md", "A real policy table", "sh")
    run_shown(f"{command} --recipe rating", tmp_path)
    quote = tabserve.load("book", models=tmp_path / "models").predict({"zone": "town", "discount": 1})
    assert quote["rate"] == pytest.approx(800, rel=0.12)
