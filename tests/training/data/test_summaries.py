import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve.fields.field import Field
from tabserve_training.data.summaries import distribution, summarise

NUMBER = Field(name="x", column="x", type="number")


@given(st.lists(st.floats(-1e12, 1e12) | st.integers(0, 30) | st.just(np.nan), min_size=1, max_size=300))
def test_every_row_is_in_one_bar_and_one_bin(cells):
    values = np.array(cells, dtype=float)
    summary = summarise(NUMBER, values)
    assert summary.missing + sum(count for _, count in summary.bars) == len(values)
    bins = distribution(NUMBER, values)
    assert (sum(bins.counts), len(bins.labels)) == (len(values), len(bins.counts))


def test_evenly_spread_whole_numbers_give_even_bars():
    bars = summarise(NUMBER, np.tile(np.arange(40.0), 50)).bars
    assert bars == [(f"{start} to {start + 1}", 100) for start in range(0, 40, 2)]


def test_ranges_of_whole_numbers_are_named_by_what_they_hold():
    labels = distribution(NUMBER, np.tile(np.arange(6.0), 50), most_bins=3).labels
    assert labels == ("up to 1", "2 to 3", "over 3", "(missing)")


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [("loan_amount", "LoanAmt", "Loan amount"), ("order_id", "Order ID", "Order ID"), ("面积", "面积", "面积")],
)
def test_a_title_is_the_name_in_words(name, column, expected):
    assert Field(name=name, column=column, type="number").shown_title == expected


def test_an_end_bar_says_what_it_takes_in():
    cylinders = np.repeat([3.0, 4, 6, 8, 12], [2, 200, 90, 100, 1])
    summary = summarise(NUMBER, cylinders)
    assert (summary.bars[0], summary.bars[-1]) == (("3 to 4", 202), ("8 to 12", 101))
    assert summary.ticks == ("≤ 4", "6", "≥ 8")


def test_a_fields_figures_are_all_written_one_way():
    def statistics(low, high):
        field = Field(name="x", column="x", type="integer", range=(low, high))
        found = summarise(field, np.array([low, low, high], dtype=float)).statistics
        return found["median"], found["mean"]

    assert statistics(2800, 3311) == ("2,800", "2,970")
    assert statistics(1970, 1980) == ("1970", "1973.3")
