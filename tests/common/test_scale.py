import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tabserve.common.scale import Scale, yeo_johnson


@pytest.mark.parametrize("power", [-1, 0, 0.5, 2, 3])
def test_yeo_johnson_is_scipys_and_inverts(power):
    x = np.array([-30, -1.5, 0, 0.2, 400])
    assert yeo_johnson(x, power) == pytest.approx(stats.yeojohnson(x, power))
    assert Scale(power=power, center=1, scale=2).invert((yeo_johnson(x, power) - 1) / 2) == pytest.approx(x)


@given(power=st.floats(-6, 8), output=st.floats(-1e6, 1e6))
def test_an_undefined_inverse_is_held_finite(power, output):
    assert -50 <= Scale(power=power, clip_bounds=(-50, 90)).invert(np.array([output]))[0] <= 90
