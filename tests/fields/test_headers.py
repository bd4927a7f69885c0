import pytest

from tabserve.common.errors import InvalidInput
from tabserve.fields.field import Field
from tabserve.fields.headers import match_header

IN_DOLLARS = Field(name="rent", column="rent", type="number", unit="USD a month")
NAMED_IN_DOLLARS = Field(name="rent", column="Rent ($)", type="number")


@pytest.mark.parametrize("field", [IN_DOLLARS, NAMED_IN_DOLLARS])
def test_a_header_in_another_currency_is_refused(field):
    assert match_header([field], ["rent $"]) == match_header([field], ["Rent"]) == {"rent": 0}
    with pytest.raises(InvalidInput, match="is in £"):
        match_header([field], ["rent (£)"])


def test_a_field_without_a_currency_takes_any():
    assert match_header([Field(name="rent", column="rent", type="number")], ["rent £"]) == {"rent": 0}
