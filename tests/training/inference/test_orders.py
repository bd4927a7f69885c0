import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.inference.orders import spelt_order
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.tables.files import delimited, source

ORDERS = [
    ["A", "B", "C", "G"],
    ["A1", "A5", "B1", "C3"],
    ["CCC", "B", "BB", "A", "AAA"],
    ["Low", "Medium", "High", "Very high"],
    ["< 1 year", "1 year", "2 years", "10+ years"],
    ["< 0 DM", "1 - 200 DM", "> 200 DM"],
    ["under 1,000", "1,000 to 4,999", "5,000 and over"],
    ["0-750", "750-2.500", "2.500-12.000", "12.000-1.000.000"],
    ["800-2,000", "2,000-15,000", "15,000+"],
    ["< 900", "900 - 2 000", "2 000 - 11\u00a0000", "11 000 - 40 000"],
    ["0,25-0,5", "0,5-1,25", "1,25-10"],
    ["0.125-0.250", "0.250-1.500", "2-3"],
    ["1.250-1.500", "1.500-2", "2-3"],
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


def band_field(folder, levels, **stated):
    rows = [["band", "y"], *([level, n * 37 % 101 / 7] for n, level in enumerate(levels))]
    project = open_file(Store(folder), "m", source(delimited(rows)), ReadOptions(), Overrides("y", **stated))
    return project.spec.fields["band"]


def test_a_spec_lists_levels_in_their_order_and_keeps_it_as_they_grow(tmp_path):
    field = band_field(tmp_path, ["high", "low", "medium"] * 20)
    assert (field.categories, field.ordered) == (("low", "medium", "high"), False)
    assert band_field(tmp_path, ["high", "very low"] * 30).categories == ("very low", "low", "medium", "high")


@pytest.mark.parametrize("has_spec", [False, True])
def test_a_direction_gives_a_rare_level_its_place(tmp_path, has_spec):
    levels = ["K12", "K8", "K30"] * 20 + ["K9"]
    if has_spec:
        assert band_field(tmp_path, levels).open
    field = band_field(tmp_path, levels, decreasing=["band"])
    assert (field.categories, field.ordered, field.monotone) == (("K8", "K9", "K12", "K30"), True, "decreasing")


def test_a_direction_without_an_order_says_how_to_get_a_spec(tmp_path):
    with pytest.raises(TabserveError, match="train without the direction"):
        band_field(tmp_path, ["oak", "elm", "ash"] * 20, increasing=["band"])
    assert not (tmp_path / "m").exists()
