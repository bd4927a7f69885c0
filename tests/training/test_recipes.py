import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tabserve.fields.rows import Rows
from tabserve_training.fitting.fit import fit
from tabserve_training.recipes import resolve_recipe
from tabserve_training.size import Size
from tabserve_training.spec.recipes import Recipe
from tests.helpers import ROOT
from tests.training.inference.loans import opened
from tests.training.made_up import numbers

BLEND = ["network", "trees", "linear"]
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
    return resolve_recipe("own", {"own": Recipe(**keys)}, Size(rows))


@pytest.mark.parametrize(
    ("own", "learners"),
    [
        ({"learners": {"trees": {"depth": 3}}}, ["trees"]),
        ({"learners": {"linear": {}, "network": {}}}, ["network", "linear"]),
        ({"extends": "default", "learners": {"network": False}}, ["trees", "linear"]),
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
        ({"trees": 9, "linear": True, "holdout": 0.2}, BLEND, 9, 0.2),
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


@pytest.mark.parametrize(("strength", "is_faint"), [(0.6, True), (4.0, False)])
def test_a_binary_outcome_that_is_mostly_luck_gets_simpler_learners(strength, is_faint, tmp_path):
    """The clear signal is an interaction, of which a linear model would see nothing."""
    generator = np.random.default_rng(0)
    first, second = generator.normal(size=(2, 2000))
    bad = generator.logistic(strength * np.sign(first * second)) > 0
    size = Size.of(opened(pl.DataFrame({"first": first, "second": second, "bad": bad}), tmp_path, "bad").dataset)
    recipe = resolve_recipe("default", {}, size)
    assert recipe.hold_out_all == is_faint
    assert recipe.learners["trees"]["depth"] == (4 if is_faint else 6)
