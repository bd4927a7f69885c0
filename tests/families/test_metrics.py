import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from tabserve.families import family_of
from tabserve.families.metrics import gini
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.fields.field import Level
from tabserve_training.evaluation.limits import mean_cell, share_cell

GENERATOR = np.random.default_rng(0)
WEIGHT, EXPOSURE, RATE = GENERATOR.uniform(0.1, 2, (3, 300))
COUNTS = GENERATOR.poisson(RATE * EXPOSURE).astype(float)


def test_squared_errors_are_scikit_learns():
    found = family_of(Target(column="y", family="gaussian")).measure(Outcomes.of(COUNTS, weight=WEIGHT), RATE)
    measures = {"mae": "mean_absolute_error", "rmse": "root_mean_squared_error", "r2": "r2_score"}
    assert found == pytest.approx(
        {key: getattr(reference, name)(COUNTS, RATE, sample_weight=WEIGHT) for key, name in measures.items()}
    )


@pytest.mark.parametrize(("family", "power"), [("poisson", 1), ("tweedie", 1.5), ("tweedie", 1.2), ("gamma", 2)])
def test_deviance_is_scikit_learns_on_the_rate(family, power):
    y = COUNTS + (family == "gamma")
    target = Target(column="y", family=family, power=power if power == 1.2 else None)
    found = family_of(target).measure(Outcomes(y, EXPOSURE, WEIGHT), RATE * EXPOSURE)
    expected = reference.mean_tweedie_deviance(y / EXPOSURE, RATE, sample_weight=WEIGHT * EXPOSURE, power=power)
    assert found["deviance"] == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_class_metrics_are_scikit_learns(classes):
    generator = np.random.default_rng(1)
    probabilities = generator.dirichlet(np.ones(classes), 20)[generator.integers(20, size=300)]  # with ties
    y = np.array([generator.choice(classes, p=row) for row in probabilities], dtype=float)
    levels = tuple(Level(code=str(n), label=str(n)) for n in range(classes))
    target = Target(column="y", family="binary" if classes == 2 else "multiclass", classes=levels)
    found = family_of(target).measure(Outcomes.of(y, weight=WEIGHT), probabilities)
    ranked = probabilities[:, 1] if classes == 2 else probabilities
    assert found["auc"] == pytest.approx(reference.roc_auc_score(y, ranked, sample_weight=WEIGHT, multi_class="ovr"))
    assert found["log_loss"] == pytest.approx(reference.log_loss(y, probabilities, sample_weight=WEIGHT))
    assert found["accuracy"] == pytest.approx(np.average(probabilities.argmax(axis=1) == y, weights=WEIGHT))


def test_gini_of_a_constant_and_of_a_perfect_ranking():
    claims = np.array([0.0, 0, 0, 1])
    assert gini(claims, np.ones(4), np.ones(4)) == 0
    assert gini(claims, claims, np.ones(4)) == 0.75


def test_confidence_limits_are_scipys():
    hits, ones = np.arange(12) < 3, np.ones(12)
    wilson = stats.binomtest(3, 12).proportion_ci(method="wilson")
    assert share_cell(hits, ones).limits == f"{wilson.low:.1%} to {wilson.high:.1%}"
    limits = [float(end) for end in mean_cell(RATE[:12], ones).limits.split(" to ")]
    assert limits == pytest.approx(stats.ttest_1samp(RATE[:12], 0).confidence_interval(), abs=2e-3)


def test_copies_within_a_group_make_no_limits_narrower():
    hits, ones = np.arange(12) < 3, np.ones(12)
    groups = np.repeat(np.arange(12), 5)
    assert share_cell(hits[groups], ones[groups], groups) == share_cell(hits, ones)
    assert mean_cell(RATE[groups], ones[groups], groups) == mean_cell(RATE[:12], ones)
