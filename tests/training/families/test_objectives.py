"""Each family's losses, and its calibration from scores that are known to be right."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from tabserve.common.scale import Scale
from tabserve.families import FAMILIES, family_of
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.fields.field import Level
from tabserve_training.backend import ops, tf
from tabserve_training.families import OBJECTIVES, objective_of
from tabserve_training.families.base import Evidence

CLASSES = {"binary": 2, "multiclass": 3}


def family_named(name, **more):
    levels = tuple(Level(code=str(n), label=str(n)) for n in range(CLASSES.get(name, 0)))
    return family_of(Target(column="y", family=name, classes=levels, **more))


def calibrated(family, scores, outcomes):
    evidence = Evidence(outcomes, scores, outcomes, lambda: scores, Scale(), balance=True)
    return family.link(objective_of(family).calibrate(evidence), Scale())


def test_every_family_has_both_halves():
    assert list(FAMILIES) == list(OBJECTIVES)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_losses_in_keras_and_in_numpy_agree(name):
    objective = objective_of(family_named(name))
    scores = np.random.default_rng(0).normal(size=(4, 3 if name == "multiclass" else 1))
    targets = np.array([0.0, 1, 1, 0]) + (name == "gamma")
    losses, gradient = objective.loss_with_gradient(scores, targets)
    in_keras = objective.loss(ops, scores.astype(np.float32), targets.astype(np.float32))
    assert np.asarray(in_keras) == pytest.approx(losses, abs=1e-5)

    def total(flat):
        return objective.loss_with_gradient(flat.reshape(scores.shape), targets)[0].sum()

    assert gradient.ravel() == pytest.approx(approx_fprime(scores.ravel(), total), abs=1e-5)


@pytest.mark.parametrize("name", ["poisson", "gamma", "tweedie"])
def test_a_score_past_its_limit_is_still_drawn_back(name):
    scores = tf.Variable([[-40.0], [40.0]])
    with tf.GradientTape() as tape:
        losses = objective_of(family_named(name)).loss(ops, scores, tf.ones(2))
    assert np.sign(tape.gradient(losses, scores)).ravel().tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("name", "most_coverage"), [("poisson", 0.97), ("gamma", 0.92), ("tweedie", 0.97), ("gaussian", 0.92)]
)
def test_amounts_add_up_and_their_intervals_cover(name, most_coverage):
    generator = np.random.default_rng(0)
    log_rate, exposure = generator.normal(1, 1, 8000), generator.uniform(0.2, 1, 8000)
    mean = np.exp(log_rate) * exposure
    counts = generator.poisson(mean * generator.gamma(5, 1 / 5, 8000))
    y = {
        "poisson": counts,
        "gamma": generator.gamma(3, mean / 3),
        "tweedie": generator.gamma(2 * counts, 0.5),
        "gaussian": mean + generator.normal(size=8000) * np.sqrt(exposure),
    }[name]
    # Off by a constant, which balancing must put right.
    scores = np.column_stack([np.exp(log_rate) + 2, np.zeros(8000)]) if name == "gaussian" else log_rate[:, None] - 3
    family, outcomes = family_named(name, exposure="e"), Outcomes.of(y.astype(float), exposure)
    known, new = slice(4000), slice(4000, None)
    link = calibrated(family, scores[known], outcomes.take(known))
    assert link.columns(scores[known], exposure[known])["prediction"].sum() == pytest.approx(y[known].sum())
    assert 0.88 < family.backtest(outcomes.take(new), link.columns(scores[new], exposure[new])).coverage < most_coverage


def test_a_total_adds_up_though_many_predictions_are_held_at_zero():
    scores = np.column_stack([np.linspace(-5, 5, 500), np.zeros(500)])
    y = np.maximum(scores[:, 0] - 1, 0)
    link = calibrated(family_named("gaussian", min=0), scores, Outcomes.of(y))
    assert link.columns(scores, None)["prediction"].sum() == pytest.approx(y.sum(), rel=1e-3)


@pytest.mark.parametrize("name", CLASSES)
def test_overconfident_logits_are_tempered(name):
    generator = np.random.default_rng(0)
    family = family_named(name)
    logits = generator.normal(size=(5000, 1 if name == "binary" else 3))
    truth = family.probabilities(logits)
    y = (generator.random((5000, 1)) > truth.cumsum(axis=1)).sum(axis=1).astype(float)
    assert calibrated(family, 3 * logits, Outcomes.of(y)).expected(3 * logits) == pytest.approx(truth, abs=0.03)
