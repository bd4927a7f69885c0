import re
import tomllib

import polars as pl
import pytest

from tabserve.tariffs.lines import as_csv
from tabserve_training.importing.refit import refit_of
from tests.helpers import from_csv, lines_seen, run, to_csv
from tests.tariffs.test_edits import imported as read_edit
from tests.training.project.stated.books import Model, cells, table


@pytest.fixture
def model(tmp_path):
    model = Model(tmp_path, table(rows=4000))
    model.state(age="bands = [21, 25, 35]  # as filed", sporty="free = true").train()
    return model


def edited(model, version, change):
    """`change` takes a line of the export, and gives the lines to put in its place."""
    lines = from_csv(as_csv(model.book(version)).decode())
    file = model.file.with_name("edited.csv")
    file.write_text(to_csv([new for line in lines for new in change(line)]))
    return file


def imported(model, file, *options, status=0):
    return run("import", "m", file, *options, "--models", model.store.root, status=status)


def capped(line):
    return [line | {"factor": 1.6} if line["table"] == "age" and line["below"] in ("21", "25") else line]


@pytest.mark.slow
def test_edits_become_statements_that_a_retrain_keeps(model):
    def change(line):
        if line["table"] == "sporty" or line["levels"] == "south":
            return []
        return capped(line | {"levels": "north | south"} if line["levels"] == "north" else line)

    said = imported(model, edited(model, 1, change), "--refit", "--note", "Filed <cap>").stdout
    assert re.search(r"stated choices cost\s+[\d.]+%", said) and lines_seen(said) <= 25
    text = model.spec.read_text()
    assert "# as filed" in text
    spec = tomllib.loads(text)
    assert spec["fields"]["region"]["groups"] == [["north", "south"]]
    assert {"field": "age", "below": 21, "factor": 1.6, "note": "Filed <cap>"} in spec["rating"]["fixed"]

    later = table(rows=4000, seed=1)
    book = model.train(later)
    assert [*cells(book, "age").values()][:2] == [1.6, 1.6]
    assert "north | south" in cells(book, "region")
    assert "sporty" not in [each.name for each in book.used_inputs]
    stored = model.store.load("m", 3)
    assert stored.manifest.evaluation.held_out
    assert "Filed &lt;cap&gt;" in stored.report.decode()

    # A second edit of a cell takes the place of the first. That the live version's cells differ is no edit.
    file = edited(model, 3, lambda line: [line | {"factor": 1.7} if line["below"] == "21" else line])
    assert model.store.current("m") == 1
    assert "an edit of version 3" in imported(model, file, "--refit").stdout
    assert len(tomllib.loads(model.spec.read_text())["rating"]["fixed"]) == len(spec["rating"]["fixed"])
    assert [*cells(model.book(4), "age").values()][:2] == [1.7, 1.6]
    assert model.spec.read_text().count("below = 21") == 1


@pytest.mark.slow
def test_a_retrain_warns_of_exact_edits_until_they_are_stated(model, recwarn):
    file = edited(model, 1, capped)
    imported(model, file, "--promote")
    with pytest.warns(UserWarning, match="will not have those edits"):
        model.train()
    imported(model, file, "--refit")
    assert cells(model.train(), "age")["below 21"] == 1.6
    assert not [warning for warning in recwarn if "edits" in str(warning.message)]


@pytest.mark.slow
def test_an_edit_of_the_base_cell_keeps_its_distance_from_the_others(model):
    before = cells(model.book(1), "age")
    file = edited(model, 1, lambda line: [line | {"factor": 0.5} if line["from"] == "35" else line])
    imported(model, file, "--refit")
    after = cells(model.book(2), "age")
    assert after["35 and over"] == 0.5
    assert after["25 to below 35"] == before["25 to below 35"]


def test_an_edit_against_a_stated_direction_changes_nothing(model):
    spec = model.state(age='monotone = "decreasing"').spec.read_text()
    file = edited(model, 1, lambda line: [line | {"factor": 0.5} if line["below"] == "21" else line])
    assert "cannot be decreasing" in imported(model, file, "--refit", status=1).stderr
    assert model.spec.read_text() == spec
    assert model.store.versions("m") == [1]


def test_an_edited_two_way_table_is_said_to_flatter_the_scores(model):
    book = model.state('[rating]\npairs = [["age", "sporty"]]').train()
    assert not refit_of(model.store, model.store.load("m", 2), book, None, None).project.cautions
    last = from_csv(as_csv(book).decode())[-1]
    file = edited(model, 2, lambda line: [line | {"factor": 1.5} if line == last else line])
    refit = refit_of(model.store, model.store.load("m", 2), read_edit(book, file.read_bytes()), None, None)
    (caution,) = refit.project.cautions
    assert "age by sporty" in caution and "flatter the held-out scores" in caution


def test_so_is_an_edited_group_that_training_chose(tmp_path):
    frame = table(rows=4000).select("years", "y", dealer=pl.int_range(pl.len()) % 40)
    frame = frame.with_columns(y=pl.col("y") + (pl.col("dealer") % 2), dealer=pl.format("D{}", "dealer"))
    model = Model(tmp_path, frame)
    book = model.train(recipe="rating")
    first = from_csv(as_csv(book).decode())[1]
    file = edited(model, 1, lambda line: [line | {"factor": 1.5} if line == first else line])
    project = refit_of(model.store, model.store.load("m", 1), read_edit(book, file.read_bytes()), None, None).project
    (caution,) = project.cautions
    assert "groups of dealer that version 1 learned" in caution
    assert max(len(choice.subject) for choice in project.statements.plan) < 80
