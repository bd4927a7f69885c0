"""The columns beside a sheet's cells that say what happened in each."""

import io

import openpyxl
import polars as pl
import pytest

from tabserve.tariffs.edits.differences import differences
from tabserve.tariffs.export.workbook import as_workbook
from tests.tariffs.test_edits import imported
from tests.training.project.stated.books import Model, table

Y = pl.col("y")
FIGURES = {
    "poisson": {"exposure": pl.col("years").sum(), "claims": Y.sum()},
    "gamma": {"exposure": pl.len(), "claims": (Y > 0).sum(), "cost": Y.sum()},
    "gaussian": {"rows": pl.len(), "mean": Y.mean()},
    "binary": {"accounts": pl.len(), "bad rate": Y.mean()},
}


@pytest.fixture(scope="module", params=FIGURES)
def trained(request, tmp_path_factory):
    frame = table(request.param, rows=1500)
    model = Model(tmp_path_factory.mktemp("experience"), frame, request.param, ignore=("noise", "power", "sporty"))
    return model.state(age="bands = [25, 35]").train(), frame, FIGURES[request.param]


def workbook_of(book):
    return openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))


def test_a_sheet_shows_what_happened_in_each_cell(trained):
    book, frame, figures = trained
    header, *lines = (row[4:] for row in workbook_of(book)["age"].values)
    assert header == (book.tariff.unit, *figures)
    band = (pl.col("age") >= 25).cast(int) + (pl.col("age") >= 35)
    counted = frame.group_by(band).agg(**figures).sort("age").drop("age")
    assert [line[1:] for line in lines] == [pytest.approx(row, abs=1e-4) for row in counted.rows()]


def test_import_ignores_those_columns(trained):
    book, _, _ = trained
    workbook = workbook_of(book)
    sheet = workbook["age"]
    sheet["E2"], sheet["F2"], sheet["F3"], sheet["G3"], sheet["G4"] = 7, "5,775", "n/a", "=1/0", None
    sheet["F5"], sheet["G5"] = 1500, "in all"
    workbook["region"].delete_cols(6, 3)
    edited = io.BytesIO()
    workbook.save(edited)
    (change,) = differences(book, imported(book, edited.getvalue()))
    assert (change.table, change.cell, change.after) == ("age", "below 25", "7")
