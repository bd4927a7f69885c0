import itertools
import math

import numpy as np
import pytest

from tabserve.common.arrays import with_prefix
from tabserve.features.base import Context
from tabserve.learners import LEARNERS
from tabserve.learners.dense import ACTIVATIONS, Dense
from tabserve.learners.trees import Trees
from tabserve.model.model import Model
from tabserve.store import bundle
from tests.helpers import ROOT


def shapley(function, row, reference):
    """By the definition, with every combination of the reference's columns standing in for the absent ones."""
    count = len(row)
    background = np.array(list(itertools.product(*reference.T)))
    values = np.zeros(count)
    for present in map(np.array, itertools.product([False, True], repeat=count)):
        worth, size = function(np.where(present, row, background)).mean(), present.sum()
        for column in range(count):
            others = size - present[column]
            values[column] += (1 if present[column] else -1) * worth / (count * math.comb(count - 1, others))
    return values


@pytest.mark.parametrize(("depth", "points"), [(1, 3), (2, 1), (3, 4), (6, 4), (7, 3)])
def test_trees_give_exact_shapley_values(depth, points):
    generator = np.random.default_rng(depth)
    tensors = {
        "thresholds.source": np.repeat([0, 1, 3], 3),
        "thresholds.value": np.tile([0.5, 1.5, 2.5], 3),
        "levels.source": np.full(4, 2),
        "levels.value": np.arange(4),
        "questions": generator.integers(13, size=(depth, 5)),
        "leaves": generator.integers(-1000, 1000, size=(5, 2**depth, 2)).astype(np.int16),
    }
    trees = Trees({"start": [0.3, -1], "unit": 0.001}, tensors)
    reference, rows = (generator.integers(4, size=(count, 5)).astype(float) for count in (points, 3))
    weights = np.array([0.7, -2])
    effects = trees.attribution(reference).effects(rows, np.tile(weights, (3, 1)))
    for row, found in zip(rows, effects, strict=True):
        assert found == pytest.approx(shapley(lambda columns: trees(columns) @ weights, row, reference), abs=1e-6)


@pytest.mark.parametrize(("name", "scores"), [("band", 3), ("defaulted", 1), ("price", 1), ("claims", 1)])
def test_each_learners_effects_add_up_and_rest_on_the_columns_that_differ(name, scores):
    stored = bundle.read(ROOT / "tests/store/format_2/models" / name / "versions/1")
    model, generator = Model(stored.manifest, stored.tensors), np.random.default_rng(0)
    known = np.array(stored.manifest.self_check.rows, dtype=float)
    columns = model.encoder.encode(generator.permuted(known, axis=0), Context())
    columns[:, 2] = columns[0, 2]
    weights = generator.normal(size=(len(columns), scores))
    for component in stored.manifest.pipeline.blend:
        learner = LEARNERS[component.learner](component.settings, with_prefix(stored.tensors, component.learner))
        attribution = learner.attribution(columns[:7])
        effects = attribution.effects(columns, weights)
        ways = learner(columns)[:, :scores] - attribution.start[:scores]
        assert effects.sum(axis=1) == pytest.approx(np.vecdot(ways, weights), abs=1e-5)
        assert np.abs(effects[:, 2]).max() < 1e-9
        assert attribution.effects(columns[5:6], weights[5:6])[0] == pytest.approx(effects[5], abs=1e-12)

        # Close by, a column's effect is what changing it alone would do.
        numbers = [position for position, column in enumerate(model.layout) if not column.levels]
        step = np.zeros(columns.shape[1])
        step[numbers] = 1e-6
        alone = (learner(columns[:1] + np.diag(step)) - learner(columns[:1]))[:, :scores] @ weights[0]
        together = learner.attribution(columns[:1]).effects(columns[:1] + step, weights[:1])[0]
        assert together == pytest.approx(alone, rel=1e-2, abs=1e-9)


@pytest.mark.parametrize("step", [*ACTIVATIONS, "standardise", "leaky", "cap"])
def test_an_imported_network_adds_up_through_every_kind_of_step(step):
    generator = np.random.default_rng(1)
    arguments = {"standardise": {"epsilon": 0.001}, "leaky": {"slope": 0.3}, "cap": {"highest": 0.5}}.get(step, {})
    tensors = {f"1.{name}": np.array(value) for name, value in arguments.items()}
    for position, shape in ((0, (3, 5)), (2, (5, 2))):
        tensors[f"{position}.kernel"] = generator.normal(size=shape)
        tensors[f"{position}.bias"] = generator.normal(size=shape[1])
    inputs = [{"column": 0}, {"column": 2, "level": 0}, {"column": 2, "level": 1}]
    dense = Dense({"features": inputs, "steps": ["dense", step, "dense"]}, tensors)
    columns = np.column_stack([generator.normal(size=(20, 2)), generator.integers(2, size=20)])
    weights = generator.normal(size=(20, 2))

    attribution = dense.attribution(columns[:1])
    effects = attribution.effects(columns, weights)
    assert effects.sum(axis=1) == pytest.approx(np.vecdot(dense(columns) - dense(columns[:1]), weights), abs=1e-6)
    assert not effects[:, 1].any()
    assert not effects[columns[:, 2] == columns[0, 2], 2].any()
