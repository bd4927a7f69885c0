"""What the two learners beside the network must both do, and then what is each one's own."""

from dataclasses import replace

import numpy as np
import pytest

from tabserve.learners import LEARNERS
from tabserve_training.learners import TRAINERS, settings_of
from tabserve_training.learners.trees.export import Question, Tree, export, make_monotone
from tests.training.made_up import SHORT, dataset, numbers, sampled, short

both = pytest.mark.parametrize("name", ["trees", "linear"])


def trained(name, sample, objective, advance=lambda share: None, recipe=SHORT):
    (result,) = TRAINERS[name].train([sample], settings_of(recipe)[name], objective, advance)
    return result, LEARNERS[name](result.settings, result.tensors)


def assert_monotone(learner, rows, column, direction):
    sweep = np.concatenate([[-1e9], np.linspace(-4, 8, 200), [1e9]])
    for row in rows:
        columns = np.tile(row, (len(sweep), 1))
        columns[:, column] = sweep
        assert (direction * np.diff(learner(columns)[:, 0]) >= -1e-12).all()


@both
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binary", "multiclass"])
def test_it_learns_and_is_served_as_its_library_runs_it(name, family):
    sample, objective = sampled(dataset(family))
    result, learner = trained(name, sample, objective)
    np.testing.assert_allclose(learner(sample.columns), result.reference(sample.columns), atol=1e-6)
    np.testing.assert_allclose(learner(sample.columns[:1]), result.reference(sample.columns[:1]), atol=1e-6)

    targets = sample.targets[sample.validation]
    own, _ = objective.loss_with_gradient(result.held_out_scores, targets)
    constant, _ = objective.loss_with_gradient(np.tile(sample.constant, (len(targets), 1)), targets)
    assert own.mean() < 0.95 * constant.mean()


@both
@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_field_holds_against_the_data(name, direction):
    values = np.random.default_rng(0).normal(size=(300, 3))
    y = np.sin(3 * values[:, 0]) + values[:, 0] * values[:, 1] - direction * values[:, 0] + values[:, 2]
    sample, objective = sampled(numbers(values, y, monotone="increasing" if direction > 0 else "decreasing"))
    assert_monotone(trained(name, sample, objective)[1], sample.columns[:30], 0, direction)


@both
def test_weights_count(name):
    values = np.random.default_rng(0).normal(size=(300, 1))
    follows = np.arange(300) % 2 == 0
    data = numbers(values, np.where(follows, 1, -1) * values[:, 0])
    sample, objective = sampled(replace(data, weight=np.where(follows, 50.0, 1.0)))
    scores = trained(name, sample, objective)[1](sample.columns)
    assert np.corrcoef(scores[:, 0], values[:, 0])[0, 1] > 0.9
    assert scores.std() > 0.5


@both
@pytest.mark.parametrize(("family", "rare"), [("gaussian", 1), ("binary", 1), ("multiclass", 2)])
@pytest.mark.parametrize("varies", [False, True])
def test_constant_columns_and_one_rare_outcome(name, family, rare, varies):
    values = np.ones((40, 2))
    values[:, 0] += varies * np.arange(40)
    sample, objective = sampled(numbers(values, rare * (np.arange(40.0) == 7), family))
    result, learner = trained(name, sample, objective)
    assert np.isfinite(result.held_out_scores).all()
    np.testing.assert_allclose(learner(sample.columns), result.reference(sample.columns), atol=1e-6)


def test_an_interruption_ends_the_trees():
    shares = []

    def interrupt(share):
        shares.append(share)
        raise KeyboardInterrupt

    values = np.random.default_rng(0).normal(size=(20_000, 20))
    endless = short(trees=10_000)
    with pytest.raises(KeyboardInterrupt):
        trained("trees", *sampled(numbers(values, values.prod(axis=1))), interrupt, endless)
    assert len(shares) == 1


def test_a_number_on_a_threshold_goes_the_way_it_does_in_catboost():
    sample, objective = sampled(dataset("gaussian"))
    result, learner = trained("trees", sample, objective)
    source = result.tensors["thresholds.source"]
    for nudge in (1 - 1e-9, 1 + 1e-9, 1 - 3e-8, 1 + 3e-8):
        columns = np.tile(sample.columns[0], (len(source), 1))
        columns[np.arange(len(source)), source] = nudge * result.tensors["thresholds.value"]
        np.testing.assert_allclose(learner(columns), result.reference(columns), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_any_leaves_are_made_monotone(seed):
    generator = np.random.default_rng(seed)
    trees = []
    for depth in (0, 2, 6, 6):
        questions = [Question(False, int(generator.integers(3)), generator.normal()) for _ in range(depth)]
        trees.append(Tree(questions, generator.normal(size=(2**depth, 1))))
        make_monotone(trees[-1], 0, 1)
        make_monotone(trees[-1], 1, -1)
    forest, tensors = export(trees, np.zeros(1))
    learner = LEARNERS["trees"](forest.model_dump(), tensors)
    rows = generator.normal(size=(30, 3))
    assert_monotone(learner, rows, 0, 1)
    assert_monotone(learner, rows, 1, -1)


def test_a_line_is_followed_beyond_the_data_but_not_without_end():
    values = np.random.default_rng(0).uniform(size=(300, 1))
    sample, objective = sampled(numbers(values, values[:, 0]))
    learner = trained("linear", sample, objective)[1]
    scores = learner(sample.encoding.encode(np.array([[1.5], [100], [1e9]])))
    beyond, far, farther = sample.target_scaler.invert(scores[:, 0])
    assert beyond == pytest.approx(1.5, abs=0.1)
    assert far == pytest.approx(farther) and far < 2.1


@pytest.mark.parametrize("steepness", [2.5, 4])
def test_trees_do_not_overshoot_counts_of_very_different_sizes(steepness):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(2000, 3))
    counts = generator.poisson(np.exp(steepness * values[:, 0])).astype(float)
    recipe = short({"members": 2}, trees=150)
    sample, objective = sampled(numbers(values, counts, "poisson"), recipe)
    scores = trained("trees", sample, objective, recipe=recipe)[1](sample.columns)
    own, _ = objective.loss_with_gradient(scores, sample.targets)
    constant, _ = objective.loss_with_gradient(np.zeros_like(scores), sample.targets)
    assert own.mean() < 0.2 * constant.mean()
