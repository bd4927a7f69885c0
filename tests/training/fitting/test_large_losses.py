from dataclasses import replace

import numpy as np
import pytest

from tabserve.fields.field import Field
from tabserve_training.fitting.large_losses import cap_large_losses
from tests.training.made_up import numbers, sampled

ROWS = 8000


def policies(kinds, y, exposure=None, cap=None):
    data = numbers(kinds[:, None] * 1.0, y, "tweedie")
    data = replace(data, target=data.target.model_copy(update={"cap": cap}))
    if exposure is None:
        return data
    years = Field(name="years", column="years", type="number", role="exposure")
    return replace(data, fields=[*data.fields, years], exposure=exposure)


def capped(data):
    sample, objective = sampled(data)
    return sample, cap_large_losses(sample, data.outcomes, objective)


def test_a_freak_claim_is_capped_and_a_costly_kind_of_risk_is_not():
    generator = np.random.default_rng(0)
    costly = np.arange(ROWS) % 125 == 1
    y = generator.gamma(5, size=ROWS) * generator.integers(2, size=ROWS) * np.where(costly, 30, 1)
    y[2] = 3000
    targets = capped(policies(costly, y))[1].targets
    assert targets.mean() == pytest.approx(1)
    assert targets[2] < 10 * targets[~costly].mean()
    assert targets[costly].mean() > 20 * targets[~costly].mean()


def test_a_large_row_is_no_large_loss():
    generator = np.random.default_rng(0)
    is_fleet = np.arange(ROWS) % 500 == 0
    exposure = np.where(is_fleet, 80, generator.uniform(0.2, 1, ROWS))
    y = generator.gamma(3 * generator.poisson(0.2 * exposure), 100)
    before, after = capped(policies(is_fleet, y, exposure))
    assert after.targets[is_fleet] == pytest.approx(before.targets[is_fleet], rel=0.02)


def test_a_stated_cap_is_for_each_year_and_its_loading_is_told():
    y = np.append([5000, 5000, 500], np.tile([0, 0, 100], 20))
    exposure = np.append([0.5, 10, 1], np.ones(60))
    _, after = capped(policies(np.arange(63) % 2, y, exposure, cap=1000))
    fitted = after.targets * exposure
    assert 500 * fitted[:3] / fitted[2] == pytest.approx([1000, 5000, 500])
    assert "1 of 23 were fitted only up to 1,000" in after.notes[0]
    assert "4,000, is a loading of 47.1%" in after.notes[0]
