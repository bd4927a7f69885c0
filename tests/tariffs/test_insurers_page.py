"""The page's own commands, from made-up policies whose truth is known to an edited tariff that is live."""

import json
import shlex
import subprocess

import numpy as np
import openpyxl
import polars as pl
import pytest

import tabserve
from benchmarks.simulated.books import simulated_book, true_premiums
from tests.helpers import program, run, serving
from tests.manual import blocks, run_shown
from tests.tariffs.engines import in_sqlite

pytestmark = pytest.mark.slow


def commands(heading):
    return [line for block in blocks("insurers.md", heading, "sh") for line in block.replace("\\\n", "").splitlines()]


def ask(command, folder):
    with serving(cwd=folder) as server:
        words = [word.replace("localhost:8000", server.url) for word in shlex.split(command)[1:]]
        return json.loads(subprocess.check_output([program("curl"), "-sS", "--noproxy", "*", *words]))


def made_up_policies(count=3000, seed=0):
    generator = np.random.default_rng(seed)
    age, region = generator.integers(18, 80, count), generator.choice(["north", "south", "city"], count)
    exposure = generator.uniform(0.05, 1, count).round(2)
    claims = generator.poisson(0.2 * np.exp(0.8 * (age < 30) + 0.6 * (region == "city")) * exposure)
    columns = {"age": age, "region": region, "power": generator.integers(4, 12, count), "exposure": exposure}
    return pl.DataFrame(columns | {"claims": claims, "cost": generator.gamma(2 * claims, 500).round(2)})


def test_from_two_tables_to_a_gross_premium_that_is_live(tmp_path):
    heading = "From two tables to a gross premium"
    book = simulated_book(20_000, seed=0)
    book.policies.write_csv(tmp_path / "periods.csv")
    book.claims.write_csv(tmp_path / "claims.csv")
    first, second, publish, request = commands(heading)
    assert "--unmatched load" in run(*shlex.split(first)[1:], cwd=tmp_path, status=1).stderr
    assert "Version 1 is live" in run_shown(second, tmp_path)
    with (tmp_path / "models" / "motor" / "policy.toml").open("a") as policy:
        policy.write(blocks("insurers.md", heading, "toml")[0])
    run_shown(publish, tmp_path)

    outputs = ask(request, tmp_path)["outputs"]
    (truth,) = true_premiums(pl.DataFrame([json.loads(shlex.split(request)[-1])]))
    assert outputs["risk_premium"] == pytest.approx(truth, rel=0.2)
    assert outputs["gross_premium"] == pytest.approx((outputs["risk_premium"] + 40) / 0.75, abs=0.006)


def test_from_policies_to_an_edited_tariff_that_is_live(tmp_path):
    policies = made_up_policies()
    policies.write_csv(tmp_path / "policies.csv")

    def load(version=None):
        return tabserve.load("premium", version, models=tmp_path / "models")

    train, request = commands("From one table to a quote")[:2]
    assert "tweedie, in proportion to 'exposure'" in run_shown(train, tmp_path)
    quote = ask(request, tmp_path)
    assert quote["rate"] == pytest.approx(200 * np.exp(1.4), rel=0.4)
    assert (quote["prediction"], quote["warnings"]) == (quote["rate"] / 2, [])
    assert "--recipe rating" in run("export", "premium", "-o", "blend.csv", cwd=tmp_path, status=1).stderr

    compared, trained, _ = (run_shown(command, tmp_path) for command in commands("From a model to a tariff"))
    assert "rating" in compared and "The rating table has" in trained
    by_power = load(2).predict(pl.concat([policies.head(1)] * 8).with_columns(power=pl.int_range(4, 12)))["rate"]
    assert by_power.max() < 1.15 * by_power.min()  # it has no effect
    assert load(2).predict(policies)["prediction"].sum() == pytest.approx(policies["cost"].sum(), rel=0.001)
    for part in ("The rating table", "One row, by hand", "Limits", "A/E"):
        assert part in load(2).report.decode()

    importing, promote, export = commands("Editing the tariff, and making it live")
    workbook = openpyxl.load_workbook(tmp_path / "tariff.xlsx")
    (city,) = (factor for *_, levels, factor in workbook["region"].iter_rows(max_col=5) if levels.value == "city")
    fitted, city.value = city.value, "dear"
    workbook.save(tmp_path / "tariff.xlsx")
    refusal = run(*shlex.split(importing)[1:], cwd=tmp_path, status=1).stderr
    assert f"Sheet 'region', cell {city.coordinate}" in refusal
    assert not (tmp_path / "models" / "premium" / "versions" / "3").exists()

    city.value = fitted * 1.1
    workbook.save(tmp_path / "tariff.xlsx")
    output = run_shown(importing, tmp_path)
    before, after = (load(version).predict(policies)["prediction"] for version in (2, 3))
    assert (after / before).to_list() == pytest.approx(np.where(policies["region"] == "city", 1.1, 1))
    for part in ("version 2: 1.", f"({after.sum() / before.sum() - 1:+.2%})", "to +10.0%", "not held out", "not live"):
        assert part in output
    assert load().version == 1 and "Changed cells" in load(3).report.decode()

    run_shown(promote, tmp_path)
    run_shown(export, tmp_path)
    assert ask(request, tmp_path)["version"] == 3
    query = (tmp_path / "tariff.sql").read_text().replace('"policies"', "rows")
    assert in_sqlite(query, policies, "prediction") == pytest.approx(after.to_list())

    made_up_policies(seed=1).write_csv(tmp_path / "next-year.csv")
    for command in commands("Keeping an edit through every retrain"):
        run_shown(command, tmp_path)
    assert load(4).predict(policies)["prediction"].sum() == pytest.approx(policies["cost"].sum(), rel=0.001)
    for model in (load(4), load(5)):
        reasons = model.predict(model.example | {"region": "city"}, explain=True)["reasons"]
        assert [reason["factor"] for reason in reasons if reason["field"] == "region"] == pytest.approx([fitted * 1.1])
        assert "Agreed with underwriting" in model.report.decode()
