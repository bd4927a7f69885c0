"""The served network against Keras and the scikit-learn scalers, and what holds for any weights."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve.fields.rows import Rows
from tabserve.model.model import Model
from tabserve_training.fitting.fit import fit
from tabserve_training.fitting.self_check import reference_answers
from tabserve_training.learners import settings_of
from tabserve_training.learners.network.basis import fit_basis
from tabserve_training.spec.recipes import Recipe
from tests.training.made_up import ALL, FIELDS, SHORT, dataset, numbers, sampled, short

ALONE = short(trees=0, linear=False)


def plain(scaler, **settings):
    return Recipe(hidden=(8, 8), epochs=3, holdout=0.2, input_scaler=scaler, target_scaler=scaler, **settings)


@pytest.fixture(scope="module")
def ensemble():
    data = dataset("gaussian")
    # Runs with different rows, so that each is padded to the others' bins.
    return data, fit(data, ALONE, [np.arange(60), np.arange(300), np.arange(200)], 0)


def assert_same_answers(data, fitted):
    expected = reference_answers(fitted, data.values)
    served = fitted.definition.pipeline.target_scale.invert(
        fitted.model.raw_scores(data.values)[:, : expected.shape[1]]
    )
    spread = data.y.std() if data.target.family == "gaussian" else max(1, expected.std())
    assert np.abs(served - expected).max() < 1e-5 * spread
    assert served.std() > 0


def test_the_last_bin_does_not_reach_along_a_thin_tail():
    ages = np.append(np.linspace(0, 20, 4996), [60, 70, 80, 100])
    sample, _ = sampled(numbers(ages[:, None], ages))
    last = fit_basis(sample, settings_of(SHORT)["network"]).pieces["bins"][0][-1]
    assert last.high == pytest.approx(sample.encoding.encode(np.array([[20.0]]))[0, 0], abs=0.01)


def test_an_ensemble_is_served_as_keras_runs_it(ensemble):
    data, fitted = ensemble
    for each in fitted:
        assert_same_answers(data, each)
        np.testing.assert_allclose(each.model.raw_scores(data.values), each.reference_scores(data.values), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "recipe"),
    [
        ("gaussian", plain("minmax", optimizer="sgd", dropout=0.2, l2=0.01, activity_l1=0.01)),
        ("gaussian", plain("power", optimizer="rmsprop", patience=1, keep_monotone=False)),
        ("binary", plain("standard")),
        ("multiclass", ALONE),
    ],
    ids=["minmax", "power", "standard-binary", "robust-multiclass"],
)
def test_every_scaler_and_output_is_served_as_keras_runs_it(family, recipe):
    data = dataset(family)
    assert_same_answers(data, fit(data, recipe, ALL, 0)[0])


def test_an_unscaled_network_is_served_as_keras_runs_it():
    data = dataset("gaussian")
    data = replace(data, fields=FIELDS[:4], values=data.values[:, :4])
    assert_same_answers(data, fit(data, plain("none"), ALL, 0)[0])


@given(seed=st.integers(0, 2**32 - 1), size=st.sampled_from([0.01, 0.3, 3]), row=st.integers(0, 299))
def test_monotone_fields_hold_for_any_weights(ensemble, seed, size, row):
    data, (_, fitted, _) = ensemble
    generator = np.random.default_rng(seed)
    learned = [name for name in fitted.tensors if name.endswith(("kernel", "bias"))]
    tensors = fitted.tensors | {name: generator.normal(0, size, fitted.tensors[name].shape) for name in learned}
    model = Model(fitted.definition, tensors)
    for column, values, sign in ((0, np.sort(generator.standard_cauchy(200) * 5), 1), (1, [0, 1], -1)):
        rows = np.tile(data.values[row], (len(values), 1))
        rows[:, column] = values
        answers = model.score(Rows(rows)).columns["prediction"]
        assert (sign * np.diff(answers) >= -1e-12 * np.abs(answers).max()).all()


def test_the_report_has_learning_curves_and_layers_whose_parameters_add_up(ensemble):
    ((component, summary),) = ensemble[1][0].summaries()
    assert [chart.title for chart in summary.charts] == ["Learning curves"]
    lines = [[int(cell.text.replace(",", "") or 0) for cell in row[1:]] for row in summary.summary_tables[0].rows]
    *layers, (*_, one), (*_, every) = lines
    assert all(inputs * units + biases == parameters for inputs, units, biases, parameters in layers)
    assert sum(layer[-1] for layer in layers) == one
    assert one * component.settings["members"] == every == component.settings["parameters"]
