import math

import pytest

from tabserve.fields.field import Field, Level
from tabserve.model.wording import adverse_message

HOMES = [Level(code="1", label="owned"), Level(code="2", label="rented")]


@pytest.mark.parametrize(
    ("details", "value", "typical", "message"),
    [
        ({"type": "number", "unit": "USD"}, 20_000, 65_000, "is 20,000 USD, lower than the typical 65,000 USD."),
        ({"type": "number", "unit": "%"}, 81.5, 40, "is 81.5%, higher than the typical 40%."),
        ({"type": "number"}, math.nan, 3, "was not given."),
        ({"type": "flag"}, 0, 1, "is no; it is typically yes."),
        ({"type": "category", "categories": HOMES}, 1, 0, "is rented; it is typically owned."),
        ({"type": "category", "categories": HOMES, "open": True}, 2, 0, "is an uncommon one."),
        (
            {"type": "date", "measured_from": "loan_date"},
            -90,
            -3652,
            "is 90 days before loan date; it is typically 10.0 years before loan date.",
        ),
    ],
)
def test_a_reason_says_what_the_row_has_and_what_is_typical(details, value, typical, message):
    assert adverse_message(Field(name="the_field", column="x", **details), value, typical) == f"The field {message}"


def test_the_specs_wording_is_used_as_it_stands():
    field = Field(name="dti", column="dti", type="number", reason="Debts are high for the income")
    assert adverse_message(field, 40, 10) == "Debts are high for the income"
