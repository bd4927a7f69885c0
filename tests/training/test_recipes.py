import subprocess
import sys

import numpy as np
import pytest

from tabserve.common.errors import TabserveError
from tabserve.fields.rows import Rows
from tabserve_training.fitting.fit import fit
from tabserve_training.fitting.weighing import most_weights
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.recipes import Recipe
from tests.helpers import ROOT
from tests.training.made_up import numbers, sampled

BLEND = ["network", "trees", "linear", "rating"]
WITHOUT_TENSORFLOW = """
import sys
from tabserve.cli import main
sys.argv[1:] = ["train", "auto-mpg", "--recipe", "linear", "--models", sys.argv[1]]
try:
    main()
finally:
    assert not {"tensorflow", "keras"} & set(sys.modules)
"""


def resolved(keys, rows=400):
    return resolve_recipe("own", {"own": Recipe(**keys)}, rows)


@pytest.mark.parametrize(
    ("own", "learners"),
    [
        ({"learners": {"trees": {"depth": 3}}}, ["trees"]),
        ({"learners": {"linear": {}, "network": {}}}, ["network", "linear"]),
        ({"extends": "default", "learners": {"network": False}}, BLEND[1:]),
        ({"extends": "trees", "learners": {"linear": {}}}, ["trees", "linear"]),
        ({"extends": "default", "learners": {"trees": {"depth": 3}}}, BLEND),
    ],
)
def test_a_recipe_lists_its_learners(own, learners):
    assert list(resolved(own).learners) == learners


@pytest.mark.parametrize(
    ("own", "learners", "trees", "holdout"),
    [
        ({}, ["network"], None, 0),
        ({"trees": 9, "linear": True, "holdout": 0.2}, BLEND[:3], 9, 0.2),
        ({"extends": "network", "tree_depth": 3}, ["network"], None, 0.125),
        ({"extends": "wide"}, ["network"], None, 0),
        ({"extends": "default", "members": 16}, BLEND, 1000, 0.125),
        ({"extends": "default", "steps": 75}, BLEND, 100, 0.125),
        ({"extends": "default", "steps": 75, "trees": 7}, BLEND, 7, 0.125),
        ({"extends": "default", "trees": 0, "linear": False}, ["network"], None, 0.125),
        ({"extends": "default", "holdout": 0}, ["network"], None, 0),
    ],
)
def test_a_recipe_of_format_2_keeps_its_meaning(own, learners, trees, holdout):
    recipe = resolved(own)
    assert list(recipe.learners) == learners
    assert recipe.learners.get("trees", {}).get("count") == trees
    assert recipe.holdout == holdout


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ({"trees": 10}, "'trees', as it is set, needs held-out rows"),
        ({"patience": 3}, "'network', as it is set, needs held-out rows"),
        ({"learners": {"tres": {}}}, "Did you mean 'trees'"),
        ({"learners": {"trees": {"dept": 3}}}, "trees.dept: unknown key. Did you mean 'depth'"),
        ({"learners": {"network": {"hidden": [4], "dropout": [0, 0]}}}, "a list of 1, not of 2"),
        ({"learners": {}}, "lists no learner"),
        ({"extends": "defalt"}, "Did you mean 'default'"),
    ],
)
def test_a_mistake_is_named(own, words):
    with pytest.raises(TabserveError, match=words):
        resolved(own)


@pytest.mark.parametrize("learner", ["trees", "linear"])
def test_a_learner_alone_has_intervals_that_widen_with_the_noise(learner):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(4000, 2))
    noisy = values[:, 1] > 0
    y = 3 * values[:, 0] + generator.normal(size=4000) * np.where(noisy, 2, 0.4)
    recipe = resolved({"learners": {learner: {"count": 150} if learner == "trees" else {}}})
    (fitted,) = fit(numbers(values, y), recipe, [np.arange(1500)], 0)
    answers = fitted.model.score(Rows(values)).columns
    covered = (answers["lower"] <= y) & (y <= answers["upper"])
    width = answers["upper"] - answers["lower"]
    assert 0.87 < covered[1500:].mean() < 0.94
    assert width[noisy].mean() > 2 * width[~noisy].mean()


def test_only_a_network_loads_tensorflow(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_TENSORFLOW, tmp_path], cwd=ROOT, check=True, capture_output=True)
    assert (tmp_path / "auto-mpg" / "current").exists()


@pytest.mark.parametrize(
    ("family", "strength", "own", "learners"),
    [
        ("binary", 0.6, {}, {"trees", "linear", "rating"}),
        ("binary", 0.6, {"network": {"members": 4}}, set(BLEND)),
        ("binary", 4.0, {}, set(BLEND)),
        ("gaussian", 0.1, {}, {"network", "trees", "linear"}),
    ],
)
def test_the_default_fits_the_learners_that_suit_the_table_and_those_that_are_named(family, strength, own, learners):
    """The signal is an interaction, of which one-way tables would see nothing."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(2000, 2))
    y = generator.logistic(strength * np.sign(values.prod(axis=1)) - 1.5)
    recipe = resolved({"extends": "default", "learners": own})
    sample, objective = sampled(numbers(values, (y > 0) * 1.0 if family == "binary" else y, family), recipe)
    assert most_weights(recipe, [*recipe.learners], sample, objective).keys() == learners


def test_the_network_grows_with_the_table_by_small_steps():
    for rows in (100, 250, 4000, 5000, 15_000, 100_000):
        before, after = (resolve_recipe("default", {}, count).learners["network"] for count in (rows, rows + 1))
        changed = [key for key in before if after[key] != before[key]]
        assert [after[key] for key in changed] == pytest.approx([before[key] for key in changed], rel=0.03)
