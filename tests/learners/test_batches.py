"""Learners take other ways through many rows than through a few."""

import numpy as np

from tabserve.learners.rating import Rating
from tabserve.learners.trees import Trees


def assert_same_in_any_batch(learner, columns):
    few_at_a_time = np.concatenate([learner(piece) for piece in np.array_split(columns, len(columns) // 10)])
    np.testing.assert_allclose(learner(columns), few_at_a_time, rtol=0, atol=1e-12)


def test_trees():
    generator = np.random.default_rng(0)
    tensors = {
        "thresholds.source": np.repeat([0, 2], 20),
        "thresholds.value": generator.integers(0, 8, 40) / 2,
        "levels.source": np.array([1, 1, 3]),
        "levels.value": np.array([0, 2, 1]),
        "questions": generator.integers(0, 43, (4, 50)),
        "leaves": generator.integers(-(10**6), 10**6, (50, 16, 2), dtype=np.int32),
    }
    trees = Trees({"start": [0.5, -1], "unit": 1e-6}, tensors)
    assert_same_in_any_batch(trees, generator.integers(0, 4, (9000, 4)).astype(float))


def test_a_rating_table_with_values_on_its_edges():
    generator = np.random.default_rng(0)
    tables = []
    for column, count in enumerate([3, 300]):
        axis = {"column": column, "edges": list(range(count)), "rows": list(range(count + 1))}
        tables.append({"axes": [axis], "cells": generator.normal(size=count + 1).tolist()})
    rating = Rating({"unit": "amount", "base": 1, "tables": tables}, {})
    assert_same_in_any_batch(rating, generator.integers(-2, [8, 700], (9000, 2)) / 2)
