import numpy as np
import pytest

from tabserve.learners.network import _mean_softplus


@pytest.mark.parametrize("members", [1, 4, 16])
@pytest.mark.parametrize("spread", [1, 10, 1000])
def test_the_mean_slope_is_exact_and_never_negative_at_any_size(members, spread):
    units = np.random.default_rng(0).normal(0, spread, (members, 20, 30))
    slopes = _mean_softplus(units)
    np.testing.assert_allclose(slopes, np.logaddexp(0, units).mean(axis=0), rtol=1e-13, atol=1e-15)
    assert slopes.min() >= 0
