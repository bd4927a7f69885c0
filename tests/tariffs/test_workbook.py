import io

import numpy as np
import openpyxl
import pytest

from tabserve.fields.field import Field
from tabserve.tariffs.export.workbook import as_workbook
from tabserve_training.data.fields import typical
from tests.tariffs.engines import in_calculator
from tests.tariffs.portfolio import answers, rate_book, requests


def by_name(book, frame):
    return frame.rename({field.column: field.name for field in book.read_fields}).to_dicts()


def test_each_table_has_a_sheet_whose_names_stay_text():
    book = rate_book("poisson")
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "=cmd()")))
    assert workbook.sheetnames == ["Calculator", "Base", *(page.name for page in book.pages), "Workings", "Levels"]
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    risky = [cell for cell in cells if cell.value in ("=cmd()", "=1+1", "007")]
    assert len(risky) > 3 and {cell.data_type for cell in risky} == {"s"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "column"), [("poisson", "prediction"), ("gaussian", "prediction"), ("binary", "probability_bad")]
)
def test_libreoffice_quotes_as_the_model_does(tmp_path, family, column):
    book = rate_book(family)
    rows = requests(book, 200)
    shown = in_calculator(as_workbook(book, "title"), by_name(book, rows), tmp_path)
    expected = ["refused" if answer is None else answer for answer in answers(book, rows, column)]
    assert [each[column] for each in shown] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_the_calculator_follows_edits(tmp_path):
    book = rate_book("poisson")
    rows = requests(book, 1, faults=False).with_columns(garage=True, years=1.0)
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))
    no, yes = workbook["garage"]["E2"], workbook["garage"]["E3"]
    (before,) = answers(book, rows)
    expected = before / yes.value * no.value
    workbook["garage"]["D2"] = "no|yes"
    workbook["garage"].delete_rows(3)
    edited = io.BytesIO()
    workbook.save(edited)
    (shown,) = in_calculator(edited.getvalue(), by_name(book, rows), tmp_path)
    assert shown["prediction"] == pytest.approx(expected) != before


@pytest.mark.slow
def test_an_edge_that_is_stored_as_text_is_still_that_edge(tmp_path):
    book = rate_book("poisson")
    rows = requests(book, 40, faults=False)
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))
    for cell in (cell for line in workbook["age"]["B2:C40"] for cell in line if cell.value):
        cell.value = str(cell.value)
    workbook.save(edited := io.BytesIO())
    shown = in_calculator(edited.getvalue(), by_name(book, rows), tmp_path)
    assert [each["prediction"] for each in shown] == pytest.approx(answers(book, rows), abs=1e-7)


def test_an_example_has_no_noise_in_its_last_digits():
    field = Field(name="share", column="share", type="number")
    assert typical(field, np.array([0.1, 0.57, 0.9]) * 100) == 57 != 0.57 * 100
