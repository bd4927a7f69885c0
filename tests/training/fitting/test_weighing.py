import numpy as np
import pytest

from tabserve_training.fitting.weighing import weigh
from tests.training.made_up import numbers, sampled, short

USUAL = {"a": 0.45, "b": 0.45, "c": 0.1}


def weights(rows, misses, noise=0.0, **most):
    """Each learner misses the truth by its own amount, and the target by `noise` more."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(rows, 1))
    y = values[:, 0] + noise * generator.normal(size=rows)
    sample, objective = sampled(numbers(values, y), short({"members": 8}))
    truth = sample.target_scaler.transform(values[sample.validation, 0])[:, None]
    scores = {name: truth + miss * generator.normal(size=truth.shape) for name, miss in zip(USUAL, misses, strict=True)}
    return weigh(scores, USUAL, dict.fromkeys(USUAL, 1.0) | most, sample, objective)


def test_many_rows_give_the_best_weights():
    assert weights(2000, [1, 2**0.5, 1]) == pytest.approx({"a": 0.4, "b": 0.2, "c": 0.4}, abs=0.04)


def test_few_noisy_rows_leave_the_usual_weights():
    assert weights(30, [0.1, 0.2, 0.1], noise=2) == pytest.approx(USUAL, abs=0.1)


def test_a_learner_that_earns_nothing_is_left_out():
    assert weights(300, [1, 1, 10]).keys() == {"a", "b"}
    assert weights(300, [10, 10, 0.1]) == {"c": 1.0}


def test_a_learner_stays_within_its_room():
    assert weights(300, [0.1, 1, 1], a=0.2)["a"] == pytest.approx(0.2)
