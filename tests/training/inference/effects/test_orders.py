import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve_training.inference.effects.orders import spelt_order

ORDERS = [
    ["A", "B", "C", "G"],
    ["A1", "A5", "B1", "C3"],
    ["CCC", "B", "BB", "A", "AAA"],
    ["Low", "Medium", "High", "Very high"],
    ["< 1 year", "1 year", "2 years", "10+ years"],
    ["< 0 DM", "1 - 200 DM", "> 200 DM"],
    ["under 1,000", "1,000 to 4,999", "5,000 and over"],
    ["BM1", "BM2", "BM10"],
    ["0", "1", "2", "3+"],
]


@pytest.mark.parametrize("order", ORDERS, ids=str)
@given(data=st.data())
def test_levels_are_put_in_the_order_that_they_spell(order, data):
    assert spelt_order(data.draw(st.permutations(order))) == order


@pytest.mark.parametrize(
    "levels",
    [["rent", "own"], ["6 months", "1 year"], ["1 year", "2 years", "unknown"], ["1-5", "1-9"], ["F", "M"], []],
    ids=str,
)
def test_there_is_no_order_unless_every_level_has_a_place(levels):
    assert spelt_order(levels) is None
