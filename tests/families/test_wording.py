import pytest

from tabserve.common.figures import amount
from tabserve.families.target import Target
from tabserve.families.wording import probability_of
from tabserve.fields.field import Level


@pytest.mark.parametrize(
    ("column", "labels", "words"),
    [
        ("defaulted", "0,1", "default"),
        ("IsFraud", "no,yes", "fraud"),
        ("status", "Fully Paid,Charged Off", "charge-off"),
        ("default", "1,2", "“default = 2”"),
        ("default", "2,1", "“default = 1”"),
        ("claim_free", "0,1", "“claim_free = 1”"),
        ("no_default", "0,1", "“no_default = 1”"),
        ("defaulted", "1,0", "“defaulted = 0”"),
        ("plan", "basic,gold", "“gold”"),
    ],
)
def test_a_probability_is_named_by_its_event_only_where_that_is_plain(column, labels, words):
    classes = tuple(Level(code=label, label=label) for label in labels.split(","))
    assert probability_of(Target(column=column, family="binary", classes=classes), 1) == f"probability of {words}"


def test_money_has_two_decimals_or_none():
    amounts = [1_234_567.8, 999.996, 532.1, -45.6, 5, 0.03127]
    assert list(map(amount, amounts)) == ["1,234,568", "1,000", "532.10", "-45.60", "5.00", "0.03127"]
