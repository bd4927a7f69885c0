from dataclasses import replace

import numpy as np
import pytest

from tabserve.fields.field import Field
from tests.tariffs.portfolio import fitted_to, levels
from tests.training.made_up import numbers, selected

ROWS = 8000


def policies(kinds, y, exposure=None, cap=None):
    data = numbers(kinds[:, None] * 1.0, y, "tweedie")
    data = replace(data, target=data.target.model_copy(update={"cap": cap}))
    if exposure is None:
        return data
    years = Field(name="years", column="years", type="number", role="exposure")
    return replace(data, fields=[*data.fields, years], exposure=exposure)


def capped(data):
    return selected(data).outcomes.y


def test_a_freak_claim_is_capped_and_a_costly_kind_of_risk_is_not():
    generator = np.random.default_rng(0)
    costly = np.arange(ROWS) % 125 == 1
    y = generator.gamma(5, size=ROWS) * generator.integers(2, size=ROWS) * np.where(costly, 30, 1)
    y[2] = 3000
    targets = capped(policies(costly, y))
    assert targets[2] < 10 * targets[~costly].mean()
    assert targets[costly].mean() > 20 * targets[~costly].mean()


def test_a_large_row_is_no_large_loss():
    generator = np.random.default_rng(0)
    is_fleet = np.arange(ROWS) % 500 == 0
    exposure = np.where(is_fleet, 80, generator.uniform(0.2, 1, ROWS))
    y = generator.gamma(3 * generator.poisson(0.2 * exposure), 100)
    assert capped(policies(is_fleet, y, exposure))[is_fleet] == pytest.approx(y[is_fleet], rel=0.02)


def test_a_stated_cap_is_for_each_year_and_its_loading_is_told():
    y = np.append([5000, 5000, 500], np.tile([0, 0, 100], 20))
    exposure = np.append([0.5, 10, 1], np.ones(60))
    selection = selected(policies(np.arange(63) % 2, y, exposure, cap=1000))
    assert selection.outcomes.y[:3] == pytest.approx([1000, 5000, 500])
    (choice,) = selection.plan
    assert choice.stated and "1 of 23 were fitted only up to 1,000" in choice.evidence
    assert "4,000, is a loading of 47.1%" in choice.evidence


def test_an_offset_does_not_multiply_a_stated_cap():
    y = np.append([5000, 5000], np.tile([0, 100], 20))
    data = numbers(np.column_stack([np.arange(42) % 3, np.append([4, 1], np.ones(40))]), y, "tweedie")
    data = replace(data, target=data.target.model_copy(update={"cap": 1000, "offset": "x1"}))
    assert capped(data)[:2].tolist() == [1000, 1000]


def by_level(family, seed):
    """Fourteen levels that cost the same. The last is thin."""
    generator = np.random.default_rng(seed)
    rows, thin = (12_000, 60) if family == "tweedie" else (3000, 9)
    kinds = np.append(np.full(thin, 13), generator.integers(13, size=rows - thin))
    y = generator.lognormal(6.5, 1.1, rows) * (generator.random(rows) < (0.15 if family == "tweedie" else 1))
    return numbers(kinds[:, None] * 1.0, y, family, type="category", categories=levels(*"abcdefghijklmn"))


@pytest.mark.parametrize("family", ["tweedie", "gamma"])
def test_a_few_large_losses_do_not_make_a_thin_levels_factor(family):
    for seed in range(5):
        data = by_level(family, seed)
        data.y[:3] = 40_000
        book = fitted_to(data)
        *others, thin = book.tariff.scores(book.encode(np.arange(14.0)[:, None]))[:, 0]
        assert len(set(others)) <= 2 and np.exp(thin - np.median(others)) < 1.35


@pytest.mark.slow
def test_a_thin_level_is_not_cheap_for_its_lower_cap():
    fitted = np.array([capped(by_level("gamma", seed)) for seed in range(100)])
    assert fitted[:, :9].mean() == pytest.approx(fitted[:, 9:].mean(), rel=0.07)
