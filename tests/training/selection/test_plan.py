"""One table gives one plan, and a plan knows only its own rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tabserve
from benchmarks.simulated import checks, tables
from tabserve_training.selection.plan import select
from tests.helpers import run
from tests.training.inference.loans import loans
from tests.training.made_up import selected

TABLES = [tables.loans(3000, 0, strength=2), tables.sharp(2000, 1), tables.claims(6000, 2, strength=2, costs=True)]


def plan_of(table, frame=None, **options):
    return selected(replace(table, frame=table.frame if frame is None else frame).dataset(**options)).plan


@pytest.mark.parametrize("table", TABLES)
def test_the_order_of_the_rows_changes_nothing(table):
    assert plan_of(table, table.frame.sample(fraction=1, shuffle=True, seed=0)) == plan_of(table)


@pytest.mark.parametrize("table", TABLES)
def test_another_unit_changes_nothing(table):
    converted = table.frame.with_columns(pl.col(name) * 1.609 + 32 for name in list(table.directions)[:4])
    assert plan_of(table, converted) == plan_of(table)


def test_counted_rows_give_the_plan_of_the_rows_written_out():
    table = TABLES[0]
    coarse = table.frame.select(pl.col("usage").round(1), "enquiries", "purpose", "defaulted")
    counted = coarse.group_by(coarse.columns).len("cases").select("cases", *coarse.columns)
    assert len(counted) < len(coarse) / 3
    assert plan_of(table, counted, count="cases") == plan_of(table, coarse)


def test_other_rows_take_no_part():
    dataset = TABLES[0].dataset()
    flipped = np.where(np.arange(dataset.rows) < 2000, dataset.y, 1 - dataset.y)
    assert select(replace(dataset, y=flipped), np.arange(2000)).plan == select(dataset, np.arange(2000)).plan


def test_one_more_row_moves_a_rating_table_by_no_step():
    assert max(checks.moves(tables.claims(15_010, 0), range(14_997, 15_003), "rating")) < 0.02


def test_a_true_interaction_is_confirmed_and_none_is_found_where_there_is_none():
    assert checks.judge_plan(tables.loans(8000, 0, interactions=2))["true pair"] == 1
    assert not any(checks.judge_plan(tables.loans(8000, seed, interactions=0))["other pair"] for seed in range(5))


def test_a_sure_interaction_that_is_too_small_to_matter_is_left_out():
    generator = np.random.default_rng(0)
    first, second = generator.normal(size=(2, 200_000)).round(1)
    rates = 2 * np.exp(0.3 * first + 0.3 * second + 0.012 * np.sign(first * second))
    frame = pl.DataFrame({"first": first, "second": second, "claims": generator.poisson(rates)})
    assert not selected(tables.Simulated(frame, rates).dataset(family="poisson")).pairs


@pytest.mark.slow
def test_many_fields_of_noise_get_few_directions():
    assert sum(checks.judge_plan(tables.noise(500, seed, fields=40))["noise"] for seed in range(10)) <= 1


@pytest.mark.slow
def test_a_guess_is_stored_and_reported_and_made_again_without_entering_the_spec(tmp_path):
    first, later = tmp_path / "first.csv", tmp_path / "later.csv"
    loans().write_csv(first)
    loans().with_columns(debt=1 - pl.col("debt")).write_csv(later)
    options = ["--recipe", "rating", "--models", tmp_path]
    said = run("train", first, "--target", "defaulted", "--name", "m", "--decreasing", "income", *options).stdout
    assert "only rises with: 'debt'." in said
    assert "only falls with: 'income' (stated), 'tenure' (< 1 year to 10+ years)." in said
    spec = (tmp_path / "m" / "model.toml").read_text()
    assert spec.count("\nmonotone") == 1 and "\nflat" not in spec and "\nordered" not in spec

    model = tabserve.load("m", models=tmp_path)
    choices = {choice.subject: choice for choice in model.manifest.plan}
    assert (choices["income"].stated, choices["debt"].stated, choices["debt"].value) == (True, False, "increasing")
    assert choices["debt"].evidence in model.report.decode()

    said = run("train", "m", "--data", later, *options).stdout
    assert "the direction of 'debt' (increasing before, decreasing now)" in said
    assert (tmp_path / "m" / "model.toml").read_text() == spec


def test_a_model_with_a_suspected_leak_waits_for_promote(tmp_path):
    book = loans(1500).with_columns(recovered=pl.col("defaulted") * pl.col("income") / 9)
    book.write_csv(tmp_path / "m.csv")
    said = run("train", tmp_path / "m.csv", "--target", "defaulted", "--recipe", "rating", "--models", tmp_path).stdout
    tabserve.train(book, "defaulted", name="m", recipe="rating", models=tmp_path, quiet=True)
    assert "tabserve promote m 1" in said and not (tmp_path / "m" / "current").exists()
    run("promote", "m", 1, "--models", tmp_path)
    assert tabserve.load("m", models=tmp_path).version == 1
