import numpy as np
import pytest

from benchmarks.simulated import checks, tables
from tabserve.families.backtest import Backtest
from tabserve.families.target import Target
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.evaluation.evaluate import evaluate
from tabserve_training.splits.folds import make_folds

SIGNAL, NOISE = np.random.default_rng(0).normal(size=(2, 2000))


def goes_live(y, predicted):
    dataset = Dataset([], Target(column="y", family="gaussian"), np.empty((len(y), 0)), y)
    folds = make_folds(dataset, 0)
    by_fold = [Backtest(dataset.outcomes.take(rows), predicted[rows]) for rows in folds.test]
    constant = [np.full(len(test), y[train].mean()) for train, test in zip(folds.train, folds.test, strict=True)]
    return evaluate(dataset, folds, by_fold, {CONSTANT: constant}, dataset.outcomes)[0].beats_constant


def test_a_real_gain_goes_live_and_luck_does_not():
    assert goes_live(0.3 * SIGNAL + NOISE, 0.3 * SIGNAL)
    assert not goes_live(NOISE, np.zeros(2000))
    assert not goes_live(NOISE, 0.01 * SIGNAL)


def test_a_gain_in_absolute_error_alone_is_not_enough():
    skewed = np.exp(2 * NOISE)
    assert not goes_live(skewed, np.full(2000, 0.9 * skewed.mean()))


def test_a_model_that_ranks_well_at_a_wrong_level_stays_out():
    assert not goes_live(0.3 * SIGNAL + NOISE, 0.3 * SIGNAL + 1)


@pytest.mark.slow
def test_a_search_of_many_fields_of_noise_does_not_go_live():
    assert not any(checks.goes_live(tables.noise(300, seed, fields=30), "rating") for seed in range(3))


def test_a_portfolio_with_a_weak_signal_goes_live():
    assert checks.goes_live(tables.claims(50_000, 0, strength=0.28, interactions=0), "rating")


@pytest.mark.parametrize(
    ("rows", "claims", "count"),
    [(60_000, 2000, 5), (60_000, 6000, 3), (60_000, 20_000, 1), (30_000, 15_000, 2), (12_000, 6000, 5)],
)
def test_a_large_table_is_judged_on_as_many_folds_as_its_rows_and_claims_need(rows, claims, count):
    y = (np.arange(rows) < claims) * 1.0
    assert len(make_folds(Dataset([], Target(column="y", family="poisson"), np.empty((len(y), 0)), y), 0).test) == count
