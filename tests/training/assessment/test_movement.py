import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store
from tabserve_training import training
from tests.training.inference.loans import loans, opened


def retrained(frame, folder, target="defaulted", **overrides):
    """The new version's tables, as text."""
    store = Store(folder)
    new = training.train(store, opened(frame, folder, target, **overrides), "linear", seed=0)
    store.promote("loans", new.number, only_if_first=True)
    return [(table.about, [[cell.text for cell in row] for row in table.rows]) for table in new.movement]


def test_the_segment_whose_prices_rise_is_named(tmp_path):
    generator = np.random.default_rng(0)
    region = generator.choice(["north", "south", "city"], 900)
    size = generator.uniform(1, 3, 900).round(2)
    policies = pl.DataFrame({"region": region, "size": size, "cost": generator.gamma(50, 2 * size).round(2)})
    assert retrained(policies, tmp_path, "cost", family="gamma", free=["region"]) == []

    dearer = policies.with_columns(pl.col("cost") * np.where(region == "city", 1.3, 1))
    (about, (spread,)), (_, segments) = retrained(dearer, tmp_path, "cost")
    percent = lambda text: float(text.rstrip("%."))  # noqa: E731
    assert "On 900 of the table's rows" in about and percent(about.split()[-1]) == pytest.approx(10, abs=2)
    assert percent(spread[2]) == pytest.approx(0, abs=2) and percent(spread[-2]) == pytest.approx(30, abs=3)
    assert segments[0][:3] == ["region", "city", str((region == "city").sum())]


@pytest.mark.slow
def test_flipped_decisions_are_counted_even_by_a_field_that_only_the_live_version_reads(tmp_path):
    book = loans(800).select("income", "debt", "defaulted")
    retrained(book, tmp_path, threshold=0.3)
    (about, flips), (_, segments) = retrained(book, tmp_path, ignore=["debt"])
    old, new = (tabserve.load("loans", version, models=tmp_path).predict(book)["prediction"] for version in (1, 2))
    assert f"Decisions that change: {(old != new).sum()}," in about
    assert {(row[0], row[1]): int(row[2]) for row in flips}["1", "0"] == ((old == "1") & (new == "0")).sum()
    assert segments[0][0] == "debt"

    assert "Segments that move most" in tabserve.load("loans", 2, models=tmp_path).report.decode()


@pytest.mark.slow
def test_a_table_that_the_live_version_cannot_read_still_trains(tmp_path):
    book = loans(800).select("income", "debt", "defaulted")
    retrained(book, tmp_path)
    spec = tmp_path / "loans" / "model.toml"
    spec.write_text(spec.read_text().replace("[fields.debt]", '[fields.debt]\nrole = "ignored"'))
    ((about, rows),) = retrained(book.drop("debt"), tmp_path)
    assert "cannot be compared" in about and "debt" in about and rows == []
