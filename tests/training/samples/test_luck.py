import numpy as np
import pytest

from tabserve_training.samples.luck import likely_setting
from tests.training.made_up import numbers, sampled

PENALTIES = 4.0 ** np.arange(7)


def test_a_flat_stretch_gives_its_middle_and_a_clear_best_gives_itself():
    flat = np.array([900, 1, 1, 1, 1, 1, 900.0])
    tilt = 0.01 * np.arange(7)
    assert likely_setting(PENALTIES, flat + tilt, 1) == pytest.approx(64, rel=0.03)
    assert likely_setting(PENALTIES, flat - tilt, 1) == pytest.approx(64, rel=0.03)
    assert likely_setting(PENALTIES, 500.0 * (PENALTIES != 4), 1) == pytest.approx(4)


def test_where_claims_are_few_every_row_is_held_out_once_with_an_equal_share_of_them():
    generator = np.random.default_rng(0)
    y = (generator.random(20_000) < 0.02) * generator.gamma(2, size=20_000)
    sample, _ = sampled(numbers(generator.random((20_000, 1)), y, "tweedie"))
    sets = np.array(sample.validation_sets())
    assert (sets.sum(axis=0) == 1).all()
    assert np.ptp(sets @ (y > 0).astype(int)) <= 2
