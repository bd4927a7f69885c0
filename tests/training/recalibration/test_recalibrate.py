from datetime import date

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tariffs.book import RateBook
from tabserve_training.assessment.calibration import link
from tabserve_training.assessment.reading import Question, assess
from tabserve_training.recalibration.version import recalibrate
from tests.helpers import run
from tests.training.monitor.years import loans, policies


def approvals(rows, seed, level=1.0, slope=1.0):
    """Here the positive class is the good one."""
    table = loans(rows, seed, level, slope)
    return table.with_columns(pl.col("status").replace({"good": "1", "bad": "0"}))


def prices(rows, seed, level=1.0, slope=1.0):
    generator = np.random.default_rng(seed)
    size = generator.normal(size=rows).round(2)
    return pl.DataFrame({"size": size, "price": 100 * level + slope * 20 * size + generator.normal(0, 10, rows)})


BOOKS = {
    "loans": (loans, "status", {"id": "Loan ID", "threshold": 0.3}),
    "approvals": (approvals, "status", {"id": "Loan ID", "adverse": "0", "threshold": 0.7}),
    "policies": (policies, "claims", {"id": "policy"}),
    "prices": (prices, "price", {"family": "gaussian"}),
}


def recalibrated(folder, base, table, **question):
    table.write_csv(folder / "new.csv")
    new = recalibrate(base, Source.from_path(folder / "new.csv"), ReadOptions(), Question(**question))
    return tabserve.load("m", Store(folder).add_version("m", new.files), models=folder), " ".join(new.notes)


def scores(model, table):
    rows = model.check.columns({field.name: table[field.column].to_list() for field in model.inputs}, len(table))
    rows.exposure = None if rows.exposure is None else np.ones(len(table))
    return model.family.monitored(model.score(rows).columns)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["rating", pytest.param("linear", marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", BOOKS)
def test_the_level_fits_the_slope_moves_only_on_evidence_and_the_ranking_stays(tmp_path, kind, recipe):
    make, target, options = BOOKS[kind]
    training = make(8000, 0)
    base = tabserve.train(training, target, name="m", recipe=recipe, models=tmp_path, quiet=True, **options)
    for rows, slope in ((1500, 1), (6000, 0.6)):
        table = make(rows, 1, level=1.3, slope=slope)
        new, said = recalibrated(tmp_path, base, table)
        (after,) = assess([new], Source.from_path(tmp_path / "new.csv"), ReadOptions(), Question()).versions
        expected = after.backtest.expected if kind in ("policies", "prices") else after.backtest.expected[:, 1]
        assert expected.sum() == pytest.approx(after.backtest.outcomes.y.sum(), rel=0.02 if new.scorecard else 1e-3)

        was, now = scores(base, training), scores(new, training)
        assert np.diff(now[np.argsort(was)]).min() >= 0
        moved = np.polyfit(link(base.family, was), link(base.family, now), 1)[0]
        assert moved == pytest.approx(slope, abs=1e-4 if slope == 1 else 0.12), said
        bins = new.manifest.prediction_distribution
        assert np.bincount(np.searchsorted(bins.edges, now)) == pytest.approx(bins.counts[:-1], abs=2)
        alone, together = (scores(new, training.head(count))[0] for count in (1, 2))
        assert alone == pytest.approx(together, rel=1e-7)
        if recipe == "rating":
            assert new.manifest.pipeline.calibration == base.manifest.pipeline.calibration
            before, book = (RateBook.of(each.manifest, each.bundle.tensors).tariff for each in (base, new))
            assert book.base != before.base and (book.tables == before.tables) == (slope == 1)


def dated_loans(rows, seed, year):
    days = np.random.default_rng(seed).integers(730, size=rows)
    return loans(rows, seed).with_columns(issued=pl.Series(np.datetime64(f"{year}-01-01") + days))


def test_young_rows_fault_no_version_and_lower_no_level(tmp_path):
    base = tabserve.train(
        dated_loans(8000, 0, 2018), "status", name="m", id="Loan ID", recipe="rating", models=tmp_path, quiet=True
    )
    table = dated_loans(8000, 1, 2020)
    delays = pl.duration(days=pl.Series(np.random.default_rng(0).integers(365, size=len(table))))
    is_known = pl.col("issued") + delays <= date(2021, 12, 31)
    table = table.with_columns(status=pl.when(is_known).then("status").otherwise(pl.lit("good")))
    with pytest.raises(tabserve.TabserveError, match="--window MONTHS"):
        recalibrated(tmp_path, base, table)

    source = Source.from_path(tmp_path / "new.csv")
    (warning,) = assess([base], source, ReadOptions(), Question()).warnings
    assert "--window MONTHS" in warning
    assert "less accurate than it should be" in assess([base], source, ReadOptions(), Question(window=0)).warnings[0]
    mature = assess([base], source, ReadOptions(), Question(window=12))
    assert (mature.warnings, mature.rows) == ([], len(table.filter(pl.col("issued") <= date(2020, 12, 30))))

    new, _ = recalibrated(tmp_path, base, table, window=12)
    assert abs(new.predict(new.example)["points"] - base.predict(base.example)["points"]) <= 4


def test_whole_points_move_to_the_nearest_level(tmp_path):
    base = tabserve.train(
        loans(8000, 0), "status", name="m", id="Loan ID", recipe="rating", models=tmp_path, quiet=True
    )
    table = loans(4000, 1)
    risks = base.predict(table)["probability_bad"].to_numpy()
    is_bad = (table["status"] == "bad").to_numpy()
    a_point = np.log(2) / 20 * risks @ (1 - risks)  # in bad cases
    for points, moved in ((0.35, 0), (0.65, 1)):
        missing = round(risks.sum() + points * a_point - is_bad.sum())
        changed = np.flatnonzero(is_bad == (missing < 0))[: abs(missing)]
        status = table["status"].clone().scatter(changed, "bad" if missing > 0 else "good")
        new, _ = recalibrated(tmp_path, base, table.with_columns(status))
        assert base.predict(base.example)["points"] - new.predict(base.example)["points"] == moved


def test_a_list_of_claims_alone_sets_no_level(tmp_path):
    base = tabserve.train(
        policies(4000, 0), "claims", name="m", id="policy", recipe="rating", models=tmp_path, quiet=True
    )
    with pytest.raises(tabserve.TabserveError, match="Give every case that was taken up"):
        recalibrated(tmp_path, base, policies(2000, 1).filter(pl.col("claims") > 0))


def test_a_fixed_cell_stays_though_the_slope_is_off(tmp_path):
    policies(6000, 0).write_csv(tmp_path / "past.csv")
    tabserve.train(tmp_path / "past.csv", "claims", name="m", id="policy", recipe="rating", models=tmp_path, quiet=True)
    with (tmp_path / "m/model.toml").open("a") as spec:
        spec.write('\n[[rating.fixed]]\nfield = "power"\nfrom = 1.5\nfactor = 2.5\n')
    run("train", "m", "--models", tmp_path, cwd=tmp_path)
    base = tabserve.load("m", 2, models=tmp_path)
    new, said = recalibrated(tmp_path, base, policies(6000, 1, level=1.3, slope=0.5))
    before, after = (RateBook.of(each.manifest, each.bundle.tensors).tariff for each in (base, new))
    assert "the cells that the spec fixes" in said and after.tables == before.tables and after.base > before.base


@pytest.mark.slow
def test_an_imported_table_keeps_its_cells_though_the_slope_is_off(tmp_path):
    policies(6000, 0).write_csv(tmp_path / "past.csv")
    tabserve.train(tmp_path / "past.csv", "claims", name="m", id="policy", recipe="rating", models=tmp_path, quiet=True)
    run("export", "m", "-o", "tariff.csv", "--models", tmp_path, cwd=tmp_path)
    cells = pl.read_csv(tmp_path / "tariff.csv", infer_schema=False)
    cells[len(cells) - 1, "factor"] = "1.75"
    cells.write_csv(tmp_path / "tariff.csv")
    run("import", "m", "tariff.csv", "--models", tmp_path, cwd=tmp_path)
    base = tabserve.load("m", 2, models=tmp_path)
    new, said = recalibrated(tmp_path, base, policies(6000, 1, level=1.3, slope=0.5))
    before, after = (RateBook.of(each.manifest, each.bundle.tensors).tariff for each in (base, new))
    assert "imported from 'tariff.csv'" in said and after.tables == before.tables and after.base > before.base
