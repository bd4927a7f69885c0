import numpy as np
import pytest

from tabserve_training.fitting.large_losses import cap_large_losses
from tests.training.made_up import numbers, sampled, short


@pytest.mark.parametrize("holdout", [0, 0.125])
def test_a_freak_claim_is_capped_and_a_costly_kind_of_risk_is_not(holdout):
    generator = np.random.default_rng(0)
    costly = np.arange(8000) % 125 == 1
    y = generator.gamma(5, size=8000) * generator.integers(2, size=8000) * np.where(costly, 30, 1)
    y[2] = 3000
    recipe = short(trees=0, linear=False, holdout=holdout)
    sample, objective = sampled(numbers(costly[:, None] * 1.0, y, "tweedie"), recipe)
    targets = cap_large_losses([sample], objective)[0].targets
    assert targets.mean() == pytest.approx(1)
    assert targets[2] < 10 * targets[~costly].mean()
    assert targets[costly].mean() > 20 * targets[~costly].mean()
