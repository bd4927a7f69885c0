"""Rating tables out and back in, starting from the frozen models."""

import csv
import os
import shutil

import openpyxl
import polars as pl
import pytest

import tabserve
from tests.helpers import ROOT, from_csv, run, to_csv

FROZEN = ROOT / "tests" / "store" / "format_3"
OTHER_SCALE = '\n[recipes.low]\nextends = "rating"\n[recipes.low.learners.rating]\npoints = 300\ndoubling = 40\n'


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "copy")


@pytest.fixture(scope="module")
def two_scales(tmp_path_factory):
    """Version 1 is exported, and version 2 is live on another scale."""
    folder = shutil.copytree(FROZEN, tmp_path_factory.mktemp("scales") / "copy")
    for file in ("card.csv", "card.xlsx"):
        run("export", "card", "-o", file, cwd=folder)
    with (folder / "models" / "card" / "model.toml").open("a") as spec:
        spec.write(OTHER_SCALE)
    run("train", "card", "--recipe", "low", "--promote", cwd=folder)

    # As releases wrote them before the base line stated the scale.
    with (folder / "card.csv").open() as new, (folder / "older.csv").open("w", newline="") as old:
        csv.writer(old).writerows(line[:-1] for line in csv.reader(new))
    workbook = openpyxl.load_workbook(folder / "card.xlsx")
    workbook["Base"].delete_cols(3)
    workbook["Calculator"]["A2"] = (
        "Add the base and one cell of each table. '0' has even odds at 487.1 points, "
        "and its odds double with every 20 more."
    )
    workbook.save(folder / "older.xlsx")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("given", ["card.csv", "card.xlsx", "older.xlsx", "older.csv --version 1"])
def test_a_scorecard_is_read_on_its_own_scale(two_scales, tmp_path, given):
    folder = shutil.copytree(two_scales, tmp_path / "copy")
    shown = run("import", "card", *given.split(), cwd=folder).stdout
    assert "Cells that differ from version 1: 0." in shown
    rows = pl.read_csv(FROZEN / "table.csv", n_rows=7)
    old, new = (tabserve.load("card", version, models=folder / "models").predict(rows) for version in (1, 3))
    assert new["probability_1"].to_list() == pytest.approx(old["probability_1"].to_list())


def test_a_scale_in_doubt_stops_the_import(two_scales):
    assert "exported from with --version" in run("import", "card", "older.csv", cwd=two_scales, status=1).stderr
    refusal = run("import", "card", "card.csv", "--version", 2, cwd=two_scales, status=1).stderr
    assert "another points scale than version 2" in refusal and "Use --version 1." in refusal
    (two_scales / "foreign.csv").write_text((two_scales / "card.csv").read_text().replace("487.1", "500.0"))
    assert "No stored version is on it" in run("import", "card", "foreign.csv", cwd=two_scales, status=1).stderr


def test_a_file_without_a_scale_imports_where_there_is_only_one(two_scales, folder):
    assert "differ from version 1: 0." in run("import", "card", two_scales / "older.csv", cwd=folder).stdout


def test_an_edits_report_names_no_winner(folder):
    (folder / "dear.csv").write_text((FROZEN / "tariff.csv").read_text().replace("0.419261", "2"))
    run("import", "tariff", "dear.csv", cwd=folder)
    report = tabserve.load("tariff", 3, models=folder / "models").report.decode()
    assert "These scores are not held out" in report
    assert [words for words in ("is better than", "is ahead of", "less version") if words in report] == []


@pytest.mark.slow
def test_a_retrain_first_says_that_it_loses_edits(folder):
    run("promote", "tariff", 2, cwd=folder)
    terminal = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    done = run("train", "tariff", "--recipe", "rating", cwd=folder, env=terminal)
    warning = "Version 2 comes from the edited table 'edited.xlsx'"
    assert done.stderr.index(warning) < done.stderr.index("Training tariff")
    assert warning in done.stdout.split("To check:")[1].splitlines()[1]
    assert "The edits imported from 'edited.xlsx' are not kept." in done.stdout


@pytest.mark.filterwarnings("error:Version")
def test_python_says_so_too_of_a_later_threshold_that_is_not_live(folder):
    run("export", "card", "-o", "card.csv", cwd=folder)
    *lines, last = from_csv((folder / "card.csv").read_text())
    (folder / "card.csv").write_text(to_csv([*lines, last | {"points": int(last["points"]) + 5}]))
    run("import", "card", "card.csv", cwd=folder)
    run("threshold", "card", 0.6, "--version", 2, cwd=folder)
    with pytest.raises(UserWarning, match=r"Version 3 comes from the edited table 'card\.csv'"):
        tabserve.train(folder / "table.csv", name="card", recipe="rating", models=folder / "models", quiet=True)
    assert not (folder / "models" / "card" / "versions" / "4").exists()
