import numpy as np
import pytest

from benchmarks.accuracy.limits import coverage
from tabserve.families import family_of
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve_training.assessment.comparison import Side, compare

GAUSSIAN = family_of(Target(column="y", family="gaussian"))


def verdict(y, ours, theirs, groups=None):
    backtests = [Backtest(Outcomes.of(y), expected, groups=groups) for expected in (ours, theirs)]
    sides = [Side.of(name, GAUSSIAN, each) for name, each in zip(("version 2", "version 1"), backtests, strict=True)]
    return compare(*sides, "rmse", backtests[0]).verdict


def test_the_verdict_says_which_is_better_by_how_much_and_how_surely():
    y = np.random.default_rng(0).normal(size=200)
    assert verdict(y, y + 2, y + 1) == (
        "Version 1 is better than version 2 by 50% in RMSE (1 against 2), which is beyond chance."
    )
    assert verdict(y, y[::-1] - y.mean(), y[::-1]).endswith("but that may be chance.")
    assert verdict(y, y + 1, y + 1) == "Version 2 and version 1 have the same RMSE, 1."


def test_too_few_rows_or_customers_are_not_called_a_tie():
    y = np.arange(200.0)
    assert "untested" in verdict(y[:19], y[:19] + 1, y[:19] + 9)
    assert "untested" in verdict(y, y + 1, y + 9, groups=np.arange(200) % 19)


@pytest.mark.slow
def test_the_limits_hold_the_true_difference_95_times_in_100_with_repeated_customers():
    assert 0.92 <= coverage("gaussian", customers=40, tables=500)["rmse"] <= 0.98
    assert coverage("gaussian", customers=40, tables=60, grouped=False)["rmse"] < 0.8
