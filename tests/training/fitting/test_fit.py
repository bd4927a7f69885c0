"""The served network against Keras and the scikit-learn scalers, and what holds for any weights."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve.fields.rows import Rows
from tabserve.model.model import Model
from tabserve.model.shapley import shapley
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.fit import fit
from tabserve_training.fitting.replay import reference_answers
from tabserve_training.spec.recipes import Recipe, default_recipe

LEVELS = tuple(Level(code=code, label=code) for code in "abc")
FIELDS = [
    Field(name="up", column="up", type="number", monotone="increasing"),
    Field(name="down", column="down", type="flag", monotone="decreasing"),
    Field(name="gappy", column="gappy", type="number", optional=True),
    Field(name="kind", column="kind", type="category", categories=LEVELS, optional=True),
    Field(name="day", column="day", type="date", has_time=True),
]
SHORT = default_recipe(300).model_copy(update={"steps": 60, "members": 4, "trees": 40})
ALL = [np.arange(300)]


def dataset(family):
    generator = np.random.default_rng(0)
    columns = [
        generator.lognormal(size=300),
        generator.integers(2, size=300),
        np.where(generator.random(300) < 0.1, np.nan, generator.normal(size=300) * 3),
        generator.choice([0, 1, 2, np.nan], 300),
        generator.uniform(19_000, 20_000, 300),
    ]
    y = 2 * columns[0] - columns[1] + np.nan_to_num(columns[2]) + generator.normal(size=300)
    classes = {"gaussian": 0, "binary": 2, "multiclass": 3}[family]
    y = np.digitize(y, [1, 4][: classes - 1]).astype(float) if classes else y
    fields = [field.model_copy(update={"monotone": None}) for field in FIELDS] if classes == 3 else FIELDS
    return Dataset(
        fields, Target(column="y", family=family, classes=LEVELS[:classes]), np.column_stack(columns), y, {}, []
    )


def plain(scaler, **settings):
    return Recipe(hidden=(8, 8), epochs=3, holdout=0.2, input_scaler=scaler, target_scaler=scaler, **settings)


@pytest.fixture(scope="module")
def ensemble():
    data = dataset("gaussian")
    # Two groups with different rows, so that each is padded to the other's bins.
    return data, fit(data, SHORT, [np.arange(60), np.arange(300), np.arange(200)], 0)


def assert_same_answers(data, fitted):
    expected = reference_answers(fitted, data.values)
    served = fitted.definition.pipeline.encoding.target.invert(fitted.model.scores(data.values)[:, : expected.shape[1]])
    spread = data.y.std() if data.target.family == "gaussian" else max(1, expected.std())
    assert np.abs(served - expected).max() < 1e-5 * spread
    assert served.std() > 0


def test_the_default_ensemble_is_served_as_keras_runs_it(ensemble):
    data, fitted = ensemble
    for each in fitted:
        assert_same_answers(data, each)
        np.testing.assert_allclose(each.model.scores(data.values), each.reference_scores(data.values), atol=1e-5)


@pytest.mark.parametrize(
    ("family", "recipe"),
    [
        ("gaussian", plain("minmax", optimizer="sgd", dropout=0.2, l2=0.01, activity_l1=0.01)),
        ("gaussian", plain("power", optimizer="rmsprop", patience=1, keep_monotone=False)),
        ("binary", plain("standard")),
        ("multiclass", SHORT),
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
    learned = [name for name in fitted.tensors if name.startswith("network") and name.endswith(("kernel", "bias"))]
    tensors = fitted.tensors | {name: generator.normal(0, size, fitted.tensors[name].shape) for name in learned}
    model = Model(fitted.definition, tensors)
    for column, values, sign in ((0, np.sort(generator.standard_cauchy(200) * 5), 1), (1, [0, 1], -1)):
        rows = np.tile(data.values[row], (len(values), 1))
        rows[:, column] = values
        answers = model.score(Rows(rows)).columns["prediction"]
        assert (sign * np.diff(answers) >= -1e-12 * np.abs(answers).max()).all()


def test_held_out_rows_take_no_part_in_a_fit_and_a_seed_repeats_it(ensemble):
    data, fitted = ensemble
    values, y = data.values.copy(), data.y.copy()
    values[200:, 0] *= 50
    y[200:] += 1000
    again = fit(replace(data, values=values, y=y), SHORT, [np.arange(60), np.arange(300), np.arange(200)], 0)
    for position, same in enumerate([True, False, True]):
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
    fields = [Field(name=f"x{n}", column=f"x{n}", type="number") for n in range(12)]
    data = Dataset(fields, Target(column="y", family="gaussian"), values, y, {}, [])
    recipe = default_recipe(3000).model_copy(update={"members": 4, "steps": 400, "trees": 100})
    return fit(data, recipe, [np.arange(3000)], 0)[0].model, values[3000:], y[3000:]


def test_sampled_effects_are_close_to_exact(twelve_fields):
    model, values, _ = twelve_fields
    for row in values[:10]:
        game = model.scores, row[None], np.zeros(12), [0]
        exact, sampled = shapley(*game, exact_fields=12)[1], shapley(*game)[1]
        assert 0 < np.abs(sampled - exact).max() < 0.05 * np.abs(exact).max()
        assert sampled.sum() == pytest.approx(exact.sum())
        assert np.array_equal(sampled, shapley(*game)[1])


def test_intervals_cover_and_widen_with_difficulty(twelve_fields):
    model, values, y = twelve_fields
    answers, noisy = model.score(Rows(values)).columns, values[:, 11] > 0
    width = answers["upper"] - answers["lower"]
    assert 0.87 < np.mean((answers["lower"] <= y) & (y <= answers["upper"])) < 0.94
    assert width[noisy].mean() > 1.5 * width[~noisy].mean()
