import numpy as np
import pytest

from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import BOOSTING, CONSTANT, LINEAR, baseline_predictions
from tabserve_training.selection.plan import select
from tabserve_training.splits.folds import Folds


def predictions(family, x, y, classes=0):
    """For the last ten rows, from the others."""
    levels = tuple(Level(code=str(n), label=str(n)) for n in range(classes))
    target = Target(column="y", family=family, classes=levels)
    dataset = Dataset([Field(name="x", column="x", type="number")], target, x[:, None], y.astype(float))
    folds = Folds("", [np.arange(len(y) - 10)], [np.arange(len(y) - 10, len(y))])
    return {
        name: by_fold[0] for name, by_fold in baseline_predictions([select(dataset, folds.train[0])], folds, 0).items()
    }


def test_a_wild_input_does_not_overflow_the_glm():
    x = np.append(np.linspace(0, 2, 299), 1e7)
    counts = np.random.default_rng(0).poisson(np.exp(x.clip(0, 2)))
    assert predictions("poisson", x, counts)[LINEAR][-1] < 200


def test_a_giant_claim_does_not_overflow_boosting():
    generator = np.random.default_rng(0)
    costs = generator.gamma(2, 500, 20_000) * (generator.random(20_000) < 0.04)
    x = generator.integers(200, size=20_000).astype(float)
    x[-10:] = x[:5] = 7
    costs[:5] = 3e6
    assert predictions("tweedie", x, costs)[BOOSTING].max() < costs.max()


@pytest.mark.parametrize(("family", "classes"), [("poisson", 0), ("binary", 2)])
def test_a_fold_in_which_nothing_happened_gets_the_constant(family, classes):
    found = predictions(family, np.arange(40.0), np.arange(40) >= 38, classes)
    assert found[LINEAR].tolist() == found[BOOSTING].tolist() == found[CONSTANT].tolist()


def test_a_class_of_one_row_in_a_large_fold():
    y = np.append(2, np.arange(10_100) % 2)
    assert predictions("multiclass", y.astype(float), y, 3)[BOOSTING].argmax(axis=1).tolist() == y[-10:].tolist()
