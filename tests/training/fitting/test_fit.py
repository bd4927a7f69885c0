"""Whole fits of the default blend."""

from dataclasses import replace

import numpy as np
import pytest
import shap

from tabserve.fields.rows import Rows
from tabserve_training.fitting.fit import fit
from tests.training.made_up import ALL, SHORT, dataset, numbers, short

ROW_SETS = [np.arange(300), np.arange(200)]


@pytest.fixture(scope="module")
def ensemble():
    data = dataset("gaussian")
    return data, fit(data, SHORT, ROW_SETS, 0)


def test_the_blend_is_served_as_its_libraries_run_it(ensemble):
    data, fitted = ensemble
    for each in fitted:
        np.testing.assert_allclose(each.model.raw_scores(data.values), each.reference_scores(data.values), atol=1e-5)


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_a_kind_of_risk_without_claims_so_far_is_not_free(family):
    generator = np.random.default_rng(0)
    is_vintage = generator.random(3000) < 0.05
    claims = generator.poisson(0.3, 3000) * ~is_vintage
    data = numbers(is_vintage[:, None] * 1.0, claims.astype(float), family)
    network = short({"steps": 400}, trees=0, linear=False)
    (fitted,) = fit(data, network, [np.arange(3000)], 0)
    usual, vintage = fitted.model.score(Rows(np.array([[0.0], [1.0]]))).columns["prediction"]
    assert 0.005 < vintage / usual < 0.1


def test_a_row_has_one_answer_in_any_batch(twelve_fields):
    model, values, _ = twelve_fields
    together = model.score(Rows(values[:300])).columns
    for size in (1, 7):
        apart = [model.score(Rows(values[start : start + size])).columns for start in range(0, 294, size)]
        for name, column in together.items():
            assert np.array_equal(np.concatenate([each[name] for each in apart]), column[:294])


@pytest.mark.slow
def test_a_few_columns_are_found_among_many():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(600, 600))
    y = 2 * values[:, 0] + 3 * (values[:, 1] > 0) + 0.3 * generator.normal(size=600)
    recipe = short({"members": 2, "hidden": (8,)}, trees=120)
    (fitted,) = fit(numbers(values, y), recipe, ALL, 0)
    assert [each.learner for each in fitted.definition.pipeline.blend] == ["trees", "linear"]
    assert not any(name.startswith("network.") for name in fitted.tensors)
    answers = fitted.model.score(Rows(values[300:])).columns
    assert np.mean(np.square(answers["prediction"] - y[300:])) < 0.15 * y.var()
    assert np.mean((answers["lower"] <= y[300:]) & (y[300:] <= answers["upper"])) > 0.8


def test_held_out_rows_take_no_part_in_a_fit_and_a_seed_repeats_it(ensemble):
    data, fitted = ensemble
    values, y = data.values.copy(), data.y.copy()
    values[200:, 0] *= 50
    y[200:] += 1000
    again = fit(replace(data, values=values, y=y), SHORT, ROW_SETS, 0)
    for position, same in enumerate([False, True]):
        before, after = fitted[position], again[position]
        assert (before.definition.pipeline == after.definition.pipeline) == same
        assert all(np.array_equal(own, after.tensors.get(name)) for name, own in before.tensors.items()) == same


@pytest.fixture(scope="module")
def twelve_fields():
    """The noise depends on a field that has no effect on the mean."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(5000, 12))
    signal = values[:, :11].sum(axis=1) + 2 * values[:, :3].prod(axis=1) + np.abs(values[:, 3:7].sum(axis=1))
    y = signal + generator.normal(size=5000) * np.where(values[:, 11] > 0, 3, 0.5)
    data = numbers(values, y)
    recipe = short({"steps": 400}, trees=100, rows=3000)
    return fit(data, recipe, [np.arange(3000)], 0)[0].model, values[3000:], y[3000:]


def test_effects_are_close_to_the_blends_shapley_values(twelve_fields):
    model, values, _ = twelve_fields
    explainer = shap.KernelExplainer(lambda rows: model.score(Rows(rows)).columns["prediction"], np.zeros((1, 12)))
    exact = explainer.shap_values(values[:5], nsamples=2**12, l1_reg=False, silent=True)
    effects = model.score(Rows(values[:5]), explain=True).reasons.effects
    assert np.corrcoef(effects.ravel(), exact.ravel())[0, 1] > 0.95


def test_intervals_cover_and_widen_with_the_noise(twelve_fields):
    model, values, y = twelve_fields
    answers, noisy = model.score(Rows(values)).columns, values[:, 11] > 0
    width = answers["upper"] - answers["lower"]
    assert 0.87 < np.mean((answers["lower"] <= y) & (y <= answers["upper"])) < 0.94
    assert width[noisy].mean() > 1.5 * width[~noisy].mean()
