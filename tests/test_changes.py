import numpy as np
import pytest

from tabserve.changes import describe_changes
from tabserve.families.backtest import Backtest
from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve.store.folder import Store
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.evaluation.evaluate import evaluate
from tabserve_training.splits.folds import ENOUGH_ROWS, make_folds
from tests.helpers import MODELS

BASE = Store(MODELS).load("auto-mpg").manifest


def trained(rows, seed, table=0):
    signal, noise = np.random.default_rng(table).normal(size=(2, rows))
    dataset = Dataset([], Target(column="y", family="gaussian"), np.empty((rows, 0)), signal + noise)
    folds = make_folds(dataset, seed)
    by_fold = [Backtest(dataset.outcomes.take(held), signal[held]) for held in folds.test]
    constants = [np.zeros(len(held)) for held in folds.test]
    evaluation, _ = evaluate(dataset, folds, by_fold, {CONSTANT: constants}, dataset.outcomes)
    return BASE.model_copy(update={"evaluation": evaluation})


def test_scores_are_compared_on_the_same_rows_or_not_at_all():
    def first_line(old, new):
        return next(describe_changes(old, new))

    large = 5 * ENOUGH_ROWS
    assert first_line(trained(200, seed=0), trained(200, seed=1)).startswith("On the same held-out rows: RMSE")
    assert "not compared" in first_line(trained(large, seed=0), trained(large, seed=1))
    assert "not compared" in first_line(trained(200, seed=0), trained(200, seed=0, table=1))
    assert "not compared" in first_line(BASE, trained(200, seed=0))


def test_a_change_of_meaning_is_named_and_one_of_wording_is_not():
    def changes(**target):
        new = BASE.model_copy(update={"target": BASE.target.model_copy(update=target)})
        return list(describe_changes(BASE, new))[1:]

    assert changes(description="In other words.") == ["The fields are unchanged."]
    assert changes(family="gamma")[1:] == ["The target's family is 'gamma'; was 'gaussian'."]


@pytest.mark.parametrize(
    ("was", "now", "words"),
    [
        ({"role": "exposure", "exposure_unit": "days"}, {"exposure_unit": "years"}, "in years; was exposure in days"),
        ({"role": "derived", "formula": "a / b"}, {"formula": "a - b"}, "computed as a - b; was computed as a / b"),
        ({"special": (Level(code="-9", label="none"),)}, {"special": ()}, "was required, a number, or -9"),
        ({}, {"flat": True}, "a number, flat; was"),
    ],
)
def test_a_field_that_comes_to_mean_something_else_is_named(was, now, words):
    field = Field(name="x", column="x", type="number", **was)
    old, new = (BASE.model_copy(update={"fields": (each,)}) for each in (field, field.model_copy(update=now)))
    assert words in list(describe_changes(old, new))[1]
