import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import tabserve
from tests.helpers import ROOT, SCRIPT, run, shared
from tests.quick import learn_only_linear

MODELS = ROOT / "tests/store/format_1/models"
TABLE = ROOT / "tests/store/format_1/table.csv"
BOTH = ["--version", 1, "--version", 2]


def figures(name, table, *options, models=MODELS):
    return json.loads(run("evaluate", name, table, "--json", "--models", models, *options).stdout)


def as_text():
    return pl.read_csv(TABLE, infer_schema=False)


def test_two_versions_are_scored_on_the_same_rows_as_scikit_learn_scores_them(tmp_path):
    model = tabserve.load("cost", 1, models=MODELS)
    target = model.manifest.target.column
    number = next(field for field in model.inputs if field.type == "number").column
    protected = next(field for field in model.fields if field.role == "protected").column
    table = as_text()
    table[0, target], table[1, target], table[2, number] = None, "pending", "lots"
    table[3, target], table[4, protected] = "-1000", SCRIPT
    table.write_csv(tmp_path / "new.csv")

    found = figures("cost", tmp_path / "new.csv", *BOTH)
    assert (found["rows"], found["left_out"]) == (len(table) - 3, 3)
    assert "usable outcome: 2. The first is on line 2" in found["notes"][0]
    assert "version 1 refuses them: 1. The first is on line 4" in found["notes"][1]
    assert found["notes"][2:] == ["The limits count the rows of one 'Ref' together: 119 groups."]
    actual = table[target][3:].cast(float)
    for entry in found["versions"]:
        model = tabserve.load("cost", entry["version"], models=MODELS)
        scored = model.predict(table[3:].drop(protected))
        assert entry["metrics"]["mae"] == pytest.approx(metrics.mean_absolute_error(actual, scored["prediction"]))
        assert entry["metrics"]["r2"] == pytest.approx(metrics.r2_score(actual, scored["prediction"]))
        assert entry["coverage"] == pytest.approx(actual.is_between(scored["lower"], scored["upper"]).mean())
        assert entry["promised"]["mae"] == model.manifest.evaluation.scores["mae"].mean
    first, second = found["versions"]
    difference = second["differences"]["mae"]
    assert difference["value"] == pytest.approx(second["metrics"]["mae"] - first["metrics"]["mae"])
    assert difference["lower"] < difference["value"] < difference["upper"]


@pytest.mark.parametrize("name", ["cost", "late", "band"])
def test_it_needs_no_training_library_and_says_when_the_file_is_the_training_table(name):
    absent = [
        "tensorflow",
        "keras",
        "sklearn",
        "scipy",
        "matplotlib",
        "pandas",
        "jinja2",
        "catboost",
        "tomlkit",
        "pooch",
        "pyarrow",
    ]
    program = f"import sys; sys.modules |= dict.fromkeys({absent}); from tabserve.cli import main; main()"
    said = subprocess.check_output(
        [sys.executable, "-c", program, "evaluate", name, TABLE, "--models", MODELS], text=True
    )
    assert "This file is the training table of version" in said
    assert "in training" in said


def test_a_copy_of_an_old_versions_training_table_is_noticed(tmp_path):
    as_text().reverse().write_csv(tmp_path / "copy.csv", line_terminator="\r\n")
    assert "seems to be a copy of the training table" in figures("cost", tmp_path / "copy.csv")["notes"][-1]


def test_a_table_without_outcomes_is_refused_with_the_cause(tmp_path):
    target = tabserve.load("late", models=MODELS).manifest.target.column
    as_text().drop(target).write_csv(tmp_path / "absent.csv")
    as_text().with_columns(pl.lit("maybe").alias(target)).write_csv(tmp_path / "odd.csv")
    for file, cause in (("absent.csv", f"no column '{target}'"), ("odd.csv", "not 'maybe'")):
        assert cause in run("evaluate", "late", tmp_path / file, "--models", MODELS, status=1).stderr


@pytest.mark.slow
def test_exposure_and_weights_count_and_the_page_keeps_words_as_text(tmp_path, monkeypatch):
    learn_only_linear(monkeypatch)
    generator = np.random.default_rng(0)
    years, risk, weight = generator.uniform(0.1, 1, (3, 600))
    kind = generator.choice([SCRIPT, "van"], 600)
    claims = generator.poisson(8 * years * risk)
    table = pl.DataFrame({"years": years, "risk": risk, "w": weight, "kind": kind, "claims": claims})
    options = {"family": "poisson", "exposure": "years", "weight": "w", "models": tmp_path}
    model = tabserve.train(table[:400], "claims", name="motor", **options)
    table[400:].write_parquet(tmp_path / "new.parquet")

    found = figures("motor", tmp_path / "new.parquet", "--report", tmp_path / "page.html", models=tmp_path)
    rates = model.predict(table[400:])["rate"]
    counted = (years * weight)[400:]
    deviance = metrics.mean_poisson_deviance((claims / years)[400:], rates, sample_weight=counted)
    assert found["versions"][0]["metrics"][model.family.deciding_metric] == pytest.approx(deviance, rel=1e-5)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page
    table.drop("years").write_csv(tmp_path / "bare.csv")
    assert "no column 'years'" in run("evaluate", "motor", tmp_path / "bare.csv", "--models", tmp_path, status=1).stderr


@pytest.mark.slow
def test_lending_club_to_2009_and_to_2010_are_compared_on_2011(tmp_path, monkeypatch):
    learn_only_linear(monkeypatch)
    known = pl.read_csv(shared("tables/lending-club-2007-2010.csv.gz"), infer_schema=False)
    later = shared("tables/lending-club-2011.csv.gz")
    for table in (known, known.filter(pl.col("issue_d") < "2010")):  # the spec must list the categories of both
        tabserve.train(table, "defaulted", name="loans", models=tmp_path)
    found = figures("loans", later, *BOTH, models=tmp_path)

    table = pl.read_csv(later, infer_schema=False)
    scored = [tabserve.load("loans", version, models=tmp_path).predict(table) for version in (1, 2)]
    kept = scored[0]["error"].is_null() & scored[1]["error"].is_null()
    actual = table.filter(kept)["defaulted"].cast(int)
    assert found["rows"] == len(actual) > 0.95 * len(table)
    for entry, answers in zip(found["versions"], scored, strict=True):
        answers = answers.filter(kept)
        assert entry["metrics"]["auc"] == pytest.approx(metrics.roc_auc_score(actual, answers["probability_1"]))
        assert entry["metrics"]["log_loss"] == pytest.approx(metrics.log_loss(actual, answers["probability_1"]))
        accuracy = metrics.accuracy_score(actual, answers["prediction"].cast(int))
        assert entry["metrics"]["accuracy"] == pytest.approx(accuracy)
