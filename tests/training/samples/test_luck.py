import numpy as np

from tabserve_training.samples.luck import steady_length
from tests.training.made_up import numbers, sampled

STEPS = np.arange(1, 101)


def test_a_length_does_not_hang_on_the_tilt_of_a_flat_stretch():
    fall = 200 * np.exp(-STEPS / 5)
    shorter, longer = (steady_length(fall + tilt * STEPS, 1) for tilt in (0.01, -0.01))
    assert 25 <= shorter <= longer <= 1.15 * shorter


def test_a_loss_that_still_falls_takes_every_step_and_one_that_only_rises_takes_one():
    assert (steady_length(-5.0 * STEPS, 1), steady_length(5.0 * STEPS, 1)) == (100, 1)


def test_where_claims_are_few_every_row_is_held_out_once_with_an_equal_share_of_them():
    generator = np.random.default_rng(0)
    y = (generator.random(20_000) < 0.02) * generator.gamma(2, size=20_000)
    sample, _ = sampled(numbers(generator.random((20_000, 1)), y, "tweedie"))
    sets = np.array(sample.validation_sets())
    assert (sets.sum(axis=0) == 1).all()
    assert np.ptp(sets @ (y > 0).astype(int)) <= 2
