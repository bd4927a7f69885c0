"""What a file's sender says of it, and is told about it."""

from urllib.parse import unquote

import pytest

from tests.helpers import from_csv
from tests.tables.files import xlsx

BATCH = "/predict/auto-insurance/batch"
POLISH = "claims,city\n13,Łódź\n".encode("iso-8859-2")


@pytest.mark.parametrize(
    "sent",
    [
        {"content": POLISH, "headers": {"Content-Type": 'text/csv; Charset="ISO-8859-2"'}},
        {"files": {"file": ("t.csv", POLISH, "text/csv; charset=iso-8859-2")}},
        {"content": POLISH, "headers": {"Content-Type": "text/csv; charset=utf-8"}, "params": {"encoding": "latin2"}},
    ],
    ids=["body", "form", "overruled"],
)
def test_a_stated_charset_is_the_encoding(examples, sent):
    response = examples.post(BATCH, **sent)
    assert from_csv(response.text)[0]["city"] == "Łódź"
    assert "X-Notes" not in response.headers


@pytest.mark.parametrize("charset", ["utf-8", "klingon"])
def test_a_wrong_charset_is_refused(examples, charset):
    response = examples.post(BATCH, content=POLISH, headers={"Content-Type": f"text/csv; charset={charset}"})
    assert (response.status_code, charset in response.text) == (422, True)


def test_the_notes_reach_the_caller(examples):
    assert "; ?encoding= sets another." in examples.post(BATCH, content=POLISH).headers["X-Notes"]

    def edit(sheet):
        sheet.title = "Szkody 100% Łódź"
        sheet.parent.create_sheet("Empty")
        sheet.row_dimensions[2].hidden = True

    notes = unquote(examples.post(BATCH, content=xlsx([["claims"], [1], [2]], edit=edit)).headers["X-Notes"])
    assert "the sheet 'Szkody 100% Łódź'; ?sheet= chooses" in notes
    assert "hides or filters out are included: 1." in notes


def test_an_error_cell_names_the_query_parameter(examples):
    error = from_csv(examples.post(BATCH, content="claims;n\n1;1\n2;1\n3;1\n500,000;1\n").text)[3]["error"]
    assert "?decimal=point or ?decimal=comma" in error
    assert "--" not in error
