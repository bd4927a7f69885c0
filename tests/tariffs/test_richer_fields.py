"""A scorecard with a formula, special codes, many levels and a text, through every export and back."""

import io

import numpy as np
import openpyxl
import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tariffs.edits.differences import differences
from tabserve.tariffs.export.sql import as_sql
from tabserve.tariffs.export.workbook import as_workbook
from tabserve.tariffs.lines import as_csv
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.tariffs.engines import in_calculator
from tests.tariffs.portfolio import answers, fitted_to
from tests.tariffs.test_edits import imported
from tests.training.features.test_richer_fields import ROW, applications

CHANGES = [{}, {"value": 0}, {"loan": 0, "value": 0}, {"score": -999}, {"score": -998}, {"score": -5000}]
CHANGES += [{"zip": "Z8"}, {"zip": "new"}, {"loan": 800}]
AWKWARD = pl.DataFrame([ROW | change for change in CHANGES])


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("richer")
    applications().write_csv(folder / "loans.csv")
    overrides = Overrides("bad", derive=["ltv=loan / value"], text=["job"])
    return fitted_to(open_file(Store(folder), "loans", folder / "loans.csv", ReadOptions(), overrides).dataset)


def risks(book, rows):
    return answers(book, rows, "probability_1")


def test_each_is_rated_in_its_own_words(book):
    labels = {page.name: [row.label for row in page.rows[0]] for page in book.pages}
    (score,) = (field for field in book.read_fields if field.name == "score")
    assert labels["score"][-2:] == [code.label for code in score.special]
    assert 2 <= len(labels["zip"]) <= 12 and labels["zip"][0] == "group 1" and len(labels["ltv"]) > 3
    assert len(book.lookups["zip"]) > 140 and "job" in book.summary()


def test_sql_joins_a_large_lookup(book):
    assert as_sql(book, "", "rows").count("LEFT JOIN") == 1


def test_sql_computes_them(book, engine):
    rows = pl.concat([AWKWARD, applications().head(200).select(AWKWARD.columns)], how="vertical_relaxed")
    assert engine.answers(book, rows, "probability_1") == pytest.approx(risks(book, rows), abs=1e-9)


@pytest.mark.slow
def test_the_calculator_computes_them(book, tmp_path):
    shown = in_calculator(as_workbook(book, "title"), AWKWARD.to_dicts(), tmp_path)
    expected = ["refused" if risk is None else risk for risk in risks(book, AWKWARD)]
    assert [each["probability_1"] for each in shown] == pytest.approx(expected, abs=1e-9)


@pytest.mark.slow
def test_the_calculator_finds_a_levels_group_below_a_title(book, tmp_path):
    rows = pl.DataFrame([ROW | {"zip": level} for level in list(book.lookups["zip"])[:40]])
    shown = in_calculator(as_workbook(book, "title"), rows.to_dicts(), tmp_path, titled=["zip groups", "zip", "Levels"])
    assert [each["probability_1"] for each in shown] == pytest.approx(risks(book, rows), abs=1e-9)


def test_an_unedited_lookup_comes_back_the_same(book):
    rows = applications().select(AWKWARD.columns)
    again = imported(book, as_csv(book))
    assert risks(again, rows) == risks(book, rows) and differences(book, again) == []


def test_a_level_moves_to_another_group_alone(book):
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))
    groups = {level.value: group for _, level, group in workbook["zip groups"].iter_rows(min_row=2)}
    groups["(other)"].value = "Group 1"
    workbook.save(out := io.BytesIO())
    edited = imported(book, out.getvalue())

    levels = list(book.lookups["zip"])
    rows = pl.DataFrame([ROW | {"zip": level} for level in levels])
    before, after = (dict(zip(levels, risks(each, rows), strict=True)) for each in (book, edited))
    assert [level for level in levels if before[level] != after[level]] == ["(other)"]
    assert after["(other)"] == np.min(list(before.values()))


def test_a_level_left_out_of_the_lookup_is_refused(book):
    lines = [line for line in as_csv(book).splitlines() if b",z7," not in line]
    with pytest.raises(TabserveError, match="no line of this table holds 'zip' z7"):
        imported(book, b"\n".join(lines))


def test_an_edge_that_a_formula_never_reaches_is_refused(book):
    with pytest.raises(TabserveError, match="no row would cross an edge at"):
        imported(book, "table,field,from,below,points\nbase,,,,500\nltv,ltv,,30,0\nltv,ltv,30,,-50\n")
